"""Figures: annotate the scores, lay them out with Verovio, and draw the marks."""
