"""Large headings and filled shapes, which a closing at the strokes' scale takes for dark paper."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import enlarge
from mrf.jobs.binarize.marks import SLENDER
from mrf.jobs.binarize.morphology import closing, highest, scaled_window
from mrf.jobs.binarize.pen import SURELY_INK, Pen

_PALEST = 0.12  # the least darkness of a heading
_BROADEST = 135  # in coarse cells; a shape 400 strokes wide is no lettering
_WRITTEN = 0.005  # of an area: one short word in a box covers more
_SHORTEST_RIM = 8  # coarse cells around the smallest shape that is too broad for a stroke


class _Dip(NamedTuple):
    """A dark region of the coarse grid."""

    box: Window
    cells: Array
    """True for those of the box that belong to it."""
    light: Array
    """Over the box: the paper as it would be without the region."""
    is_dark: bool
    """Whether it is as dark as the ink."""


def cover_solids(levels: Array, means: Array, pen: Pen, block: int) -> Array:
    """Carry the paper across shapes too broad for strokes that are ink, and say where they are."""
    step, reach = max(1, round(2 * pen.width / block)), int(1.5 * pen.blur / block) + 2

    def cover(dip: _Dip) -> tuple[Window, Array, Array] | None:
        window = scaled_window(dip.box, step, levels.shape)
        closed, seeds = levels[window], np.zeros(levels[window].shape, bool)
        seeds[::step, ::step] = dip.cells
        light = enlarge(dip.light[None], (step, step), seeds.shape)[0]
        if not (found := _solid(means[window], closed, light, seeds, pen.contrast, reach)):
            return None
        shape, paper = found
        outline = np.count_nonzero(shape & highest(~shape, 1))
        # What lies along a border is more likely a margin, and a pale blot is a stain.
        along_border = sum(
            np.count_nonzero(shape.take(end, axis))
            for axis, (part, size) in enumerate(zip(window, levels.shape, strict=True))
            for end, touches in ((0, part.start == 0), (-1, part.stop == size))
            if touches
        )
        is_slender = not along_border and outline**2 > SLENDER * shape.sum()
        if (dip.is_dark and along_border < 0.3 * outline) or (
            is_slender and _is_even(means[window], closed, paper * light, shape)
        ):
            return window, highest(shape, reach), paper * light
        return None

    # The broadest come first. A letter that touches a stain is one region with it at that scale,
    # and stands out from it at a finer one.
    solids, coarse = np.zeros(levels.shape, bool), levels[::step, ::step].copy()
    scale = min(min(coarse.shape) // 3, _BROADEST)
    scales = [scale // 3**power for power in range(4) if scale // 3**power > 1]
    dips = (dip for scale in scales for dip in _dips(coarse, pen, scale))
    for window, grown, paper in filter(None, map(cover, dips)):
        np.maximum(levels[window], paper, out=levels[window], where=grown)
        solids[window] |= grown
    return solids


def _dips(coarse: Array, pen: Pen, scale: int) -> list[_Dip]:
    """The regions with a steep rim that a closing of this reach fills."""
    dark = max(0.45 * pen.contrast, 0.3) if pen.is_measured else SURELY_INK
    skip = 1 + scale // 40  # a broad closing needs no fine grid
    closed = closing(coarse[skip // 2 :: skip, skip // 2 :: skip], (scale // skip,) * 2)
    around = np.maximum(enlarge(closed[None], (skip, skip), coarse.shape)[0], 1e-6)
    nearby, dips = highest(coarse, 2), []
    for least in (dark, _PALEST) if pen.is_measured else (dark,):
        below = coarse < (1 - least) * around
        steep = below & (coarse < (1 - least) * nearby)
        if not steep.any():
            continue
        regions, count = ndimage.label(below)
        steeps, rims = (
            np.bincount(regions[each], minlength=count + 1)
            for each in (steep, below & highest(~below, 1))
        )
        boxes = ndimage.find_objects(regions)
        for number in np.flatnonzero(steeps >= np.maximum(_SHORTEST_RIM, 0.75 * rims)):
            box = tuple(slice(max(each.start - 4, 0), each.stop + 4) for each in boxes[number - 1])
            dips.append(_Dip(box, regions[box] == number, around[box], least == dark))
    return dips


def _is_even(means: Array, levels: Array, paper: Array, shape: Array) -> bool:
    """Whether a shape is filled like a printed letter, and not streaked like a book's edge."""
    core = shape & ~highest(~shape, 1)
    if 2 * core.sum() < shape.sum():
        return False
    return bool(np.std((levels - means)[core]) < 0.15 * np.mean((paper - means)[core]))


def _solid(
    means: Array, levels: Array, light: Array, seeds: Array, contrast: float, reach: int
) -> tuple[Array, float] | None:
    """The dark shape at the seeds, and the paper beside it as a share of the ``light``.

    None unless it has a sharp outline and nothing is written on it.
    """
    seen, closed = means / light, levels / light
    ink = np.quantile(seen[seeds], 0.25)
    depth = 1 - ink
    dark = seen < ink + 0.4 * depth
    body = seeds & (closed < ink + 0.4 * depth)
    written = seen[body] < (1 - contrast / 2) * np.minimum(closed[body], ink) - depth / 10
    if written.sum() > _WRITTEN * len(written):
        return None
    pieces, _ = ndimage.label(dark & (closed < 1 - depth / 8))
    shape = np.isin(pieces, pieces[seeds & (pieces > 0)])
    rim = shape & highest(~dark, 1)
    outside, inside = highest(means, reach)[rim], -highest(-means, reach)[rim]
    if rim.any() and np.quantile(1 - inside / np.maximum(outside, 1e-6), 0.25) > 0.7 * depth:
        return shape, float(np.median(outside / light[rim]))
    return None
