"""The order of a sweep's tiles.

A sweep is defined as one colour after another. A tile depends only on tiles of earlier colours
nearby, so any order that respects that gives the very same result. Each thread takes a band of the
image and runs all colours over it in a staggered wave, while the data is in cache. The band narrows
with each colour, and the wedges left between bands are filled in afterwards.
"""

from itertools import pairwise

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE, Layout
from mrf.runtime.threads import thread_count

# In additions of a neighbour: below the first, waking a thread costs more than it saves; the
# second brings a kernel back to Python, and to Ctrl-C, within about 100 ms.
_LEAST_WORK = 1 << 20
MOST_WORK = 1 << 27


def sweep_stages(layout: Layout, work: int) -> list[list[Array]]:
    """Stages to run in turn. Each holds independent lists of tiles: rows (colour, start, count)."""
    lag, period = layout.margin // TILE, layout.period
    n_tiles = -(-layout.length // TILE)
    bands = min(thread_count(), work // _LEAST_WORK) * -(-work // (MOST_WORK * thread_count()))
    bands = max(1, min(bands, n_tiles // (2 * lag * period)))
    cuts = [n_tiles * index // bands for index in range(bands + 1)]

    def wave(low: int, high: int, low_slope: int, high_slope: int) -> Array:
        """The tiles between two bounds that move by a slope with each colour."""
        runs = [np.arange(low + c * low_slope, high + c * high_slope) for c in range(period)]
        colour = np.repeat(np.arange(period), [len(run) for run in runs])
        position = np.concatenate(runs)
        start = colour * layout.plane + layout.margin + position * TILE
        count = np.minimum(TILE, layout.length - position * TILE)
        order = np.argsort(position + colour * lag, kind="stable")
        return np.stack([colour, start, count], axis=1)[order]

    inside = [
        wave(low, high, lag * (low > 0), -lag * (high < n_tiles)) for low, high in pairwise(cuts)
    ]
    wedges = [wave(cut, cut, -lag, lag) for cut in cuts[1:-1]]
    return [inside, wedges] if wedges else [inside]
