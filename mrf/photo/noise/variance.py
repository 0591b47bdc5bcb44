"""How the noise's variance follows the brightness.

The curve is v(t) = (a + b t)ᵖ exp(−k t). With b = k = 0 it is constant. With p = 1 it is Poisson
plus Gaussian noise on any offset, and with p = 2 speckle. The exponential is the squared slope of a
camera's tone curve, which flattens towards white.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.photo.noise.histogram import Histogram
from mrf.photo.noise.spectra import bands
from mrf.photo.noise.survey import Survey, sampling_error

_PENALTY = 10.0  # the fall in misfit, in standard errors, that each further parameter must earn
_LEAK = 0.5  # how much picture may add to a log variance, per unit of structure or excess slope
_KNOTS = 64  # of a tabulated curve; a round value, not tuned
_BLANK_SHARE = 0.03  # of the patches, at least, lie between the lines of a drawing


@dataclass(frozen=True, eq=False)
class VarianceCurve:
    """The noise's standard deviation at some brightnesses; it is constant beyond them."""

    brightness: Array
    deviation: Array

    @classmethod
    def constant(cls, sigma: float) -> "VarianceCurve":
        return cls(np.zeros(1), np.array([sigma]))

    @property
    def varies(self) -> bool:
        return len(self.brightness) > 1

    def at(self, brightness: Array | float) -> Array:
        return np.asarray(np.interp(brightness, self.brightness, self.deviation))

    def gain(self, brightness: Array) -> Array:
        """The brightness of one photon, which is the slope of the variance where that rises."""
        if not self.varies:
            return np.zeros_like(brightness)
        slopes = np.diff(self.deviation) / np.diff(self.brightness)
        gains = np.maximum(slopes, 0) * (self.deviation[1:] + self.deviation[:-1])
        return np.asarray(np.interp(brightness, self.brightness[:-1], gains))

    def photons(self, brightness: Array) -> Array:
        """The Poisson count whose noise is as skewed as this; infinite for a constant variance."""
        gain = self.gain(brightness)
        unit = np.where(gain > 0, gain, np.nan)
        beyond = np.maximum(brightness - self.brightness[-1], 0)
        return np.where(gain > 0, np.square(self.at(brightness) / unit) + beyond / unit, np.inf)


class _Bin(NamedTuple):
    """The flattest patches of one brightness."""

    brightness: float
    variance: float
    left_by_low_clip: float
    left_by_high_clip: float
    error: float
    slope: float
    structure: float


def fit_variance(patches: Survey, histogram: Histogram) -> tuple[VarianceCurve, VarianceCurve]:
    """One channel's curve, and what clipping leaves of it, in the histogram's scaled units.

    Picture can only add to a bin's variance. So a curve may pass above a bin only by its sampling
    error, but further below it the more the bin looks like picture.
    """
    bins = [_measure(patches, flat, histogram) for flat in patches.flattest(patches.energy)]
    brightness, variance, low_clip, high_clip, error, slope, picture = np.reshape(bins, (-1, 7)).T
    # Crowded lines look Gaussian, so a bin takes on the structure of bins with similar variance.
    alike = np.abs(np.log(variance / variance[:, None])) < math.log(2)
    picture = np.maximum(picture, [np.median(picture[others]) for others in alike])
    is_noise = picture < 1
    if not is_noise.any():
        return VarianceCurve.constant(0.0), VarianceCurve.constant(0.0)
    steeper = np.maximum(slope - np.quantile(slope[is_noise], 0.25), 0)
    slack = np.where(is_noise, error + _LEAK * (picture**2 + steeper**2), np.inf)

    def best_height(logs: Array) -> tuple[Array, Array]:
        heights = logs[..., is_noise]  # absolute errors are least at some bin
        gaps = logs[..., None, :] - heights[..., None]
        misfits = np.maximum(gaps / slack, -gaps / error).sum(axis=-1)
        chosen = misfits.argmin(axis=-1)[..., None]
        return np.take_along_axis(heights, chosen, -1)[..., 0], misfits.min(axis=-1)

    # Only a constant variance needs clipping to explain its fall towards black.
    left = low_clip * high_clip
    height, misfit = best_height(np.log(variance / left))
    curve = VarianceCurve.constant(math.exp(height / 2))
    if len(bins) > 2:
        darkest = brightness.min()
        span = max(brightness.max(), 1.0) - darkest or 1.0
        logs, parts = _log_curves((brightness - darkest) / span)
        heights, misfits = best_height(np.log(variance / high_clip) - logs)
        best = np.argmin(misfits + _PENALTY * parts)
        if misfits[best] + _PENALTY * parts[best] < misfit:
            knots = np.linspace(0, 1, _KNOTS) ** 2
            deviation = np.exp((heights[best] + _log_curves(knots)[0][best]) / 2)
            curve = VarianceCurve(darkest + span * knots, deviation)
            misfit = misfits[best] + _PENALTY * parts[best]
            left = high_clip
    if histogram.step:
        # Plain counts, whose variance is their mean, need no range of brightness to show it.
        photon = histogram.step / histogram.span
        above_least = brightness - histogram.scaled(np.array(histogram.least))
        gaps = np.log(variance / high_clip / np.maximum(photon * above_least, 1e-30))
        if np.maximum(gaps / slack, -gaps / error).sum() < misfit + _PENALTY:
            knots = np.geomspace(photon / 64, max(above_least.max(), 1), _KNOTS)
            curve = VarianceCurve(brightness[0] - above_least[0] + knots, np.sqrt(photon * knots))
            left = high_clip
    knots = np.union1d(brightness, curve.brightness)
    return curve, VarianceCurve(knots, curve.at(knots) * np.interp(knots, brightness, left) ** 0.5)


