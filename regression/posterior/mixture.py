"""What is believed about the precisions, as a finite mixture, and the quantiles that follow."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from regression.checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """Weighted values of the precisions. Each gives one Gaussian over the weights.

    Attributes
    ----------
    probabilities : ndarray
        They sum to one.
    ratios : ndarray
        α/β, which fixes the Gaussian's mean and shape.
    variances : ndarray
        The 1/β that scales its covariance.
    noise_variances : ndarray
        The 1/β of a new observation. Only a factorised posterior sets it apart from `variances`.
    dof : float
        If finite, β has been integrated out and each component is a Student t.
    """

    probabilities: Array
    ratios: Array
    variances: Array
    noise_variances: Array
    dof: float = math.inf

    @classmethod
    def point(cls, alpha: float, beta: float, dof: float = math.inf) -> "Mixture":
        """Precisions that are taken as known."""
        variance = np.array([1 / beta])
        return cls(np.ones(1), np.array([alpha / beta]), variance, variance, dof)

    def interval(self, means: Array, variances: Array, level: float) -> tuple[Array, Array]:
        """The central interval of each row, whose components lie along the last axis."""
        tail = (1 - level) / 2
        low = self._lower_quantile(means, variances, tail)
        return low, -self._lower_quantile(-means, variances, tail)

    def _lower_quantile(self, means: Array, variances: Array, tail: float) -> Array:
        shares = self.probabilities
        standard = special.stdtrit(self.dof, tail)
        mean, variance = means @ shares, variances @ shares
        offsets = means - mean[:, None]
        between = offsets**2 @ shares
        quantile = mean + standard * np.sqrt(variance + between)
        # Where the components nearly agree, one distribution with their moments is right to four
        # digits. That is the case for almost every row once there is much data.
        with np.errstate(divide="ignore", invalid="ignore"):
            unlike = between / variance + (variances / variance[:, None] - 1) ** 2 @ shares
        rows = np.flatnonzero(unlike > 3e-4)
        if len(rows):
            start = quantile[rows] - mean[rows]
            spreads = np.sqrt(variances[rows])
            quantile[rows] = mean[rows] + self._newton(offsets[rows], spreads, tail, start)
        return quantile

    def _newton(self, means: Array, spreads: Array, tail: float, point: Array) -> Array:
        """Solve ln F(x) = ln tail, bisecting whenever a step leaves the bracket."""
        own = means + special.stdtrit(self.dof, tail) * spreads
        low, high = own.min(axis=1), own.max(axis=1)
        point = point.clip(low, high)
        rows = np.arange(len(point))
        for _ in range(200):
            here = point[rows]
            cdf, density = self._standard((here[:, None] - means[rows]) / spreads[rows])
            mass, slope = cdf @ self.probabilities, (density / spreads[rows]) @ self.probabilities
            low[rows] = np.where(mass < tail, here, low[rows])
            high[rows] = np.where(mass < tail, high[rows], here)
            with np.errstate(all="ignore"):
                error = np.log(mass / tail)
                step = here - error * mass / slope
            inside = (low[rows] <= step) & (step <= high[rows])
            point[rows] = np.where(inside, step, (low[rows] + high[rows]) / 2)
            rows = rows[~(inside & (np.abs(error) < 2e-2))]  # the step squares that error
            if not len(rows):
                break
        return point

    def _standard(self, z: Array) -> tuple[Array, Array]:
        """The distribution function and the density of one standardised component."""
        dof = self.dof
        if dof == math.inf:
            return special.ndtr(z), np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)
        height = -special.betaln(dof / 2, 0.5) - math.log(dof) / 2
        return special.stdtr(dof, z), np.exp(height - (dof + 1) / 2 * np.log1p(z**2 / dof))
