"""The principal axes of a design, which lead from a spectrum back to the user's columns."""

import functools
from dataclasses import dataclass

import numpy as np

from regression.checks import Array

#: Linear functions of the weights: for each, its prior mean, its coordinates on the principal
#: axes, and its squared length in the directions that the data do not touch.
Projection = tuple[Array, Array, Array]


@dataclass(frozen=True, eq=False, repr=False)
class Axes:
    """The map w = prior_mean + scale · V u from coordinates u on the principal axes to weights.

    `scale` is a square root of α times the prior covariance: a vector if that is diagonal. V is
    `vectors`; in a wide problem it is ``rows.T @ vectors``, and is formed only when needed.
    """

    centre: Array
    target_mean: float
    target_mean_variance: float
    prior_mean: Array
    scale: Array
    vectors: Array
    rows: Array | None

    @functools.cached_property
    def directions(self) -> Array:
        return self.vectors if self.rows is None else self.rows.T @ self.vectors

    @functools.cached_property
    def _loadings(self) -> Array:
        """scale · V: how each weight follows the coordinates."""
        return self.unscale(self.directions.T).T

    @property
    def complete(self) -> bool:
        """Whether the axes span all that the prior allows."""
        free = np.count_nonzero(self.scale) if self.scale.ndim == 1 else len(self.scale)
        return self.vectors.shape[1] >= free

    def unscale(self, scaled: Array) -> Array:
        """Changes of the weights in the user's units, from rows of changes in the prior's."""
        return scaled * self.scale if self.scale.ndim == 1 else scaled @ self.scale.T

    def weights(self, coordinates: Array) -> Array:
        scaled = self.vectors @ coordinates
        return self.prior_mean + self.unscale(scaled if self.rows is None else scaled @ self.rows)

    def project(self, X: Array) -> Projection:
        """Each row's prior mean, its coordinates, and its squared length off the axes."""
        base, coordinates, outside = self.project_changes(X - self.centre)
        return self.target_mean + base, coordinates, outside

    def project_changes(self, changes: Array) -> Projection:
        """`project` for differences between rows, in which the intercept cancels."""
        if self.complete:
            return changes @ self.prior_mean, changes @ self._loadings, np.zeros(len(changes))
        scaled = changes * self.scale if self.scale.ndim == 1 else changes @ self.scale
        coordinates = scaled @ self.directions
        rest = scaled - coordinates @ self.directions.T
        outside = np.einsum("ij,ij->i", rest, rest)
        outside[outside < 1e-22 * np.einsum("ij,ij->i", scaled, scaled)] = 0.0
        return changes @ self.prior_mean, coordinates, outside

    def project_weights(self) -> Projection:
        """`project` for the weights themselves, with no M×M matrix if the scale is diagonal."""
        coordinates = self._loadings
        whole = self.scale**2 if self.scale.ndim == 1 else (self.scale**2).sum(axis=1)
        outside = whole - np.einsum("ij,ij->i", coordinates, coordinates)
        outside[self.complete | (outside < 1e-13 * whole)] = 0.0
        return self.prior_mean, coordinates, outside
