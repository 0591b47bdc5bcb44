"""Expectation-maximisation, with the weights as the latent variables (PRML 9.3.4)."""

from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import Precisions, Solution, iterate


def solve(spectrum: Spectrum, start: Precisions | None, max_iter: int, tol: float) -> Solution:
    """Iterate α = M / E[wᵀw] and β = N / E[‖t − Φw‖²], by default from the highest maximum."""

    def update(alpha: float, beta: float) -> Precisions:
        weights, errors = spectrum.expected_squares(alpha, beta)
        return spectrum.n_weights / weights, spectrum.n_observations / errors

    path, converged = iterate(update, start or Curve(spectrum).peak(), max_iter, tol)
    return Solution(path, spectrum.log_evidence(path[:, 0], path[:, 1]), converged)
