"""Regression on a sum of terms, each with its own precision."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mrf.plumbing.blas import one_blas_thread
from regression.additive import reweighting, streaming
from regression.additive.building import Builder
from regression.additive.estimator import Estimator
from regression.additive.finishing import SOLVERS
from regression.additive.model import Scale
from regression.additive.problem import Problem, Settings
from regression.checks import Array, Seed, check_level, forget_fit, is_dask_array, one_of
from regression.reduction.duplicates import Duplicates
from regression.solvers.peak import peak
from regression.terms.parser import parse
from regression.terms.sums import Sums
from regression.terms.table import (
    Indices,
    Table,
    canonical_order,
    read_table,
    read_target,
    stack,
    take,
)
from regression.terms.variables import TooLittleData

#: A longer table is not searched for copies, which could not let a fit pass through its rows.
_SEARCHED_ROWS = 100_000


class Regressor(Estimator):
    """`regression.AdditiveRegression`, which documents it, less scikit-learn's protocol."""

    def __init__(
        self,
        terms: str | None = None,
        *,
        noise: str = "auto",
        solver: str = "evidence",
        log_target: bool | str = "auto",
        prior: str = "weak",
        init: tuple[float, float] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.terms = terms
        self.noise = noise
        self.solver = solver
        self.log_target = log_target
        self.prior = prior
        self.init = init
        self.random_state = random_state

    def _noise(self, gaussian_for: str = "") -> str:
        """Check the options, and name the noise. `gaussian_for` is what allows no other."""
        one_of("noise", self.noise, reweighting.NOISES)
        one_of("solver", self.solver, SOLVERS)
        one_of("log_target", self.log_target, ("auto", True, False))
        if self.solver == "gibbs":
            gaussian_for = 'solver="gibbs"'
            if self.prior == "flat":
                raise ValueError('prior="flat" gives no proper posterior to sample; use "weak"')
        if gaussian_for and self.noise not in ("auto", "gaussian"):
            raise ValueError(f'{gaussian_for} needs noise="gaussian", not {self.noise!r}')
        return "gaussian" if gaussian_for else self.noise

    def _log(self) -> bool | None:
        return None if self.log_target == "auto" else bool(self.log_target)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit to a table.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
            Numbers, dates, text and categoricals, with no missing value in a column that is used.
            An array's columns are called x0, x1, ... A Dask array is read twice, block by block.
        y : array-like of shape (rows,)

        Returns
        -------
        self
        """
        forget_fit(self)
        self._held: tuple[Table, Array] | None = None
        self._sums: Sums | None = None
        if is_dask_array(X):
            self._noise("a Dask array")
            self._fit_blocks(X, y)
        else:
            noise = self._noise()
            table, rows = self._training_table(X)
            self._fit_table(table, read_target(y, rows), noise)
        return self

    def _fit_table(self, table: Table, y: Array, noise: str) -> None:
        rows = self._rows_that_count(table, y)
        if rows is not None:
            table, y = take(table, rows), y[rows]
        with one_blas_thread(len(y) < 5_000):
            built = Builder(table, y, self._settings(False), noise).build(self.terms, self._log())
            sums = built.problem.sums
            self._keep(built.terms, built.scale, built.problem, sums.means(), built.fit, rows)
        self._sums = None if built.fit.reweighted else sums

    def _rows_that_count(self, table: Table, y: Array) -> Indices | None:
        """Under the rule for duplicate rows, the first of each set of copies; or None for all."""
        if not table or len(y) > _SEARCHED_ROWS:
            return None
        inputs = np.array([column.values for column in table.values()]).T
        duplicates = Duplicates.of(inputs, y, None, most=len(y))
        if not duplicates.are_suspect(len(y)):
            return None
        formula = None if self.terms is None else parse(self.terms)
        flexible = formula is None or formula.calls or formula.groupings
        observations = duplicates.observations(len(y), math.inf if flexible else len(table))
        rows = None
        if observations < len(y):
            rows = np.sort(np.unique(np.column_stack([inputs, y]), axis=0, return_index=True)[1])
        duplicates.warn(len(y), len(y if rows is None else rows), weights=False)
        return rows

    def _fit_blocks(self, X: Any, y: Any) -> None:
        names = list(dict.fromkeys(self._named([f"x{place}" for place in range(X.shape[-1])])))
        sources = parse(self.terms or "1").sources()
        categories = [each.columns for each in sources if each.function == "factor"]
        table, targets, numbers = streaming.sample_blocks(X, y, names, categories)
        self._note_columns(X, X.shape[1])
        built = Builder(table, targets, self._settings(False)).build(self.terms, self._log())
        sums = streaming.sum_blocks(X, y, names, built.problem.design, built.scale)
        self._fit_sums(built.terms, built.scale, built.problem, sums, numbers)

    def _fit_sums(
        self, terms: str, scale: Scale, some: Problem, sums: Sums, numbers: Indices
    ) -> None:
        """Fit to the sums of all the rows, and criticise the fit on `some` of them."""
        settings: Settings = some.settings
        fit = reweighting.Weighted(peak(settings.equations(some.design, sums), settings.prior))
        self._keep(terms, scale, some, sums.means(), fit, numbers)
        self._sums = sums

    def partial_fit(self, X: Any, y: ArrayLike) -> Self:
        """Add rows and solve again, with Gaussian noise.

        Up to 20,000 rows are held, and give the same answer as one `fit`. The terms are then
        fixed, and only sums are kept. New levels and groups still join, a spline gains knots as
        its range grows, and the checks describe the latest batch.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
        y : array-like of shape (rows,)

        Returns
        -------
        self
        """
        self._noise("partial_fit")
        if is_dask_array(X):
            raise TypeError("partial_fit takes rows in memory; give a Dask array to fit")
        if not hasattr(self, "n_features_in_"):
            self._held = self._sums = None
        held = self._held
        if held is None and not self.__sklearn_is_fitted__():
            table, rows = self._training_table(X)
        else:
            table, rows = read_table(self._columns(X), self.columns_ if held is None else held[0])
        targets = read_target(y, rows)
        if not rows:
            return self
        if self.__sklearn_is_fitted__() and (held is None or not len(held[1])):
            self._add_batch(table, targets)
            return self
        if held is not None:
            table, targets = stack([held[0], table]), np.append(held[1], targets)
        try:
            self._fit_table(table, targets, "gaussian")
        except TooLittleData:  # wait for more
            pass
        else:
            if len(targets) > streaming.HELD_ROWS:  # one row shows if an unused column ever changes
                table, targets = take(table, [0]), targets[:0]
        self._held = take(table, np.arange(max(len(targets), 1))), targets.copy()
        return self

    def _add_batch(self, table: Table, y: Array) -> None:
        if self._sums is None:
            raise ValueError(
                'partial_fit cannot add to a fit whose noise is not Gaussian; use noise="gaussian"'
            )
        if self._held is not None:
            for name, column in stack([self._held[0], table]).items():
                if name not in self.columns_ and (column.values != column.values[0]).any():
                    raise ValueError(
                        f"column {name!r} was left out because it was constant in the first rows, "
                        "but now varies; name it in terms"
                    )
        scale = self._model.scale
        target = scale.forward(y)
        design, sums = streaming.add_rows(self._model.design, self._sums, table, target)
        order = canonical_order(table, y)
        settings = self._settings(False)
        settings = settings.automatic(design) if self.terms is None else settings
        batch = Problem(design, design.encode(table), target, order, settings)
        self._fit_sums(self.terms_, scale, batch, sums, self.n_rows_ + np.arange(len(y)))

    def _target_name(self) -> str:
        return "log(y)" if self._model.scale.log else "y"

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean and, on request, the standard deviation of a new observation.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
            A Dask array gives lazy arrays. A new group gets the population's prediction.
        return_std : bool
            Student-t noise may have no standard deviation, so for it this is that of the Gaussian
            with the same 95% interval.

        Returns
        -------
        mean, or (mean, std) : ndarray of shape (rows,)
        """
        if is_dask_array(X):
            lazy = self._lazily("predict", X, 1 + bool(return_std), return_std=return_std)
            return lazy if return_std else lazy[0]
        data, rows = self._data(X)
        model, scale = self._model, self._model.scale
        mean = model.mean(data, rows)
        if scale.log and model.noise is not None:  # the mean of a log-normal lies above its median
            mean += scale.unit * model.noise.variances(data, mean) / 2
        mean = scale.back(mean)
        if not return_std:
            return mean
        std = scale.unit * model.predictive(data, rows).std()
        return mean, mean * np.sqrt(np.expm1((std**2).clip(max=700))) if scale.log else std

    def predict_interval(
        self, X: Any, level: float = 0.95, *, noise: bool = True
    ) -> tuple[Array, Array]:
        """Central intervals that carry the uncertainty of the weights and of the precisions.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
            A Dask array gives lazy arrays.
        level : float
            The probability inside each interval.
        noise : bool
            True for a new observation, False for the underlying function.

        Returns
        -------
        low, high : ndarray of shape (rows,)
        """
        level = check_level(level)
        if is_dask_array(X):
            return self._lazily("predict_interval", X, 2, level=level, noise=noise)
        data, rows = self._data(X)
        low, high = self._model.predictive(data, rows, noise).interval(level)
        return self._model.scale.back(low), self._model.scale.back(high)

    def log_density(self, X: Any, y: ArrayLike) -> Array:
        """ln p(y | x) of each row under the predictive distribution, in the units of y.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
        y : array-like of shape (rows,)

        Returns
        -------
        ndarray of shape (rows,)
            It is −inf for a y that is not positive, if the model is of ln y.
        """
        data, rows = self._data(X)
        values, scale = read_target(y, rows), self._model.scale
        impossible = scale.log & (values <= 0)
        target = scale.forward(np.where(impossible, 1.0, values))
        found = self._model.predictive(data, rows).log_density(target) + scale.log_jacobian(target)
        return np.where(impossible, -np.inf, found)
