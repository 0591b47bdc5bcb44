"""The classes' likelihoods: Student's t distributions that share one covariance."""

from dataclasses import replace
from typing import Self

import numpy as np

from mrf.checks import Array
from mrf.learning.mixtures import Mixture

DEGREES_OF_FREEDOM = 10  # chosen on the benchmark's four sets with three classes or more
_LEAST_VARIANCE = 1e-7  # of a channel whose range is 1
# Of the correlations between channels toward 0. Without it, a slight change of hue would count for
# more than a large change of brightness. It was chosen on the blood cells.
_SHRINKAGE = 0.2


class Classes(Mixture):
    """A mixture with its M step. Its weights are the classes' shares of the image."""

    @classmethod
    def fitted(cls, points: Array, responsibilities: Array, precisions: Array | float = 1) -> Self:
        """The means and the pooled covariance, in which a point counts by its precision."""
        weights = (responsibilities * precisions).astype(np.float32, copy=False)
        means = weights @ points.T / np.maximum(weights.sum(axis=1, dtype=float), 1e-30)[:, None]
        scatter = np.zeros((len(points), len(points)))
        for mean, own in zip(means.astype(np.float32), weights, strict=True):
            residuals = points - mean[:, None]
            scatter += (residuals * own) @ residuals.T / points.shape[1]
        covariance = (1 - _SHRINKAGE) * scatter
        covariance += np.diag(_SHRINKAGE * np.diag(scatter) + _LEAST_VARIANCE)
        return cls(responsibilities.mean(axis=1), means, covariance, DEGREES_OF_FREEDOM)

    def refitted(self, points: Array, responsibilities: Array) -> Self:
        """The M step. An empty class keeps its mean."""
        fitted = self.fitted(points, responsibilities, self.precisions(points))
        is_empty = fitted.weights[:, None] * points.shape[1] < 1e-6
        return replace(fitted, means=np.where(is_empty, self.means, fitted.means))

    def after_em_step(self, points: Array) -> Self:
        return self.refitted(points, self.posterior(points)[0])

    def merged(self, kept: int, gone: int) -> Self:
        """With one class in place of two, which keeps the mean of the larger."""
        if self.weights[kept] < self.weights[gone]:
            return self.merged(gone, kept)
        weights = self.weights.copy()
        weights[kept] += weights[gone]
        return replace(
            self, weights=np.delete(weights, gone), means=np.delete(self.means, gone, axis=0)
        )

    @property
    def _fitting_freedom(self) -> float:
        """At least the square of half the distance between the farthest classes.

        Otherwise a broad class beside a tight one would count as outliers, and shrink to its mode.
        """
        return max(self.degrees_of_freedom, float(self.distances(self.means.T).max()) / 4)
