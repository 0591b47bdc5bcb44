"""Kernels, the training rows that they compare, and the kernel matrix as a `Spectrum`."""

from regression.kernels.kernel import (
    KERNELS,
    LEAST_EXPONENT,
    SMOOTHNESS,
    STATIONARY,
    Kernel,
    KernelFunction,
    squared_distances,
)

__all__ = [
    "KERNELS",
    "LEAST_EXPONENT",
    "SMOOTHNESS",
    "STATIONARY",
    "Kernel",
    "KernelFunction",
    "squared_distances",
]
