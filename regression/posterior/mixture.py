"""What is believed about the precisions, as a finite mixture, and the quantiles that follow."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from regression.checks import Array

#: The error allowed in the end of an interval, in standard deviations of the components.
_TOLERANCE = 5e-4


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

    @property
    def mean_variance(self) -> float:
        """The average of `variances`."""
        return float(self.probabilities @ self.variances)

    def interval(self, means: Array, variances: Array, level: float) -> tuple[Array, Array]:
        """The central interval of each column, whose components lie along the first axis."""
        tail, stds = (1 - level) / 2, np.sqrt(variances)
        standard = float(special.stdtrit(self.dof, tail))
        if len(means) == 1:
            return means[0] + standard * stds[0], means[0] - standard * stds[0]
        ends = []
        for sign, (end, error) in zip((1, -1), self._series(means, stds, standard), strict=True):
            if not error.max() <= _TOLERANCE:
                # A function that is known exactly, or not at all, has no series.
                plain, hard = np.isnan(error), error > _TOLERANCE
                end[plain] = self.probabilities @ (means + sign * standard * stds)[:, plain]
                low = self._newton(sign * means.T[hard], stds.T[hard], tail, sign * end[hard])
                end[hard] = sign * low
            ends.append(end)
        return ends[0], ends[1]

    def _series(self, means: Array, stds: Array, standard: float) -> list[tuple[Array, Array]]:
        """The low and the high end, each with the size of its error, from a Taylor series.

        Each component's distribution function is expanded to third order about its own quantile.
        That is enough where the components are alike, as they are with more than a few dozen rows.
        A root finder alone takes 10 times as long for the intervals of a 100-row fit.
        """
        shares, found = self.probabilities, []
        power, tails = 1 + 1 / self.dof, 1 + standard**2 / self.dof
        slope_ratio = standard * power / tails  # −f′/f of the standard density at its quantile
        curvature_ratio = slope_ratio**2 - power * (2 - tails) / tails**2  # f″/f
        with np.errstate(all="ignore"):
            inverse = 1 / stds
            std = 1 / (shares @ inverse)
            offsets = means - means[0]
            centre = shares @ (offsets * inverse) * std
            for sign in (1, -1):
                first_order = centre + sign * standard * std
                gaps = first_order - offsets
                gaps *= inverse
                gaps -= sign * standard
                squares = gaps * gaps
                step = sign * slope_ratio / 2 * (shares @ squares)
                step -= curvature_ratio / 6 * (shares @ np.multiply(gaps, squares, out=gaps))
                error = (1 + slope_ratio**2) / 8 * (shares @ np.square(squares, out=squares))
                found.append((means[0] + first_order + step * std, error))
        return found

    def _newton(self, means: Array, stds: Array, tail: float, point: Array) -> Array:
        """Solve ln F(x) = ln tail for each row, bisecting whenever a step leaves the bracket.

        With SciPy's ``elementwise.find_root``, the intervals of a 15-row fit take 6 times as long.
        """
        origin = means @ self.probabilities
        means, point = means - origin[:, None], point - origin
        own = means + special.stdtrit(self.dof, tail) * stds
        low, high = own.min(axis=1), own.max(axis=1)
        point = point.clip(low, high)
        rows = np.arange(len(point))
        for _ in range(200):
            here = point[rows]
            cdf, density = self._standard((here[:, None] - means[rows]) / stds[rows])
            mass, slope = cdf @ self.probabilities, (density / stds[rows]) @ self.probabilities
            low[rows] = np.where(mass < tail, here, low[rows])
            high[rows] = np.where(mass < tail, high[rows], here)
            with np.errstate(all="ignore"):
                error = np.log(mass / tail)
                step = here - error * mass / slope
            inside = (low[rows] <= step) & (step <= high[rows])
            point[rows] = np.where(inside, step, (low[rows] + high[rows]) / 2)
            rows = rows[~(inside & (error**2 < _TOLERANCE))]  # the step squares that error
            if not len(rows):
                break
        return origin + point

    def _standard(self, z: Array) -> tuple[Array, Array]:
        """The distribution function and the density of one standardised component."""
        dof = self.dof
        if dof == math.inf:
            return special.ndtr(z), np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)
        height = -special.betaln(dof / 2, 0.5) - math.log(dof) / 2
        return special.stdtr(dof, z), np.exp(height - (dof + 1) / 2 * np.log1p(z**2 / dof))


def gamma_nodes(shape: float, tail: float, least: int) -> tuple[Array, Array]:
    """Nodes and probabilities for a Gamma distribution of mean 1, less `tail` at each end.

    There are at least `least` of them, evenly spaced in the logarithm and at most ½ apart there.
    """
    low, high = special.gammaincinv(shape, [tail, 1 - tail]) / shape
    nodes = np.geomspace(low, high, max(least, int(2 * math.log(high / low))))
    masses = np.exp(shape * (np.log(nodes) - nodes + 1))
    return nodes, masses / masses.sum()
