"""What `Regressor` and `Classifier` share: reading tables, and describing a fit."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from regression.additive import finishing
from regression.additive.criticism import Checks, criticise
from regression.additive.finishing import Coefficient, Coefficients
from regression.additive.model import Model, Scale
from regression.additive.problem import Problem, Settings
from regression.additive.report import FitSummary, NoiseSummary, summarise_terms
from regression.additive.reweighting import Weighted
from regression.checks import Array, Seed, check_level, generator, one_of, positive_pair
from regression.terms.groups import Group
from regression.terms.indicators import from_matrix
from regression.terms.parser import parse
from regression.terms.table import Indices, Table, as_dates, column_names, named_columns, read_table
from regression.terms.variables import Data
from regression.warnings import NoiseWarning, warn, warn_unconverged


class Effect(NamedTuple):
    """A term's part of the function at some inputs, with the ends of its credible band."""

    inputs: dict[str, NDArray[Any]]
    mean: Array
    std: Array
    low: Array
    high: Array


class Estimator:
    """An estimator whose fit is a `Model`, its `Coefficients` and its `Checks`."""

    terms: str | None
    solver: str
    prior: str
    init: tuple[float, float] | None
    random_state: Seed = None
    _model: Model
    _coefficients: Coefficients
    checks_: Checks

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "terms_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _settings(self, logistic: bool) -> Settings:
        one_of("prior", self.prior, ("weak", "flat"))
        return Settings(logistic, self.prior == "flat")

    def _note_columns(self, X: Any, width: int) -> None:
        self.n_features_in_ = width
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _named(self, available: list[str]) -> list[str]:
        """The columns that a fit reads."""
        if self.terms is None:
            return available
        formula = parse(self.terms)
        return formula.columns() + (available if formula.dot is not None else [])

    def _training_table(self, X: Any) -> tuple[Table, int]:
        columns = named_columns(X)
        table, rows = read_table(columns, dict.fromkeys(self._named(list(columns))))
        if not rows:
            raise ValueError("there is nothing to fit: X has no rows")
        self._note_columns(X, len(columns))
        return table, rows

    def _columns(self, X: Any) -> dict[str, Any]:
        """The columns of new rows. An array must be as wide as the one that was fitted."""
        columns = named_columns(X)
        if column_names(X) is None and len(columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return columns

    def _data(self, X: Any) -> tuple[Data, int]:
        self._check_fitted()
        if isinstance(X, np.ndarray) and not X.dtype.names and hasattr(self, "feature_names_in_"):
            X = from_matrix(X, [*self.feature_names_in_], self._model.design.variables.values())
        table, rows = read_table(self._columns(X), self.columns_)
        return self._model.design.encode(table), rows

    def _keep(
        self,
        terms: str,
        scale: Scale,
        problem: Problem,
        means: Array,
        fit: Weighted,
        numbers: Indices | None = None,
    ) -> None:
        """Record a fit. It is criticised on the rows of `problem`, which have these `numbers`."""
        prior, init = problem.settings.prior, self.init and positive_pair("init", self.init)
        fit = finishing.solve(fit, prior, self.solver, init, generator(self.random_state))
        model, coefficients = finishing.finish(problem.design, scale, means, fit, prior)
        self.checks_ = criticise(problem, model, fit, numbers)
        self._model, self._coefficients = model, coefficients
        self.n_rows_ = int(fit.solution.top.equations.count)
        offset = fit.offset
        if model.noise is not None:
            offset += self.n_rows_ * float(np.mean(scale.log_jacobian(problem.target)))
        self.trace_ = fit.solution.trace + offset
        sampled = fit.solution.means is not None
        top = prior.objective(fit.solution.top) + offset
        self.log_evidence_ = top if sampled else float(self.trace_[-1])
        self.n_iter_ = len(self.trace_) if sampled else max(1, len(self.trace_) - 1)
        self.converged_ = fit.solution.converged
        self.terms_ = terms
        if model.noise is not None and self.n_rows_ - fit.solution.top.gamma < 0.5:
            warn(
                "the model can pass through every row, so the fitted noise means little; "
                "intervals for new rows still allow for the uncertain weights",
                NoiseWarning,
            )
        if not self.converged_:
            advice = 'use solver="evidence"' if self.solver != "evidence" else "try fewer terms"
            warn_unconverged(f"the additive model did not converge; {advice}")

    @property
    def columns_(self) -> list[str]:
        """The columns of X that the model reads."""
        self._check_fitted()
        return parse(self.terms_).columns()

    def _lazily(self, method: str, X: Any, outputs: int, **options: Any) -> Any:
        """Apply a method to each block of a Dask array, as the model stands now."""
        from regression.reduction.blockwise import predict_blocks

        self._check_fitted()
        self._columns(np.zeros((1, X.shape[-1])))
        apply = getattr(copy.copy(self), method)
        return predict_blocks(lambda block, y_std: apply(block, **options), X, None, outputs)

    def _target_name(self) -> str:
        raise NotImplementedError

    def coefficients(self, level: float = 0.95) -> dict[str, Coefficient]:
        """The intercept, and the coefficient of each slope, category and interaction.

        Parameters
        ----------
        level : float
            The probability inside each interval.

        Returns
        -------
        dict
            Under names such as ``"dose"``, ``"sex=M"`` and ``"dose:sex=M"``, rows that have
            ``mean``, ``std``, ``low`` and ``high``. A category's first level is its baseline,
            and the slope of a date is for one day. Slopes within ``ridge(...)`` are shrunk.

        Examples
        --------
        >>> from regression import AdditiveRegression
        >>> model = AdditiveRegression("x").fit({"x": [0, 1, 2, 3, 4]}, [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> [round(value, 2) for value in model.coefficients()["x"]]
        [0.99, 0.06, 0.8, 1.18]
        """
        self._check_fitted()
        return self._coefficients.table(check_level(level))

    def summary(self, level: float = 0.95) -> FitSummary:
        """The coefficients, a line for each other term, the noise, and the fit's own checks.

        Parameters
        ----------
        level : float
            The probability inside each coefficient's interval.

        Returns
        -------
        FitSummary
            It prints as a page of text, and holds the same as data.

        Examples
        --------
        >>> from regression import AdditiveRegression
        >>> model = AdditiveRegression("x").fit({"x": [0, 1, 2, 3, 4]}, [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> round(model.summary().checks.r_squared, 3)
        0.989
        """
        coefficients, model, noise = self.coefficients(level), self._model, None
        if model.noise is not None:
            scale = model.scale.unit * model.noise.variance**0.5
            noise = NoiseSummary(scale, model.noise.tails, model.noise.curves is not None)
        heading = self.terms_, self._target_name(), self.n_rows_, level
        return FitSummary(
            *heading, coefficients, summarise_terms(model), noise, self.log_evidence_, self.checks_
        )

    def outside_range(self, X: Any) -> dict[str, NDArray[np.bool_]]:
        """Which new rows lie beyond the training rows, or belong to a new group.

        Parameters
        ----------
        X : DataFrame, dict of columns or array

        Returns
        -------
        dict
            For each column in which any row does, one boolean a row. It is empty if none does.

        Examples
        --------
        >>> from regression import AdditiveRegression
        >>> model = AdditiveRegression("x").fit({"x": [0, 1, 2, 3, 4]}, [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> model.outside_range({"x": [2.5, 7.0]})
        {'x': array([False,  True])}
        """
        data, found = self._data(X)[0], dict[str, NDArray[np.bool_]]()
        for name, variable in self._model.design.variables.items():
            if (outside := variable.outside(data[name])).any():
                column = ":".join(variable.columns)
                found[column] = outside | found.get(column, False)
        return found

    def partial_effect(self, term: str, X: Any = None, level: float = 0.95) -> Effect:
        """One term's part of the function, in the units of y, ln y or the log odds.

        A curve averages zero over the training rows, and a group's effect is its difference from
        the population.

        Parameters
        ----------
        term : str
            A key of ``summary().terms``, such as ``"s(time)"`` or ``"(1|site)"``.
        X : DataFrame, dict of columns or array, optional
            The rows at which to find it; only the term's own columns are read. The default is a
            grid over the range of a curve of one variable, or each group of a random intercept.
        level : float
            The probability inside the band.

        Returns
        -------
        Effect
            It has ``inputs``, a dict of the term's columns, and ``mean``, ``std``, ``low`` and
            ``high``, with one value a row.

        Examples
        --------
        >>> import numpy as np
        >>> from regression import AdditiveRegression
        >>> x = np.linspace(-3, 3, 61)
        >>> model = AdditiveRegression("s(x)").fit({"x": x}, np.sin(x) + np.cos(40 * x) / 10)
        >>> model.partial_effect("s(x)", {"x": [-1.5, 1.5]}).mean.round(1)
        array([-1.,  1.])
        """
        self._check_fitted()
        design = self._model.design
        names = [each.name for each in design.terms]
        one_of("term", term, names)
        place = names.index(term)
        variables = {name: design.variables[name] for name in design.terms[place].variables}
        columns = named_columns(self._grid(place) if X is None else X)
        wanted = dict.fromkeys(name for each in variables.values() for name in each.columns)
        table, rows = read_table(columns, wanted)
        mean, variance = self._model.effect(place, design.encode(table, list(variables)), rows)
        mean, std = self._model.scale.unit * mean, self._model.scale.unit * np.sqrt(variance)
        dof = np.inf if self._model.noise is None else self._model.noise.dof
        half = special.stdtrit(dof, (1 + check_level(level)) / 2) * std
        inputs = {name: np.asarray(columns[name]) for name in wanted}
        return Effect(inputs, mean, std, mean - half, mean + half)

    def _grid(self, place: int) -> dict[str, Any]:
        term = self._model.design.terms[place]
        variable = self._model.design.variables[term.variables[0]]
        if len(term.variables) > 1 or len(variable.columns) > 1:
            raise ValueError(f"{term.name} reads several columns; give the rows as X")
        if isinstance(term, Group) or variable.levels:
            return {variable.columns[0]: np.array(variable.levels)}
        high = variable.high
        if getattr(term, "periodic", False):
            high = variable.low + term.size * term.step  # type: ignore[union-attr]
        values = np.linspace(variable.low, high, 200)
        values = {"log": np.exp(values.clip(max=700)), "sqrt": values**2}.get(
            variable.function, values
        )
        return {variable.columns[0]: as_dates(values) if variable.kind == "date" else values}
