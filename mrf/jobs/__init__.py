"""Whole tasks: an array in, an answer out."""
