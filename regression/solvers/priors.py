"""Priors on the precisions: Gamma for one α and β (PRML 10.3), half-Cauchy for many terms."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from regression.checks import Array, positive_pair
from regression.posterior.conditional import Conditional, log_determinant
from regression.reduction.spectrum import Spectrum

#: The shape of a default prior, which is then worth 0.002 observations.
_VAGUE = 1e-3


class Priors(NamedTuple):
    """α ~ Gamma(a, b) and β ~ Gamma(c, d), by shape and rate. Zeros are flat in ln α and ln β."""

    a: float = 0.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0

    @classmethod
    def of(cls, spectrum: Spectrum, weight_prior: Any, noise_prior: Any) -> "Priors":
        """The given priors, and in place of None a vague one on the scale of the data."""
        if weight_prior is None:
            variance = spectrum.total / spectrum.n_observations / spectrum.even_ratio
            weight_prior = _VAGUE, _VAGUE * variance
        if noise_prior is None:
            noise_prior = _VAGUE, _VAGUE * spectrum.rough_noise_variance
        return cls(
            *positive_pair("weight_prior", weight_prior), *positive_pair("noise_prior", noise_prior)
        )

    def log_density(self, alpha: Any, beta: Any) -> Any:
        """ln p(α) + ln p(β)."""
        return sum(
            shape * math.log(rate) - math.lgamma(shape) + (shape - 1) * np.log(value) - rate * value
            for shape, rate, value in ((self.a, self.b, alpha), (self.c, self.d, beta))
        )


FLAT = Priors()


class TermPrior(NamedTuple):
    """A half-Cauchy prior on each term's standard deviation, or a flat one on its log precision.

    The half-Cauchy is level near zero, so that no variance is estimated as exactly zero. For a
    precision matrix of size q it becomes the matrix F of Mulder and Pericchi (2018), which is two
    conjugate steps: A | Ψ ~ Wishart(q, Ψ⁻¹) and Ψ ~ Wishart(q, scale² I). ln β has a flat prior.
    """

    scale: float = 1.0
    flat: bool = False

    def dof(self, size: int) -> int:
        """How many levels the prior is worth."""
        return 0 if self.flat else size

    def shifted(self, precision: Array) -> Array:
        """Ψ given A is Wishart, with twice `dof` and the inverse of this as its scale."""
        return precision + np.eye(precision.shape[-1]) / self.scale**2

    def rate(self, precision: Array) -> Array:
        """E[Ψ | A], which the prior adds to a block's sum of squares."""
        return 2 * self.dof(precision.shape[-1]) * np.linalg.inv(self.shifted(precision))

    def log_density(self, precision: Array) -> float:
        """The log density of ln α; for a matrix, in the measure that no change of units alters."""
        if self.flat:
            return 0.0
        size = len(precision)
        own = log_determinant(precision) - 2 * size * math.log(self.scale)
        shifted = log_determinant(self.shifted(precision))
        return _log_normaliser(size) + size * (own / 2 - shifted)

    def objective(self, at: Conditional) -> float:
        """ln p(t | A, β) + ln p(A), which the deterministic solvers raise."""
        return at.log_evidence + sum(map(self.log_density, at.precisions))


@functools.cache
def _log_normaliser(size: int) -> float:
    return special.multigammaln(size, size) - 2 * special.multigammaln(size / 2, size)
