"""The page with its paper taken out, and the lines along which it darkens fastest (Canny 1986)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.grids import convolve, gaussian_taps
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import Pen
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans

BORDER = 2
INKED, BARE = 1, 2
"""An edge pixel is the last of its stroke, or the first of the paper."""

_BAND = 1 << 17  # pixels that stay in the cache from step to step
_FAINTEST = 0.18  # an edge's least slope, over the pen's
_ABOVE_GRAIN = 2.5  # and over the median slope of bare paper
_ROUGHEST = 0.25  # a contrast that the grain of paper does not reach


@dataclass(frozen=True, eq=False)
class Relief:
    """Both arrays have a `BORDER`, so that kernels need not watch for the page's end."""

    darkness: Array
    """The share of the paper's brightness that is missing, lightly smoothed."""
    slope: Array
    """The size of its gradient."""
    grain: float
    """The median slope of bare paper in the usual light."""

    @classmethod
    def of(cls, grey: Array, paper: Paper, pen: Pen) -> "Relief":
        height, width = grey.shape
        darkness = np.empty((height + 2 * BORDER, width + 2 * BORDER), np.float32)
        slope, taps = np.zeros(darkness.shape, np.float32), gaussian_taps(pen.smoothing, (1, 1))
        reach = len(taps[0]) // 2

        def flatten(start: int, stop: int) -> None:
            rows = slice(max(start - reach, 0), min(stop + reach, height))
            levels = paper.rows(rows, width)
            missing = levels - grey[rows]
            missing /= paper.light(levels)
            beyond = (rows.start - start + reach, stop + reach - rows.stop), (reach + BORDER,) * 2
            smooth = convolve(np.pad(missing, beyond, "edge")[None], taps)[0]
            darkness[start + BORDER : stop + BORDER] = smooth[reach:-reach, reach:-reach]

        in_bands(flatten, grey.shape)
        darkness[:BORDER], darkness[-BORDER:] = darkness[BORDER], darkness[-BORDER - 1]
        in_bands(lambda start, stop: _slopes(darkness, start, stop, slope), grey.shape)
        grain = _grain(inner(slope), paper)
        if pen.is_measured and pen.contrast > _ROUGHEST:  # dense ink may leave no paper bare
            grain = min(grain, pen.slope / 6)
        return cls(darkness, slope, grain)

    def edges(self, paper: Paper, pen: Pen) -> Array:
        """`INKED` or `BARE` where the slope peaks, and 0 elsewhere."""
        least = _FAINTEST * pen.slope
        floors = paper.light(paper.levels)
        np.divide(_ABOVE_GRAIN * self.grain * paper.usual, floors, out=floors)
        # An edge pixel is ink from this share of its stroke's darkness on. Readers count a soft
        # edge as ink, but on thin or crisp strokes that would fill in the letters.
        thin, crisp = (
            np.interp(pen.width - 2.5 * (pen.smoothing - 0.6), (2.7, 3.6), (1, 0)),
            np.interp(pen.blur, (0.1, 0.35), (1, 0)),
        )
        inked = 0.33 + 0.22 * float(max(thin, crisp))
        kinds = np.zeros(self.slope.shape, np.uint8)
        given = self.darkness, self.slope, floors, paper.block, least, inked
        in_bands(lambda start, stop: _crests(*given, start, stop, kinds), inner(kinds).shape)
        return kinds

    def typical_slope(self, kinds: Array, pen: Pen) -> float:
        """The median slope of the clear edges."""
        slopes = self.slope[::3][kinds[::3] > 0]
        slopes = slopes[slopes > (0.6 if pen.is_measured else 1) * pen.slope]
        return float(np.median(slopes)) if len(slopes) else pen.slope


def inner(bordered: Array) -> Array:
    return bordered[BORDER:-BORDER, BORDER:-BORDER]


def in_bands(function: Callable[[int, int], object], shape: tuple[int, ...]) -> None:
    """Call ``function(start, stop)`` over a page's rows, on all threads."""
    parallel_spans(function, shape[0], max(64, _BAND // shape[1]))


def _grain(slope: Array, paper: Paper) -> float:
    rows, columns = np.ix_(*(np.arange(0, size, 1 + size // 128) for size in slope.shape))
    gain = paper.gain(rows, columns)
    well_lit = (slope[rows, columns] * gain)[gain >= min(gain.max(), 1) / 2]
    # Ink does not reach the lower quartile, and for Gaussian noise the two have a fixed ratio.
    return 1.55 * float(np.quantile(well_lit, 0.25))


@kernel
def _slopes(darkness: Array, start: int, stop: int, slope: Array) -> None:
    """Sobel's operator."""
    two, eighth = np.float32(2), np.float32(0.125)
    for y in range(start + BORDER, stop + BORDER):
        above, row, below, out = darkness[y - 1], darkness[y], darkness[y + 1], slope[y]
        for i in range(len(row) - 2 * BORDER):
            left, x, right = at(i + BORDER - 1), at(i + BORDER), at(i + BORDER + 1)
            falling, rising = below[right] - above[left], above[right] - below[left]
            across = falling + rising + two * (row[right] - row[left])
            down = falling - rising + two * (below[x] - above[x])
            out[x] = eighth * np.sqrt(across * across + down * down)


@kernel
def _crests(
    darkness: Array,
    slope: Array,
    floors: Array,
    block: int,
    least: float,
    inked: float,
    start: int,
    stop: int,
    kinds: Array,
) -> None:
    for y in range(start + BORDER, stop + BORDER):
        slopes, row_floors = slope[y], floors[(y - BORDER) // block]
        for x in range(BORDER, len(slopes) - BORDER):
            here = slopes[at(x)]
            if here <= least or here <= row_floors[at(x - BORDER) // at(block)]:
                continue
            falling = darkness[y + 1, x + 1] - darkness[y - 1, x - 1]
            rising = darkness[y - 1, x + 1] - darkness[y + 1, x - 1]
            across = falling + rising + 2 * (darkness[y, x + 1] - darkness[y, x - 1])
            down = falling - rising + 2 * (darkness[y + 1, x] - darkness[y - 1, x])
            # One step toward the ink, in the nearest of eight directions: tan 22.5° = 0.414.
            dx = int(across > 0.414 * abs(down)) - int(-across > 0.414 * abs(down))
            dy = int(down > 0.414 * abs(across)) - int(-down > 0.414 * abs(across))
            if here > slope[y + dy, x + dx] and here >= slope[y - dy, x - dx]:
                deepest = max(darkness[y + dy, x + dx], darkness[y + 2 * dy, x + 2 * dx])
                kinds[y, x] = INKED if darkness[y, x] > inked * deepest else BARE
