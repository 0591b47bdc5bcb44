"""What the kernel estimators share: their training rows, and a kernel in the data's own units."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.runtime.memory import memory_shortfall
from regression.checks import MAX_SIDE, Array, check_finite, whole
from regression.estimators.base import BayesianRegressor
from regression.estimators.linear import check_rows
from regression.extrapolation import Extrapolation
from regression.kernels.kernel import KERNELS, SMOOTHNESS, STATIONARY, Kernel, KernelFunction
from regression.kernels.rows import Merged, Rows, distinct_rows
from regression.kernels.scales import column_scales, default_lengths, robust_scales
from regression.posterior.mixture import Mixture
from regression.reduction.summary import row_weights

#: A kernel that is given as a function is tested on about this many rows.
_TESTED_ROWS = 200


class KernelRegressor(BayesianRegressor):
    """y = Σₙ aₙ k(x, xₙ) + constant + noise."""

    kernel: str | KernelFunction
    nu: float
    # These three are options of some subclasses.
    length_scale: ArrayLike | None = None
    degree: int = 1
    standardize: bool = True
    _constant: float
    _most_rows: float = MAX_SIDE
    #: Widens the intervals beyond the data, where the kernel was learned and not stated.
    _extrapolation: Extrapolation | None = None

    def _solve(self, rows: Rows, merged: Merged) -> None:
        """Set the axes, the coefficients and the precisions."""
        raise NotImplementedError

    def _expansion(self) -> tuple[Array, Array]:
        """The inputs xₙ, and their coefficients aₙ."""
        raise NotImplementedError

    def _mean(self, X: Array) -> Array:
        centres, coefficients = self._expansion()
        return self._axes.kernel(X, centres) @ coefficients + self._constant

    def _outer_variance(self, X: Array, mixture: Mixture) -> Array | float:
        beyond = self._extrapolation.variance(X, self._mean(X)) if self._extrapolation else 0.0
        return self._axes.target_mean_variance + beyond / mixture.mean_variance

    def _draw_beyond(self, X: Array, noise_stds: Array, rng: np.random.Generator) -> Array | float:
        """What that widening adds to functions that were drawn with these levels of noise."""
        if self._extrapolation is None:
            return 0.0
        draws = self._extrapolation.draw(X, self._mean(X), len(noise_stds), rng)
        return draws * noise_stds[:, None] / math.sqrt(self._full_mixture().mean_variance)

    def _capacity(self) -> float:
        if self.kernel == "polynomial":
            degree = whole("degree", self.degree, 1)
            return math.comb(self.n_features_in_ + degree, degree)
        return super()._capacity() if self.kernel == "linear" else math.inf

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, y_std: Any) -> None:
        X, y = self._checked_table(X, y)
        _, count, _, variance_sum = row_weights(len(X), sample_weight, y_std)
        check_rows(count, self.fit_intercept + 1e-9)
        self._typical_variance = variance_sum / count
        intercept = bool(self.fit_intercept)
        self._solve(*distinct_rows(X, y, sample_weight, y_std, intercept, self._count_observations))

    @property
    def length_scale_(self) -> Array:
        """The length that the kernel gives each column, in that column's units."""
        return self._axes.kernel.lengths

    @property
    def coef_(self) -> Array:
        """With the linear kernel, the weights w = Φᵀa of the columns, PRML (6.3)."""
        if not self.__sklearn_is_fitted__() or self._axes.kernel.name != "linear":
            raise AttributeError("coef_ exists only after a fit with the linear kernel")
        centres, coefficients = self._expansion()
        return coefficients @ self._axes.kernel.scaled(centres) / self.length_scale_

    @property
    def intercept_(self) -> float:
        """The constant of the kernel expansion; with the linear kernel, that of ``X @ coef_``."""
        kernel = self._axes.kernel
        return self._constant - (
            float(kernel.centre @ self.coef_) if kernel.name == "linear" else 0
        )

    def _checked_table(self, X: Any, y: Any) -> tuple[Array, Array]:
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
        X = np.asarray(X, np.float64)
        check_finite("X", X)
        return X, np.asarray(y, np.float64)

    def _kernel_for(self, inputs: Array, weights: Array) -> Kernel:
        """The kernel, with the given lengths or ones that follow each column's scale."""
        name, columns = self.kernel, inputs.shape[1]
        if callable(name):
            kernel = Kernel("function", np.zeros(columns), self._lengths(np.ones(columns)), 0, name)
            _check_covariance(kernel, inputs[:: 1 + len(inputs) // _TESTED_ROWS])
            return kernel
        if name not in KERNELS:
            raise ValueError(
                f"kernel must be one of {', '.join(KERNELS)}, or a function; not {name!r}"
            )
        if name == "matern" and self.nu not in SMOOTHNESS:
            raise ValueError(f"nu must be 0.5, 1.5 or 2.5, not {self.nu!r}")
        if name in STATIONARY:
            centre, stds = robust_scales(inputs, weights)
        else:  # A linear kernel may move its origin only if an intercept takes up the difference.
            centred = self.fit_intercept if name == "linear" else self.standardize
            centre, stds = column_scales(inputs, weights, centred=bool(centred))
        if not self.standardize:
            default = np.full(columns, (name in STATIONARY) * np.linalg.norm(stds) or 1.0)
        else:
            default = (
                np.where(stds > 0, stds, np.inf) if name == "linear" else default_lengths(stds)
            )
        order = whole("degree", self.degree, 1) if name == "polynomial" else self.nu
        return Kernel(name, centre, self._lengths(default), order)

    def _lengths(self, default: Array) -> Array:
        if self.length_scale is None:
            return default
        lengths = np.asarray(self.length_scale, np.float64)
        if lengths.shape not in ((), default.shape) or not (lengths > 0).all():
            raise ValueError(
                f"length_scale must be a positive number, or one for each of the {len(default)} "
                f"columns, not {self.length_scale!r}"
            )
        return np.full(len(default), lengths)


def _check_covariance(kernel: Kernel, inputs: Array) -> None:
    """Refuse a function that is no valid kernel on these inputs (PRML 6.2)."""
    matrix = kernel(inputs, inputs)
    rounding = 1e-6 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > rounding:
        raise ValueError("the kernel function must be symmetric: k(x, x′) = k(x′, x)")
    if (least := np.linalg.eigvalsh(matrix)[0]) < -rounding * len(matrix):
        raise ValueError(
            "the kernel function must be positive semi-definite, but its matrix on these rows "
            f"has the eigenvalue {least:.3g}"
        )
