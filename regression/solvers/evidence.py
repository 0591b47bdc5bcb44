"""The evidence approximation: MacKay's re-estimation of α and β (PRML 3.5.2)."""

import math

from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import Precisions, Solution, iterate, keep_finite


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
