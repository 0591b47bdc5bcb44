"""The loop that the deterministic solvers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regression.checks import EPS, Array
from regression.posterior.conditional import Conditional
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import FAR

Precisions = tuple[float, float]
Update = Callable[[float, float], Precisions]
#: A square root of each term's precision matrix, and β.
TermPrecisions = tuple[list[Array], float]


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


@dataclass(frozen=True, eq=False, repr=False)
class TermSolution:
    """The posterior at the last precisions of many terms, and the objective along the way.

    A sampler also gives the weights' conditional mean at each draw of the precisions.
    """

    top: Conditional
    trace: Array
    converged: bool
    means: Array | None = None


def iterate_terms(
    update: Callable[[Conditional], tuple[list[Array], float]],
    objective: Callable[[Conditional], float],
    at: Conditional,
    max_iter: int = 10_000,
    tol: float = 1e-7,
) -> TermSolution:
    """Update each term's precision matrix and β until the objective changes by under `tol` nats."""
    trace = [objective(at)]
    while len(trace) <= max_iter:
        precisions, beta = update(at)
        roots: list[Any] = [np.linalg.cholesky(each) for each in precisions]
        at = Conditional(at.equations, roots, 1.0 if at.equations.known_noise else beta)
        trace.append(objective(at))
        # The objective sums over the rows, so its rounding error grows as the noise shrinks.
        if abs(trace[-1] - trace[-2]) < tol + 4 * EPS * at.beta * at.equations.total:
            return TermSolution(at, np.array(trace), True)
    return TermSolution(at, np.array(trace), False)
