"""Where a second, paler ink may lie: pencil, another pen, grey print.

Show-through is as pale, but it has spread on its way through the leaf. So the test is crispness,
an edge's slope over its stroke's darkness, which is the same for all that is written on this side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window, box_sum
from mrf.checks import Array
from mrf.jobs.binarize.morphology import block_maxima, highest, scaled_window
from mrf.jobs.binarize.pen import Pen

_PALE = 0.6  # of the main ink's darkness and slope
_PALEST = 0.03  # fainter edges may be the steps between grey levels
_CRISP = 0.9  # of the main ink's crispness
_ABOVE_GRAIN = 7.0  # a cell's steepest slope, over the median of bare paper: few fibres get there
_USUAL_BLUR = 0.8  # pixels; a sharper outline may have been pasted on after the scan
_FEWEST, _GAP = 20, 5  # in cells: the outline of a short word, and the space between two


class Cells(NamedTuple):
    """A window in squares that each span one edge."""

    side: int
    depths: Array
    """The greatest darkness in and around each."""
    steepest: Array
    """Likewise the slope, where the typical edge's is 1."""
    on_edge: Array
    on_main_edge: Array

    @classmethod
    def of(cls, darkness: Array, strength: Array, pen: Pen, grain: float) -> "Cells":
        side = max(4, pen.fringe + 1)
        depths, slopes = highest(block_maxima(darkness, side), 1), block_maxima(strength, side)
        steepest = highest(slopes, 1)
        on_edge = (slopes > _ABOVE_GRAIN * grain) & (slopes > 0.7 * steepest) & (depths > _PALEST)
        return cls(side, depths, steepest, on_edge, on_edge & (slopes > _PALE))

    def pale(self, darkest: float) -> Array:
        """True on the edges that are clear of the main ink."""
        return self.on_edge & ~highest((self.depths > darkest) & (self.steepest > _PALE), 1)


class PalePatch(NamedTuple):
    window: Window
    likely: Array
    """True for the window's pixels near a pale, crisp edge."""
    hidden: Array
    """True for those of the darker ink and its blurred fringe."""


@dataclass(frozen=True)
class PaleInk:
    """What a paler ink would look like on this page."""

    darkest: float
    least_crispness: float

    @classmethod
    def beside(cls, sample: Sequence[Cells], pen: Pen) -> "PaleInk | None":
        """From the main ink's edges, if the sample has any."""
        depths = np.concatenate([each.depths[each.on_main_edge] for each in sample])
        if not len(depths):
            return None
        slopes = np.concatenate([each.steepest[each.on_main_edge] for each in sample])
        darkest, least = _PALE * np.median(depths), _CRISP * np.median(slopes / depths)
        # Thin strokes always read as sharp, so only broad ones can be told to be pasted on.
        if pen.width > 5 and sum(each.pale(darkest).sum() for each in sample) > 2 * len(depths):
            least *= replace(pen, blur=max(pen.blur, _USUAL_BLUR)).slope / pen.slope
        return cls(float(darkest), float(least))

    def patches(self, cells: Cells, darkness: Array, solid: Array) -> Iterator[PalePatch]:
        """A window on each group of pale, crisp edges. ``solid`` marks the cells of solids."""
        pale, side = cells.pale(self.darkest), cells.side
        # A broad edge seems softer than a thin stroke's, but solids have been found sharp already.
        crisp = pale & ((cells.steepest > self.least_crispness * cells.depths) | solid)
        if np.count_nonzero(crisp) >= _FEWEST:  # a soft stroke has crisp spots, so neighbours vote
            crisp &= box_sum(2 * crisp.view(np.int8) - pale, (2 * _GAP + 1,) * 2) > 0
        if np.count_nonzero(crisp) < _FEWEST:
            return
        groups, _ = ndimage.label(highest(crisp, _GAP))
        for number, box in enumerate(ndimage.find_objects(groups), start=1):
            own = crisp[box] & (groups[box] == number)
            if np.count_nonzero(own) < _FEWEST:
                continue
            window = scaled_window(box, side, darkness.shape)
            darkest = max(self.darkest, 1.3 * np.median(cells.depths[box][own]))
            hidden = highest(darkness[window] > darkest, side)
            likely = highest(own, 2).repeat(side, 0).repeat(side, 1)
            yield PalePatch(window, likely[: len(hidden), : hidden.shape[1]], hidden)
