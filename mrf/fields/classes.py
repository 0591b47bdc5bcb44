"""The likelihood of a pixel's value under each class.

    p(y | class k) = St(y | mean[k], covariance, ν)

Student's t (PRML 2.3.7) is a Gaussian whose precision varies from pixel to pixel. Near the mean it
is the Gaussian, and a speck far from every class pulls on none of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.checks import Array
from mrf.learning.clusters import nearest

DEGREES_OF_FREEDOM = 10
_LEAST_VARIANCE = 1e-7  # of a channel whose range is 1
# Of the correlations between channels toward 0. Without it, a slight change of hue would count for
# more than a large change of brightness.
_SHRINKAGE = 0.2


def one_hot(labels: Array, count: int) -> Array:
    return labels == np.arange(count, dtype=np.int8).reshape(-1, *(1,) * labels.ndim)


@dataclass(frozen=True, eq=False)
class Classes:
    """Values have their channels first. Arrays that have an entry for each class have it first."""

    means: Array
    """Classes by channels."""
    covariance: Array

    @classmethod
    def fitted(cls, points: Array, weights: Array, total: float) -> "Classes":
        """The weighted means and the pooled covariance. ``total`` is the number of points."""
        sizes = weights.sum(axis=1, dtype=float)
        means = weights @ points.T / np.maximum(sizes, 1e-30)[:, None]
        scatter = np.zeros((len(points), len(points)))
        for mean, own in zip(means.astype(np.float32), weights, strict=True):
            misses = points - mean[:, None]
            scatter += (misses * own) @ misses.T
        covariance = (1 - _SHRINKAGE) * scatter / total
        covariance += np.diag(_SHRINKAGE * np.diag(scatter) / total + _LEAST_VARIANCE)
        return cls(means, covariance)

    def refitted(self, points: Array, responsibilities: Array) -> "Classes":
        """The M step, in which a point counts by its `precisions`."""
        weights = responsibilities * self.precisions(points)
        fitted = Classes.fitted(points, weights, points.shape[1])
        is_empty = weights.sum(axis=1, keepdims=True) < 1e-6
        return Classes(np.where(is_empty, self.means, fitted.means), fitted.covariance)

    def precisions(self, values: Array) -> Array:
        """Each point's expected precision under each class, (ν + D) / (ν + Δ²).

        Here ν is at least the square of half the distance between the farthest classes. Otherwise
        a broad class beside a tight one would count as outliers, and shrink to its mode.
        """
        span = float(self.distances(self.means.T.astype(np.float32)).max())
        freedom = max(DEGREES_OF_FREEDOM, span / 4)
        return (freedom + len(values)) / (freedom + self.distances(values))

    def log_likelihoods(self, values: Array) -> Array:
        """Less a constant that depends on neither the classes nor the values."""
        scores = self.distances(values)
        scores += DEGREES_OF_FREEDOM
        np.log(scores, out=scores)
        scores *= -(DEGREES_OF_FREEDOM + len(values)) / 2
        scores += np.log(np.diag(self._whitening)).sum()
        return scores

    def distances(self, values: Array) -> Array:
        """Δ², the squared Mahalanobis distance from each mean."""
        white = np.dot(self._whitening, values.reshape(len(values), -1))
        distances = np.empty((len(self.means), white.shape[1]), np.float32)
        for mean, out in zip(self.means @ self._whitening.T, distances, strict=True):
            misses = white - mean.astype(np.float32)[:, None]
            np.einsum("ci,ci->i", misses, misses, out=out)
        return distances.reshape(-1, *values.shape[1:])

    def nearest(self, values: Array) -> Array:
        white = np.dot(self._whitening, values.reshape(len(values), -1))
        return nearest(white, self.means @ self._whitening.T).reshape(values.shape[1:])

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariance)).astype(np.float32)
