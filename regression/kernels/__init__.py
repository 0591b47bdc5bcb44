"""Kernels, the training rows that they compare, and the kernel matrix as a `Spectrum`."""
