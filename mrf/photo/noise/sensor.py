"""The change of scale that gives one channel's noise unit variance, and the way back.

The filters work on f(y), with f' = 1/σ. What they find is the mean of f(y), and x is read back
from a table of that mean, which removes the bias of both f and the clipping.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy import ndimage

from mrf.arrays import interpolate
from mrf.checks import Array
from mrf.photo.noise.histogram import Histogram
from mrf.photo.noise.outliers import find_outliers
from mrf.photo.noise.variance import VarianceCurve
from mrf.runtime.threads import parallel_spans

_LIMIT = 1e6  # in noise deviations; values are cut off there, so that float32 can sum their squares
_BALANCE = 33  # the side of the box in which an estimate keeps the mean of the data


@dataclass(frozen=True, eq=False)
class Sensor:
    """The noise of one channel, in the image's units.

    Attributes
    ----------
    sigma : float
        The root mean square of the noise over the image.
    clean, stable : arrays
        The knots of f.
    stable_means, seen_means : arrays
        The means of f(y) and of y, where the truth is ``clean``.
    """

    histogram: Histogram
    curve: VarianceCurve
    sigma: float
    clean: Array
    stable: Array
    stable_means: Array
    seen_means: Array

    def stabilise(self, values: Array) -> Array:
        """The values in float32 with noise of unit variance, and NaN where they are missing."""
        stable = _looked_up(values, self.clean, self.stable).astype(np.float32)
        if outliers := self.histogram.outliers:
            struck = find_outliers(values, outliers)
            guess = interpolate(np.where(struck, np.float32("nan"), stable))
            for value, rate in outliers.items():
                if self.sigma and value in self.histogram.bounds:  # clipping may be likelier
                    reach = -NormalDist().inv_cdf(min(rate, 0.5))
                    struck &= (values != value) | (np.abs(stable - guess) > reach)
            stable[struck] = np.nan
        return stable

    def keeps(self, values: Array) -> Array:
        """Which values stay as they are: those beyond the table, or any if there is no noise."""
        if not self.sigma:
            return ~np.isnan(values)
        return (values < self.clean[0]) | (values > self.clean[-1])

    def restore(
        self, estimate: Array, variance: Array, values: Array, missing: Array
    ) -> tuple[Array, Array]:
        """A stabilised mean and variance as an estimate and its standard deviation."""
        restored = _looked_up(estimate, self.stable_means, self.clean)
        slopes = np.gradient(self.clean) / np.maximum(np.gradient(self.stable_means), 1e-30)
        std = np.sqrt(variance) * _looked_up(estimate, self.stable_means, slopes)
        if not self.sigma:
            return np.where(missing, restored, values), std * missing
        beyond = self.keeps(values) & ~missing
        # The table and the filters take the noise as Gaussian, and lose light where it is skewed.
        lost = values - _looked_up(restored, self.clean, self.seen_means)
        lost[missing | beyond] = 0
        restored += ndimage.uniform_filter(lost, _BALANCE)
        np.copyto(restored, values, where=beyond)
        return restored, std


def _looked_up(values: Array, knots: Array, table: Array) -> Array:
    """``np.interp`` on all threads."""
    points = values.ravel()
    found = np.empty(len(points))

    def fill(start: int, stop: int) -> None:
        found[start:stop] = np.interp(points[start:stop], knots, table)

    parallel_spans(fill, len(points), 1 << 15)
    return found.reshape(values.shape)


def sensor_of(histogram: Histogram, curve: VarianceCurve, sigma: float) -> Sensor:
    """Tabulate f and its means. They are straight beyond the brightnesses seen."""
    dark, span, bounds = histogram.dark, histogram.span, histogram.bounds
    level = curve
    if not sigma:  # any unit will do for filling in missing pixels
        level = VarianceCurve.constant(span / 256)
        bounds = (-math.inf, math.inf)
    elif curve.varies or not histogram.can_clip(sigma):
        bounds = (-math.inf, bounds[1])  # a count of 0 is no clipped negative number
    unit = float(level.deviation.min())
    ends = np.clip([dark - _LIMIT * unit, dark + span + _LIMIT * unit], *bounds)
    knots = [ends, level.brightness if level.varies else np.array([dark])]
    knots += [end + level.at(end) * np.linspace(-5, 5, 41) for end in bounds if math.isfinite(end)]
    clean = np.unique(np.clip(np.concatenate(knots), *ends))

    noise = np.linspace(-4, 4, 65)
    weights = np.exp(-(noise**2) / 2)
    weights /= weights.sum()
    deviation = level.at(clean)
    errors = np.clip(
        noise,
        ((bounds[0] - clean) / deviation)[:, None],
        ((bounds[1] - clean) / deviation)[:, None],
    )
    bias = errors @ weights
    seen_means = clean + deviation * bias
    left = np.sqrt(np.square(errors - bias[:, None]) @ weights)
    local = np.interp(clean, seen_means, deviation * left)
    local = np.hypot(local, math.sqrt(3 / 8) * level.gain(clean))  # as in Anscombe's transform
    stable = np.append(0, np.cumsum(np.diff(clean) * 2 / (local[1:] + local[:-1])))
    stable -= np.interp(dark, clean, stable)
    seen = clean[:, None] + deviation[:, None] * errors
    stable_means = np.maximum.accumulate(np.interp(seen, clean, stable) @ weights)
    return Sensor(histogram, curve, sigma, clean, stable, stable_means, seen_means)
