"""What each method does to one spin, given its local field.

A local field of NaN marks a place that takes no part; it fails every comparison and stays 0.
"""

import numpy as np

from mrf.runtime.jit import inline
from mrf.runtime.vector_math import tanh32


@inline
def best_spin(local: float, spin: np.int8) -> np.int8:
    """ICM: the more probable spin. A tie keeps the old one, so every flip lowers the energy."""
    return np.int8(1) if local > 0 else np.int8(-1) if local < 0 else spin


@inline
def mean_spin(local: np.float32) -> np.float32:
    """Mean field: the expected spin, tanh(local)."""
    mean = tanh32(local)
    return mean if local == local else np.float32(0)


@inline
def drawn_spin(local: np.float32, uniform: np.float32) -> tuple[np.int8, np.float32]:
    """Gibbs: a spin drawn with a uniform number in (-1, 1), and the probability of +1."""
    mean = tanh32(local)
    spin = np.int8(1) if uniform < mean else np.int8(-1) if uniform >= mean else np.int8(0)
    return spin, np.float32(0.5) + np.float32(0.5) * mean
