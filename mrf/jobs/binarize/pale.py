"""Where a second, paler ink may lie: pencil, another pen, grey print.

Show-through is as pale, but it has spread on its way through the leaf. So the test is crispness,
an edge's slope over its stroke's darkness, which is the same for all that is written on this side.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mrf.arrays import Window, box_sum, tiles
from mrf.checks import Array
from mrf.jobs.binarize.morphology import block_maxima, highest
from mrf.jobs.binarize.terms import PageTerms

_PALE = 0.6  # of the main ink's darkness
_PALEST = 0.03  # fainter edges may be the steps between grey levels
_CRISP = 0.9  # of its crispness
_ABOVE_GRAIN = 5.0
_USUAL_BLUR = 0.8  # pixels; a sharper outline may have been pasted on after the scan
# In cells, each of which spans one edge.
_FEWEST, _GAP, _LARGEST = 20, 5, 240**2


@dataclass(frozen=True, eq=False)
class PalePatch:
    window: Window
    likely: Array
    """True for the window's pixels near a pale, crisp edge."""
    hidden: Array
    """True for those of the darker ink and its blurred fringe."""


def pale_patches(terms: PageTerms, darkness: Array) -> Iterator[PalePatch]:
    """Windows of bounded size around each group of pale, crisp edges."""
    reach = terms.pen.fringe + 1
    cell = max(4, reach)
    depths = highest(block_maxima(darkness, cell), 1)
    crisp, limit = _crisp_cells(terms, depths, cell)
    if np.count_nonzero(crisp) < _FEWEST:
        return
    groups, _ = ndimage.label(highest(crisp, _GAP))
    for number, box in enumerate(ndimage.find_objects(groups), start=1):
        own = crisp[box] & (groups[box] == number)
        for part in tiles(own.shape, _LARGEST, 4 * _GAP):
            if np.count_nonzero(own[part.outer]) < _FEWEST:
                continue
            window = tuple(
                slice(cell * (whole.start + each.start), cell * (whole.start + each.stop))
                for whole, each in zip(box, part.outer, strict=True)
            )
            depth = np.median(depths[box][part.outer][own[part.outer]])
            hidden = highest(darkness[window] > max(limit, 1.3 * depth), reach)
            likely = highest(own[part.outer], 2).repeat(cell, 0).repeat(cell, 1)
            yield PalePatch(window, likely[: len(hidden), : hidden.shape[1]], hidden)


def _crisp_cells(terms: PageTerms, depths: Array, cell: int) -> tuple[Array, float]:
    """True for the cells on a pale, crisp edge; and the darkness up to which ink is pale."""
    pen, slopes = terms.pen, block_maxima(terms.strength, cell)
    steepest = highest(slopes, 1)
    on_edge = (slopes > _ABOVE_GRAIN * terms.grain) & (slopes > 0.7 * steepest)
    on_edge &= depths > _PALEST
    main = on_edge & (slopes > 0.6)
    if not main.any():
        return main, 0.0
    limit = _PALE * float(np.median(depths[main]))
    least = _CRISP * float(np.median(steepest[main] / depths[main]))

    pale = on_edge & ~highest((depths > limit) & (steepest > _PALE), 1)
    # Thin strokes always read as sharp, so only broad ones can be told to be pasted on.
    if pen.width > 5 and np.count_nonzero(pale) > 2 * np.count_nonzero(main):
        least *= replace(pen, blur=max(pen.blur, _USUAL_BLUR)).slope / pen.slope
    # A broad edge seems softer than a thin stroke's, but solids have been found sharp already.
    corners = (np.arange(size) * cell // terms.paper.block for size in pale.shape)
    crisp = pale & ((steepest > least * depths) | terms.paper.solids[np.ix_(*corners)])
    if np.count_nonzero(crisp) >= _FEWEST:  # a soft stroke has crisp spots, so neighbours vote
        crisp &= box_sum(2 * crisp.view(np.int8) - pale, (2 * _GAP + 1,) * 2) > 0
    return crisp, limit
