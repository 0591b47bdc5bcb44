"""Bringing a new image to the brightness and contrast of a training image.

Matching means or quantiles would turn an empty field into a full one. Here the training image's
values are a mixture of Student's t distributions, and the new image's are draws from it, with other
shares, under an unknown gain and offset for each channel. EM finds them, as in the constrained
linear transforms that adapt a speech model to a new speaker (Gales 1998).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.taught.mixture import expect
from mrf.imaging.prepare import PreparedImage
from mrf.learning.clusters import k_means, moments, nearest

_CLUSTERS = 8
_PIXELS = 1024
_ROUNDS = 10
_LEAST_VARIANCE = 0.005**2  # in normalised values
# The weight of the training image's shares against the new image's. Under the same exposure any
# shares will do; a change is believed only if it makes the image look like the training image.
_SHARE_PRIOR_IF_SAME = 0.001
_SHARE_PRIOR_IF_CHANGED = 1.0
# A Cauchy prior on the change: its weight in nats a value, and its scales.
_CHANGE_COST = 0.03
_USUAL_LOG_GAIN = 0.2
_USUAL_OFFSET = 0.1
_LEAST_RISE = 0.005  # nats a value; a smaller rise in the likelihood is only sampling error
_GAIN_SLACK = 1.25
_NO_LIMITS = np.array([0, np.inf])


class Exposure(NamedTuple):
    """For each channel, gain · value + offset."""

    gains: Array
    offsets: Array

    def after(self, first: "Exposure") -> "Exposure":
        return Exposure(self.gains * first.gains, self.gains * first.offsets + self.offsets)

    def inverse(self) -> "Exposure":
        return Exposure(1 / self.gains, -self.offsets / self.gains)

    @classmethod
    def restoring(cls, image: PreparedImage) -> "Exposure":
        """From an image's normalised values to its own."""
        medians, ranges = image.units
        return cls(ranges, medians)


class Survey(NamedTuple):
    """A sample of an image."""

    values: Array
    """Normalised, and channels by pixels."""
    noise: Array
    """For each channel, the mean size of the smaller differences between neighbours."""
    to_own_units: Exposure

    @classmethod
    def of(cls, image: PreparedImage) -> "Survey":
        crop, places = image.sample(4 * _PIXELS, 2)
        pairs = crop.inside[..., 1:] & crop.inside[..., :-1] & (np.diff(places[-1]) == 1)
        steps = np.sort(np.abs(np.diff(crop.values)[:, pairs]), axis=1)
        steps = steps[:, : int(0.9 * steps.shape[1])]
        noise = steps.sum(axis=1, dtype=float) / max(steps.shape[1], 1) + 1e-4
        values = np.random.default_rng(0).permutation(crop.points, axis=1)[:, :_PIXELS]
        # Clipping the tails keeps a speck or a scale bar from taking a cluster.
        ordered, cut = np.sort(values, axis=1), values.shape[1] // 500
        values = values.clip(ordered[:, [cut]], ordered[:, [-1 - cut]])
        return cls(np.ascontiguousarray(values), noise, Exposure.restoring(image))


