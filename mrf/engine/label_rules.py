"""What the Potts rules share. Each loop runs along a tile's sites, so that it vectorises."""

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.loops import wide_loop
from mrf.runtime.vector_math import exp32

_NEGLIGIBLE = np.float32(-40)  # rounding such odds to zero keeps denormal numbers out


@inline
def max_over_labels(local: Array, n_labels: int, count: int, out: Array) -> None:
    """The largest local field of each site."""
    for i in range(count):
        out[i] = local[i]
    for label in range(1, n_labels):
        for i in range(count):
            out[i] = np.maximum(out[i], local[at(label * TILE + i)])


@inline
def _to_odds(i: int, unused: np.int32, local: Array, largest: Array, total: Array) -> np.int32:
    gap = local[at(i)] - largest[at(i)]
    odds = exp32(max(_NEGLIGIBLE, gap))
    local[at(i)] = odds = odds if gap > _NEGLIGIBLE else np.float32(0)
    total[at(i)] += odds
    return unused


@inline
def exponentiate(local: Array, n_labels: int, count: int, total: Array, scratch: Array) -> None:
    """Turn local fields into unnormalised probabilities, in place, and sum them for each site."""
    max_over_labels(local, n_labels, count, scratch)
    for i in range(count):
        total[i] = 0
    for label in range(n_labels):
        wide_loop(_to_odds, count, np.int32(0), (local[label * TILE :], scratch, total))


@kernel
def argmax_over_labels(channels: Array, labels: Array, low: int, high: int) -> None:
    """The label whose channel is highest at each place; -1 where they are NaN."""
    best = np.empty(TILE, channels.dtype)
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for i in range(count):
            best[i] = channels[0, at(start + i)]
            labels[at(start + i)] = 0 if best[i] == best[i] else -1
        for label in range(1, len(channels)):
            for i in range(count):
                value = channels[at(label), at(start + i)]
                winner = np.int8(label) if value > best[i] else np.int8(-1)
                labels[at(start + i)] = max(labels[at(start + i)], winner)
                best[i] = np.maximum(best[i], value)
