"""The dual form of linear regression, and Gaussian processes (PRML 6.1 and 6.4)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regression.checks import MAX_SIDE, Array, positive, whole
from regression.estimators.kernel import KernelRegressor
from regression.estimators.seeds import Seed, generator
from regression.kernels import KERNELS, STATIONARY
from regression.kernels.axes import KernelAxes
from regression.kernels.rows import Merged, Rows
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Projection
from regression.reduction.spectrum import Spectrum
from regression.solvers import evidence, length_scales
from regression.solvers.curve import Curve
from regression.solvers.iteration import Solution


class DualRegressor(KernelRegressor):
    """A kernel regressor with a coefficient for every row, and the prior f ~ GP(0, k/α)."""

    _axes: KernelAxes
    dual_coef_: Array
    intercept_: float
    regularization_: float

    @property
    def _spectrum(self) -> Spectrum:  # type: ignore[override]
        return self._axes.spectrum

    def _keep_coefficients(self, coefficients: Array, intercept: float, merged: Merged) -> None:
        """Record a for the sorted, distinct rows, and for the rows as the user gave them."""
        self._row_coef = coefficients
        self.dual_coef_ = coefficients[merged.groups] * merged.shares
        self.intercept_ = intercept

    def _mean(self, X: Array) -> Array:
        return self._axes.kernel(X, self._axes.rows.inputs) @ self._row_coef + self.intercept_

    def _project(self, X: Array) -> Projection:
        # With almost no noise, a and the eigenvectors round differently. Intervals follow a.
        _, coordinates, outside = self._axes.project(X)
        along_axes = coordinates @ self._spectrum.means(self.regularization_)
        return self._mean(X) - along_axes, coordinates, outside

    def draw_functions(self, X: ArrayLike, n: int, random_state: Seed = None) -> Array:
        """Draw noise-free functions from the posterior, as values of shape (n, rows)."""
        inputs, axes = self._one_block(X), self._axes
        if len(inputs) > MAX_SIDE:
            raise ValueError(f"functions can be drawn at up to {MAX_SIDE:,} inputs at once")
        rng = generator(random_state)
        draws, prior_stds, noise_stds = self._posterior(full=True).draw(whole("n", n, 1), rng)
        coordinates, outside = axes.project_jointly(inputs)
        free = prior_stds[:, None] * rng.standard_normal((n, outside.shape[1])) @ outside.T
        levels = math.sqrt(axes.level_variance) * noise_stds * rng.standard_normal(n)
        return axes.rows.level + levels[:, None] + draws @ coordinates.T + free


class DualRegression(DualRegressor):
    """Regression in the dual form a = (K + λI)⁻¹t, with a fixed kernel and λ = α/β (PRML 6.1).

    With the linear kernel it equals `EvidenceRegression`. It takes at most 10,000 rows.

    Parameters
    ----------
    kernel : {"linear", "polynomial", "rbf", "matern"}
    regularization : float, optional
        λ. By default it is learned by the evidence. β is learned either way.
    length_scale : float or array-like of shape (columns,), optional
        What the kernel divides the inputs by, in their units. The default follows their spread.
    degree : int
        Of the polynomial kernel.
    nu : {0.5, 1.5, 2.5}
        The smoothness of the Matérn kernel.
    fit_intercept : bool
        Add an intercept, with a flat prior.
    standardize : bool
        Centre and scale each column by its own spread. Without it the linear and polynomial
        kernels see the inputs as they are, and the others have one length for all columns.

    Attributes
    ----------
    dual_coef_ : ndarray
        a, for each training row whose weight is not zero.
    regularization_, intercept_, length_scale_
        λ, the intercept and each column's length. The precisions, the evidence and the trace are
        as in `EvidenceRegression`.

    Examples
    --------
    >>> from regression import DualRegression
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1]
    >>> DualRegression("linear").fit(X, y).predict([[5]]).round(1)
    array([5.])
    """

    def __init__(
        self,
        kernel: str = "linear",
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
        kernel = self._kernel_for(rows, KERNELS, self.length_scale, self.standardize)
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


class GaussianProcessRegression(DualRegressor):
    """A Gaussian process whose length scale, height and noise are learned by the evidence.

    Starts come from the data, so units do not matter (PRML 6.4.3). It takes at most 10,000 rows.

    Parameters
    ----------
    kernel : {"rbf", "matern"}
    per_input : bool
        Learn a length for each column, which grows long for one that does not matter. With few
        rows for each column, a prior keeps them alike. Without this option all the lengths are one
        multiple of their columns' standard deviations.
    nu : {0.5, 1.5, 2.5}
        The smoothness of the Matérn kernel.
    fit_intercept : bool
        Add an intercept, with a flat prior.
    max_iter : int
        The most Newton steps.
    tol : float
        Stop once a step promises fewer nats than this for every hundred rows.

    Attributes
    ----------
    length_scale_ : ndarray of shape (columns,)
        In the units of each column.
    weight_precision_ : float
        α: one over the prior variance of the function. The other attributes are those of
        `DualRegression`.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import GaussianProcessRegression
    >>> x = np.linspace(0, 10, 60)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 60)
    >>> model = GaussianProcessRegression().fit(x[:, None], y)
    >>> model.score(x[:, None], np.sin(x)) > 0.99, round(model.noise_std_, 1)
    (True, 0.1)
    """

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        per_input: bool = False,
        nu: float = 2.5,
        fit_intercept: bool = True,
        max_iter: int = 100,
        tol: float = 1e-4,
    ) -> None:
        self.kernel = kernel
        self.per_input = per_input
        self.nu = nu
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, rows: Rows, merged: Merged) -> None:
        top, history, converged = length_scales.solve(
            rows,
            self._kernel_for(rows, STATIONARY),
            self.per_input,
            whole("max_iter", self.max_iter, 1),
            positive("tol", self.tol) * rows.n_observations / 100,
        )
        self._axes = KernelAxes(top.kernel, top.rows)
        self.regularization_ = top.ratio
        self._keep_coefficients(top.coefficients, top.intercept, merged)
        self._keep(Solution(history[:, :2], history[:, 2], converged))
        self.log_evidence_, self.noise_precision_ = top.log_evidence, top.beta
        self.weight_precision_ = top.ratio * top.beta

    def _std(self, X: NDArray[Any], noise: Array) -> Array:
        # At one λ a Cholesky factor is enough, for a tenth of the eigenvectors' cost.
        factor = self._axes.factor(self.regularization_)
        variances = self._by_blocks(X, lambda _, block: factor.variances(block))[0]
        return np.sqrt(variances / self.weight_precision_ + noise / self.noise_precision_)

    def _lacks_noise(self) -> bool:
        # Smooth data with no noise need no warning. Only then is the spectrum worth finding.
        return self.regularization_ < 1e-5 and super()._lacks_noise()
