"""`denoise`: decide what kind of image it is, learn from a sample, and restore it in tiles."""
