"""Interfaces to environments: NumPy, torch, Gymnasium, PettingZoo and the episode recorder."""
