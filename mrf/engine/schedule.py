"""The order of the tiles in one or more sweeps.

A sweep is defined as one colour after another. A tile depends only on nearby tiles of earlier
passes, so any order that respects that gives the very same result. Each thread takes a band of the
image and runs all passes over it as one staggered wave, while the data is in cache. The band
narrows with each pass, and the wedges left between bands are filled in afterwards.
"""

from itertools import pairwise

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE, Layout
from mrf.runtime.threads import thread_count

# Work is counted in additions of a neighbour, some 20 to the nanosecond.
_LEAST_WORK = 1 << 21  # for a thread: below this, waking it costs more than it saves
MOST_WORK = 1 << 28  # for a kernel call: Python, and Ctrl-C, get their turn well within 100 ms
_VECTORS = 64  # a last tile takes in padding up to a multiple of this, to spare the scalar loops
_CACHED_TILES = 256  # 1 to 2 MB of fields, states and totals: the second-level cache
_SHARED_TILES = 1536  # one core's share of the third-level cache


def wave_depth(layout: Layout, channels: int) -> int:
    """How many sweeps one wave can carry, with its data in cache and its wedges small."""
    span = layout.period * layout.margin // TILE
    per_sweep = span * layout.period * channels
    spans = layout.length // (span * TILE)
    depth = max(1, min(16, _CACHED_TILES // per_sweep, spans // 32))
    if layout.size * channels <= _SHARED_TILES * TILE:
        return depth
    # A volume's slices overflow the second-level cache, so deeper waves aim at the third level.
    return max(depth, min(8, _SHARED_TILES // per_sweep, spans // (3 * max(2, thread_count()))))


def wave_stages(layout: Layout, sweeps: int, work: int) -> list[list[Array]]:
    """Stages to run in turn, each of independent waves: rows of sweep, colour, start and count."""
    lag = layout.margin // TILE
    passes = sweeps * layout.period
    length = -(-layout.length // _VECTORS) * _VECTORS
    n_tiles = -(-layout.length // TILE)
    bands = min(thread_count(), work // _LEAST_WORK) * -(-work // (MOST_WORK * thread_count()))
    bands = max(1, min(bands, n_tiles // (2 * lag * passes)))
    cuts = [n_tiles * index // bands for index in range(bands + 1)]

    def wave(low: int, high: int, low_slope: int, high_slope: int) -> Array:
        """The tiles between two bounds that move by a slope with each pass."""
        step = np.arange(passes)
        position = np.arange(low, high + 2 * lag * passes)[:, None] - lag * step
        due = (position >= low + step * low_slope) & (position < high + step * high_slope)
        along = position[due] * TILE
        each_pass = divmod(step, layout.period)
        sweep, colour = (np.broadcast_to(each, due.shape)[due] for each in each_pass)
        start = colour * layout.plane + layout.margin + along
        return np.array([sweep, colour, start, np.minimum(TILE, length - along)])

    inside = [
        wave(low, high, lag * (low > 0), -lag * (high < n_tiles)) for low, high in pairwise(cuts)
    ]
    wedges = [wave(cut, cut, -lag, lag) for cut in cuts[1:-1]]
    return [inside, wedges] if wedges else [inside]
