"""The paper's brightness under the ink, with its stains and shadows, on a coarse grid."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import enlarge
from mrf.jobs.binarize.morphology import block_means, closing
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.solids import cover_solids

_BROADEST = 5  # in stroke widths: anything narrower that is dark is not paper


@dataclass(frozen=True, eq=False)
class Paper:
    levels: Array
    """One brightness for each block."""
    solids: Array
    """True for the blocks under a broad shape of ink."""
    block: int
    """A block's side in pixels."""
    usual: float
    """The brightness of well-lit, unstained paper."""

    @classmethod
    def of(cls, grey: Array, pen: Pen) -> "Paper":
        block = max(round(pen.width / 1.5), 2)  # small enough to fit between two strokes
        means = block_means(grey, block)
        levels = closing(means, (round((_BROADEST * pen.width + 3) / block / 2),) * 2)
        solids = cover_solids(levels, means, pen, block)
        some = np.s_[:: 1 + len(means) // 128, :: 1 + means.shape[1] // 128]
        # A closing rides on the grain. Where ink is dense, most of that lift is the ink's depth.
        usual = max(float(np.quantile(levels[some], 0.75)), 1e-6)
        lift = min(np.quantile(levels[some] - means[some], 0.4), 0.15 * pen.contrast * usual)
        levels -= lift
        return cls(levels, solids, block, usual - float(lift))

    @property
    def dimmest(self) -> float:
        """The least that is divided by. Below it there is little left to amplify but noise."""
        return 0.2 * self.usual

    def within(self, window: Window) -> Array:
        """The brightness at every pixel of a window."""
        block = self.block
        near = [slice(max(each.start // block - 1, 0), each.stop // block + 2) for each in window]
        own = [
            slice(pixels.start - block * blocks.start, pixels.stop - block * blocks.start)
            for pixels, blocks in zip(window, near, strict=True)
        ]
        fine = enlarge(self.levels[tuple(near)][None], (block, block), (own[0].stop, own[1].stop))
        return np.ascontiguousarray(fine[0][tuple(own)])

    def blocks_at(self, window: Window, step: int) -> tuple[Array, ...]:
        """An index for the blocks under every ``step``-th row and column of a window."""
        return np.ix_(*(np.arange(each.start, each.stop, step) // self.block for each in window))

    def solids_at(self, window: Window, sites: Array) -> Array:
        """Whether each of a window's sites, by flat index, lies under a broad shape of ink."""
        rows, columns = self.blocks_at(window, 1)
        down, across = np.divmod(sites, columns.size)
        return self.solids[rows.take(down), columns.take(across)]
