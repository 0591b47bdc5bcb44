"""Large headings and filled shapes, which a closing at the strokes' scale takes for dark paper."""

import numpy as np
from scipy import ndimage

from mrf.checks import Array
from mrf.grids import enlarge
from mrf.jobs.binarize.morphology import closing, highest
from mrf.jobs.binarize.pen import Pen


def cover_solids(levels: Array, means: Array, pen: Pen, block: int) -> Array:
    """Carry the paper across shapes too broad for strokes that are ink, and say where they are."""
    step, reach = max(1, round(1.5 * pen.width / block)), int(1.5 * pen.blur / block) + 2
    coarse = levels[::step, ::step]
    around = np.maximum(closing(coarse, (min(coarse.shape) // 3,) * 2), 1e-6)
    least_darkness = max(0.45 * pen.contrast, 0.3) if pen.is_measured else 0.5
    regions, _ = ndimage.label(coarse < (1 - least_darkness) * around)
    solids, on_border = np.zeros(levels.shape, bool), np.ones(levels.shape, bool)
    on_border[1:-1, 1:-1] = False
    for number, box in enumerate(ndimage.find_objects(regions), start=1):
        near = tuple(slice(max(each.start - 4, 0), each.stop + 4) for each in box)
        window = tuple(slice(step * each.start, step * each.stop) for each in near)
        closed = levels[window]
        light = enlarge(around[near][None], (step, step), closed.shape)[0]
        seeds = np.zeros(closed.shape, bool)
        seeds[::step, ::step] = regions[near] == number
        shape, paper = _solid(means[window], closed, light, seeds, pen.contrast, reach)
        outline = shape & highest(~shape, 1)
        # What lies along a border is more likely a margin.
        if np.sum(shape & on_border[window]) < 0.3 * outline.sum():
            grown = highest(shape, reach)
            closed[grown] = np.maximum(closed[grown], paper * light[grown])
            solids[window] |= grown
    return solids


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
