"""The loop that the deterministic solvers share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regression.checks import Array
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import FAR

Precisions = tuple[float, float]
Update = Callable[[float, float], Precisions]


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The precisions (α, β) and the objective at the start and after each iteration."""

    path: Array
    trace: Array
    converged: bool


def iterate(update: Update, start: Precisions, max_iter: int, tol: float) -> tuple[Array, bool]:
    """Update until neither precision changes by a share of `tol`. Zero runs every iteration."""
    path, converged = [start], False
    while len(path) <= max_iter and not converged:
        alpha, beta = path[-1]
        new = update(alpha, beta)
        converged = abs(new[0] - alpha) < tol * alpha and abs(new[1] - beta) < tol * beta
        path.append(new)
    return np.array(path), converged


def keep_finite(spectrum: Spectrum, alpha: float, beta: float) -> Precisions:
    """Stop a precision on its way to infinity, where going on would change no prediction."""
    values = spectrum.eigenvalues
    if not len(values):
        return FAR * beta, beta
    if spectrum.interpolates:
        beta = min(beta, FAR * alpha / float(values[-1]))
    return min(alpha, FAR * float(values[0]) * beta), beta


def lacks_noise(spectrum: Spectrum, alpha: float, beta: float) -> bool:
    """Whether the weights can fit any targets, and have been left to do so."""
    return spectrum.interpolates and alpha / beta < 1e-6 * spectrum.eigenvalues[-1]
