"""Measures, alignment, search, calibration and the verdict."""
