"""Large headings and filled shapes, which a closing at the strokes' scale takes for dark paper."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import enlarge
from mrf.jobs.binarize.marks import SLENDER
from mrf.jobs.binarize.morphology import closing, highest
from mrf.jobs.binarize.pen import SURELY_INK, Pen

_PALEST = 0.12  # the least darkness of a heading
_SHORTEST_RIM = 8  # coarse cells around the smallest shape that is too broad for a stroke


def cover_solids(levels: Array, means: Array, pen: Pen, block: int) -> Array:
    """Carry the paper across shapes too broad for strokes that are ink, and say where they are."""
    step, reach = max(1, round(1.5 * pen.width / block)), int(1.5 * pen.blur / block) + 2
    solids, on_border = np.zeros(levels.shape, bool), np.ones(levels.shape, bool)
    on_border[1:-1, 1:-1] = False
    for window, light, seeds, is_dark in _dips(levels, step, pen):
        closed = levels[window]
        shape, paper = _solid(means[window], closed, light, seeds, pen.contrast, reach)
        outline = np.count_nonzero(shape & highest(~shape, 1))
        # What lies along a border is more likely a margin, and a pale blot is a stain.
        along_border = np.count_nonzero(shape & on_border[window])
        is_slender = not along_border and outline**2 > SLENDER * shape.sum()
        if (is_dark and along_border < 0.3 * outline) or (
            is_slender and _is_even(means[window], closed, paper * light, shape)
        ):
            grown = highest(shape, reach)
            closed[grown] = np.maximum(closed[grown], paper * light[grown])
            solids[window] |= grown
    return solids


def _dips(levels: Array, step: int, pen: Pen) -> Iterator[tuple[Window, Array, Array, bool]]:
    """A window on each dark region, the light there, seeds in it, and whether it is as dark as ink.

    The broadest come first. A letter that touches a stain is one region with it at that scale, and
    stands out from it at a finer one.
    """
    coarse = levels[::step, ::step]
    dark = max(0.45 * pen.contrast, 0.3) if pen.is_measured else SURELY_INK
    reach = min(coarse.shape) // 3
    while reach > 1:
        skip = 1 + reach // 40  # a broad closing needs no fine grid
        closed = closing(coarse[skip // 2 :: skip, skip // 2 :: skip], (reach // skip,) * 2)
        around = np.maximum(enlarge(closed[None], (skip, skip), coarse.shape)[0], 1e-6)
        nearby = highest(coarse, 2)
        for least in (dark, _PALEST) if pen.is_measured else (dark,):
            below = coarse < (1 - least) * around
            on_rim = below & (coarse < (1 - least) * nearby)
            if not on_rim.any():
                continue
            regions, count = ndimage.label(below)
            is_sharp = np.bincount(regions[on_rim], minlength=count + 1) >= _SHORTEST_RIM
            for number, box in enumerate(ndimage.find_objects(regions), start=1):
                if not is_sharp[number]:
                    continue
                near = tuple(slice(max(each.start - 4, 0), each.stop + 4) for each in box)
                window = tuple(slice(step * each.start, step * each.stop) for each in near)
                seeds = np.zeros(levels[window].shape, bool)
                seeds[::step, ::step] = regions[near] == number
                light = enlarge(around[near][None], (step, step), seeds.shape)[0]
                yield window, light, seeds, least == dark
        reach //= 3


def _is_even(means: Array, levels: Array, paper: Array, shape: Array) -> bool:
    """Whether a shape is filled like a printed letter, and not streaked like a book's edge."""
    core = shape & ~highest(~shape, 1)
    if 2 * core.sum() < shape.sum():
        return False
    return bool(np.std((levels - means)[core]) < 0.15 * np.mean((paper - means)[core]))


def _solid(
    means: Array, levels: Array, light: Array, seeds: Array, contrast: float, reach: int
) -> tuple[Array, float]:
    """The dark shape at the seeds and the paper beside it, as a share of the ``light``.

    The shape is empty unless it has a sharp outline and nothing is written on it.
    """
    seen, closed = means / light, levels / light
    ink = np.quantile(seen[seeds], 0.25)
    depth = 1 - ink
    dark = seen < ink + 0.4 * depth
    pieces, _ = ndimage.label(dark & (closed < 1 - depth / 8))
    shape = np.isin(pieces, pieces[seeds & (pieces > 0)])
    rim = shape & highest(~dark, 1)
    darker = seen < (1 - contrast / 2) * np.minimum(closed, ink) - depth / 10
    if rim.any() and np.sum(darker & ~highest(~shape, reach)) < 0.005 * shape.sum():
        outside, inside = highest(means, reach)[rim], -highest(-means, reach)[rim]
        if np.quantile(1 - inside / np.maximum(outside, 1e-6), 0.25) > 0.7 * depth:
            return shape, float(np.median(outside / light[rim]))
    return np.zeros_like(shape), 1.0
