"""Noise models and couplings, learned from the data."""
