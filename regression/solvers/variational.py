"""Variational Bayes with q(w) q(α) q(β) (PRML 10.3, with a Gamma prior on β too)."""

import math
from typing import Any

import numpy as np
from scipy import special

from regression.checks import Array
from regression.posterior.conditional import Conditional
from regression.posterior.mixture import Mixture, gamma_nodes
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import (
    Precisions,
    Solution,
    TermSolution,
    iterate,
    iterate_terms,
)
from regression.solvers.priors import Priors, TermPrior


def shapes(spectrum: Spectrum, priors: Priors) -> tuple[float, float]:
    """The shapes of q(α) and q(β), which no iteration changes: a₀ + M/2 and c₀ + N/2."""
    return priors.a + spectrum.n_weights / 2, priors.c + spectrum.n_observations / 2


def log_width(shape: float, size: int = 1) -> float:
    """What a Gamma or Wishart factor adds to the bound, beyond the log joint at its mean."""
    return float(special.multigammaln(shape, size)) + size * shape * (1 - math.log(shape))


def elbo(spectrum: Spectrum, priors: Priors, alpha: Any, beta: Any) -> Any:
    """The full lower bound when q(α) and q(β) have these means and q(w) is the best for them.

    The terms of PRML (10.107) then collapse to ln p(t, ln α, ln β) and a constant for each shape.
    """
    log_joint = spectrum.log_evidence(alpha, beta) + priors.log_density(alpha, beta)
    widths = sum(map(log_width, shapes(spectrum, priors)))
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
    factors, probabilities = gamma_nodes(shapes(spectrum, priors)[1], 1e-8, 32)
    same = np.ones(len(factors))
    return Mixture(probabilities, same * alpha / beta, same / beta, 1 / (beta * factors))


def solve_terms(first: Conditional, prior: TermPrior) -> TermSolution:
    """The same with a factor q(αⱼ) for each term, which for a precision matrix is a Wishart."""
    equations, blocks = first.equations, first.equations.blocks
    a = [(prior.dof(block.size) + block.levels) / 2 for block in blocks]
    c = equations.count / 2
    widths = sum(log_width(shape, block.size) for shape, block in zip(a, blocks, strict=True))
    widths += 0.0 if equations.known_noise else log_width(c)

    def update(at: Conditional) -> tuple[list[Array], float]:
        squares, errors = at.expected_squares()
        b = [(prior.rate(old) + new) / 2 for old, new in zip(at.precisions, squares, strict=True)]
        means = [shape * np.linalg.inv(rate) for shape, rate in zip(a, b, strict=True)]
        return means, c / (errors / 2)

    return iterate_terms(update, lambda at: prior.objective(at) + widths, first)
