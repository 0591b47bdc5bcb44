"""The distribution over weights and predictions that every estimator shares (PRML 3.3)."""

import math
from dataclasses import dataclass

import numpy as np

from regression.checks import Array
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Projection
from regression.reduction.spectrum import Spectrum


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """A mixture of the Gaussians N(m, S), with S = (αI + βΦᵀΦ)⁻¹ and m = βSΦᵀt.

    On the principal axes S is diagonal. Off them it is the prior's 1/α.
    """

    spectrum: Spectrum
    mixture: Mixture

    def mean(self) -> Array:
        """The mean of the coordinates."""
        return self.mixture.probabilities.dot(self.spectrum.means(self.mixture.ratios))

    def _axis_variances(self) -> Array:
        shifted = np.add.outer(self.mixture.ratios, self.spectrum.eigenvalues)
        return self.mixture.variances[:, None] / shifted

    def _off_axes(self, outside: Array) -> Array:
        """`outside` / α for each component. Zero stays zero under a flat prior."""
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = np.multiply.outer(outside, self.mixture.variances / self.mixture.ratios)
        variances[outside == 0] = 0.0
        return variances

    def components(
        self, projection: Projection, level_variance: float = 0.0, noise: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """The mean and variance of each function under each component, PRML (3.58) and (3.59).

        `noise` is the squared error bar of each new observation, which 1/β multiplies.
        """
        base, coordinates, outside = projection
        means = base[:, None] + coordinates @ self.spectrum.means(self.mixture.ratios).T
        variances = coordinates**2 @ self._axis_variances().T + self._off_axes(outside)
        variances += level_variance * self.mixture.variances
        return means, variances + np.multiply.outer(noise, self.mixture.noise_variances)

    def std(
        self, projection: Projection, level_variance: float = 0.0, noise: Array | float = 0.0
    ) -> Array:
        """The standard deviation of each function, for Gaussian components."""
        means, variances = self.components(projection, level_variance, noise)
        shares = self.mixture.probabilities
        return np.sqrt((variances + (means - (means @ shares)[:, None]) ** 2) @ shares)

    def covariance(self, coordinates: Array, outside: Array) -> Array:
        """The covariance of functions, given their inner products off the axes."""
        shares = self.mixture.probabilities
        within = coordinates * np.sqrt(shares @ self._axis_variances())
        offsets = self.spectrum.means(self.mixture.ratios) - self.mean()
        between = coordinates @ offsets.T * np.sqrt(shares)
        covariance = within @ within.T + between @ between.T
        touched = outside != 0
        covariance[touched] += outside[touched] * (self._off_axes(np.ones(1))[0] @ shares)
        return covariance

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draws of the coordinates, with each draw's 1/√α and 1/√β."""
        mixture = self.mixture
        picks = rng.choice(len(mixture.ratios), size=n, p=mixture.probabilities)
        ratios, variances = mixture.ratios[picks], mixture.variances[picks]
        if mixture.dof < math.inf:
            variances = variances * mixture.dof / rng.chisquare(mixture.dof, n)
        spreads = np.sqrt(variances[:, None] / np.add.outer(ratios, self.spectrum.eigenvalues))
        coordinates = self.spectrum.means(ratios) + spreads * rng.standard_normal(spreads.shape)
        with np.errstate(divide="ignore"):
            return coordinates, np.sqrt(variances / ratios), np.sqrt(variances)
