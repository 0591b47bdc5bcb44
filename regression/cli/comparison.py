"""The four solvers on one table, from one start, each with its time."""

import copy
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regression.additive.regressor import Regressor
from regression.cli import additive, textbook
from regression.cli.advice import file_rows
from regression.cli.bases import choose_basis
from regression.cli.choice import Choice
from regression.cli.fitted import describe_data
from regression.cli.model_options import SOLVERS
from regression.cli.weights import Weights
from regression.tables import Dataset

#: The fitted models by solver, and the report.
Comparison = tuple[dict[str, Any], dict[str, Any]]


def _seconds(fit: Callable[..., object], *arguments: Any) -> float:
    begun = time.perf_counter()
    fit(*arguments)
    return time.perf_counter() - begun


def of_weights(open_dataset: Callable[..., Dataset], choice: Choice) -> Comparison:
    """With one precision for all the weights."""
    shared = {key: value for key, value in choice.parameters.items() if key == "fit_intercept"}
    models = {name: Choice(name, shared).estimator() for name in SOLVERS}
    models["gibbs"] = choice.estimator()
    data = textbook.open_for(models["evidence"], open_dataset)
    chosen = choose_basis(data, choice.basis, models["evidence"])
    summary = textbook.summarise(data.batches(), chosen.basis)
    scatter = float(summary.factor[:, -1] @ summary.factor[:, -1]) or summary.weight
    start = summary.weight / scatter, summary.count / scatter
    weights, solvers = Weights(data, chosen.basis, models["evidence"]), {}
    for name, estimator in models.items():
        _rehearse(estimator)
        seconds = _seconds(estimator.set_params(init=start).fit_summary, summary)
        solvers[name] = {
            **textbook.describe_estimator(estimator),
            **weights.means(estimator.coef_, estimator.intercept_),
            "seconds": seconds,
        }
    report = describe_data(data, weights.baselines) | chosen.describe()
    return models, report | {"start": start, "solvers": solvers}


def _rehearse(estimator: Any) -> None:
    """A small fit, which pays for whatever the solver imports before it is timed."""
    rehearsal = copy.copy(estimator)
    if "n_samples" in rehearsal.get_params():
        rehearsal.set_params(n_samples=16, burn_in=0)
    with warnings.catch_warnings(action="ignore"):
        rehearsal.fit(np.eye(40, 20), np.arange(40))


def of_terms(open_dataset: Callable[..., Dataset], choice: Choice) -> Comparison:
    """With a precision for each term. Gibbs sampling needs Gaussian noise, so all four have it."""
    data = additive.open_for(choice, open_dataset)
    rows = next(additive.pieces(data, np.inf))
    first, y = additive.estimator_for(data, replace(choice, parameters={}), rows.y)
    start = 1.0, 1.0  # for a target of unit variance
    regresses = isinstance(first, Regressor)
    names = SOLVERS if regresses else SOLVERS[:-1]
    options = {"noise": "gaussian", **choice.parameters} if regresses else {}
    kind = type(first)
    models = {name: kind(first.terms, init=start, **options | {"solver": name}) for name in names}
    solvers = {}
    with file_rows(rows.numbers):
        with warnings.catch_warnings(action="ignore"):
            models["evidence"].fit(rows.X, y)  # a rehearsal
        for name, model in models.items():
            seconds = _seconds(model.fit, rows.X, y)
            solvers[name] = additive.describe_model(model, 0.95) | {"seconds": seconds}
    solvers["variational"]["elbo"] = solvers["variational"].pop("log_evidence")
    report = describe_data(data, additive.baselines(models["evidence"]))
    return models, report | {
        "formula": models["evidence"].terms_,
        "start": start,
        "solvers": solvers,
    }
