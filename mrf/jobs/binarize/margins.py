"""What a scanner shows around the page: dark bands, and the edges of the leaves beneath."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.morphology import block_maxima, block_means, scaled_window
from mrf.jobs.binarize.paper import Paper

_SIDE = 3  # of a block, in the paper's blocks: about two strokes
# In blocks.
_LONGEST_GAP = 2  # between the edges of two leaves
_SHORTEST = 15  # longer than any straight stroke of a letter
_DEPTHS = 12, 36, 108  # the last is some 8 cm at 300 dpi

_DIM = 0.6  # of the usual paper; few stains are darker
# Mean squared steps over a block, where the ink's contrast is 1: a stroke across it gives a half.
_STREAK, _WRITING, _STROKE = 0.02, 0.09, 0.16


class _Blocks(NamedTuple):
    """One value a block, turned so that the border in question is at the top."""

    seen: Array
    paper: Array
    """Like ``seen``, a brightness over that of the usual paper."""
    along: Array
    inward: Array
    """Like ``along``, the mean squared step of the darkness in that direction."""

    @classmethod
    def of(cls, grey: Array, paper: Paper, contrast: float, part: Sequence[slice]) -> "_Blocks":
        window = scaled_window(part, _SIDE, paper.levels.shape)
        levels = paper.levels[window]
        seen = block_means(grey[scaled_window(window, paper.block, grey.shape)], paper.block)
        darkness = (levels - seen) / np.maximum(levels, _DIM * paper.usual) / contrast
        across = np.diff(darkness, axis=1, append=darkness[:, -1:])
        down = np.diff(darkness, axis=0, append=darkness[-1:])
        return cls(
            block_means(seen, _SIDE) / paper.usual,
            levels[::_SIDE, ::_SIDE] / paper.usual,
            *(block_means(each**2, _SIDE) for each in (across, down)),
        )

    def turned(self, turns: int) -> "_Blocks":
        seen, paper, *slopes = (np.rot90(each, turns) for each in self)
        return _Blocks(seen, paper, *(slopes[::-1] if turns % 2 else slopes))


@dataclass(frozen=True, eq=False)
class Margins:
    found: Array
    """True for each block of margin."""
    block: int

    @classmethod
    def of(cls, grey: Array, paper: Paper, contrast: float) -> "Margins":
        block = _SIDE * paper.block
        found = np.zeros([-(-size // block) for size in grey.shape], bool)

        def walk(turns: int) -> tuple[Window, Array]:
            """From one border inward, over a strip that grows while the margin fills it."""
            part, axis = [slice(0, size) for size in found.shape], turns % 2
            count = found.shape[axis]
            for depth in _DEPTHS:
                first = max(count - depth, 0) if turns in (1, 2) else 0
                part[axis] = slice(first, min(first + depth, count))
                blocks = _Blocks.of(grey, paper, contrast, part)
                margin, goes_on = _from_the_top(blocks.turned(turns))
                if not goes_on or depth >= count:
                    break
            return tuple(part), np.rot90(margin, -turns)

        if min(found.shape) >= _SHORTEST:
            for part, margin in map(walk, range(4)):
                found[part] |= margin
        return cls(found & ~block_maxima(paper.solids, _SIDE), block)

    def within(self, window: Window) -> Array | None:
        """True for each pixel of margin, or None if the window has none."""
        rows, columns = (np.arange(each.start, each.stop) // self.block for each in window)
        if not self.found[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].any():
            return None
        return self.found[rows][:, columns]


def _from_the_top(blocks: _Blocks) -> tuple[Array, bool]:
    """Walk down each column over dim blocks and level streaks, as far as the first writing.

    Returns the margin, and whether it may go on past the last rows.
    """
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

    clutter = (blocks.seen < _DIM) | step | streak
    gap = rows - np.maximum.accumulate(np.where(clutter, rows, -1), axis=0)
    reached = np.logical_and.accumulate(~writing & (gap <= _LONGEST_GAP), axis=0)
    # Neither a soft shadow nor a ruled line on clean paper is a margin.
    is_margin = ndimage.maximum_filter1d((reached & step).any(axis=0), 7)  # and into the corners
    # Elsewhere in the dim, what looks like ink may be blurred writing, so it is judged as a mark.
    near_streak = ndimage.maximum_filter1d(streak & unbroken, 3, axis=0)
    margin = _long_runs(reached & is_margin, _SHORTEST) & near_streak
    return margin, bool(_long_runs(reached[-4:-3], _SHORTEST).any())  # `step` looks three ahead


def _long_runs(flags: Array, length: int) -> Array:
    return ndimage.binary_opening(flags, np.ones((1, length)))
