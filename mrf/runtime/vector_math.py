"""exp, tanh and log from plain arithmetic. Calls to the C library would stop vectorisation."""

import math

import numpy as np

from mrf.runtime.jit import inline

f32 = np.float32

_LOG2_E = f32(1 / math.log(2))
_LN2_HIGH = f32(round(math.log(2) * 512) / 512)  # few bits, so that its multiples are exact
_LN2_LOW = f32(math.log(2) - float(_LN2_HIGH))
_ROUNDER = f32(1.5 * 2**23 + 127)  # adding it leaves a biased exponent in the low bits
_HALF_LN2 = f32(math.log(2) / 2)
_WHOLE = f32(1.5 * 2**23)  # adding it leaves the nearest whole number in the low bits
# tanh(r) ≈ b·r / (r² + a) is Padé's form at a = b = 3. These have the least error for |r| ≤ ¼·ln 2.
_A, _B = f32(3.0075060), f32(3.0074873)
_LOG2_E_64 = 1 / math.log(2)
_LN2_HIGH_64 = round(math.log(2) * 2**32) / 2**32
_LN2_LOW_64 = math.log(2) - _LN2_HIGH_64
_ROUNDER_64 = 1.5 * 2**52 + 1023
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SQRT_HALF_BITS_32 = f32(math.sqrt(0.5)).view(np.int32)
_LN2 = math.log(2)


@inline
def _power_of_two(shifted: np.float32) -> np.float32:
    return np.int32(f32(shifted).view(np.int32) << 23).view(f32)


@inline
def exp32(x: np.float32) -> np.float32:
    """exp(x) to a relative 3e-7, for |x| < 87."""
    shifted = f32(x * _LOG2_E + _ROUNDER)
    twos = shifted - _ROUNDER
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    return series * _power_of_two(shifted)


@inline
def tanh32(x: np.float32) -> np.float32:
    """tanh(x) to an absolute 4e-7; exactly ±1 far out, and NaN stays NaN."""
    x = max(min(x, f32(10)), f32(-10))
    shifted = f32(x * (_LOG2_E + _LOG2_E) + _WHOLE)
    r = x - (shifted - _WHOLE) * _HALF_LN2
    # exp(2x) = 2^k · exp(2r) = 2^k · above / below, which shares tanh's one division.
    above = f32(r * (r + _B) + _A)
    below = r * (r - _B) + _A
    above = np.int32(above.view(np.int32) + np.int32(shifted.view(np.int32) << 23)).view(f32)
    return (above - below) / (above + below)


@inline
def asinh32(x: np.float32) -> np.float32:
    """asinh(x) = ln(x + √(x² + 1)) to an absolute 1e-5, for |x| < 1e19."""
    bits = f32(abs(x) + np.sqrt(x * x + f32(1))).view(np.int32)
    twos = np.int32(np.int32(bits - _SQRT_HALF_BITS_32) >> 23)
    near_one = np.int32(bits - np.int32(twos << 23)).view(f32)
    s = (near_one - f32(1)) / (near_one + f32(1))
    size = f32(twos) * f32(_LN2) + s * (f32(2) + s * s * (f32(2 / 3) + s * s * f32(2 / 5)))
    return -size if x < 0 else size


@inline
def exp64(x: float) -> float:
    """exp(x) to a relative 1e-13, for x below 709. It is 0 from -700 down."""
    shifted = np.float64(x * _LOG2_E_64 + _ROUNDER_64)
    twos = shifted - _ROUNDER_64
    r = x - twos * _LN2_HIGH_64 - twos * _LN2_LOW_64
    tail = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    middle = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * tail)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * middle)))
    value = series * np.int64(shifted.view(np.int64) << 52).view(np.float64)
    return float(value) if x > -700 else 0.0


@inline
def log64(x: float) -> float:
    """ln(x) to 1e-12, for a positive normal number. At zero it is finite, so 0·ln(0) is 0."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _SQRT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    s = (near_one - 1.0) / (near_one + 1.0)
    q = s * s
    tail = 2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13)))
    return float(twos * _LN2 + s * (2.0 + q * (2 / 3 + q * (2 / 5 + q * tail))))
