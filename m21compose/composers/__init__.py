"""Models that learn from a corpus and write new pieces."""
