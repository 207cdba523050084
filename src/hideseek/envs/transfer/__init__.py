"""The five transfer tests. docs/transfer.md has their rules."""
