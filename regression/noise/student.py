"""Student-t noise, as Gaussian noise whose precision has a Gamma factor τ in each row (PRML 2.3.7).

Variational Bayes gives a row the weight E[τ] = (ν + 1) / (ν + E[ε²]/σ²), small for an outlier.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from regression.checks import Array
from regression.solvers.variational import log_width

LEAST_DOF = 1.0
_MOST_DOF = 100.0
#: More squared errors than this are pooled into narrow bins.
_BINS = 4096


class Tails(NamedTuple):
    """ν, σ², and the nats by which they explain the errors better than a Gaussian does."""

    dof: float
    variance: float
    gain: float

    def weights(self, squares: Array) -> Array:
        return (self.dof + 1) / (self.dof + squares / self.variance)

    def bound(self, weights: Array) -> float:
        """What the factors q(τ) add to the lower bound on the evidence."""
        half = self.dof / 2
        widths = len(weights) * (log_width(half + 0.5) - log_width(half))
        return widths + half * float((np.log(weights) - weights + 1).sum())


def learn(squares: Array, hold: bool = False) -> Tails:
    """The most probable ν and σ² for these E[ε²]. `hold` keeps ν at its least.

    ν has an exponential prior with a mean of 10.
    """
    rows, counts = len(squares), np.ones(len(squares))
    mean = float(squares.mean())
    logs = np.log(squares / mean + 1e-300).clip(-60)
    if rows > _BINS:
        bins = ((logs - logs.min()) * (_BINS / (np.ptp(logs) + 1e-9))).astype(np.intp)
        counts = np.bincount(bins).astype(np.float64)
        logs = np.log(np.bincount(bins, squares / mean)[counts > 0] / counts[counts > 0] + 1e-26)
        counts = counts[counts > 0]

    def cost(x: Array) -> tuple[float, Array, Array]:
        """Minus the log posterior a row at x = (ln ν, ln σ²), with its gradient and Hessian."""
        dof, ratios = math.exp(x[0]), np.exp(logs - x[0] - x[1])
        shares = ratios / (1 + ratios)
        log_term, share, curve = np.dot([np.log1p(ratios), shares, shares / (1 + ratios)], counts)
        halves = np.array([dof, dof + 1]) / 2
        value = special.betaln(dof / 2, 0.5) + (x[0] + x[1] + (dof + 1) * log_term) / 2
        by_variance = (1 - (dof + 1) * share) / 2
        by_dof = dof * ((log_term - np.diff(special.digamma(halves))[0]) / 2 + 0.1 / rows)
        twice_by_variance = (dof + 1) * curve / 2
        mixed = twice_by_variance - dof * share / 2
        trigammas = np.diff(special.zeta(2, halves))[0]
        twice_by_dof = mixed + by_dof - dof * (share + dof * trigammas / 2) / 2
        return (
            value + (0.1 * dof - x[0]) / rows,
            np.array([by_variance + by_dof - 1 / rows, by_variance]),
            np.array([[twice_by_dof, mixed], [mixed, twice_by_variance]]),
        )

    counts /= rows
    low = np.array([math.log(LEAST_DOF), -60])
    high = np.array([low[0] if hold else math.log(_MOST_DOF), 5])
    x = _minimise(cost, np.array([1.0, counts @ logs + 1]).clip(low, high), low, high)
    dof = math.exp(x[0])
    gain = rows * (math.log(2 * math.pi * math.e) / 2 - cost(x)[0]) + 0.1 * dof - x[0]
    return Tails(dof, mean * math.exp(x[1]), gain)


def _minimise(
    cost: Callable[[Array], tuple[float, Array, Array]], x: Array, low: Array, high: Array
) -> Array:
    """Newton's method within bounds. Importing `scipy.optimize` adds a third to a small command."""
    value, gradient, hessian = cost(x)
    for _ in range(100):
        free = np.where(gradient > 0, x > low, x < high)
        curvatures, axes = np.linalg.eigh(hessian * np.outer(free, free))
        step = -axes @ ((gradient * free) @ axes / np.abs(curvatures).clip(1e-9))
        if -gradient @ step < 1e-13:
            break
        step /= max(1, np.abs(step).max() / 2)
        for share in 0.5 ** np.arange(20):
            trial = (x + share * step).clip(low, high)
            if (found := cost(trial))[0] < value:
                break
        else:
            break
        x, (value, gradient, hessian) = trial, found
    return x