class Match(NamedTuple):
    log_likelihood: float
    exposure: Exposure
    """From the image's normalised values to the model's."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """A training image's normalised values, as a mixture with diagonal covariances."""

    shares: Array
    means: Array
    variances: Array
    noise: Array
    to_own_units: Exposure
    to_model: Exposure
    bias: Exposure
    """What the search finds in the training image itself, since the mixture is not exact."""

    @classmethod
    def of(cls, survey: Survey, to_model: Exposure) -> "Histogram":
        values, noise, own = survey
        centres = k_means(values, _CLUSTERS)
        counts, means, covariances = moments(values, nearest(values, centres), len(centres))
        used = counts > 0
        variances = np.diagonal(covariances, axis1=1, axis2=2)[used] + _LEAST_VARIANCE
        none = Exposure(np.ones(len(values)), np.zeros(len(values)))
        shares = counts[used] / counts.sum()
        histogram = cls(shares, means[used], variances, noise, own, to_model, none)
        found = histogram._climbed(
            values, Exposure(none.gains[None], none.offsets[None]), _NO_LIMITS
        )[1]
        return replace(histogram, bias=Exposure(found.gains[0], found.offsets[0]))

    def unchanged(self, image: PreparedImage) -> Exposure:
        """If the image was taken with the settings of the training image."""
        return self.to_model.after(self._same_settings(Exposure.restoring(image)))

    def matched(self, survey: Survey) -> Match:
        """The most probable exposure, from several starts. No change is the first, and stays."""
        same = self._same_settings(survey.to_own_units)
        ones, zeros = np.ones_like(same.gains), np.zeros_like(same.offsets)
        darkest, brightest = self.means[np.argsort(self.means.sum(axis=1))[[0, -1]]]
        starts = [
            same,
            same,
            (ones, zeros),
            (same.gains, zeros),
            (ones, darkest),
            (ones, brightest),
        ]
        gains, offsets = np.array(starts).swapaxes(0, 1)
        # Another gain would have changed the noise too. This keeps an empty field from stretching.
        ends = np.sort([same.gains, self.noise / survey.noise], axis=0)
        limits = self.bias.gains * ends * [[1 / _GAIN_SLACK], [_GAIN_SLACK]]
        begun = self.bias.after(Exposure(gains, offsets))
        fits, found = self._climbed(survey.values, begun, limits, fixed=1)
        gains, offsets = self.bias.inverse().after(found)
        moves = (np.log(gains / same.gains) / _USUAL_LOG_GAIN) ** 2
        moves += ((offsets - same.offsets) / _USUAL_OFFSET) ** 2
        fits -= _CHANGE_COST * np.log1p(moves).mean(axis=1)
        fits[1:] -= _LEAST_RISE
        best = fits.argmax()
        return Match(fits[best], self.to_model.after(Exposure(gains[best], offsets[best])))

    def _same_settings(self, to_own_units: Exposure) -> Exposure:
        return self.to_own_units.inverse().after(to_own_units)

    def _climbed(
        self, values: Array, starts: Exposure, limits: Array, fixed: int = 0
    ) -> tuple[Array, Exposure]:
        """EM from each row of ``starts``: the log posterior per value, and the exposures.

        The first ``fixed`` rows keep their exposure, and fit only the shares.
        """
        channels = len(values)
        gains, offsets = starts.gains.copy(), starts.offsets.copy()
        shares = np.tile(self.shares, (len(gains), 1))
        is_fixed = np.arange(len(gains))[:, None] < fixed
        prior = np.where(is_fixed, _SHARE_PRIOR_IF_SAME, _SHARE_PRIOR_IF_CHANGED)
        sums, found = np.empty((*shares.shape, 2 * channels + 1)), np.empty(shares.shape)
        fits = np.empty(len(gains))
        for step in range(_ROUNDS + 1):
            log_weights = np.log(shares) - np.log(self.variances).sum(axis=1) / 2
            expect(
                values, gains, offsets, self.means, self.variances, log_weights, found, sums, fits
            )
            if step < _ROUNDS:
                shares = (found + prior * self.shares) / (1 + prior)
                new_gains, new_offsets = self._best_exposure(sums, limits)
                gains[fixed:] = new_gains[fixed:]
                offsets[fixed:] = new_offsets[fixed:]
        fits += np.log(gains).sum(axis=1)
        fits += (prior * np.log(shares / self.shares)) @ self.shares
        return fits / channels, Exposure(gains, offsets)

    def _best_exposure(self, sums: Array, limits: Array) -> Exposure:
        """The M step maximises ln g - ½ Σ weight · (g · value + offset - mean)² / variance."""
        channels = self.means.shape[1]
        parts = sums[..., :channels], sums[..., channels:-1], sums[..., -1:]
        squares, firsts, weights = (part / self.variances for part in parts)
        total = weights.sum(axis=1)
        value, target = firsts.sum(axis=1) / total, (weights * self.means).sum(axis=1) / total
        # The floor keeps the gain of a constant channel finite.
        variance = squares.sum(axis=1) + total * (1e-6 - value**2)
        covariance = (firsts * self.means).sum(axis=1) - total * value * target
        gains = (covariance + np.sqrt(covariance**2 + 4 * variance)) / (2 * variance)
        gains = gains.clip(*limits)
        return Exposure(gains, target - gains * value)
