"""Markov random fields for images."""
