"""Expectation-maximisation, with the weights as the latent variables (PRML 9.3.4)."""

import numpy as np

from regression.checks import Array
from regression.posterior.conditional import Conditional
from regression.reduction.equations import Equations
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import (
    Precisions,
    Solution,
    TermPrecisions,
    TermSolution,
    iterate,
    iterate_terms,
)
from regression.solvers.peak import peak
from regression.solvers.priors import TermPrior


def solve(spectrum: Spectrum, start: Precisions | None, max_iter: int, tol: float) -> Solution:
    """Iterate α = M / E[wᵀw] and β = N / E[‖t − Φw‖²], by default from the highest maximum."""

    def update(alpha: float, beta: float) -> Precisions:
        weights, errors = spectrum.expected_squares(alpha, beta)
        return spectrum.n_weights / weights, spectrum.n_observations / errors

    path, converged = iterate(update, start or Curve(spectrum).peak(), max_iter, tol)
    return Solution(path, spectrum.log_evidence(path[:, 0], path[:, 1]), converged)


def solve_terms(
    equations: Equations, prior: TermPrior, start: TermPrecisions | None
) -> TermSolution:
    """The same with αⱼ = Mⱼ / E[wⱼᵀwⱼ], to which the prior adds its own count and sum of squares."""

    def update(at: Conditional) -> tuple[list[Array], float]:
        squares, errors = at.expected_squares()
        precisions = [
            (block.levels + prior.dof(block.size)) * np.linalg.inv(square + prior.rate(old))
            for block, square, old in zip(equations.blocks, squares, at.precisions, strict=True)
        ]
        return precisions, equations.count / errors

    first = Conditional(equations, *start) if start else peak(equations, prior).top
    return iterate_terms(update, prior.objective, first)