def level_between_lines(patches: Survey, histogram: Histogram) -> float:
    """The level of white noise in a drawing so crowded that only single small patches are blank.

    Their energies form a cluster, far below the others'. It is 0 if there is no such cluster.
    """
    energy = patches.energy[patches.usable]
    if len(energy) < max(1 / _BLANK_SHARE**2, (1 - _BLANK_SHARE) * patches.present.sum()):
        return 0.0
    variance = np.quantile(energy, _BLANK_SHARE)
    for _ in range(10):  # mean shift
        blank = patches.usable & (patches.energy <= 3 * variance)
        variance = patches.energy[blank].mean()
    if 10 * variance > energy.mean():
        return 0.0
    found = _measure(patches, blank, histogram)
    if found.structure > 1:
        return 0.0
    return math.sqrt(variance / found.left_by_low_clip / found.left_by_high_clip)


def clipped_variance(share: float) -> float:
    """The variance of a standard normal when this share of it is clipped at one end."""
    if share < 1e-4:
        return 1.0
    share = min(share, 0.9)
    z = NormalDist().inv_cdf(share)
    density = NormalDist().pdf(z)
    return z * z * share + 1 - share + z * density - (z * share + density) ** 2


def _measure(patches: Survey, flat: Array, histogram: Histogram) -> _Bin:
    pixels = patches.pixels[flat]
    variance = float(patches.energy[flat].mean())
    lowest, highest = histogram.scaled(np.array(histogram.bounds))
    can_clip = histogram.can_clip(histogram.span * math.sqrt(variance))
    below = float(np.mean(pixels <= lowest)) if can_clip else 0.0
    above = float(np.mean(pixels >= highest))
    low = float(patches.power(bands(patches.patch)[0], flat).mean())
    return _Bin(
        brightness=float(patches.brightness[flat].mean()),
        variance=variance,
        left_by_low_clip=clipped_variance(below),
        left_by_high_clip=clipped_variance(above),
        error=math.hypot(sampling_error(pixels), 0.05, 0.5 * above, 0.2 * below),
        slope=math.log(max(low / variance, 1)),
        structure=patches.structure(flat, histogram.grey_level),
    )


def _log_curves(t: Array) -> tuple[Array, Array]:
    """A grid of curves' log variances at brightnesses from 0 to 1, and each one's free parts."""
    grid = np.meshgrid(np.geomspace(1, 4096, 49), [1.0, 2.0], [0, 1, 2, 3, 4, 6])
    ratio, power, decay = (each.reshape(-1, 1) for each in grid)
    logs = power * np.log1p((ratio ** (1 / power) - 1) * t) - decay * t
    return logs, 1 + (decay[:, 0] > 0)
