"""What each method does to one spin, given its local field.

A place that takes no part has a state of 0 and keeps it: its field, NaN, fails every comparison.
"""

import numpy as np

from mrf.runtime.jit import inline
from mrf.runtime.vector_math import tanh32


@inline
def best_spin(local: float, spin: np.int8) -> np.int8:
    """ICM: the more probable spin. A tie keeps the old one, so every flip lowers the energy."""
    return np.int8(-spin) if ((local > 0) & (spin < 0)) | ((local < 0) & (spin > 0)) else spin


@inline
def mean_spin(local: np.float32) -> np.float32:
    """Mean field: the expected spin, tanh(local)."""
    mean = tanh32(local)
    return mean if local == local else np.float32(0)


@inline
def drawn_spin(local: np.float32, uniform: np.float32) -> tuple[np.int8, np.float32]:
    """Gibbs: a spin drawn with a uniform number in (-1, 1), and its expected value."""
    mean = tanh32(local)
    return np.int8(1) if uniform < mean else np.int8(-1) if uniform >= mean else np.int8(0), mean
