"""Bayesian logistic regression on a sum of terms."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from mrf.plumbing.blas import one_blas_thread
from regression.additive.building import Builder
from regression.additive.classifying import Guess, fit_logistic, maximise_evidence
from regression.additive.estimator import Estimator
from regression.checks import Array, check_level, forget_fit, is_dask_array, one_of
from regression.noise import logistic
from regression.terms.table import one_column, read_column


class Classifier(Estimator):
    """`regression.AdditiveClassifier`, which documents it, less scikit-learn's protocol."""

    def __init__(
        self,
        terms: str | None = None,
        *,
        solver: str = "evidence",
        prior: str = "weak",
        init: tuple[float, float] | None = None,
    ) -> None:
        self.terms = terms
        self.solver = solver
        self.prior = prior
        self.init = init

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit to a table.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
        y : array-like of shape (rows,)
            Two labels, such as 0 and 1, or "no" and "yes".

        Returns
        -------
        self
        """
        forget_fit(self)
        one_of("solver", self.solver, ("evidence", "em", "variational"))
        if is_dask_array(X):
            raise TypeError("AdditiveClassifier passes over its rows many times; give X.compute()")
        table, rows = self._training_table(X)
        labels = one_column(y, rows)
        read_column("y", labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) != 2:
            from sklearn.utils.multiclass import check_classification_targets

            check_classification_targets(labels)  # It has its own message for a continuous target.
            raise ValueError(
                f"Only binary classification is supported, but y has {len(classes)} "
                f"class{'es' * (len(classes) > 1)}: {', '.join(map(str, classes[:5]))}"
            )
        with one_blas_thread(rows < 5_000):
            builder = Builder(table, codes.astype(np.float64), self._settings(True))
            built = builder.build(self.terms, False)
            problem, fit = built.problem, built.fit
            roots, guess = fit.solution.top.roots, Guess.of(problem, fit)
            if roots and self.solver == "evidence" and self.init is None:
                fit = maximise_evidence(
                    problem, 1e-6 if self.prior == "flat" else 0.03, roots, guess
                )
            else:
                tol = 1e-4 if roots else 1e-8
                fit = fit_logistic(problem, tol, roots, guess, bound=self.solver == "variational")
            self.classes_ = classes
            self._keep(built.terms, built.scale, problem, problem.sums.means(), fit)
        return self

    def _target_name(self) -> str:
        return f"log odds of {self.classes_[1]}"

    def decision_function(self, X: Any) -> Array:
        """The log odds of the second class, drawn towards 0 where they are uncertain, PRML (4.153).

        Parameters
        ----------
        X : DataFrame, dict of columns or array
            A Dask array gives a lazy array.

        Returns
        -------
        ndarray of shape (rows,)
        """
        if is_dask_array(X):
            return self._lazily("decision_function", X, 1)[0]
        data, rows = self._data(X)
        logits = self._model.predictive(data, rows)
        return logistic.moderated(logits.mean, logits.variance)

    def predict_proba(self, X: Any) -> Array:
        """The predictive probability of each class.

        Parameters
        ----------
        X : DataFrame, dict of columns or array

        Returns
        -------
        ndarray of shape (rows, 2)
            The columns follow `classes_`.
        """
        return special.expit(self.decision_function(X)[:, None] * np.array([-1.0, 1.0]))

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class.

        Parameters
        ----------
        X : DataFrame, dict of columns or array

        Returns
        -------
        ndarray of shape (rows,)
        """
        second = np.asarray(self.decision_function(X)) > 0
        return self.classes_[second.astype(np.intp)]

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """Central credible intervals for the probability of the second class.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
        level : float
            The probability inside each interval.

        Returns
        -------
        low, high : ndarray of shape (rows,)
        """
        data, rows = self._data(X)
        low, high = self._model.predictive(data, rows).interval(check_level(level))
        return special.expit(low), special.expit(high)

    def log_density(self, X: Any, y: ArrayLike) -> Array:
        """The log of the predictive probability of each row's own label.

        Parameters
        ----------
        X : DataFrame, dict of columns or array
        y : array-like of shape (rows,)

        Returns
        -------
        ndarray of shape (rows,)
        """
        logits = self.decision_function(X)
        labels = one_column(y, len(logits))
        if not (known := np.isin(labels, self.classes_)).all():
            raise ValueError(f"y holds {labels[known.argmin()]!r}, which is not one of classes_")
        return logistic.log_likelihood((labels == self.classes_[1]).astype(np.float64), logits)
