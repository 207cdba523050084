"""Hide-and-seek and its food variant."""
