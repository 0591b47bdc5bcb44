"""Specks of up to 3×3 pixels on a flat ground, and what they cost under a prior.

A pseudo-likelihood learns from a speck that is there only that it holds together, and not how rare
it is. A few false ones would make the prior expect more. So a speck's cost, which is minus the
logarithm of its rate on flat ground, is held to what a count of them shows.

Specks are listed as the bright patterns 1 to 511 on dark ground, and then their negatives.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrf.arrays import box_sum
from mrf.checks import Array
from mrf.lattice import Offset
from mrf.learning.pattern_chain import PATTERNS, SITES

_BITS = 1 << np.arange(SITES)
_GROUNDS = 0, PATTERNS - 1


def speck_costs(offsets: tuple[Offset, ...], kinds: Array) -> Array:
    """``[speck, parameter]``: what a unit of each coupling, then of each kind's score, charges."""
    shapes = (np.arange(1, PATTERNS)[:, None] & _BITS > 0).reshape(-1, 3, 3)
    drawn = np.pad(shapes, ((0, 0), (3, 3), (3, 3)))
    edges = np.transpose([(drawn != np.roll(drawn, each, (1, 2))).sum((1, 2)) for each in offsets])
    windows = sliding_window_view(drawn[:, 1:-1, 1:-1], (3, 3), (1, 2))
    seen, costs = windows.reshape(len(shapes), -1, SITES) @ _BITS, []
    for ground in _GROUNDS:
        scores = np.zeros((len(shapes), kinds.max() + 1))
        scores[:, kinds[ground]] = seen.shape[1]
        np.subtract.at(scores, (np.arange(len(shapes))[:, None], kinds[seen ^ ground]), 1)
        costs.append(np.hstack([2 * edges, scores]))
    return np.vstack(costs)


def least_speck_costs(spins: Array, patterns: Array) -> Array:
    """From an image's spins and the pattern round each, as if every speck were seen once more."""
    ring, costs = box_sum(spins, (5, 5)) - box_sum(spins, (3, 3)), []
    for ground, flat_ring in zip(_GROUNDS, (-16, 16), strict=True):
        counts = 1 + np.bincount(patterns[ring == flat_ring] ^ ground, minlength=PATTERNS)
        costs.append(np.log(counts[0] / counts[1:PATTERNS]))
    return np.concatenate(costs)
