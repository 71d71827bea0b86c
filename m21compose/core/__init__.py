"""Pieces, shapes and heights, and the grid. NumPy only."""
