"""The dual form of linear regression (PRML 6.1)."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from regression.checks import MAX_SIDE, Array, positive
from regression.estimators.kernel import KernelRegressor
from regression.kernels.axes import KernelAxes, square_root
from regression.kernels.kernel import KernelFunction
from regression.kernels.rows import Merged, Rows
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Projection
from regression.reduction.spectrum import Spectrum
from regression.solvers import evidence
from regression.solvers.curve import Curve
from regression.solvers.iteration import Solution


class DualRegressor(KernelRegressor):
    """A kernel regressor with a coefficient for every row, and the prior f ~ GP(0, k/α)."""

    _axes: KernelAxes
    dual_coef_: Array
    regularization_: float

    @property
    def _spectrum(self) -> Spectrum:  # type: ignore[override]
        return self._axes.spectrum

    def _keep_coefficients(self, coefficients: Array, intercept: float, merged: Merged) -> None:
        """Record a for the sorted, distinct rows, and for the rows as the user gave them."""
        self._row_coef = coefficients
        self.dual_coef_ = coefficients[merged.groups] * merged.shares
        self._constant = intercept

    def _expansion(self) -> tuple[Array, Array]:
        return self._axes.rows.inputs, self._row_coef

    def _project(self, X: Array) -> Projection:
        # With almost no noise, the mean from a and that from the eigenvectors differ by rounding.
        # The offset centres the intervals on the first, which `predict` returns.
        _, coordinates, outside = self._axes.project(X)
        along_axes = coordinates @ self._spectrum.means(self.regularization_)
        return self._mean(X) - along_axes, coordinates, outside

    def _draw_functions(self, X: ArrayLike, n: int, rng: np.random.Generator, prior: bool) -> Array:
        if prior and not self.__sklearn_is_fitted__():
            inputs = check_array(X, dtype=np.float64)
        else:
            inputs = self._one_block(X)
        if len(inputs) > MAX_SIDE:
            raise ValueError(f"functions can be drawn at up to {MAX_SIDE:,} inputs at once")
        draw = self._draw_prior if prior else self._draw_posterior
        return draw(inputs, n, rng)

    def _draw_prior(self, inputs: Array, n: int, rng: np.random.Generator) -> Array:
        if self.__sklearn_is_fitted__():
            mean = self._axes.rows.target_mean
            covariance = self._axes.kernel(inputs, inputs) / self.weight_precision_
        else:
            mean = 0.0
            covariance = self._kernel_for(inputs, np.ones(len(inputs)))(inputs, inputs)
        root = square_root(covariance, float(covariance.trace()))
        return mean + rng.standard_normal((n, root.shape[1])) @ root.T

    def _draw_posterior(self, inputs: Array, n: int, rng: np.random.Generator) -> Array:
        axes = self._axes
        draws, prior_stds, noise_stds = self._posterior(full=True).draw(n, rng)
        coordinates, outside = axes.project_jointly(inputs)
        free = prior_stds[:, None] * rng.standard_normal((n, outside.shape[1])) @ outside.T
        levels = math.sqrt(axes.target_mean_variance) * noise_stds * rng.standard_normal(n)
        free += self._draw_beyond(inputs, noise_stds, rng)
        return axes.rows.target_mean + levels[:, None] + draws @ coordinates.T + free


class DualRegression(DualRegressor):
    """Regression in the dual form a = (K + λI)⁻¹t, with a fixed kernel and λ = α/β (PRML 6.1).

    With the linear kernel it equals `EvidenceRegression`. It takes at most 10,000 rows.

    Parameters
    ----------
    kernel : {"linear", "polynomial", "rbf", "matern"} or function
        A function takes two arrays of rows, A and B, and returns the matrix of k between them. It
        sees the inputs in their own units, divided by `length_scale` if that is given. `save`
        refuses such a model, because a model file holds no code.
    regularization : float, optional
        λ. By default it is learned by the evidence. β is learned either way.
    length_scale : float or array-like of shape (columns,), optional
        What the kernel divides the inputs by, in their units. The default follows their scale.
    degree : int
        Of the polynomial kernel.
    nu : {0.5, 1.5, 2.5}
        The smoothness of the Matérn kernel.
    fit_intercept : bool
        Add an intercept, with a flat prior.
    standardize : bool
        Centre each column and divide it by its standard deviation. Without this the linear and
        polynomial kernels see the inputs as they are, and the others have one length for all.

    Attributes
    ----------
    dual_coef_ : ndarray
        a, for each training row whose weight is not zero.
    coef_ : ndarray of shape (columns,)
        With the linear kernel only: the weights of the columns.
    regularization_, intercept_, length_scale_
        λ, the intercept and each column's length. The precisions, the evidence and the trace are
        as in `EvidenceRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, sections 6.1 and 6.2.

    Examples
    --------
    >>> from regression import DualRegression
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1]
    >>> DualRegression("linear").fit(X, y).predict([[5]]).round(1)
    array([5.])
    """

    def __init__(
        self,
        kernel: str | KernelFunction = "linear",
        *,
        regularization: float | None = None,
        length_scale: ArrayLike | None = None,
        degree: int = 3,
        nu: float = 2.5,
        fit_intercept: bool = True,
        standardize: bool = True,
    ) -> None:
        self.kernel = kernel
        self.regularization = regularization
        self.length_scale = length_scale
        self.degree = degree
        self.nu = nu
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    def _solve(self, rows: Rows, merged: Merged) -> None:
        kernel = self._kernel_for(rows.inputs, rows.roots**2)
        self._axes = KernelAxes(kernel, rows)
        if self.regularization is None:
            solution = evidence.solve(self._spectrum, None, max_iter=10_000, tol=1e-8)
            self.regularization_ = float(solution.path[-1, 0] / solution.path[-1, 1])
        else:
            self.regularization_ = positive("regularization", self.regularization)
            curve = Curve(self._spectrum)
            beta = curve.shape / curve.rate(self.regularization_)
            path = np.array([[self.regularization_ * beta, beta]])
            solution = Solution(path, self._spectrum.log_evidence(*path.T), converged=True)
        self._keep_coefficients(*self._axes.solve(self.regularization_), merged)
        self._keep(solution)

    def _capacity(self) -> float:
        return super()._capacity() if self.regularization is None else 0.0

    def _lacks_noise(self) -> bool:
        return self.regularization is None and super()._lacks_noise()

    def _full_mixture(self) -> Mixture:
        if self.regularization is None:
            return super()._full_mixture()
        return Mixture.point(*self._precisions(), dof=self._spectrum.n_observations)
