"""What one channel's values say on their own: their range, rounding, clipping and outliers."""

import math
from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.photo.noise.outliers import find_outliers, outlier_rates

_LEAST_CLIPPED = 1.5  # steps; a Poisson count with more noise than this is seldom 0
_LEAST_JUMP = 0.15  # of the range: a smaller jump is within reach of the picture
_LEAST_STEPS = 16  # between distinct values: a smaller jump is within reach of a photon count


@dataclass(frozen=True, eq=False)
class Histogram:
    """One channel's range, in the image's units.

    Attributes
    ----------
    dark, span : float
        All but the outer thousandths of the values lie from ``dark`` to ``dark + span``.
    least, step : float
        The least value, and the usual step between distinct values, to which they were rounded.
    bounds : (float, float)
        Where the values were clipped, or ±inf.
    outliers : dict
        The share of pixels that each outlying value has replaced.
    """

    dark: float
    span: float
    least: float
    step: float
    bounds: tuple[float, float]
    outliers: dict[float, float]

    @property
    def grey_level(self) -> float:
        """One level of an 8-bit file that held this channel, as a share of the span."""
        level = self.step / self.span
        return level if 1 / 256 < level < 1 / 32 else 1 / 256  # fewer values are counts or labels

    def can_clip(self, sigma: float) -> bool:
        """Whether noise this strong can have been clipped at black. Small counts only reach 0."""
        return sigma > _LEAST_CLIPPED * self.step

    def scaled(self, values: Array) -> Array:
        """Values in float32, from about 0 to 1."""
        return np.clip((values - self.dark) / self.span, -1e3, 1e3).astype(np.float32)


def learn_histogram(values: Array, rng: np.random.Generator) -> tuple[Histogram, Array]:
    """The histogram of a channel of the sample, and the channel scaled, less outliers."""
    ordered = _ordered(values)
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct = ordered[firsts]
    counts = np.diff(firsts, append=len(ordered))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    piles = np.flatnonzero(counts > 2 * beside + 1)  # far commoner than the values next to them
    piled = distinct[piles[np.argsort(-counts[piles], kind="stable")]].tolist()
    least = float(ordered[0])
    most = float(ordered[-1])
    steps = np.diff(distinct)[:: 1 + len(distinct) // 4096]
    step = float(np.median(steps)) if least < most else 0.0
    bounds = (
        least if least in piled and least < most else -math.inf,
        most if most in piled and least < most else math.inf,
    )
    jump = max(_LEAST_JUMP * _range(ordered)[1], _LEAST_STEPS * step)
    outliers = outlier_rates(values, sorted({least, most, *piled[:2]}), jump, rng)
    if outliers:
        values = np.where(find_outliers(values, outliers), np.nan, values)
        ordered = _ordered(values)
    histogram = Histogram(*_range(ordered), float(ordered[0]), step, bounds, outliers)
    return histogram, histogram.scaled(values)


def _ordered(values: Array) -> Array:
    ordered = np.sort(values, axis=None)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    return ordered if len(ordered) else np.zeros(1)


def _range(ordered: Array) -> tuple[float, float]:
    outer = len(ordered) // 1000
    dark = float(ordered[outer])
    return dark, float(ordered[-1 - outer] - dark or ordered[-1] - ordered[0] or abs(dark) or 1)
