"""The games and transfer tests, and the interfaces to them."""
