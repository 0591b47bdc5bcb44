"""What the kernel estimators share: their training rows, and a kernel in the data's own units."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mrf.runtime.memory import memory_shortfall
from regression.checks import MAX_SIDE, Array, check_finite, whole
from regression.estimators.base import BayesianRegressor
from regression.estimators.linear import check_rows
from regression.kernels import SMOOTHNESS, STATIONARY, Kernel
from regression.kernels.rows import Merged, Rows, distinct_rows
from regression.reduction.design import Design
from regression.reduction.duplicates import Duplicates
from regression.reduction.summary import Summary, row_weights


class KernelRegressor(BayesianRegressor):
    """y = Σₙ aₙ k(x, xₙ) + intercept + noise."""

    kernel: str
    nu: float
    degree: int = 1
    _most_rows: float = MAX_SIDE

    def _solve(self, rows: Rows, merged: Merged) -> None:
        """Set the axes, the coefficients and the precisions."""
        raise NotImplementedError

    def _capacity(self) -> float:
        if self.kernel == "polynomial":
            degree = whole("degree", self.degree, 1)
            return math.comb(self.n_features_in_ + degree, degree)
        return super()._capacity() if self.kernel == "linear" else math.inf

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Fit to a table. `sample_weight` counts each row, and `y_std` is its error bar."""
        self._solve(*self._training_rows(X, y, sample_weight, y_std))
        return self

    @property
    def length_scale_(self) -> Array:
        """The length that the kernel gives each column, in that column's units."""
        return self._axes.kernel.lengths

    def _training_rows(self, X: Any, y: Any, sample_weight: Any, y_std: Any) -> tuple[Rows, Merged]:
        """Check the table, and apply the rule for duplicate rows."""
        limit = self._most_rows
        size = X.shape[0] if hasattr(X, "shape") and X.shape else 0
        if size <= limit:
            X, y = self._training_data(X, y, reset=True)
            size = len(X)
        if size > limit:
            raise ValueError(
                f"{type(self).__name__} is limited to {limit:,} rows, and there are {size:,}; "
                "use GaussianBasis with a linear estimator such as EvidenceRegression"
            )
        # An estimator whose rows are limited holds about three square matrices of that side.
        if np.isfinite(limit) and (shortfall := memory_shortfall(3 * 8 * size**2)):
            raise ValueError(f"{type(self).__name__} of {size:,} rows needs about {shortfall}")
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
        check_finite("X", X)
        summary = Summary.of(np.empty((size, 0)), y, sample_weight, y_std)
        check_rows(summary.count, self.fit_intercept + 1e-9)
        self._typical_variance = summary.variance_sum / summary.count
        duplicates = Duplicates.of(X, y, row_weights(size, sample_weight, None)[0], most=size)
        observations = self._count_observations(duplicates, summary.count)
        design = Design.of(summary.with_count(observations), bool(self.fit_intercept))
        return distinct_rows(X, y, sample_weight, y_std, design)

    def _kernel_for(
        self,
        rows: Rows,
        names: tuple[str, ...],
        length_scale: ArrayLike | None = None,
        standardize: bool = True,
    ) -> Kernel:
        """The kernel, with the given lengths or ones that follow each column's spread."""
        if self.kernel not in names:
            raise ValueError(f"kernel must be one of {', '.join(names)}; not {self.kernel!r}")
        if self.kernel == "matern" and self.nu not in SMOOTHNESS:
            raise ValueError(f"nu must be 0.5, 1.5 or 2.5, not {self.nu!r}")
        order = whole("degree", self.degree, 1) if self.kernel == "polynomial" else self.nu
        # A linear kernel may move its origin only if an intercept takes up the difference.
        centred = self.kernel in STATIONARY or (
            rows.has_intercept if self.kernel == "linear" else standardize
        )
        summary = Summary.of(rows.inputs, np.zeros(len(rows.inputs)), rows.roots**2)
        spreads = Design.of(summary, centred).lengths / math.sqrt(rows.weight)
        columns, live = len(spreads), max(1, int(np.count_nonzero(spreads)))
        if length_scale is not None:
            lengths = np.asarray(length_scale, np.float64)
            if lengths.shape not in ((), (columns,)) or not (lengths > 0).all():
                raise ValueError(
                    f"length_scale must be a positive number, or one for each of the {columns} "
                    f"columns, not {length_scale!r}"
                )
        elif standardize:
            lengths = np.where(spreads > 0, spreads, np.inf)
            lengths *= 1.0 if self.kernel == "linear" else math.sqrt(live)
        else:
            lengths = np.array((np.linalg.norm(spreads) if self.kernel in STATIONARY else 0) or 1.0)
        return Kernel(self.kernel, summary.mean[:-1] * centred, np.full(columns, lengths), order)
