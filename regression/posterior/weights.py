"""The distribution over weights and predictions that every estimator shares (PRML 3.3)."""

import functools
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

    @functools.cached_property
    def _axis_means(self) -> Array:
        return self.spectrum.means(self.mixture.ratios)

    @functools.cached_property
    def _axis_variances(self) -> Array:
        shifted = np.add.outer(self.mixture.ratios, self.spectrum.eigenvalues)
        return self.mixture.variances[:, None] / shifted

    def _prior_variances(self) -> Array:
        """1/α for each component, which is infinite under a flat prior."""
        with np.errstate(divide="ignore"):
            return self.mixture.variances / self.mixture.ratios

    def mean(self) -> Array:
        """The mean of the coordinates."""
        return self.mixture.probabilities.dot(self._axis_means)

    def components(
        self, projection: Projection, outer: Array | float = 0.0, noise: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """The mean and variance of each function, a row a component; PRML (3.58) and (3.59).

        1/β multiplies `outer`, the variance of what the weights do not carry, such as the
        intercept, and `noise`, the squared error bar of each new observation.
        """
        base, coordinates, outside = projection
        means = self._axis_means @ coordinates.T
        means += base
        variances = self._axis_variances @ (coordinates**2).T
        mixture = self.mixture
        variances += outer * mixture.variances[:, None] + noise * mixture.noise_variances[:, None]
        if outside.any():
            prior = self._prior_variances()[:, None]
            variances += np.multiply(prior, outside, where=outside != 0, out=np.zeros_like(means))
        return means, variances

    def std(
        self, projection: Projection, target_mean_variance: float = 0.0, noise: Array | float = 0.0
    ) -> Array:
        """The standard deviation of each function, for Gaussian components."""
        means, variances = self.components(projection, target_mean_variance, noise)
        shares = self.mixture.probabilities
        return np.sqrt(shares @ (variances + (means - shares @ means) ** 2))

    def covariance(self, coordinates: Array, outside: Array) -> Array:
        """The covariance of functions, given their inner products off the axes."""
        shares = self.mixture.probabilities
        within = coordinates * np.sqrt(shares @ self._axis_variances)
        offsets = self._axis_means - self.mean()
        between = coordinates @ offsets.T * np.sqrt(shares)
        covariance = within @ within.T + between @ between.T
        touched = outside != 0
        covariance[touched] += outside[touched] * (shares @ self._prior_variances())
        return covariance

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draws of the coordinates, with each draw's 1/√α and 1/√β."""
        mixture = self.mixture
        picks = rng.choice(len(mixture.ratios), size=n, p=mixture.probabilities)
        ratios, variances = mixture.ratios[picks], mixture.variances[picks]
        if mixture.dof < math.inf:
            variances = variances * mixture.dof / rng.chisquare(mixture.dof, n)
        stds = np.sqrt(variances[:, None] / np.add.outer(ratios, self.spectrum.eigenvalues))
        coordinates = self.spectrum.means(ratios) + stds * rng.standard_normal(stds.shape)
        with np.errstate(divide="ignore"):
            return coordinates, np.sqrt(variances / ratios), np.sqrt(variances)
