"""Gaussian classes with one covariance (PRML 4.2), fitted to marked and unmarked pixels by EM.

The marked pixels have known classes, and the E step gives the others their responsibilities
(PRML 9.2). A class's log-likelihood is linear in the basis functions, so it is cheap to apply.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mrf.checks import Array
from mrf.learning.mixtures import normalised

# These were chosen on images of the benchmark's sets that it does not score.
_ROUNDS = 8
_FIRST_RIDGE = 1.0
_RIDGE = 0.04
_FIRST_IMAGE_WEIGHT = 0.3
_FEW_PIXELS = 100
_LEAST_SHARE = 1e-3


class Pixels(NamedTuple):
    """A sample of an image's pixels."""

    design: Array
    """Basis functions by pixels."""
    areas: Array
    """The share of the whole image that each pixel stands for."""

    def second_moment(self) -> Array:
        weighted = self.design * np.sqrt(self.areas, dtype=np.float32)
        return (weighted @ weighted.T).astype(float)


class Discriminant(NamedTuple):
    """ln p(class, pixel) = weights @ design + biases, up to a term that all classes share."""

    weights: Array
    biases: Array
    means: Array
    shares: Array

    def scores(self, design: Array) -> Array:
        return self.weights.astype(np.float32) @ design + self.biases[:, None].astype(np.float32)

    @property
    def separation(self) -> float:
        """The Mahalanobis distance from a class to its nearest rival, averaged over the image."""
        products = self.weights @ self.means.T
        squares = np.add.outer(np.diag(products), np.diag(products)) - 2 * products
        np.fill_diagonal(squares, np.inf)
        return float(self.shares @ np.sqrt(squares.min(axis=1).clip(0)))


class Learner:
    """Fits classes to any marks, with the same unmarked pixels and the same penalties.

    The basis functions must be centred and of unit variance. ``penalties`` scale the ridge that is
    added to each one's variance, and ``nuisance`` is added to the covariance.
    """

    def __init__(self, unmarked: Pixels, penalties: Array, nuisance: Array) -> None:
        self._unmarked = unmarked
        self._moment = unmarked.second_moment()
        self._ridge = np.diag(penalties)
        self._nuisance = nuisance

    def fit(self, marked: Pixels, labels: Array) -> Discriminant:
        members = np.eye(labels.max() + 1, dtype=np.float32)[:, labels]
        # Strokes say nothing of the classes' shares. Together they weigh as much as the whole
        # image, each class alike, so that EM cannot drift from what they show.
        balance = 1 / (len(members) * members.sum(axis=1))
        marks = Pixels(marked.design, (marked.areas + balance[labels]).astype(np.float32))
        counts = members @ marks.areas.astype(float)
        sums = (members * marks.areas) @ marks.design.T
        moment = marks.second_moment()
        design, areas = self._unmarked

        # A few strokes understate how much a class varies, so the image's covariance is added.
        centre = design @ areas
        image = self._moment - np.outer(centre, centre) / max(areas.sum(), 1e-9)
        # The means of a few pixels are mostly noise, which a larger ridge keeps out.
        ridge = _FIRST_RIDGE * (1 + np.mean(_FEW_PIXELS / members.sum(axis=1)))
        first = moment + _FIRST_IMAGE_WEIGHT * image + ridge * self._ridge
        fit = _solved(_factor(first), sums, counts, counts, 1.0)

        total = counts.sum() + areas.sum()
        factor = _factor(moment + self._moment + total * (_RIDGE * self._ridge + self._nuisance))
        for _ in range(_ROUNDS):
            responsibilities = normalised(fit.scores(design))[0] * areas
            found = responsibilities.sum(axis=1, dtype=float)
            shares = found + members @ marked.areas + _LEAST_SHARE
            fit = _solved(factor, sums + responsibilities @ design.T, counts + found, shares, total)
        return fit


def _factor(matrix: Array) -> tuple:
    return cho_factor(matrix.T, overwrite_a=True, check_finite=False)


def _solved(factor: tuple, sums: Array, counts: Array, shares: Array, total: float) -> Discriminant:
    """The M step, from the Cholesky factor of the second moment S, which no round changes.

    The covariance is (S - Mᵀ diag(counts) M) / total for the means M, so the Woodbury identity
    (PRML C.7) gives its inverse times the means.
    """
    means = sums / counts[:, None]
    solved = cho_solve(factor, means.T, check_finite=False).T
    weights = total * np.linalg.solve(np.eye(len(means)) - solved @ means.T * counts, solved)
    shares = shares / shares.sum()
    return Discriminant(weights, np.log(shares) - (weights * means).sum(axis=1) / 2, means, shares)
