"""Patches in and out of an image, and arithmetic on small matrices in vector registers."""
