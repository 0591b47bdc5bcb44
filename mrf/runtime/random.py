"""Counter-based random numbers: SplitMix64 (Steele, Lea and Flood 2014).

Its n-th word is a hash of seed + n·γ, so any word can be had without those before it. Each turn,
such as a sweep, has a stream of its own, which is seeded by a word of the key's stream. A draw thus
depends only on the key, the turn and the site, and neither threads nor order change it.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array, Seed, generator
from mrf.runtime.jit import at, inline
from mrf.runtime.loops import wide_loop

u64 = np.uint64

_GAMMA = u64(0x9E3779B97F4A7C15)


def new_key(rng: Seed) -> np.uint64:
    return u64(generator(rng).integers(2**64, dtype=u64))


@inline
def _hashed(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@inline
def splitmix(seed: np.uint64, index: int) -> np.uint64:
    """The word of a seed's stream at an index, counted from 0."""
    return _hashed(seed + u64(index + 1) * _GAMMA)


class Bits(NamedTuple):
    """One buffer of random bits, seen as integers of three sizes."""

    words: Array
    halves: Array
    quarters: Array


@inline
def bits_buffer(most: int) -> Bits:
    """For one thread, to draw up to ``most`` numbers at a time."""
    words = np.empty(most // 2 + 1, np.uint64)
    return Bits(words, words.view(np.int32), words.view(np.int16))


@inline
def _next_word(i: int, state: np.uint64, words: Array) -> np.uint64:
    state += _GAMMA
    words[at(i)] = _hashed(state)
    return state


@inline
def _fill_words(bits: Bits, key: np.uint64, turn: int, first: int, count: int) -> None:
    state = splitmix(key, turn) + u64(first) * _GAMMA
    wide_loop(_next_word, count, state, (bits.words,))


@inline
def fill_quarters(bits: Bits, key: np.uint64, turn: int, start: int, count: int) -> None:
    """16 random bits for each of ``count`` sites from ``start``, which is a multiple of 4."""
    _fill_words(bits, key, turn, start >> 2, (count + 3) >> 2)


@inline
def fill_uniforms(
    out: Array, key: np.uint64, bits: Bits, turn: int, start: int, count: int
) -> None:
    """A draw for each of ``count`` sites from ``start``, which is even.

    The draws are odd multiples of 2^-24, so they are symmetric and lie strictly between -1 and 1.
    """
    _fill_words(bits, key, turn, start >> 1, (count + 1) >> 1)
    for i in range(count):
        out[i] = np.float32(np.int32((bits.halves[i] >> 7) | 1)) * np.float32(2.0**-24)
