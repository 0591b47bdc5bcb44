"""Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

A draw depends only on the key, the sweep and the site, so neither threads nor order change it.
"""

import numpy as np

from mrf.checks import Array, Seed, generator
from mrf.runtime.jit import at, inline

u64 = np.uint64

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


@inline
def signed_uniform(word: np.uint64) -> np.float32:
    """A word's top 24 bits as a number strictly between -1 and 1, symmetric about 0."""
    return np.float32(np.int32((np.int32(word) >> 7) | 1)) * np.float32(2.0**-24)


@inline
def fill_uniforms(out: Array, key: np.uint64, sweep: int, start: int, count: int) -> None:
    """`signed_uniform` draws for ``count`` sites from ``start``, both taken in whole fours."""
    for group in range((count + 3) >> 2):
        a, b, c, d = philox(key, u64((start >> 2) + group), u64(sweep))
        out[at(4 * group)] = signed_uniform(a)
        out[at(4 * group + 1)] = signed_uniform(b)
        out[at(4 * group + 2)] = signed_uniform(c)
        out[at(4 * group + 3)] = signed_uniform(d)
