"""The data term of two levels under Gaussian noise, perhaps clipped, with salt and pepper.

A value at the low or high end of the image's range stands for everything that clipping would put
there, or for an impulse. Nothing has to detect either: without them the ends hold one pixel each.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.learning.flat_areas import flat_values
from mrf.learning.noise import Gaussian

_SHARPEST = 1e-4  # the least σ, as a share of the range
_TINY = 1e-300
_MIXED = 1.3  # supposedly flat areas this much noisier than the other level's hold both levels
_HISTOGRAM = 1 << 13  # values, enough for a start


@dataclass(frozen=True)
class GaussianTerm:
    levels: tuple[float, float]
    sigma: float
    ends: tuple[float, float]
    """Where clipping and impulses pile up; infinite on a side where nothing does."""
    impulses: tuple[float, float] = (0.0, 0.0)
    """The share of pixels that impulses set to each end."""
    spikes: tuple[tuple[float, float], ...] = ()
    """Impulses inside the range, as (value, share). They say nothing about a pixel."""
    learns_levels: bool = True
    learns_noise: bool = True

    @classmethod
    def estimated(
        cls, values: Array, noise: Gaussian | None, levels: tuple[float, float] | None
    ) -> "GaussianTerm":
        """A start for EM, from flat areas. What is given stays fixed."""
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        span = float(distinct[-1] - distinct[0]) or 1.0
        piled = len(distinct) > 2
        ends = (
            float(distinct[0]) if piled and counts[0] > 2 else -math.inf,
            float(distinct[-1]) if piled and counts[-1] > 2 else math.inf,
        )
        spikes = _spikes(distinct, counts)
        term = cls((0, 1), 1, ends, (0, 0), spikes, levels is None, noise is None)
        flats = flat_values(np.where(term._is_spike(values), np.float32("nan"), values))
        share = 0.02 if noise is None else min(noise.salt_pepper, 0.98) / 2
        term = replace(
            term,
            levels=levels or (float(np.median(flats[0])), float(np.median(flats[1]))),
            sigma=max(noise.sigma if noise else float(max(flats, key=len).std()), _SHARPEST * span),
            impulses=(share * math.isfinite(ends[0]), share * math.isfinite(ends[1])),
        )
        marginals = np.repeat(np.arange(2, dtype=np.float32), [len(each) for each in flats])
        term = term.refit(np.concatenate(flats), marginals)
        quiet, loud = sorted(float(each.std()) for each in flats)
        return term._fitted_to_histogram(values) if loud > _MIXED * quiet > 0 else term

    def _fitted_to_histogram(self, values: Array) -> "GaussianTerm":
        """EM without neighbours, for strokes so thin that no flat area shows their level."""
        seen = values[~np.isnan(values)]
        seen = seen[:: len(seen) // _HISTOGRAM | 1]
        term = self
        marginals = (term.field(seen) > 0).astype(np.float32)
        for _ in range(15):
            bias = math.atanh(1.998 * (marginals.mean() - 0.5))
            marginals = (1 + np.tanh(term.field(seen) + bias)) / 2
            term = term.refit(seen, marginals)
        return term

    @property
    def noise(self) -> Gaussian:
        return Gaussian(self.sigma, min(1.0, sum(self.impulses) + sum(s for _, s in self.spikes)))

    @property
    def plain(self) -> "GaussianTerm":
        return self

    def as_reported(self) -> "GaussianTerm":
        """With no level below the low end, where it would be drawn, and no more pepper than salt.

        Otherwise the many counts of 0 in dim light pass for a negative level, or for pepper.
        """
        dark, bright = (max(level, self.ends[0]) for level in self.levels)
        return replace(self, levels=(dark, bright), impulses=(min(self.impulses), self.impulses[1]))

    def moments(self) -> tuple[Array, Array]:
        """The mean and the variance of a value at each level, with clipping and impulses."""
        noise = np.linspace(-5, 5, 201)
        density = np.exp(-(noise**2) / 2)
        plain = np.clip(np.add.outer(self.levels, self.sigma * noise), *self.ends)
        replaced = [*zip(self.ends, self.impulses, strict=True), *self.spikes]
        replaced = [(value, share) for value, share in replaced if math.isfinite(value)]
        values = np.hstack([plain, np.tile([value for value, _ in replaced], (2, 1))])
        kept = (1 - self.noise.salt_pepper) * density / density.sum()
        weights = np.append(kept, [share for _, share in replaced])
        means = values @ weights
        return means, (values - means[:, None]) ** 2 @ weights

    def log_likelihoods(self, values: Array) -> Array:
        """ln p(value | label), with the labels on a new last axis."""
        z = (values[..., None].astype(np.float64) - self.levels) / self.sigma
        kept = max(1 - self.noise.salt_pepper, _TINY)
        logs = math.log(kept / (self.sigma * math.sqrt(2 * math.pi))) - z * z / 2
        logs[values <= self.ends[0]], logs[values >= self.ends[1]] = np.log(
            self._end_probabilities()
        )
        for value, share in self.spikes:
            logs[values == value] = math.log(share)
        logs[np.isnan(values)] = 0
        return logs

    def field(self, values: Array) -> Array:
        dark, bright = self.levels
        field = (values - (dark + bright) / 2) * ((bright - dark) / (2 * self.sigma**2))
        at_ends = values <= self.ends[0], values >= self.ends[1]
        for at_end, (if_dark, if_bright) in zip(at_ends, self._end_probabilities(), strict=True):
            np.copyto(field, math.log(if_bright / if_dark) / 2, where=at_end)
        np.copyto(field, 0, where=np.isnan(values) | self._is_spike(values))
        return field

    def is_plain(self, values: Array) -> Array:
        """Where a value is a level plus Gaussian noise, and nothing else."""
        return (values > self.ends[0]) & (values < self.ends[1]) & ~self._is_spike(values)

    def refit(self, values: Array, marginals: Array) -> "GaussianTerm":
        """The M step, given each pixel's probability of being bright."""
        plain = self.is_plain(values)
        seen = values[plain].astype(np.float64)
        columns = [1.0, seen, seen * seen]
        bright = [float(np.sum(marginals[plain] * column)) for column in columns]
        both = [len(seen), float(seen.sum()), float(np.sum(seen * seen))]
        for at_end in (values <= self.ends[0], values >= self.ends[1]):
            bright.append(float(np.sum(marginals[at_end])))
            both.append(float(np.count_nonzero(at_end)))
        dark = np.subtract(both, bright).tolist()
        term = self
        for _ in range(100):
            term, before = term._completed([dark, bright]), term
            moves = [*np.subtract(term.levels, before.levels), term.sigma - before.sigma]
            if max(map(abs, moves)) < 1e-4 * term.sigma:
                break
        return term

    def _completed(self, classes: list[list[float]]) -> "GaussianTerm":
        """An inner EM step, which fills in what clipping hid and which ends were impulses."""
        moments, replaced = [], [0.0, 0.0]
        for level, (count, total, squares, *at_ends) in zip(self.levels, classes, strict=True):
            for side, sign in enumerate((-1, 1)):
                if at_ends[side] < 1e-3:
                    continue
                z = sign * (self.ends[side] - level) / self.sigma
                clipped = (1 - sum(self.impulses)) * _tail(z)
                hidden = at_ends[side] / (1 + self.impulses[side] / max(clipped, _TINY))
                replaced[side] += at_ends[side] - hidden
                beyond = z if z > 30 else math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / _tail(z)
                mean = level + sign * self.sigma * beyond
                count, total = count + hidden, total + hidden * mean
                squares += hidden * (mean**2 + self.sigma**2 * max(0, 1 + beyond * (z - beyond)))
            if self.learns_levels and count > 0.5:
                level = total / count
            moments.append((level, count, squares - 2 * level * total + count * level**2))
        (dark, bright), counts, scatters = zip(*moments, strict=True)
        term = replace(self, levels=(min(dark, bright), max(dark, bright)))
        if not self.learns_noise:
            return term
        everything = sum(counts) + sum(replaced)
        sigma = math.sqrt(max(sum(scatters), 0) / max(sum(counts), 1))
        return replace(
            term,
            sigma=max(sigma, _SHARPEST * abs(bright - dark), 1e-9),
            impulses=(replaced[0] / everything, replaced[1] / everything),
        )

    def _end_probabilities(self) -> list[list[float]]:
        """``[end][label]``: the probability of a value at that end."""
        kept = max(1 - sum(self.impulses), 1e-6)
        return [
            [share + kept * _tail(sign * (end - level) / self.sigma) for level in self.levels]
            for sign, end, share in zip((-1, 1), self.ends, self.impulses, strict=True)
        ]

    def _is_spike(self, values: Array) -> Array:
        return np.isin(values, [value for value, _ in self.spikes])


def _tail(z: float) -> float:
    return max(math.erfc(z / math.sqrt(2)) / 2, _TINY)


def _spikes(distinct: Array, counts: Array) -> tuple[tuple[float, float], ...]:
    """Up to two values inside the range that are far more frequent than the values beside them."""
    inner, total = counts[1:-1], counts.sum()
    is_spike = (inner > 5 * np.maximum(counts[:-2], counts[2:]) + 10) & (inner > 1e-3 * total)
    # With little noise the levels themselves are such values, and then they are most of the image.
    if np.count_nonzero(is_spike) > 2 or inner[is_spike].sum() > inner.sum() / 2:
        return ()
    shares = inner[is_spike] / total
    return tuple(zip(distinct[1:-1][is_spike].tolist(), shares.tolist(), strict=True))
