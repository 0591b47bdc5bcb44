"""Mixtures of Gaussians (PRML 9.2), or of Student's t distributions (PRML 2.3.7).

Student's t is a Gaussian whose precision varies from point to point. Near the mean it is the
Gaussian, and an outlier has almost no effect on the fit. Points have their channels first, and an
array with an entry for each component has that axis first.

scikit-learn has no t mixture, and importing it takes 1 s, which would double a command's time.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.checks import Array
from mrf.learning.clusters import split, squared_distances
from mrf.runtime.jit import kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vector_math import exp32

_SPAN = 1 << 14  # points at a time, so that their terms stay in the cache
_LEAST_LOG_RATIO = -50  # the exponential of less is a slow, subnormal float32


@dataclass(frozen=True, eq=False)
class Mixture:
    """p(y) = Σ weights[k] St(y | means[k], covariances[k], degrees_of_freedom)."""

    weights: Array
    means: Array
    covariances: Array
    """One matrix for each component, or a single one that they share."""
    degrees_of_freedom: float = math.inf
    """Infinite for Gaussians."""

    @classmethod
    def by_splitting(cls, points: Array, components: int, least_deviation: float) -> "Mixture":
        """A Gaussian for each cluster of `split`, widened by ``least_deviation``."""
        labels = split(points, components)
        clusters = [points.compress(labels == k, axis=1) for k in range(labels.max() + 1)]
        means = np.array([each.mean(axis=1) for each in clusters])
        residuals = [each - mean[:, None] for each, mean in zip(clusters, means, strict=True)]
        covariances = np.array([each @ each.T / each.shape[1] for each in residuals])
        floor = least_deviation**2 * np.eye(len(points))
        return cls(np.bincount(labels) / len(labels), means, covariances + floor)

    def blended(self, other: "Mixture", share: float) -> "Mixture":
        """The Gaussian mixture that draws from another with this probability."""
        return Mixture(
            np.concatenate([(1 - share) * self.weights, share * other.weights]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.covariances, other.covariances]),
        )

    def distances(self, points: Array) -> Array:
        """Δ², the squared Mahalanobis distance from each mean."""
        if self.covariances.ndim == 3:
            return squared_distances(points, self.means, self._whitening)
        white = np.dot(self._whitening, points.reshape(len(points), -1))
        return squared_distances(white.reshape(points.shape), self.means @ self._whitening.T)

    def log_likelihoods(self, points: Array) -> Array:
        """ln p(y | component), less a constant that depends only on the degrees of freedom."""
        scores = self.distances(points)
        if math.isinf(self.degrees_of_freedom):
            scores *= -0.5
        else:
            scores += self.degrees_of_freedom
            np.log(scores, out=scores)
            scores *= -(self.degrees_of_freedom + len(points)) / 2
        log_determinants = np.log(np.diagonal(self._whitening, axis1=-2, axis2=-1)).sum(axis=-1)
        scores += log_determinants.reshape(-1, *(1,) * (points.ndim - 1))
        return scores

    def precisions(self, points: Array) -> Array:
        """Under Student's t, each point's expected precision in each component: its weight."""
        freedom = self._fitting_freedom
        return (freedom + len(points)) / (freedom + self.distances(points))

    def posterior(self, points: Array) -> tuple[Array, Array]:
        """For channels by points: the responsibilities, and ln p(y) less the same constant."""
        scores = self.log_likelihoods(points)
        scores += np.log(self.weights, dtype=np.float32)[:, None]
        return normalised(scores)

    def log_density(self, planes: Array) -> Array:
        """The second part of `posterior`, for a whole image."""
        points = planes.reshape(len(planes), -1)

        def span(start: int, stop: int) -> Array:
            return self.posterior(points[:, start:stop])[1]

        return np.concatenate(parallel_spans(span, points.shape[1], _SPAN)).reshape(
            planes.shape[1:]
        )

    @property
    def _fitting_freedom(self) -> float:
        return self.degrees_of_freedom

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).astype(np.float32)


def normalised(scores: Array) -> tuple[Array, Array]:
    """The softmax over the first axis, perhaps in place, and the log of its denominator."""
    scores = np.ascontiguousarray(scores, np.float32)
    best = scores.max(axis=0)
    total = np.zeros_like(best)
    _softmax(scores.reshape(len(scores), -1), best.reshape(-1), total.reshape(-1))
    return scores, best + np.log(total)


@kernel
def _softmax(scores: Array, best: Array, total: Array) -> None:
    for label in range(len(scores)):
        row = scores[label]
        for i in range(len(row)):
            row[i] = exp32(max(row[i] - best[i], np.float32(_LEAST_LOG_RATIO)))
            total[i] += row[i]
    for label in range(len(scores)):
        row = scores[label]
        for i in range(len(row)):
            row[i] /= total[i]
