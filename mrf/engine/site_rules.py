"""What each method does to one spin, given its local field.

A place that takes no part has a field of NaN and a state of 0, which every rule leaves at 0.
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
def up_probability(local: np.float32) -> np.float32:
    """Gibbs: P(spin = +1) = σ(2·local). It is exactly 0 or 1 at a pinned site."""
    return np.float32(0.5) + np.float32(0.5) * tanh32(local)


@inline
def leading_bits(probability: np.float32) -> np.int16:
    """The first 16 binary digits of a probability, less 2^15 so that they compare as int16."""
    # Between 1 and 2, a number's mantissa holds those digits. A probability of 1 stays below 2.
    bits = np.float32(probability * np.float32(1 - 2.0**-23) + np.float32(1)).view(np.int32)
    return np.int16((bits >> 7) ^ 0x8000)


@inline
def drawn_spin(is_up: bool, spin: np.int8) -> np.int8:
    """Gibbs: the spin that replaces ``spin``."""
    return np.int8(0) if spin == 0 else np.int8(1) if is_up else np.int8(-1)
