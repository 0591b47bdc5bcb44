"""Fine periodic textures of a plane, such as stripes and checks, and what they cost under a prior.

A prior that scores one above a flat area lets it spread over the image from a single seed.
The draws that a prior is learned from seldom show this, so it has to be ruled out.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset

_CELLS = 5, 6, 8  # pixels in a period; their divisors come with them


@functools.cache
def edge_costs(offsets: tuple[Offset, ...]) -> Array:
    """``[texture, offset]``: what a unit coupling charges for a pixel of the texture."""
    costs = [
        2 * (seen[..., 1:] != seen[..., :1]).mean(axis=1) for seen in _seen([(0, 0), *offsets])
    ]
    return np.concatenate(costs)


def window_costs(kinds: Array) -> Array:
    """``[texture, kind]``: what a unit score for 3×3 patterns of one kind charges likewise."""
    costs = []
    for seen in _seen(list(itertools.product((-1, 0, 1), repeat=2))):
        cost, bright = np.zeros((len(seen), kinds.max() + 1)), seen[..., 0].mean(axis=1)
        cost[:, kinds[0]], cost[:, kinds[-1]] = 1 - bright, bright
        found = kinds[seen @ (1 << np.arange(9))]
        np.subtract.at(cost, (np.arange(len(seen))[:, None], found), 1 / seen.shape[1])
        costs.append(cost)
    return np.concatenate(costs)


def _seen(steps: list[Offset]) -> Iterator[Array]:
    """For each way to tile the plane, ``[texture, pixel, step]``: the label that far from it."""
    for size in _CELLS:
        # A shift makes no new texture, so the first pixel is always bright.
        cells = np.arange(1, (1 << size) - 1, 2)[:, None] >> np.arange(size) & 1
        for width in (width for width in range(1, size + 1) if size % width == 0):
            y, x = (
                np.array(np.divmod(np.arange(size), width))[..., None] + np.array(steps).T[:, None]
            )
            laps, y = np.divmod(y, size // width)
            for shear in range(width):
                yield cells[:, y * width + (x + shear * laps) % width]
