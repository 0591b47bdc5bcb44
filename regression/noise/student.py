"""Student-t noise, as Gaussian noise whose precision has a Gamma factor τ in each row (PRML 2.3.7).

Variational Bayes gives a row the weight E[τ] = (ν + 1) / (ν + E[ε²]/σ²), small for an outlier.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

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

    def cost(x: Array) -> tuple[float, Array]:
        dof, ratios = math.exp(x[0]), np.exp(logs - x[0] - x[1])
        spread, pull = counts @ np.log1p(ratios) / rows, counts @ (ratios / (1 + ratios)) / rows
        value = special.betaln(dof / 2, 0.5) + (x[0] + x[1] + (dof + 1) * spread) / 2
        by_variance = (1 - (dof + 1) * pull) / 2
        by_dof = special.digamma(dof / 2) - special.digamma((dof + 1) / 2) + spread
        prior = (0.1 * dof - x[0]) / rows
        slope = by_variance + dof * by_dof / 2 + (0.1 * dof - 1) / rows
        return value + prior, np.array([slope, by_variance])

    low = math.log(LEAST_DOF)
    bounds = [(low, low if hold else math.log(_MOST_DOF)), (-60, 5)]
    start = [1.0, float(counts @ logs) / rows + 1]
    x = optimize.minimize(cost, start, jac=True, bounds=bounds, tol=1e-11).x
    dof = math.exp(x[0])
    gain = rows * (math.log(2 * math.pi * math.e) / 2 - cost(x)[0]) + 0.1 * dof - x[0]
    return Tails(dof, mean * math.exp(x[1]), gain)
