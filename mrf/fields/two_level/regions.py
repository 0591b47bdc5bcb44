"""The window in which a grey or colour of its own most improves on the two levels.

A pixel has these residuals: its distance from the middle of the levels, and each channel's distance
from the line through them. Under two levels and independent noise they are independent, whatever
the labels are. In a window, the rival model tilts their distribution p(r) to p(r) exp(t r − K(t)),
where K is the cumulant generating function. Its log-likelihood ratio is t Σr − n K(t), which by
Chernoff's bound exceeds x with a probability of at most exp(−x), for any distribution of the noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Tile, box_sum, tiles
from mrf.checks import Array
from mrf.fields.two_level.palette import Palette
from mrf.imaging.sample import Piece
from mrf.lattice import box_offsets
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_map

_LARGEST = 4.0  # in standard deviations, so that one hot pixel cannot fill a window
_LARGE = 2.5  # standard deviations; the neighbours of such a residual may be picture
_INVISIBLE = 0.25  # a mean residual of this many standard deviations cannot be seen
_INVISIBLE_STEP = 0.015  # nor can this share of the step between the levels, as JPEG leaves
_PRIOR = 0.01  # shared among all windows; it bounds the rate of false alarms in an image
_LENGTHS = 1, 3, 9, 27  # of a window, in cells
_SCALES = 6  # the side of a cell doubles from one to the next
_TILTS = np.geomspace(0.01, 10, 24)  # the values of t that are tried
_BINS = 129  # of the residuals' histogram, 16 to a standard deviation
_UNIT = 256  # steps to a standard deviation: the extremes of integer sums vectorise
_TILE = 1 << 17  # pixels, so that the sums stay in the cache


def residual_count(channels: int) -> int:
    return 1 + channels * (channels > 1)


@dataclass(frozen=True, eq=False)
class Residual:
    """One residual of each pixel, and its distribution where there is only noise.

    Attributes
    ----------
    index : int
        0 for the distance from the middle, and then one for each channel.
    centres : array (2,)
        What is subtracted below and above the middle, so that the mean is 0 at both levels.
    cumulants : array (2, tilts)
        K(t) and K(−t) of the standardised residual, at the level where they are greater.
    """

    index: int
    palette: Palette
    levels: tuple[float, float]
    centres: Array
    std: float
    cumulants: Array

    @classmethod
    def fitted(
        cls,
        index: int,
        palette: Palette,
        levels: tuple[float, float],
        planes: Array,
        present: Array,
        bright: Array,
    ) -> "Residual":
        """From a sample, and its pixels' probabilities of being bright.

        Picture must not pass for noise, so pixels beside a large residual are left out. That biases
        nothing, since noise does not depend on its neighbours.
        """
        raw, is_above = (each.ravel() for each in _raw(index, palette, levels, planes))
        raw[~present.ravel()] = 0
        marginals = np.stack([1 - bright.ravel(), bright.ravel()]) + np.float32(1e-12)
        least = max(_INVISIBLE_STEP * (levels[1] - levels[0]), 1e-6)

        def fit(counted: Array) -> tuple[Array, Array, Array, float]:
            weights = marginals * counted.ravel()
            weights /= weights.sum(axis=1, keepdims=True)
            above = weights @ is_above.astype(np.float32)
            design = np.stack([1 - above, above], axis=1)
            centres = np.linalg.lstsq(design, weights @ raw, rcond=0.01)[0]
            centred = _centred(raw, is_above, centres)
            return weights, centres, centred, max(float(centred[counted.ravel()].std()), least)

        *_, centred, std = fit(present)
        large = present & (np.abs(centred) > _LARGE * std).reshape(present.shape)
        quiet = present & (box_sum(large, (3,) * large.ndim) == large)
        counted = quiet if quiet.any() else present
        weights, centres, centred, std = fit(counted)
        cumulants = _cumulants(centred / std, weights, int(np.count_nonzero(counted)))
        return cls(index, palette, levels, centres, std, cumulants)

    def log_odds(self, image: Piece) -> float:
        """The greatest log-likelihood ratio of any line or box, plus that window's log prior."""
        shape = image.shape
        shapes = len(box_offsets(len(shape), 1)) * len(_LENGTHS)
        windows = 2 * math.prod(shape) * shapes * residual_count(len(image.planes))

        def search(tile: Tile) -> float:
            block = image.cut(tile.outer)
            cells = _centred(
                *_raw(self.index, self.palette, self.levels, block.planes), self.centres
            )
            cells /= np.float32(self.std)
            cells[~block.present] = 0
            cells.clip(-_LARGEST, _LARGEST, out=cells)
            return self._best_ratio(np.rint(cells * _UNIT).astype(np.int32))

        with np.errstate(over="ignore", invalid="ignore"):
            return max(parallel_map(search, tiles(shape, _TILE, 4))) + math.log(_PRIOR / windows)

    def _best_ratio(self, cells: Array) -> float:
        counts = []
        extremes = []
        area = 1
        for _ in range(_SCALES):
            # The cells are read as one line. A window may then run on into the next row, which
            # does no harm, since the bound holds for any set of pixels.
            line = cells.ravel()
            strides = [math.prod(cells.shape[axis + 1 :]) for axis in range(cells.ndim)]
            counts.append([area])
            extremes.append((line.max(initial=0), -line.min(initial=0)))
            for step in set(np.abs(np.dot(box_offsets(cells.ndim, 1), strides)).tolist()) - {0}:
                sums = line
                for length in _LENGTHS[1:]:
                    gap = step * length // 3
                    terms = sums
                    sums = np.empty(max(len(terms) - 2 * gap, 0), np.int32)
                    counts.append([area * length])
                    extremes.append(_add_three(terms, gap, sums))
            for axis in np.flatnonzero(np.array(cells.shape) > 1):
                lines = np.moveaxis(cells, axis, 0)
                cells = np.moveaxis(lines[:-1:2] + lines[1::2], 0, axis)
                area *= 2
        step = self.levels[1] - self.levels[0]
        invisible = np.multiply(counts, max(_INVISIBLE, _INVISIBLE_STEP * step / self.std))
        visible = np.sqrt(np.maximum(np.square(np.divide(extremes, _UNIT)) - invisible**2, 0))
        ratios = visible[..., None] * _TILTS - np.array(counts)[..., None] * self.cumulants
        return float(ratios.max())


