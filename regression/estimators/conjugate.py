"""Regression with a prior that is given, not learned (PRML 3.3.1)."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from regression.checks import Array, check_finite, covariance_root, positive
from regression.estimators.linear import LinearRegressor
from regression.posterior.mixture import Mixture
from regression.reduction.decomposition import decompose
from regression.reduction.design import Design
from regression.warnings import NoiseWarning, warn


class ConjugateRegression(LinearRegressor):
    """Linear regression under a fixed Gaussian prior N(m₀, S₀), in the user's units.

    S = (S₀⁻¹ + βΦᵀΦ)⁻¹ and m = S(S₀⁻¹m₀ + βΦᵀt), PRML (3.50) and (3.51).

    Parameters
    ----------
    weight_precision : float, optional
        α, for S₀ = I/α. Zero is least squares. The default is a weak prior that is free of
        units: each weight has the standard deviation 10 · std(y) / std(column).
    noise_precision : float, optional
        β. The default is the least-squares estimate, and intervals are then Student's.
    prior_mean : float or array-like of shape (columns,), optional
        m₀, zero by default.
    prior_covariance : array-like of shape (columns, columns) or (columns,), optional
        S₀ or its diagonal. It takes the place of `weight_precision`.
    fit_intercept : bool
        Add an intercept, with a flat prior.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 3.3.1.

    Examples
    --------
    >>> from regression import ConjugateRegression
    >>> model = ConjugateRegression(weight_precision=2, noise_precision=25, fit_intercept=False)
    >>> model.fit([[1.0]], [0.54]).coef_
    array([0.5])
    """

    def __init__(
        self,
        weight_precision: float | None = None,
        noise_precision: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_covariance: ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
    ) -> None:
        self.weight_precision = weight_precision
        self.noise_precision = noise_precision
        self.prior_mean = prior_mean
        self.prior_covariance = prior_covariance
        self.fit_intercept = fit_intercept

    def _rows_to_exceed(self) -> float:
        return super()._rows_to_exceed() if self.noise_precision is None else 0.0

    def _capacity(self) -> float:
        return super()._capacity() if self.noise_precision is None else 0.0

    def _with_prior(self, columns: int | None) -> Self:
        if self.__sklearn_is_fitted__():
            return self
        if self.weight_precision is None and self.prior_covariance is None:
            raise NotFittedError(
                "the default prior follows the scale of the data; fit first, or give "
                "weight_precision or prior_covariance"
            )
        if columns is None:
            given = (self.prior_covariance, self.prior_mean)
            sizes = [len(each) for each in map(np.asarray, given) if each.ndim]
            if not sizes:
                raise ValueError("give prior_mean as an array, to say how many weights there are")
            columns = sizes[0]
        zeros = np.zeros((1, columns))  # One row of zeros says nothing about the weights.
        return clone(self).set_params(noise_precision=1.0).fit(zeros, [0.0])

    def _prior(self, design: Design) -> tuple[float, Array]:
        """α, and a square root of αS₀."""
        columns = design.summary.n_columns
        if self.prior_covariance is not None:
            covariance = np.asarray(self.prior_covariance, dtype=np.float64)
            if covariance.shape not in ((columns,), (columns, columns)):
                raise ValueError(
                    f"prior_covariance has shape {covariance.shape}, but X has {columns} columns"
                )
            return 1.0, covariance_root("prior_covariance", covariance)
        if self.weight_precision is not None:
            alpha = positive("weight_precision", self.weight_precision, allow_zero=True)
            return alpha, np.ones(columns)
        squares = max(float(design.target @ design.target), design.rounding)
        return design.summary.weight / (100 * squares), design.standard_scale()

    def _prior_mean(self, columns: int) -> Array | None:
        if self.prior_mean is None:
            return None
        mean = np.asarray(self.prior_mean, dtype=np.float64)
        if mean.shape not in ((), (columns,)):
            raise ValueError(f"prior_mean has shape {mean.shape}, but X has {columns} columns")
        mean = np.full(columns, mean)
        check_finite("prior_mean", mean)
        return mean

    def _solve(self, design: Design) -> None:
        alpha, scale = self._prior(design)
        spectrum, self._axes = decompose(design, scale, self._prior_mean(len(scale)))
        if self.noise_precision is not None:
            beta, self._dof = positive("noise_precision", self.noise_precision), math.inf
        else:
            beta, self._dof = 1 / spectrum.rough_noise_variance, spectrum.n_observations
            if spectrum.interpolates:
                warn(
                    "the model can pass through every point, so the variance of y stands in "
                    "for the noise; give noise_precision, or use EvidenceRegression",
                    NoiseWarning,
                )
            else:
                self._dof -= len(spectrum.eigenvalues)
        self._spectrum, self.weight_precision_, self.noise_precision_ = spectrum, alpha, beta
        self.log_evidence_ = float(spectrum.log_evidence(alpha, beta)) if alpha else -math.inf
        self.precision_trace_ = np.array([[alpha, beta]])
        self.trace_ = np.array([self.log_evidence_])
        self.n_iter_, self.converged_ = 1, True

    def _full_mixture(self) -> Mixture:
        return Mixture.point(*self._precisions(), self._dof)
