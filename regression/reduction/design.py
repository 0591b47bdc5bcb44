"""A summary as a small least-squares problem, with its constant columns marked."""

import math
from dataclasses import dataclass

import numpy as np

from regression.checks import EPS, Array
from regression.reduction.summary import OUT_OF_RANGE, Summary


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A summary as a small regression problem with no intercept: Φ, t and their lengths.

    `lengths` is zero for a column that is constant to within rounding, and `rounding` is the sum
    of squares below which a residual means nothing.
    """

    summary: Summary
    has_intercept: bool
    columns: Array
    target: Array
    lengths: Array
    rounding: float

    @classmethod
    def of(cls, summary: Summary, has_intercept: bool) -> "Design":
        factor, level = summary.factor, math.sqrt(summary.weight) * summary.mean
        if not has_intercept:
            factor = np.vstack([level, factor])
        elif not len(factor):  # all rows are alike, and BLAS refuses an empty matrix
            factor = np.zeros((1, len(level)))
        lengths = np.sqrt(np.einsum("ij,ij->j", factor, factor))
        unit = math.sqrt(summary.weight)
        tiny = lengths < 1e-100 * unit
        if not lengths.max() < 1e100 * unit or (tiny.any() and factor[:, tiny].any()):
            raise ValueError(OUT_OF_RANGE)
        lengths[lengths <= 2 * EPS * np.abs(level)] = 0.0
        size = math.hypot(lengths[-1], level[-1])
        rounding = (EPS * (size if size > 1e-100 * unit else unit)) ** 2
        target = factor[:, -1] * (lengths[-1] > 0)
        return cls(summary, has_intercept, factor[:, :-1], target, lengths[:-1], rounding)

    @property
    def n_observations(self) -> float:
        return self.summary.count - self.has_intercept

    @property
    def log_jacobian(self) -> float:
        """What dividing the rows by their error bars adds to the log evidence."""
        mean_weight = self.summary.weight / self.summary.count
        return -self.summary.log_std_sum - self.has_intercept * math.log(mean_weight) / 2

    def standard_scale(self) -> Array:
        """What gives each column unit variance (unit mean square, with no intercept), or zero."""
        return math.sqrt(self.summary.weight) / np.where(self.lengths > 0, self.lengths, np.inf)
