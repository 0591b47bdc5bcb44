"""Gamma priors on the two precisions (PRML 10.3)."""

import math
from typing import Any, NamedTuple

import numpy as np

from regression.checks import positive_pair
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
