"""Experiments that show what exact inference costs, and how wrong each approximation is."""
