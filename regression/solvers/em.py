"""Expectation-maximisation, with the weights as the latent variables (PRML 9.3.4)."""

import numpy as np

from regression.checks import Array
from regression.posterior.conditional import Conditional
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import (
    Precisions,
    Solution,
    TermSolution,
    iterate,
    iterate_terms,
)
from regression.solvers.priors import TermPrior


def solve(spectrum: Spectrum, start: Precisions | None, max_iter: int, tol: float) -> Solution:
    """Iterate α = M / E[wᵀw] and β = N / E[‖t − Φw‖²], by default from the highest maximum."""

    def update(alpha: float, beta: float) -> Precisions:
        weights, errors = spectrum.expected_squares(alpha, beta)
        return spectrum.n_weights / weights, spectrum.n_observations / errors

    path, converged = iterate(update, start or Curve(spectrum).peak(), max_iter, tol)
    return Solution(path, spectrum.log_evidence(path[:, 0], path[:, 1]), converged)


def solve_terms(first: Conditional, prior: TermPrior) -> TermSolution:
    """The same with αⱼ = Mⱼ / E[wⱼᵀwⱼ] for each term, and the prior's share added to both."""
    equations = first.equations

    def update(at: Conditional) -> tuple[list[Array], float]:
        squares, errors = at.expected_squares()
        precisions = [
            (block.levels + prior.dof(block.size)) * np.linalg.inv(square + prior.rate(old))
            for block, square, old in zip(equations.blocks, squares, at.precisions, strict=True)
        ]
        return precisions, equations.count / errors

    return iterate_terms(update, prior.objective, first)
