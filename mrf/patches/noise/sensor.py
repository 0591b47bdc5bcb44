"""What happened to one channel on its way into the file, and how to undo it.

A pixel is y = clip(x + σ(x)·ε), unless an impulse has replaced it. The field wants noise of unit
variance, so it works on f(y), with f' = 1/σ. What it finds is the mean of f(y), and x is read back
from a table of that mean, which removes the bias of both f and the clipping.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mrf.arrays import interpolate
from mrf.checks import Array
from mrf.patches.noise.impulses import find_impulses, impulse_rates, piled_values
from mrf.patches.noise.level import NoiseLevel, estimate_level
from mrf.patches.sample import Windows

_LIMIT = 1e6  # in noise deviations; values are cut off there, so that float32 can sum their squares
_RESOLUTION = 2e-6  # of the range; weaker noise is lost in float32, and counts as none


@dataclass(frozen=True, eq=False)
class Sensor:
    """The noise of one channel, in the image's units.

    Attributes
    ----------
    sigma : float
        The root mean square of the noise over the image.
    bounds : (float, float)
        Where the values were clipped, or ±inf.
    impulses : dict
        The share of pixels struck by each impulse value.
    forward, backward : pairs of arrays
        The knots of f, and of the way back from its mean.
    """

    sigma: float
    level: NoiseLevel
    bounds: tuple[float, float]
    impulses: dict[float, float]
    forward: tuple[Array, Array]
    backward: tuple[Array, Array]

    def stabilise(self, values: Array) -> Array:
        """The values in float32 with noise of unit variance, and NaN where they are missing."""
        stable = np.interp(values, *self.forward).astype(np.float32)
        if self.impulses:
            struck = find_impulses(values, self.impulses)
            guess = interpolate(np.where(struck, np.float32("nan"), stable))
            for value, rate in self.impulses.items():
                if self.sigma and value in self.bounds:  # clipping may be the likelier cause
                    reach = -NormalDist().inv_cdf(min(rate, 0.5))
                    struck &= (values != value) | (np.abs(stable - guess) > reach)
            stable[struck] = np.nan
        return stable

    def restore(self, estimate: Array, values: Array, missing: Array) -> Array:
        """An estimate in the image's units. Values that the sensor cannot explain are kept."""
        if not self.sigma:
            return np.where(missing, np.interp(estimate, *self.backward), values)
        restored = np.interp(estimate, *self.backward)
        lowest, highest = self.backward[1][[0, -1]]
        np.copyto(restored, values, where=((values < lowest) | (values > highest)) & ~missing)
        return restored


def learn_sensor(
    values: Array, windows: Windows, sigma: float | None, rng: np.random.Generator, binning: int = 1
) -> Sensor:
    """Find the impulses, the clipping and, unless it is given, the noise level of a sample."""
    ordered = np.sort(values, axis=None)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if len(ordered) == 0:
        ordered = np.zeros(1)
    piles = piled_values(ordered)
    least, most = float(ordered[0]), float(ordered[-1])
    bounds = (least if least in piles else -math.inf, most if most in piles else math.inf)
    impulses = impulse_rates(values, (least, most), piles, rng)
    if impulses:
        struck = find_impulses(values, impulses)
        values = np.where(struck, np.nan, values)
        ordered = np.sort(values[~np.isnan(values)])  # the neighbours that showed them remain
    outer = len(ordered) // 1000
    dark, bright = float(ordered[outer]), float(ordered[-1 - outer])
    span = bright - dark or most - least or abs(dark) or 1.0

    level = NoiseLevel.constant(sigma or 0.0)
    if sigma is None:
        plane = np.clip((values - dark) / span, -1e3, 1e3).astype(np.float32)
        level = estimate_level(plane, [values == bound for bound in bounds], windows, rng, binning)
        level = NoiseLevel(dark + span * level.brightness, span * level.deviation)
    relative = level.at(ordered[:: len(ordered) // 1000 + 1]) / span
    typical = span * math.sqrt(np.mean(relative**2)) if level.varies else float(level.deviation[0])
    if typical < _RESOLUTION * span:  # any unit will do for filling in missing pixels
        tables = _tables(NoiseLevel.constant(span / 256), dark, dark + span, (-math.inf, math.inf))
        return Sensor(0.0, NoiseLevel.constant(0.0), bounds, impulses, *tables)
    if least == most:
        bounds = (-math.inf, math.inf)
    return Sensor(typical, level, bounds, impulses, *_tables(level, dark, dark + span, bounds))


def _tables(
    level: NoiseLevel, dark: float, bright: float, bounds: tuple[float, float]
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """The knots of f and of the way back. Both are straight beyond the brightnesses seen."""
    unit = float(level.deviation.min())
    ends = np.clip([dark - _LIMIT * unit, bright + _LIMIT * unit], *bounds)
    knots = [ends, level.brightness if level.varies else np.array([dark])]
    knots += [end + level.at(end) * np.linspace(-5, 5, 41) for end in bounds if math.isfinite(end)]
    clean = np.unique(np.clip(np.concatenate(knots), *ends))

    # Where the level varies, its fall towards black already accounts for any clipping there.
    lowest = -math.inf if level.varies else bounds[0]
    noise = np.linspace(-4, 4, 65)
    chance = np.exp(-(noise**2) / 2)
    chance /= chance.sum()
    deviation = level.at(clean)
    errors = np.clip(
        noise, ((lowest - clean) / deviation)[:, None], ((bounds[1] - clean) / deviation)[:, None]
    )
    bias = errors @ chance
    left = np.sqrt(np.square(errors - bias[:, None]) @ chance)
    spread = np.interp(clean, clean + deviation * bias, deviation * left)
    stable = np.append(0, np.cumsum(np.diff(clean) * 2 / (spread[1:] + spread[:-1])))
    stable -= np.interp(dark, clean, stable)
    seen = clean[:, None] + deviation[:, None] * errors
    means = np.maximum.accumulate(np.interp(seen, clean, stable) @ chance)
    return (clean, stable), (means, clean)
