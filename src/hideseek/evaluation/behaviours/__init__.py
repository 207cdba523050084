"""Detectors of the behaviours in recorded episodes. docs/phases.md states their rules."""
