"""Telling skewed noise from outliers.

Student-t noise is symmetric. Given skewed noise, as costs and counts have, it takes the long tail
for outliers and fits typical values, which can lie far from the means. So its residuals are fitted
by a mixture. The bulk follows Johnson's (1949) S_U distribution, in which γ + δ asinh((r − ξ)/λ) is
standard normal. That is symmetric if γ = 0, and has the log-normal as a limit. Outliers are uniform
over the residuals' range, so that they do not pass for skew even if all lie on one side.
"""

import math

import numpy as np
from scipy import special

from regression.checks import Array

#: The bounds of ξ, ln λ, γ, ln δ and the share of outliers, for residuals whose scale is about 1.
_BOUNDS = [(-10.0, 10.0), (-3.0, 3.0), (-10.0, 10.0), (-1.0, 3.0), (1e-6, 0.4)]


def _normal_scores(parameters: Array, residuals: Array) -> Array:
    centre, log_scale, gamma, log_delta, _ = parameters
    return gamma + math.exp(log_delta) * np.arcsinh((residuals - centre) / math.exp(log_scale))


def _cost(parameters: Array, residuals: Array) -> tuple[float, Array]:
    """Minus the mixture's log likelihood, and its gradient."""
    centre, log_scale, gamma, log_delta, share = parameters
    scale, delta = math.exp(log_scale), math.exp(log_delta)
    u, z = (residuals - centre) / scale, _normal_scores(parameters, residuals)
    root = np.hypot(1, u)
    bulk = (1 - share) * delta / (scale * root) * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    densities = bulk + share / np.ptp(residuals)
    by_u = -(z * delta + u / root) / root
    slopes = [-by_u / scale, -by_u * u - 1, -z, 1 - z * (z - gamma)]
    in_bulk = bulk / densities
    by_share = ((1 - in_bulk) / share - in_bulk / (1 - share)).sum()
    return -np.log(densities).sum(), -np.append(np.dot(slopes, in_bulk), by_share)


def tail_probabilities(sample: Array, residuals: Array, margin: float) -> Array | None:
    """For each residual, the probability that the skewed bulk gives one further out on its side.

    The mixture is fitted to `sample`. The answer is None unless skew gains `margin` nats there.
    """
    from scipy.optimize import minimize  # slow to import, and Gaussian noise never needs it

    def fit(start: list[float], bounds: list[tuple[float, float]]) -> tuple[float, Array]:
        found = minimize(_cost, start, args=(sample,), jac=True, bounds=bounds)
        return found.fun, found.x

    symmetric = fit([0, 0.5, 0, 0.5, 0.1], [*_BOUNDS[:2], (0, 0), *_BOUNDS[3:]])[0]
    fits = (fit([side, 0, side, 0, 0.02], _BOUNDS) for side in (-1, 1))
    skewed, parameters = min(fits, key=lambda each: each[0])
    if skewed > symmetric - margin:
        return None
    return special.ndtr(-np.abs(_normal_scores(parameters, residuals)))
