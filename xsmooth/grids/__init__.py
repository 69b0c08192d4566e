"""Coordinates as axes and cells, and how those of one array match those of another."""
