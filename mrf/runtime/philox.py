"""Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

A draw depends only on the key, the sweep and the site, so neither threads nor order change it.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array, Seed, generator
from mrf.runtime.jit import at, inline

u64 = np.uint64

ROUGHNESS = np.float32(2.0**-16)

_LOW = u64(0xFFFFFFFF)
_HALF = u64(32)


def new_key(rng: Seed) -> np.uint64:
    return u64(generator(rng).integers(2**64, dtype=u64))


@inline
def philox(key: np.uint64, first: np.uint64, second: np.uint64) -> tuple[np.uint64, ...]:
    """Four random words, each in its low 32 bits, from a 64-bit key and two 64-bit counters."""
    c0, c1, c2, c3 = first, first >> _HALF, second, second >> _HALF
    k0, k1 = key, key >> _HALF
    for _ in range(10):
        p0 = u64(0xD2511F53) * (c0 & _LOW)
        p2 = u64(0xCD9E8D57) * (c2 & _LOW)
        c0, c1, c2, c3 = (p2 >> _HALF) ^ c1 ^ k0, p2, (p0 >> _HALF) ^ c3 ^ k1, p0
        k0, k1 = k0 + u64(0x9E3779B9), k1 + u64(0xBB67AE85)
    return c0, c1, c2, c3


class Bits(NamedTuple):
    """Room for random bits: one buffer, seen as 64-bit words and as 16-bit digits."""

    words: Array
    digits: Array


@inline
def room_for_bits(most: int) -> Bits:
    """For one thread, to draw up to ``most`` numbers at a time."""
    words = np.empty(most // 4 + 2, np.uint64)
    return Bits(words, words.view(np.int16))


@inline
def _fill_digits(key: np.uint64, bits: Bits, turn: int, start: int, count: int) -> None:
    """A digit for each of ``count`` sites from ``start``, which must be a multiple of 8."""
    for group in range((count + 7) >> 3):
        a, b, c, d = philox(key, u64((start >> 3) + group), u64(turn))
        bits.words[at(2 * group)] = (a & _LOW) | (b << _HALF)
        bits.words[at(2 * group + 1)] = (c & _LOW) | (d << _HALF)


@inline
def rough_uniforms(
    out: Array, key: np.uint64, bits: Bits, sweep: int, start: int, count: int
) -> None:
    """Draws between -1 and 1, each within `ROUGHNESS` of what `refine_uniforms` makes of it.

    They cost half as much, and settle nearly every comparison.
    """
    _fill_digits(key, bits, 2 * sweep, start, count)
    for i in range(count):
        out[i] = np.float32(bits.digits[i]) * (ROUGHNESS + ROUGHNESS) + ROUGHNESS


@inline
def refine_uniforms(
    out: Array, key: np.uint64, bits: Bits, sweep: int, start: int, count: int
) -> None:
    """Take rough draws to 24 bits: odd multiples of 2^-24, so strictly inside and symmetric."""
    _fill_digits(key, bits, 2 * sweep + 1, start, count)
    for i in range(count):
        out[i] += np.float32(np.int16((bits.digits[i] >> 7) | 1)) * np.float32(2.0**-24)


@inline
def fill_uniforms(
    out: Array, key: np.uint64, bits: Bits, sweep: int, start: int, count: int
) -> None:
    rough_uniforms(out, key, bits, sweep, start, count)
    refine_uniforms(out, key, bits, sweep, start, count)
