"""The paper's brightness under the ink, with its stains and shadows, on a coarse grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mrf.checks import Array
from mrf.grids import block_sums, enlarge
from mrf.jobs.binarize.morphology import closing, highest
from mrf.jobs.binarize.pen import Pen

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
        solids = _cover_solids(levels, means, pen, block)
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


def _cover_solids(levels: Array, means: Array, pen: Pen, block: int) -> Array:
    """Carry the paper across shapes too broad for strokes that are ink, and say where they are.

    Such a shape is dark, has a sharp outline and has nothing written on it.
    """
    step, reach = max(1, round(1.5 * pen.width / block)), int(1.5 * pen.blur / block) + 2
    coarse = levels[::step, ::step]
    around = closing(coarse, (min(coarse.shape) // 3,) * 2)
    least_darkness = max(0.45 * pen.contrast, 0.3) if pen.is_measured else 0.5
    regions, _ = ndimage.label(coarse < (1 - least_darkness) * around)
    solids = np.zeros(levels.shape, bool)
    for number, box in enumerate(ndimage.find_objects(regions), start=1):
        near = tuple(slice(max(each.start - 3, 0), each.stop + 3) for each in box)
        window = tuple(slice(step * each.start, step * each.stop) for each in near)
        own, part = regions[near] == number, levels[window]
        ink, paper = np.median(coarse[near][own]), np.median(around[near][own])
        pieces, _ = ndimage.label(part < (ink + paper) / 2)
        seeds = pieces[::step, ::step][own]
        shape = np.isin(pieces, seeds[seeds > 0])
        rim = shape & highest(~shape, 1)
        if not rim.any():
            continue
        outside, inside = highest(part, reach)[rim], -highest(-part, reach)[rim]
        is_sharp = np.quantile(outside - inside, 0.25) > 0.7 * (paper - ink)
        darker = means[window] < (1 - pen.contrast / 2) * part - (paper - ink) / 5
        if is_sharp and np.sum(darker & ~highest(~shape, reach)) < 0.005 * shape.sum():
            grown = highest(shape, reach)
            part[grown] = np.maximum(part[grown], np.median(outside))
            solids[window] |= grown
    return solids
