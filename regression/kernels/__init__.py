"""Kernels, the training rows that they compare, and the kernel matrix as a `Spectrum`."""

from regression.kernels.kernel import KERNELS, SMOOTHNESS, STATIONARY, Kernel

__all__ = ["KERNELS", "SMOOTHNESS", "STATIONARY", "Kernel"]
