"""The distribution of a new row: an uncertain function plus Gaussian or Student-t noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from regression.checks import Array
from regression.posterior.mixture import Mixture, gamma_nodes

_NODES = 48


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """One distribution a row.

    Attributes
    ----------
    mean, variance : ndarray
        Of the function.
    noise : ndarray
        The squared scale of the noise.
    tails : float
        The ν of Student-t noise, or infinity.
    dof : ndarray
        What the estimates of these variances are worth, in observations.
    """

    mean: Array
    variance: Array
    noise: Array
    tails: float
    dof: Array

    def _factors(self) -> tuple[Array, Array]:
        """Student-t noise as a mixture of Gaussians: factors on its variance, and their shares."""
        if self.tails == math.inf:
            return np.ones(1), np.ones(1)
        precisions, probabilities = gamma_nodes(self.tails / 2, 1e-9, _NODES)
        return 1 / precisions, probabilities

    def _half_width(self, level: float) -> Array:
        """Half the central interval, were the variances known."""
        total = self.variance + self.noise
        if self.tails == math.inf:
            return special.ndtri((1 + level) / 2) * np.sqrt(total)
        # In units of √total, it depends only on the noise's share, and smoothly on its root.
        factors, shares = self._factors()
        roots = np.linspace(0, 1, 129)
        variances = 1 + np.outer(factors - 1, roots**2)
        mixture = Mixture(shares, factors, factors, factors)
        widths = mixture.interval(np.zeros_like(variances), variances, level)[1]
        return np.interp(np.sqrt(self.noise / total), roots, widths) * np.sqrt(total)

    def std(self) -> Array:
        """The standard deviation, which for Student-t noise may not exist. There it is that of the
        Gaussian with the same 95% interval."""
        return self._half_width(0.95) / special.ndtri(0.975)

    def interval(self, level: float) -> tuple[Array, Array]:
        upper = (1 + level) / 2
        inverses = np.linspace(0, 1 / self.dof.min(initial=1e9), 257)
        quantiles = special.stdtrit(1 / inverses.clip(1e-12), upper)
        widening = np.interp(1 / self.dof, inverses, quantiles) / special.ndtri(upper)
        half = self._half_width(level) * widening
        return self.mean - half, self.mean + half

    def log_density(self, target: Array) -> Array:
        squares, total = (target - self.mean) ** 2, np.full(len(target), -np.inf)
        for factor, share in zip(*self._factors(), strict=True):
            scaled = self.dof * (self.variance + factor * self.noise)
            own = -(np.log(scaled) + (self.dof + 1) * np.log1p(squares / scaled)) / 2
            total = np.logaddexp(total, math.log(share) + own)
        return total - special.betaln(self.dof / 2, 0.5)
