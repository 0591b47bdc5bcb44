"""Variational Bayes with q(w) q(α) q(β) (PRML 10.3, with a Gamma prior on β too)."""

import math
from typing import Any

import numpy as np
from scipy import special

from regression.posterior.mixture import Mixture
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import Precisions, Solution, iterate
from regression.solvers.priors import Priors


def shapes(spectrum: Spectrum, priors: Priors) -> tuple[float, float]:
    """The shapes of q(α) and q(β), which no iteration changes: a₀ + M/2 and c₀ + N/2."""
    return priors.a + spectrum.n_weights / 2, priors.c + spectrum.n_observations / 2


def elbo(spectrum: Spectrum, priors: Priors, alpha: Any, beta: Any) -> Any:
    """The full lower bound when q(α) and q(β) have these means and q(w) is the best for them.

    The terms of PRML (10.107) then collapse to ln p(t, ln α, ln β) and a constant for each shape.
    """
    log_joint = spectrum.log_evidence(alpha, beta) + priors.log_density(alpha, beta)
    widths = sum(math.lgamma(s) - s * math.log(s) + s for s in shapes(spectrum, priors))
    return log_joint + np.log(alpha) + np.log(beta) + widths


def solve(
    spectrum: Spectrum, priors: Priors, start: Precisions | None, max_iter: int, tol: float
) -> Solution:
    """Iterate b = b₀ + E[wᵀw]/2 and d = d₀ + E[‖t − Φw‖²]/2, by default from the highest bound."""
    a, c = shapes(spectrum, priors)

    def update(alpha: float, beta: float) -> Precisions:
        weights, errors = spectrum.expected_squares(alpha, beta)
        return a / (priors.b + weights / 2), c / (priors.d + errors / 2)

    path, converged = iterate(update, start or Curve(spectrum, priors).peak(), max_iter, tol)
    return Solution(path, elbo(spectrum, priors, path[:, 0], path[:, 1]), converged)


def mixture(spectrum: Spectrum, priors: Priors, alpha: float, beta: float) -> Mixture:
    """q(w) q(β): one Gaussian over the weights, with the noise on even nodes of ln β."""
    shape = shapes(spectrum, priors)[1]
    ends = special.gammaincinv(shape, [1e-8, 1 - 1e-8]) / shape
    factors = np.geomspace(ends[0], ends[1], max(32, int(2 * math.log(ends[1] / ends[0]))))
    masses = np.exp(shape * (np.log(factors) - factors + 1))
    same = np.ones(len(factors))
    return Mixture(masses / masses.sum(), same * alpha / beta, same / beta, 1 / (beta * factors))
