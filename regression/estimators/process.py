"""Gaussian processes whose length scales are learned (PRML 6.4)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regression.checks import Array, positive, whole
from regression.estimators.dual import DualRegressor
from regression.extrapolation import Extrapolation
from regression.kernels.axes import KernelAxes
from regression.kernels.kernel import STATIONARY
from regression.kernels.rows import Merged, Rows
from regression.solvers import length_scales
from regression.solvers.iteration import Solution


class GaussianProcessRegression(DualRegressor):
    """A Gaussian process whose length scale, height and noise are learned by the evidence.

    Starts come from the data, so units do not matter (PRML 6.4.3). It takes at most 10,000 rows.
    Far from them it returns to their mean, even where they show a trend. ``return_std`` is the
    textbook's, while intervals and draws widen further there.

    Parameters
    ----------
    kernel : {"rbf", "matern"}
    per_input : bool
        Learn a length for each column, which grows long for one that does not matter. With few
        rows for each column, a prior keeps them alike. Without this option all the lengths are one
        multiple of their columns' standard deviations, in which remote values are left out.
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

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, sections 6.4.2 to 6.4.4.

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
        if self.kernel not in STATIONARY:
            raise ValueError(
                f"kernel must be one of {', '.join(STATIONARY)}, not {self.kernel!r}; "
                "DualRegression takes the other kernels, and functions"
            )
        top, history, converged = length_scales.solve(
            rows,
            self._kernel_for(rows.inputs, rows.roots**2),
            self.per_input,
            whole("max_iter", self.max_iter, 1),
            positive("tol", self.tol) * rows.n_observations / 100,
        )
        self._axes = KernelAxes(top.kernel, top.rows)
        self._extrapolation = Extrapolation.of(rows)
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
