"""A window on the page with its paper taken out, and the lines along which it darkens fastest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import gaussian_taps
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import Pen
from mrf.runtime.jit import at, inline, kernel

f32 = np.float32

INKED, BARE = 1, 2
"""An edge pixel is the last of its stroke, or the first of the paper."""

_FAINTEST = 0.18  # an edge's least slope, over the pen's
_ABOVE_GRAIN = 2.5  # and over the median slope of bare paper: noise gets there once in 76 pixels
_SPREAD = 0.3  # of the blur beyond one pixel; see `Relief.of`
_TAN_EIGHTH = f32(np.tan(np.pi / 8))


@dataclass(frozen=True, eq=False)
class Relief:
    """The first two planes have a border of one pixel, so that kernels need not watch for it."""

    darkness: Array
    """The share of the paper's brightness that is missing, lightly smoothed."""
    slope: Array
    """The size of its gradient."""
    light: Array
    """The paper's brightness, as a share of the usual."""

    @classmethod
    def of(cls, grey: Array, paper: Paper, pen: Pen, window: Window) -> "Relief":
        light = paper.within(window)
        darkness = np.empty(np.add(light.shape, 2), f32)
        taps = gaussian_taps(pen.smoothing, (1,))[0].astype(f32)
        levels = f32(paper.dimmest), f32(paper.usual)
        _flatten(grey[window].astype(f32, "C"), light, *levels, taps, darkness)
        slope = np.zeros(darkness.shape, f32)
        _slopes(darkness, slope)
        # Readers count part of a soft edge as ink. The edge pixel gives them that up to a blur of
        # one pixel. On a finer scan the stroke is spread, so that it does not come out thinner.
        if (spread := _SPREAD * (pen.blur - 1)) > 0.05:
            darkness += f32(spread) * slope
            _slopes(darkness, slope)
        return cls(darkness, slope, light)

    def edges(self, pen: Pen, grain: float) -> Array:
        """`INKED` or `BARE` where the slope peaks (Canny 1986), and 0 elsewhere; with a border."""
        kinds = np.zeros(self.slope.shape, np.uint8)
        floors = f32(_FAINTEST * pen.slope), f32(_ABOVE_GRAIN * grain)
        rule = f32(pen.outline), f32(pen.smoothing**2)
        _crests(self.darkness, self.slope, self.light, *floors, *rule, kinds)
        return kinds


def inner(bordered: Array) -> Array:
    return bordered[1:-1, 1:-1]


@kernel
def _flatten(
    grey: Array, light: Array, dimmest: f32, usual: f32, taps: Array, darkness: Array
) -> None:
    """Divide the paper out and smooth, a row at a time. The paper is left as the `Relief.light`."""
    (height, width), reach = grey.shape, len(taps) // 2
    for y in range(height):
        row, paper = grey[y], light[y]
        for x in range(width):
            lit = max(paper[x], dimmest)
            row[x], paper[x] = (paper[x] - row[x]) / lit, lit / usual
    line = np.empty(width + 2 * reach + 2, f32)
    for y in range(height + 2):
        out = darkness[y]
        line[:], out[:] = 0, 0
        for tap in range(len(taps)):
            row, weight = grey[min(max(y - 1 + tap - reach, 0), height - 1)], taps[tap]
            for x in range(width):
                line[at(x + reach + 1)] += weight * row[x]
        line[: reach + 1], line[width + reach + 1 :] = line[reach + 1], line[width + reach]
        for tap in range(len(taps)):
            weight = taps[tap]
            for x in range(width + 2):
                out[x] += weight * line[at(x + tap)]


@inline
def _sobel(above: Array, row: Array, below: Array, i: int) -> tuple[f32, f32]:
    """Eight times the gradient at ``row[i + 1]``: down, then across."""
    left, x, right = at(i), at(i + 1), at(i + 2)
    falling, rising = below[right] - above[left], above[right] - below[left]
    down = falling - rising + f32(2) * (below[x] - above[x])
    return down, falling + rising + f32(2) * (row[right] - row[left])


@kernel
def _slopes(darkness: Array, slope: Array) -> None:
    for y in range(1, len(slope) - 1):
        above, row, below, out = darkness[y - 1], darkness[y], darkness[y + 1], slope[y]
        for i in range(len(row) - 2):
            down, across = _sobel(above, row, below, i)
            out[at(i + 1)] = f32(0.125) * np.sqrt(across * across + down * down)


@inline
def _beside(plane: Array, y: int, i: int, down: f32, across: f32) -> tuple[Any, Any]:
    """The neighbours of ``plane[y, i + 1]`` up the gradient and down it, of the eight.

    All are read and two are kept, since branches would not vectorise.
    """
    top, row, bottom, left, x, right = at(y - 1), at(y), at(y + 1), at(i), at(i + 1), at(i + 2)
    falling = plane[top, left], plane[bottom, right]
    rising = plane[top, right], plane[bottom, left]
    upright, sideways = (plane[top, x], plane[bottom, x]), (plane[row, left], plane[row, right])
    is_sideways = abs(down) <= _TAN_EIGHTH * abs(across)
    pair = falling if (down > 0) == (across > 0) else rising
    pair = upright if abs(across) <= _TAN_EIGHTH * abs(down) else pair
    before, after = sideways if is_sideways else pair
    return (after, before) if (across if is_sideways else down) > 0 else (before, after)


@kernel
def _crests(
    darkness: Array,
    slope: Array,
    light: Array,
    least: f32,
    noise: f32,
    outline: f32,
    unsmooth: f32,
    kinds: Array,
) -> None:
    for y in range(1, len(slope) - 1):
        above, row, below, out = darkness[y - 1], darkness[y], darkness[y + 1], kinds[y]
        for i in range(len(row) - 2):
            x, (down, across) = at(i + 1), _sobel(above, row, below, i)
            here, (inward, outward) = slope[at(y), x], _beside(slope, y, i, down, across)
            is_clear = (here > least) & (here * light[at(y - 1), at(i)] > noise)
            is_edge = is_clear & (here > inward) & (here >= outward)
            deeper, paler = _beside(darkness, y, i, down, across)
            # Smoothing thickens a thin stroke, so take it back before asking where that ends.
            as_scanned = row[x] - unsmooth * (deeper + paler - f32(2) * row[x])
            out[x] = is_edge * (INKED if as_scanned > outline * deeper else BARE)