def _raw(
    index: int, palette: Palette, levels: tuple[float, float], planes: Array
) -> tuple[Array, Array]:
    """A residual before it is centred, and which pixels lie above the middle."""
    values = palette.values(planes)
    from_middle = values - np.float32(sum(levels) / 2)
    raw = palette.remainder(planes, values, index - 1) if index else np.abs(from_middle)
    return raw, from_middle > 0


def _centred(raw: Array, is_above: Array, centres: Array) -> Array:
    below, above = centres.astype(np.float32)
    return np.asarray(raw - below - is_above * (above - below))


def _cumulants(standardised: Array, weights: Array, count: int) -> Array:
    """From each level's histogram of ``count`` residuals."""
    grid, spacing = np.linspace(-_LARGEST, _LARGEST, _BINS, retstep=True)
    bins = np.rint((standardised.clip(-_LARGEST, _LARGEST) + _LARGEST) / float(spacing))
    histograms = np.array(
        [np.bincount(bins.astype(np.intp), each, _BINS) for each in weights], float
    )
    histograms[:, [0, -1]] += 1 / count  # the sample cannot rule out what is rarer than this
    moments = [histograms @ np.exp(sign * np.outer(grid, _TILTS)) for sign in (1, -1)]
    return np.asarray(np.log(np.max(moments, axis=1)).clip(0))


@kernel
def _add_three(terms: Array, gap: int, sums: Array) -> tuple[np.int32, np.int32]:
    """Fill ``sums`` from terms that lie ``gap`` apart. Return their reach above 0 and below it."""
    greatest = least = np.int32(0)
    for i in range(len(sums)):
        sums[i] = total = np.int32(terms[i] + terms[at(i + gap)] + terms[at(i + 2 * gap)])
        greatest = max(greatest, total)
        least = min(least, total)
    return greatest, -least
