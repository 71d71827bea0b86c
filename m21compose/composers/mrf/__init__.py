"""Sumida and Hayashi's Markov random field."""
