"""Gaussian classes under a Potts prior. `field` runs EM, from the classes that `start` finds."""
