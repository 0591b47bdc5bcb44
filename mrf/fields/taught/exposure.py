"""Bringing a new image to the brightness and contrast of a training image.

Matching means or quantiles would turn an empty field into a full one. Here the training image's
values are a mixture of Student's t distributions, and the new image's are draws from it, with other
shares, under an unknown gain and offset for each channel. EM finds them, as in the constrained
linear transforms that adapt a speech model to a new speaker (Gales 1998).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.imaging.noise_level import noise_level
from mrf.imaging.prepare import PreparedImage
from mrf.learning.clusters import k_means, nearest, one_hot
from mrf.learning.mixtures import Mixture, normalised

# These were chosen on images of the benchmark's sets that it does not score.
_CLUSTERS = 8
_DEGREES_OF_FREEDOM = 4
_PIXELS = 1024
_ROUNDS = 10
_LEAST_VARIANCE = 0.005**2  # in normalised values
# The weight of the training image's shares against the new image's. Under the same exposure any
# shares will do; a change is believed only if it makes the image look like the training image.
_SHARE_PRIOR_IF_SAME = 0.001
_SHARE_PRIOR_IF_CHANGED = 1.0
_LEAST_RISE = 0.005  # nats a value; a smaller rise in the likelihood is only sampling error
_GAIN_SLACK = 1.25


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
    """A sample of an image's normalised values, as channels by pixels, and their noise level."""

    values: Array
    noise: Array
    to_own_units: Exposure

    @classmethod
    def of(cls, image: PreparedImage) -> "Survey":
        sample = image.sample(4 * _PIXELS, 2)
        values = np.random.default_rng(0).permutation(sample.crop.points, axis=1)[:, :_PIXELS]
        # Clipping the tails keeps a speck or a scale bar from taking a cluster.
        ordered, cut = np.sort(values, axis=1), values.shape[1] // 500
        values = values.clip(ordered[:, [cut]], ordered[:, [-1 - cut]])
        return cls(values, noise_level(sample) + 1e-4, Exposure.restoring(image))


class Match(NamedTuple):
    log_posterior: float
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

    @classmethod
    def of(cls, survey: Survey, to_model: Exposure) -> "Histogram":
        """By EM from k-means, so that the image itself is best explained by no change."""
        values, noise, own = survey
        labels = np.unique(nearest(values, k_means(values, _CLUSTERS)), return_inverse=True)[1]
        members = weights = one_hot(labels, labels.max() + 1).astype(float)
        for _ in range(_ROUNDS):
            sums = weights.sum(axis=1, keepdims=True)
            means = weights @ values.T / sums
            scatters = weights @ np.square(values.T, dtype=float) - sums * means**2
            variances = scatters / members.sum(axis=1, keepdims=True) + _LEAST_VARIANCE
            histogram = cls(members.mean(axis=1), means, variances, noise, own, to_model)
            members = histogram._mixture.posterior(values)[0].astype(float)
            weights = members * histogram._mixture.precisions(values)
        return histogram

    def unchanged(self, image: PreparedImage) -> Exposure:
        """If the image was taken with the settings of the training image."""
        return self.to_model.after(self._same_settings(Exposure.restoring(image)))

    def matched(self, survey: Survey) -> Match:
        """The most probable exposure, from several starts. No change is the first, and stays."""
        same = self._same_settings(survey.to_own_units)
        ones, zeros = np.ones_like(same.gains), np.zeros_like(same.offsets)
        starts = np.array([same, same, (ones, zeros)]).swapaxes(0, 1)
        # Another gain would have changed the noise too. This keeps an empty field from stretching.
        ends = np.sort([same.gains, self.noise / survey.noise], axis=0)
        limits = ends * [[1 / _GAIN_SLACK], [_GAIN_SLACK]]
        fits, (gains, offsets) = self._fitted(survey.values, Exposure(*starts), limits)
        fits[1:] -= _LEAST_RISE
        best = fits.argmax()
        return Match(fits[best], self.to_model.after(Exposure(gains[best], offsets[best])))

    @cached_property
    def _mixture(self) -> Mixture:
        covariances = self.variances[..., None] * np.eye(self.means.shape[1])
        return Mixture(self.shares, self.means, covariances, _DEGREES_OF_FREEDOM)

    def _same_settings(self, to_own_units: Exposure) -> Exposure:
        return self.to_own_units.inverse().after(to_own_units)

    def _fitted(self, values: Array, starts: Exposure, limits: Array) -> tuple[Array, Exposure]:
        """EM from each row of ``starts``: the log posterior per value, and the exposures.

        The first row keeps its exposure, and fits only the shares.
        """
        gains, offsets = starts.gains.copy(), starts.offsets.copy()
        prior = np.array([_SHARE_PRIOR_IF_SAME] + [_SHARE_PRIOR_IF_CHANGED] * (len(gains) - 1))
        usual = shares = self.shares[:, None]
        for step in range(_ROUNDS + 1):
            points = gains.T[..., None] * values[:, None] + offsets.T[..., None]
            scores = self._mixture.log_likelihoods(points)  # clusters by starts by pixels
            scores += np.log(shares[..., None], dtype=np.float32)
            members, log_densities = normalised(scores)
            if step < _ROUNDS:
                shares = (members.mean(axis=2) + prior * usual) / (1 + prior)
                weights = members[:, 1:] * self._mixture.precisions(points[:, 1:])
                gains[1:], offsets[1:] = self._best_exposure(values, weights, limits)
        fits = log_densities.mean(axis=1) + np.log(gains).sum(axis=1)
        fits += prior * (self.shares @ np.log(shares / usual))
        return fits / len(values), Exposure(gains, offsets)

    def _best_exposure(self, values: Array, weights: Array, limits: Array) -> Exposure:
        """The M step maximises ln g - ½ Σ weight · (g · value + offset - mean)² / variance."""
        by_start = weights.swapaxes(0, 1).astype(float) / values.shape[1]
        zeroth, first, second = (by_start @ values.T**power / self.variances for power in range(3))
        total = zeroth.sum(axis=1)
        value = first.sum(axis=1) / total
        target = (zeroth * self.means).sum(axis=1) / total
        # The floor keeps the gain of a constant channel finite.
        variance = second.sum(axis=1) + total * (1e-6 - value**2)
        covariance = (first * self.means).sum(axis=1) - total * value * target
        gains = (covariance + np.sqrt(covariance**2 + 4 * variance)) / (2 * variance)
        gains = gains.clip(*limits)
        return Exposure(gains, target - gains * value)
