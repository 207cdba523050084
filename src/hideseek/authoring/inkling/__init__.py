"""Inkling 2.0. A program is parsed, checked, and traced into NumPy calls over all worlds at once."""
