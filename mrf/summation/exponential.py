"""exp in double precision from plain arithmetic, since the C library's would stop vectorisation."""

import math

import numpy as np

from mrf.runtime.jit import inline

_LOG2_E = 1 / math.log(2)
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32  # few bits, so that its multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves a biased exponent in the low bits


@inline
def exp64(x: float) -> float:
    """exp(x) to a relative 1e-13, for x below 709. It is 0 from -700 down."""
    shifted = np.float64(x * _LOG2_E + _ROUNDER)
    twos = shifted - _ROUNDER
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    tail = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    middle = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * tail)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * middle)))
    value = series * np.int64(shifted.view(np.int64) << 52).view(np.float64)
    return float(value) if x > -700 else 0.0
