"""What a scanner shows around the page: dark bands, and the edges of the leaves beneath."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.checks import Array
from mrf.jobs.binarize.morphology import closing
from mrf.jobs.binarize.paper import Paper, block_means
from mrf.runtime.threads import parallel_spans

# In blocks, which are about two strokes wide.
_LONGEST_GAP = 2
_SHORTEST = 15

_DIM = 0.6  # of the usual paper
# Mean squared slopes over a block, where that of the typical edge is 1.
_STREAK, _WRITING, _STROKE = 0.02, 0.09, 0.16


class _Blocks(NamedTuple):
    """One value a block, turned so that the border in question is at the top."""

    seen: Array
    paper: Array
    """Like ``seen``, a brightness over that of the usual paper."""
    solid: Array
    along: Array
    inward: Array
    """Like ``along``, the mean squared slope of the darkness in that direction."""

    def turned(self) -> "_Blocks":
        seen, paper, solid, along, inward = map(np.rot90, self)
        return _Blocks(seen, paper, solid, inward, along)


def margins(grey: Array, darkness: Array, slope: float, paper: Paper, width: float) -> Array:
    """True for each pixel of margin, given the typical edge's slope and the stroke width."""
    half = max(2, round(width))  # of a block's side; every second pixel is enough
    if min(grey.shape) < 2 * half * _SHORTEST:
        return np.zeros(grey.shape, bool)
    starts = (np.arange(0, size, 2 * half) for size in grey.shape)
    centres = np.ix_(
        *(
            np.minimum(each + half, size - 1) // paper.block
            for each, size in zip(starts, grey.shape, strict=True)
        )
    )
    blocks = _Blocks(
        block_means(grey, 2 * half) / paper.usual,
        paper.levels[centres] / paper.usual,
        paper.solids[centres],
        *_squared_slopes(darkness[::2, ::2], half) / np.float32(2 * slope) ** 2,
    )
    found = np.zeros(blocks.seen.shape, bool)
    for _ in range(4):
        found, blocks = np.rot90(found | _from_the_top(blocks)), blocks.turned()
    return found.repeat(2 * half, 1)[:, : grey.shape[1]].repeat(2 * half, 0)[: len(grey)]


def _squared_slopes(plane: Array, block: int) -> Array:
    """The mean over each block, across the page and then down it."""

    def band(start: int, stop: int) -> list[Array]:
        first = max(start * block - 1, 0)
        rows = np.ascontiguousarray(plane[first : stop * block + 1])
        own = slice(start * block - first, stop * block - first)
        return [block_means(np.gradient(rows, axis=axis)[own] ** 2, block) for axis in (1, 0)]

    return np.concatenate(parallel_spans(band, -(-len(plane) // block), 32), axis=1)


def _from_the_top(blocks: _Blocks) -> Array:
    """Walk down each column over dim blocks and level streaks, as far as the first writing."""
    rows = np.arange(len(blocks.seen), dtype=np.int32)[:, None]
    along, inward = (
        ndimage.uniform_filter1d(each, _SHORTEST, axis=1) for each in (blocks.along, blocks.inward)
    )
    is_level = 3 * along < inward
    streak = is_level & (inward > _STREAK)
    step = blocks.paper < 0.85 * blocks.paper[np.minimum(rows[:, 0] + 3, len(rows) - 1)]

    # The first letters of lines of print line up too, but with gaps between them.
    unbroken = _long_runs(ndimage.maximum_filter1d(blocks.inward > _STREAK, 3, axis=0), 11)
    writing = (along > _WRITING) & ~is_level
    writing |= (np.maximum(blocks.along, blocks.inward) > _STROKE) & ~unbroken
    writing |= blocks.solid

    clutter = (blocks.seen < _DIM) | step | streak
    gap = rows - np.maximum.accumulate(np.where(clutter, rows, -1), axis=0)
    reached = np.logical_and.accumulate(~writing & (gap <= _LONGEST_GAP), axis=0)
    # Neither a soft shadow nor a ruled line on clean paper is a margin.
    is_margin = (reached & step).any(axis=0)
    # Elsewhere in the dim, what looks like ink may be blurred writing, so it is judged as a mark.
    near_streak = ndimage.maximum_filter1d(streak & unbroken, 3, axis=0)
    return _long_runs(reached & is_margin & (gap <= 1), _SHORTEST) & near_streak


def _long_runs(flags: Array, length: int) -> Array:
    return ~closing(~flags, (0, length // 2))
