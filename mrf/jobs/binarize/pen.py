"""How wide, dark and sharp the strokes are, read from a sample of rows and columns."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.jobs.binarize.morphology import closing
from mrf.jobs.binarize.page import WHITE

COUPLING = 1.2  # three times what an edge's pixel earns, so a mark needs edges nearly all around
SURELY_INK = 0.5  # a contrast that stains seldom reach
ROUGHEST = 0.25  # and one that the grain of paper does not

_SAMPLED = 1 << 17  # pixels in each direction, from lines at least three apart
_FEWEST_LINES = 32  # along the longer side, so that a huge page is still met all over
_STRETCH = 128  # pixels of a line that are judged together
_PROFILE_VARIANCE = 0.5 + 1 / 12  # the blur that smoothing and differencing add, in pixels²
_SLANT = 0.75  # a stroke's width over the median length of a cut through it
_LEAST_SMOOTHING, _MOST_SMOOTHING = 0.6, 4.0  # pixels; less leaves the Laplacian ragged
_DISTINCT = 9  # times the noise: a sharp stroke as deep as this needs no company
_NEAR = 8  # in writing, most strokes have another within this many widths


@dataclass(frozen=True)
class Pen:
    """The page's typical stroke. The defaults stand where the sample meets no writing."""

    width: float = 5.0
    contrast: float = 0.4
    """The share of the paper's brightness that it takes away."""
    blur: float = 1.0
    """The standard deviation of its edges, in pixels."""
    smoothing: float = 1.0
    """That of the Gaussian which lifts those edges clear of the noise."""
    is_measured: bool = False

    @property
    def slope(self) -> float:
        """The steepest slope across an edge, once it is smoothed and differenced."""
        return self.contrast / math.sqrt(2 * math.pi * (self.blur**2 + self.smoothing**2 + 0.5))

    @property
    def outline(self) -> float:
        """An edge pixel is ink from this share of the darkness one pixel further in.

        Readers count much of a soft edge as ink. On thin or crisp strokes that would fill in the
        letters, so those end where the ink covers half of a pixel.
        """
        thin = np.interp(self.width - 2.5 * (self.smoothing - 0.6), (2.7, 3.6), (1, 0))
        crisp = np.interp(self.blur, (0.1, 0.35), (1, 0))
        return 0.37 + 0.23 * float(max(thin, crisp))

    @property
    def fringe(self) -> int:
        """How many pixels beyond its outline a smoothed stroke still darkens the paper."""
        return math.ceil(2.5 * math.hypot(self.blur, self.smoothing))

    @property
    def coupling(self) -> float:
        """The default. It is weaker for fine print, whose dots could not pay for their outlines."""
        return COUPLING * min(self.width / 4, 1)

    @classmethod
    def of(cls, grey: Array) -> "Pen":
        if min(grey.shape) < 5:
            return cls()
        step = max(1, min(max(grey.size // _SAMPLED, 3), max(grey.shape) // _FEWEST_LINES))
        samples = [
            np.divide(each[min(step, len(each)) // 2 :: step], WHITE, dtype=np.float32, order="C")
            for each in (grey, grey.T)
        ]
        noise = _noise(samples)
        papers, dips = np.hstack([_dips(each) for each in samples])
        swings = _Swings.along(dips)
        papers = papers[swings.centre.astype(int).clip(0, len(papers) - 1)]
        falls, rises = _strokes(swings, np.clip(0.04 * papers, 5 * noise, 15 * noise))
        if not len(falls):
            return cls()
        depths = -swings.change[falls]
        contrast = float(np.median(depths / np.maximum(papers[falls], depths)))
        crossing = float(np.median(swings.centre[rises] - swings.centre[falls]))
        # Edges that a line meets at a slant look softer than they are, hence the lower quartile.
        softness = np.quantile(depths / swings.steepest[falls], 0.25) ** 2 / (2 * np.pi)
        blur = math.sqrt(max(softness - _PROFILE_VARIANCE, 0))
        is_distinct = blur < 1 and np.median(depths) > _DISTINCT * noise
        is_writing = is_distinct or _is_crowded(swings.centre[falls], crossing, grey.shape)
        if contrast < SURELY_INK and not is_writing:
            return cls()
        width = float(np.clip(_SLANT * crossing, 1, min(grey.shape) / 2))
        least = min(_LEAST_SMOOTHING, max(width, 2) / 4.2)  # more would fill in the finest print
        # The slope of noise falls as 1/smoothing²; this much leaves a tenth of an edge's.
        smoothing = max(0.45 * blur, math.sqrt(7 * noise / np.median(depths)), least)
        return cls(width, contrast, blur, min(smoothing, _MOST_SMOOTHING), is_measured=True)


class _Swings(NamedTuple):
    """The runs along a line that only fall or only rise."""

    change: Array
    steepest: Array
    centre: Array

    @classmethod
    def along(cls, line: Array) -> "_Swings":
        steps = np.diff(line).astype(np.float64)
        signs = np.sign(steps)
        starts = np.flatnonzero(np.append(True, signs[1:] != signs[:-1]))
        change = np.diff(line[np.append(starts, len(steps))].astype(np.float64))
        moment = np.add.reduceat(steps * np.arange(len(steps)), starts)
        steepest = np.maximum.reduceat(np.abs(steps), starts)
        return cls(change, steepest, moment / np.where(change == 0, 1, change))


def _noise(samples: list[Array]) -> float:
    """The standard deviation of white noise, and no less than that of rounding."""
    bends = np.concatenate([np.diff(lines[::3], 2).ravel() for lines in samples])
    steps = np.abs(np.diff(samples[0]))
    rounding = 0.3 * float(np.where(steps > 0, steps, 1).min(initial=0.01))
    return max(1.48 * float(np.median(np.abs(bends))) / 6**0.5, rounding, 1e-6)


def _dips(lines: Array) -> Array:
    """End to end: the paper along each line, and the line less that. Margins are no dips."""
    smooth = (lines[:, :-2] + lines[:, 2:]) / 4 + lines[:, 1:-1] / 2
    paper = closing(smooth, (0, smooth.shape[1] // 4))
    return np.stack([paper.ravel(), (smooth - paper).ravel()])


def _strokes(swings: _Swings, floor: Array) -> tuple[Array, Array]:
    """The swings into and out of strokes: strong falls that the next strong swing undoes."""
    change, size = swings.change, np.abs(swings.change)
    strong = np.flatnonzero(size > floor)
    if len(strong):
        strong = strong[size[strong] < 1.3 * _widespread(size[strong], swings.centre[strong])]
    if len(strong) > 1:
        strong = strong[size[strong] > 0.45 * np.median(_upper_class(size[strong]))]
    is_stroke = (change[strong[:-1]] < 0) & (change[strong[1:]] > 0)
    return strong[:-1][is_stroke], strong[1:][is_stroke]


def _widespread(sizes: Array, places: Array) -> float:
    """A size that a tenth of the written area reaches. One black stamp does not set it."""
    stretches = places // _STRETCH
    peaks = np.maximum.reduceat(sizes, np.flatnonzero(np.diff(stretches, prepend=-1)))
    return float(np.quantile(peaks[peaks > peaks.max() / 6], 0.9))


def _upper_class(values: Array) -> Array:
    """The larger values, in the split into two with the least scatter (Otsu 1979)."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    lead = np.cumsum(ordered - ordered.mean())[:-1]
    return ordered[1 + np.argmax(lead**2 / (below * (len(values) - below))) :]


def _is_crowded(places: Array, crossing: float, shape: tuple[int, ...]) -> bool:
    """Whether strokes come in company, as specks, blots and the rims of stains do not."""
    if 2 * _NEAR * crossing > max(shape):  # the next line of the sample would pass for company
        return False
    gaps = np.diff(places, prepend=-np.inf, append=np.inf)
    return bool(np.mean(np.minimum(gaps[1:], gaps[:-1]) < _NEAR * crossing) > 0.4)
