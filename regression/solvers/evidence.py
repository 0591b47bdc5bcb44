"""The evidence approximation: MacKay's re-estimation of α and β (PRML 3.5.2)."""

import math

import numpy as np

from regression.checks import Array
from regression.posterior.conditional import Conditional, matrix_function
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import (
    Precisions,
    Solution,
    TermSolution,
    iterate,
    iterate_terms,
    keep_finite,
)
from regression.solvers.priors import TermPrior


def solve(spectrum: Spectrum, start: Precisions | None, max_iter: int, tol: float) -> Solution:
    """Iterate α = γ / mᵀm and β = (N − γ) / ‖t − Φm‖², by default from the highest maximum."""
    values = spectrum.eigenvalues

    def update(alpha: float, beta: float) -> Precisions:
        ratio = alpha / beta
        gamma, norm, misfit = spectrum.fit_terms(ratio)
        spare = spectrum.n_observations - gamma
        if spectrum.interpolates:  # γ is close to N, so that difference has lost its digits
            spare = spectrum.n_observations - len(values) + float((ratio / (values + ratio)).sum())
        if spare <= 0:  # fractional sample weights can leave fewer rows than parameters
            spare, misfit = spectrum.n_observations, misfit + gamma / beta
        return keep_finite(spectrum, gamma / norm if norm else math.inf, spare / misfit)

    path, converged = iterate(update, start or Curve(spectrum).peak(), max_iter, tol)
    return Solution(path, spectrum.log_evidence(path[:, 0], path[:, 1]), converged)


def solve_terms(first: Conditional, prior: TermPrior) -> TermSolution:
    """The same with αⱼ = γⱼ / mⱼᵀmⱼ for each term, and the prior's share added to both."""

    def update(at: Conditional) -> tuple[list[Array], float]:
        squares = at.block_squares(at.mean)
        precisions = []
        for root, gamma, square in zip(at.roots, at.determined, squares, strict=True):
            gamma = gamma + prior.dof(len(root)) * np.eye(len(root))
            norm = root.T @ (square + prior.rate(root @ root.T)) @ root
            half = root @ matrix_function(lambda x: np.sqrt(x.clip(1e-12)), gamma)
            precisions.append(half @ matrix_function(lambda x: 1 / x.clip(1e-12), norm) @ half.T)
        return precisions, (at.equations.count - at.gamma) / at.misfit

    return iterate_terms(update, prior.objective, first)
