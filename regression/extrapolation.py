"""Uncertainty beyond the range of the training inputs, for models whose form the data chose.

A few basis functions, or one length scale, can fit the data well and still say nothing about what
lies outside them, while their own posterior stays narrow there. A rough Gaussian process serves as
a second opinion. With m the model's mean, μ and v the process's mean and variance, and x₀ the
nearest point to x inside the range, the variance of the function at x gains

    (1 − v(x₀)/v(x)) · [(m(x) − μ(x))² + 2 v(x)].

The bracket is the expected squared error of m according to the process. The first factor is the
share of v that is due to leaving the range, so it is zero inside.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array
from regression.kernels.factor import Factor
from regression.kernels.kernel import Kernel
from regression.kernels.rows import Rows, distinct_rows
from regression.kernels.scales import default_lengths, robust_scales
from regression.solvers import length_scales
from regression.threads import block_height

#: The process sees this many rows, and those at the two ends of each column.
_SAMPLE_ROWS = 200
#: The process takes its learned lengths as known, which makes v too small far from the data.
_INFLATION = 2.0


class Extrapolation:
    """The range of the training inputs, and a Matérn 5/2 process on a sample of the rows."""

    def __init__(
        self,
        low: Array,
        high: Array,
        rows: Rows,
        process: tuple[Kernel, float, float] | None = None,
    ) -> None:
        self.low = low
        self.high = high
        self.rows = rows
        if process is not None:
            self.process = process

    @classmethod
    def of(cls, rows: Rows) -> "Extrapolation":
        inputs = rows.inputs
        ends = np.column_stack([inputs.argmin(axis=0), inputs.argmax(axis=0)]).ravel()
        sample = rows.sample(_SAMPLE_ROWS, also=ends[: _SAMPLE_ROWS // 2])
        return cls(inputs.min(axis=0), inputs.max(axis=0), sample)

    @functools.cached_property
    def process(self) -> tuple[Kernel, float, float]:
        """The kernel, α and β. They are learned at the first input outside the range."""
        centre, stds = robust_scales(self.rows.inputs, self.rows.roots**2)
        start = Kernel("matern", centre, default_lengths(stds), 2.5)
        top = length_scales.solve(self.rows, start, per_input=True, max_iter=30, tol=0.01).top
        return top.kernel, top.ratio * top.beta, top.beta

    @functools.cached_property
    def _factor(self) -> Factor:
        kernel, alpha, beta = self.process
        return Factor(kernel, self.rows, alpha / beta)

    def including(self, X: Array) -> "Extrapolation":
        """With the range widened to hold these inputs."""
        low = np.minimum(self.low, X.min(axis=0))
        return Extrapolation(low, np.maximum(self.high, X.max(axis=0)), self.rows)

    def variance(self, X: Array, mean: Array) -> Array:
        """What to add to the variance of a model that predicts `mean` at the inputs X."""
        nearest = X.clip(self.low, self.high)
        outside = np.flatnonzero((nearest != X).any(axis=1))
        added = np.zeros(len(X))
        height = block_height(len(self.rows.inputs))
        for start in range(0, len(outside), height):
            rows = outside[start : start + height]
            alpha = self.process[1]
            here = self._factor.variances(X[rows]) / alpha
            at_edge = self._factor.variances(nearest[rows]) / alpha
            share = 1 - np.divide(at_edge, here, out=np.ones_like(here), where=here > at_edge)
            disagreement = mean[rows] - self._factor.means(X[rows])
            added[rows] = share * (disagreement**2 + _INFLATION * here)
        return added

    def draw(self, X: Array, mean: Array, n: int, rng: np.random.Generator) -> Array:
        """n smooth curves with that variance, each a random multiple of its square root."""
        return np.outer(rng.standard_normal(n), np.sqrt(self.variance(X, mean)))


def extrapolation_of(X: ArrayLike, y: ArrayLike, sample_weight: Any, y_std: Any) -> Extrapolation:
    """The `Extrapolation` of a table that an estimator has already checked."""
    table = np.asarray(X, np.float64), np.asarray(y, np.float64).ravel()
    return Extrapolation.of(distinct_rows(*table, sample_weight, y_std, has_intercept=True)[0])
