"""What is learned from the page as a whole, before any tile of it is solved."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.evidence import ABOVE_GRAIN
from mrf.jobs.binarize.margins import Margins
from mrf.jobs.binarize.pale import Cells, PaleInk
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import ROUGHEST, Pen
from mrf.jobs.binarize.relief import Relief, inner
from mrf.runtime.threads import parallel_map

CLEAR_OF_GRAIN = 6  # a pen's slope over the grain's, from which even its weaker marks stand out

_SAMPLED = 1 << 18  # pixels, which hold some thousands on edges
_FEWEST_STRIPS = 8  # so that some meet writing on a page that is half empty
_STRIP = 10  # fringes tall, so that most of a strip is clear of its ends


@dataclass(frozen=True, eq=False)
class Survey:
    grey: Array
    pen: Pen
    paper: Paper
    margins: Margins
    slope: float
    """Of the darkness at the typical edge."""
    grain: float
    """The median slope of bare paper in the usual light."""
    pale_ink: PaleInk | None

    @classmethod
    def of(cls, grey: Array, pen: Pen) -> "Survey":
        paper = Paper.of(grey, pen)
        strips = _strips(grey.shape, _STRIP * pen.fringe)
        sample = parallel_map(lambda window: Relief.of(grey, paper, pen, window), strips)
        grain = _grain(sample)
        if pen.is_measured and pen.contrast > ROUGHEST:  # dense ink may leave no paper bare
            grain = min(grain, pen.slope / CLEAR_OF_GRAIN)
        elif pen.is_measured and pen.slope < ABOVE_GRAIN * grain:  # the strokes were only fibres
            return cls.of(grey, Pen())
        slopes = np.concatenate([each.slope[each.edges(pen, grain) > 0] for each in sample])
        clear = slopes[slopes > (0.6 if pen.is_measured else 1) * pen.slope]
        slope = float(np.median(clear)) if len(clear) else pen.slope
        cells = [
            Cells.of(inner(each.darkness), inner(each.slope) / slope, pen, grain / slope)
            for each in sample
        ]
        margins = Margins.of(grey, paper, pen.contrast * slope / pen.slope)
        return cls(grey, pen, paper, margins, slope, grain, PaleInk.beside(cells, pen))


def _strips(shape: tuple[int, ...], height: int) -> list[Window]:
    """Bands across the page at even distances; or all of it, if they would cover half."""
    count, across = max(_SAMPLED // (height * shape[1]), _FEWEST_STRIPS), slice(0, shape[1])
    if 2 * count * height > shape[0]:
        return [(slice(0, shape[0]), across)]
    tops = ((np.arange(count) + 0.5) * shape[0] / count - height / 2).astype(int).tolist()
    return [(slice(top, top + height), across) for top in tops]


def _grain(sample: list[Relief]) -> float:
    some = np.s_[:: 1 + len(sample[0].light) * len(sample) // 128, ::7]
    slopes = np.concatenate([inner(each.slope)[some] for each in sample])
    light = np.concatenate([each.light[some] for each in sample])
    well_lit = (slopes * light)[light >= min(light.max(), 1) / 2]
    # Ink does not reach the lower quartile, and for Gaussian noise the two have a fixed ratio.
    return 1.55 * float(np.quantile(well_lit, 0.25))
