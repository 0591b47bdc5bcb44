"""Looking for a window that a grey or colour of its own predicts better than the two levels do.

A pixel's departure is its distance from the middle of the levels, and its colour off their line.
Under two levels and independent noise, departures are independent whatever the labels are. So
their sum over a line or a box obeys Chernoff's bound, for any distribution of the noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Tile, box_sum, tiles
from mrf.checks import Array
from mrf.jobs.denoise.palette import Palette, is_present
from mrf.lattice import box_offsets
from mrf.runtime.threads import parallel_map

_LARGEST = 4.0  # in standard deviations, so that one hot pixel cannot fill a window
_LARGE = 2.5  # standard deviations; the neighbours of such a departure may be picture
_INVISIBLE = 0.25  # a mean departure of this many standard deviations is no picture
_INVISIBLE_STEP = 0.015  # nor is this share of the step between the levels, as JPEG leaves
_FALSE_ALARMS = 0.01  # an upper bound for each image; the true rate is far lower
_LENGTHS = 1, 3, 9, 27  # of a window, in cells
_SCALES = 6  # the side of a cell doubles from one to the next
_TILTS = np.geomspace(0.01, 10, 24)  # the exponents among which the bound is minimised
_BINS = 129
_TILE = 1 << 17


@dataclass(frozen=True, eq=False)
class Departures:
    """How pixels depart from two levels where there is only noise."""

    palette: Palette
    levels: tuple[float, float]
    centres: Array
    """``[feature, side]``: what is taken off on each side of the middle, so that both levels'
    departures have a mean of 0."""
    deviations: Array
    cumulants: Array
    """``[feature, sign, tilt]``: ln E exp(tilt · sign · departure), at the worse level."""

    @classmethod
    def fitted(
        cls,
        pixels: Array,
        present: Array,
        palette: Palette,
        levels: tuple[float, float],
        bright: Array,
    ) -> "Departures":
        """From a sample, and its pixels' probabilities of being bright."""
        features, is_above = _features(pixels, palette, levels)
        weights = np.stack([1 - bright, bright]).astype(np.float64) + 1e-12
        least = max(_INVISIBLE_STEP * (levels[1] - levels[0]), 1e-6)
        fits = [_noise_of(feature, is_above, present, weights, least) for feature in features]
        return cls(palette, levels, *map(np.array, zip(*fits, strict=True)))

    def cluster_in(self, pixels: Array, mask: Array | None) -> bool:
        """Whether they add up, in some window of an image, to more than noise could."""
        shape = pixels.shape[:-1]
        directions = box_offsets(len(shape), 1)
        windows = 2 * math.prod(shape) * len(directions) * len(_LENGTHS) * len(self.centres)
        surprise = math.log(windows / _FALSE_ALARMS)

        def search(tile: Tile) -> bool:
            block = pixels[tile.outer]
            absent = ~is_present(block, None if mask is None else mask[tile.outer])
            features, is_above = _features(block, self.palette, self.levels)
            for index, feature in enumerate(features):
                feature -= np.where(is_above, *self.centres[index, ::-1].astype(np.float32))
                feature /= np.float32(self.deviations[index])
                feature[absent] = 0
                if self._exceeds(feature.clip(-_LARGEST, _LARGEST), index, surprise):
                    return True
            return False

        with np.errstate(over="ignore", invalid="ignore"):
            return any(parallel_map(search, tiles(shape, _TILE, 4)))

    def _exceeds(self, cells: Array, index: int, surprise: float) -> bool:
        step = self.levels[1] - self.levels[0]
        invisible = max(_INVISIBLE, _INVISIBLE_STEP * step / self.deviations[index])
        area = 1
        for _ in range(_SCALES):
            counts = area * np.array(_LENGTHS)[:, None, None]
            # P(sum > t) ≤ exp(count · cumulant − tilt · t), for every tilt.
            bounds = ((counts * self.cumulants[index] + surprise) / _TILTS).min(axis=-1)
            limits = np.hypot(bounds, counts[..., 0] * invisible)
            for direction in box_offsets(cells.ndim, 1):
                sums = cells
                for length, (high, low) in zip(_LENGTHS, limits, strict=True):
                    if length > 1:
                        sums = _sums_of_three(sums, np.multiply(direction, length // 3))
                    if sums.max(initial=0) > high or sums.min(initial=0) < -low:
                        return True
            for axis in np.flatnonzero(np.array(cells.shape) > 1):
                lines = np.moveaxis(cells, axis, 0)
                cells = np.moveaxis(lines[:-1:2] + lines[1::2], 0, axis)
                area *= 2
        return False


def _noise_of(
    feature: Array, is_above: Array, present: Array, weights: Array, least: float
) -> tuple[Array, float, Array]:
    """A feature's centres, standard deviation and cumulants.

    Picture must not pass for noise, so pixels beside a large departure are left out. That biases
    nothing, since noise does not depend on its neighbours.
    """
    counted = present
    for is_final in (False, True):
        seen, side, shares = feature[counted], is_above[counted], weights[:, counted]
        shares /= shares.sum(axis=1, keepdims=True)
        above = shares @ side
        centres = np.linalg.lstsq(np.stack([1 - above, above], 1), shares @ seen, rcond=0.01)[0]
        centred = feature - centres.take(is_above)
        deviation = max(float(centred[counted].std()), least)
        if not is_final:
            large = present & (np.abs(centred) > _LARGE * deviation)
            quiet = present & (box_sum(large, (3,) * large.ndim) == large)
            counted = quiet if quiet.any() else present
    grid = np.linspace(-_LARGEST, _LARGEST, _BINS)
    scaled = (centred[counted] / deviation).clip(-_LARGEST, _LARGEST)
    bins = np.rint((scaled + _LARGEST) / (grid[1] - grid[0])).astype(np.intp)
    histograms = np.array([np.bincount(bins, each, _BINS) for each in shares], float)
    histograms[:, [0, -1]] += 1 / len(bins)  # the sample cannot rule out what is rarer than this
    moments = [histograms @ np.exp(sign * np.outer(grid, _TILTS)) for sign in (1, -1)]
    return centres, deviation, np.log(np.max(moments, axis=1)).clip(0)


def _features(
    pixels: Array, palette: Palette, levels: tuple[float, float]
) -> tuple[list[Array], Array]:
    """The departures before centring, and which pixels lie above the middle."""
    values = palette.values(pixels)
    from_middle = values - np.float32(sum(levels) / 2)
    features = [np.abs(from_middle)]
    if pixels.shape[-1] > 1:
        features += palette.remainders(pixels, values)
    return features, from_middle > 0


def _sums_of_three(values: Array, step: Array) -> Array:
    """Of three elements that lie ``step`` apart, wherever all are within the array."""
    lengths = np.maximum(values.shape - 2 * np.abs(step), 0)
    starts = (np.maximum(-2 * step, 0) + count * step for count in range(3))
    first, second, third = (values[*map(slice, start, start + lengths)] for start in starts)
    return first + second + third
