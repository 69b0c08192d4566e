"""Axes, the basis functions on them, and interpolation between their nodes."""
