"""The paper's brightness under the ink, with its stains and shadows, on a coarse grid."""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.grids import block_sums, enlarge
from mrf.jobs.binarize.morphology import closing
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.solids import cover_solids

_BROADEST = 5  # in stroke widths: anything narrower that is dark is not paper
_DIMMEST = 0.2  # of the usual light; below it there is little left to amplify but noise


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
        block = int(np.clip(round(pen.width / 3), 2, 8))
        means = block_means(grey, block)
        levels = closing(means, (round((_BROADEST * pen.width + 3) / block / 2),) * 2)
        solids = cover_solids(levels, means, pen, block)
        some = np.s_[:: 1 + len(means) // 128, :: 1 + means.shape[1] // 128]
        levels -= np.quantile(levels[some] - means[some], 0.4)  # a closing rides on the grain
        return cls(levels, solids, block, max(float(np.quantile(levels[some], 0.75)), 1e-6))

    def rows(self, rows: slice, width: int) -> Array:
        """The brightness at every pixel of these rows."""
        first = max(rows.start // self.block - 1, 0)
        part, skipped = self.levels[first : rows.stop // self.block + 2], first * self.block
        fine = enlarge(part[None], (self.block,) * 2, (rows.stop - skipped, width))
        return fine[0, rows.start - skipped :]

    def light(self, levels: Array) -> Array:
        """What to divide by, to even out these levels."""
        return np.maximum(levels, np.float32(_DIMMEST * self.usual))

    def gain(self, rows: Array, columns: Array) -> Array:
        """The light at these pixels, as a share of the usual."""
        return self.light(self.levels[rows // self.block, columns // self.block]) / self.usual

    def step(self, rows: Array, columns: Array, distance: float) -> Array:
        """By what share the paper differs between opposite sides of these pixels."""
        y, x, shift = rows // self.block, columns // self.block, round(distance / self.block) or 1
        levels, (height, width) = self.levels, self.levels.shape
        down = levels[np.minimum(y + shift, height - 1), x] - levels[np.maximum(y - shift, 0), x]
        across = levels[y, np.minimum(x + shift, width - 1)] - levels[y, np.maximum(x - shift, 0)]
        return np.sqrt(down**2 + across**2) / self.light(levels[y, x])


def block_means(plane: Array, block: int) -> Array:
    sums = block_sums(plane[None], (block, block))[0]
    tall, wide = (np.minimum(size - np.arange(0, size, block), block) for size in plane.shape)
    sums /= tall.astype(np.float32)[:, None]
    sums /= wide.astype(np.float32)
    return sums
