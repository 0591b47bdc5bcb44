"""The data term of flipped pixels. Values above 0.5 are bright, and NaN is missing."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mrf.arrays import box_sum, neighbourhood
from mrf.checks import Array
from mrf.learning.flat_areas import flat_values
from mrf.learning.noise import Flip

_RARE = 0.035  # from this rate up, learned couplings remove a lone flipped pixel
_MOST = 0.49  # at a half the image says nothing, and past it dark and bright swap names


@dataclass(frozen=True)
class FlipTerm:
    noise: Flip
    ceilings: tuple[float, float] | None = None
    """The most that flat areas allow each rate to be; None for rates that are given.

    Without them, EM would count as noise any detail that the prior cannot describe.
    """
    ignores_specks: bool = False
    """Whether a pixel that differs from all around it is taken as missing."""
    extra_field: float = 0.0
    """Added to the field's size while the posterior would flip more pixels than noise did."""
    levels = (0.0, 1.0)

    def __post_init__(self) -> None:
        if sum(self.noise.rates) >= 1:
            raise ValueError(f"{self.noise} leaves nothing to restore: a rate must be below 0.5")

    @classmethod
    def estimated(cls, values: Array) -> "FlipTerm":
        """Rates from flat areas: one for both levels, unless the two clearly differ."""
        values = np.where(np.isnan(values), values, values > 0.5)
        dark, bright = sides = _flat_rates(values, widest_only=False)
        lower, higher = sorted(sides)
        if min(side.upper_bound for side in sides) > 0.45:
            return cls(Flip(0.0))  # no area is flat, so nothing tells noise from picture
        # Thin strokes have no flat inside and overstate their rate, so only wide areas count.
        wide = _flat_rates(values, widest_only=True)[sides.index(higher)]
        pooled = np.average([dark.rate, bright.rate], weights=[dark.pixels, bright.pixels])
        error = math.sqrt((pooled + 1 / wide.pixels) * (1 / lower.pixels + 1 / wide.pixels))
        if higher.rate - lower.rate > 5 * error + 0.15 * lower.rate and wide.rate < 0.45:
            return cls(Flip(dark.rate, bright.rate), (dark.ceiling, bright.ceiling))
        surest = min(sides, key=lambda side: side.rate + 4 / math.sqrt(side.pixels))
        return cls(Flip(surest.rate), (surest.ceiling,) * 2)

    @property
    def plain(self) -> "FlipTerm":
        """The likelihood alone, without ``ignores_specks`` and ``extra_field``."""
        return FlipTerm(self.noise)

    def moments(self) -> tuple[Array, Array]:
        """The mean and the variance of a value at each level."""
        means = np.abs(np.subtract(self.levels, self.noise.rates))
        return means, means * (1 - means)

    def log_likelihoods(self, values: Array) -> Array:
        """ln p(value | label), with the labels on a new last axis."""
        return self._table()[_codes(values)]

    def field(self, values: Array) -> Array:
        table = self._table()
        choices = (table[:, 1] - table[:, 0]) / 2 + self.extra_field * np.array([-1, 1, 0])
        field = choices.astype(np.float32).take(_codes(values))
        if self.ignores_specks:
            np.copyto(field, 0, where=_surroundings(values)[1])
        return field

    def with_specks_ignored(self, values: Array) -> "FlipTerm":
        """Drop lone pixels if flips are rare and yet account for most of them.

        Couplings that spare thin lines are too weak to flip a pixel whose field is so strong.
        """
        unanimous, specks = map(np.count_nonzero, _surroundings(values))
        rate = max(self.noise.rates)
        return replace(self, ignores_specks=bool(rate < _RARE and 2 * rate * unanimous > specks))

    def refit(self, values: Array, marginals: Array) -> "FlipTerm":
        """The M step, given each pixel's probability of being bright."""
        if self.ceilings is None:
            return self
        seen = [values <= 0.5, values > 0.5]
        to_dark, stayed = (float(np.sum(marginals * each)) for each in seen)
        n_dark, n_bright = (int(np.count_nonzero(each)) for each in seen)
        to_bright = max(0.0, n_bright - stayed)
        if self.noise.bright_rate is None:
            rates = [(to_dark + to_bright) / (n_dark + n_bright)]
        else:
            were_dark, were_bright = n_dark - to_dark + to_bright, stayed + to_dark
            rates = [to_bright / max(were_dark, 1), to_dark / max(were_bright, 1)]
        allowed = 1.1 * np.dot(self.ceilings, [n_dark, n_bright])
        excess = math.log((to_dark + to_bright + 1) / (allowed + 1))
        extra_field = max(0.0, self.extra_field + 2 * excess) if self.ignores_specks else 0.0
        return replace(self, noise=Flip(*map(min, rates, self.ceilings)), extra_field=extra_field)

    def _table(self) -> Array:
        """Rows for a dark, a bright and a missing pixel."""
        dark, bright = self.noise.rates
        with np.errstate(divide="ignore"):
            return np.log([[1 - dark, bright], [dark, 1 - bright], [1.0, 1.0]])


def _codes(values: Array) -> Array:
    return (values > 0.5).view(np.int8) + 2 * np.isnan(values).view(np.int8)


def _surroundings(values: Array) -> tuple[Array, Array]:
    """Where all of a pixel's neighbours agree, and where the pixel also differs from them."""
    spins = (values > 0.5).view(np.int8) - (values <= 0.5)
    box = neighbourhood(values.shape, 3 if values.squeeze().ndim > 1 else 9)
    around = box_sum(spins, box) - spins
    unanimous = np.abs(around) == math.prod(box) - 1
    return unanimous, unanimous & (around * spins < 0)


class _FlatRate(NamedTuple):
    rate: float
    pixels: int

    @property
    def upper_bound(self) -> float:
        """Wilson's, at three standard errors."""
        p, weight = self.rate, 9 / self.pixels
        return (p + weight / 2 + math.sqrt(weight * (p * (1 - p) + weight / 4))) / (1 + weight)

    @property
    def ceiling(self) -> float:
        return min(self.rate + 2 * math.sqrt(self.rate / self.pixels), _MOST)


def _flat_rates(values: Array, widest_only: bool) -> list[_FlatRate]:
    """The share of flips in flat dark and in flat bright areas."""
    return [
        _FlatRate(min(float(np.mean(seen != level)), _MOST), len(seen))
        for level, seen in enumerate(flat_values(values, widest_only))
    ]
