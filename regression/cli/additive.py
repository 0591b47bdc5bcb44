"""From a table to a fitted additive model, and its description."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regression.additive import streaming
from regression.additive.automatic import MOST_LEVELS
from regression.additive.classifier import Classifier
from regression.additive.problem import WIDE
from regression.additive.regressor import Regressor
from regression.cli.advice import file_rows
from regression.cli.choice import Choice, refuse_others
from regression.cli.fitted import (
    PLOTTED_ROWS,
    Fitted,
    check_rows,
    describe_checks,
    describe_data,
    sample_of,
)
from regression.tables import Dataset
from regression.tables.batch import Records, Sample, collect
from regression.tables.table import MAX_COLUMNS
from regression.terms.parser import parse, quote

#: 256 MB. Gaussian noise needs only sums, so a larger table is fitted in pieces.
PIECE_CELLS = 32_000_000
#: The first piece chooses the terms and is criticised. The later ones need only be worth a solve.
LATER_ROWS = 200_000


class Piece(NamedTuple):
    """Consecutive rows as an additive model takes them, with their numbers in the file."""

    X: dict[str, Any]
    y: np.ndarray
    numbers: np.ndarray
    is_last: bool


def open_for(choice: Choice, open_dataset: Callable[..., Dataset]) -> Dataset:
    """The table, with the columns that the terms name."""
    allowed = {"noise", "log_target", "solver"}
    if choice.parameters.get("solver") == "gibbs":
        allowed.add("random_state")
    model = (
        "--terms"
        if choice.terms is not None
        else "the additive model; name a --method that takes it"
    )
    refuse_others(choice.parameters, allowed, model)
    selection: dict[str, Any] = {}
    if choice.terms is not None:
        formula = parse(choice.terms)
        selection["required"] = formula.columns()
        if formula.dot is None and not formula.columns():
            raise ValueError("--terms must name a column, or stand for them all with '.'")
        if formula.dot is None:
            selection["columns"] = formula.columns()
    return open_dataset(**selection, target_labels=not choice.as_number, most_labels=MAX_COLUMNS)


def pieces(data: Dataset, cells: float, sample: Sample | None = None) -> Iterator[Piece]:
    stream = data.records() if sample is None else map(sample.add, data.records())
    following: Records | None = next(stream)
    # The model itself holds its first rows, and fits them again with the next.
    most = max(cells / (len(data.design.columns) + 1), streaming.HELD_ROWS)

    def columns() -> Iterator[list[np.ndarray]]:
        nonlocal following
        rows = 0
        while following is not None and rows <= most:
            yield [following.y, following.numbers, *following.values.T]
            rows += len(following.y)
            following = next(stream, None)

    def piece() -> Piece:
        y, numbers, *values = collect(columns(), int(min(most, data.expected_rows)))
        return Piece(data.design.table(values), y, numbers, following is None)

    while following is not None:
        yield piece()
        most = min(most, LATER_ROWS)


def estimator_for(data: Dataset, choice: Choice, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """The model, not yet fitted, and its target. One with two values is classified."""
    terms, parameters = _terms(data, choice), choice.parameters
    if data.classes:
        if y.min() == y.max():
            label = data.classes[int(y[0])]
            raise ValueError(
                f"the target {data.target!r} is always {label!r}; pass another --target"
            )
        y = np.array(data.classes)[y.astype(np.intp)]
    elif choice.as_number or not _has_two_values(y):
        plain = choice.terms is None and choice.basis.family == "none"
        defaults: dict[str, Any] = {"noise": "robust"} if plain else {}
        return Regressor(terms, **defaults | parameters), y
    else:
        data.note(f"{data.target!r} has two values, so they are labels; --noise makes them numbers")
        values, places = np.unique(y, return_inverse=True)
        y = np.array([f"{value:.15g}" for value in values])[places]
    if parameters.get("solver") == "gibbs":
        raise ValueError("--method gibbs does not apply to a target with two labels")
    return Classifier(terms, **parameters), y


def _has_two_values(y: np.ndarray) -> bool:
    low, high = y.min(), y.max()
    return bool(low < high and len(y) > 2 and ((y == low) | (y == high)).all())


def _terms(data: Dataset, choice: Choice) -> str | None:
    if choice.terms is not None:
        return choice.terms
    if choice.basis.expand:
        names = data.design.numbers_named(choice.basis.expand)
        return " + ".join([*(f"s({quote(name)})" for name in names), "."])
    return "." if choice.basis.family == "none" else None


def fit_additive(
    open_dataset: Callable[..., Dataset], choice: Choice, level: float, plot: bool
) -> Fitted:
    data = open_for(choice, open_dataset)
    sample = sample_of(data, PLOTTED_ROWS) if plot else None
    streams = choice.parameters.get("noise", "gaussian") == "gaussian"
    stream = pieces(data, PIECE_CELLS if streams else np.inf, sample)
    first = next(stream)
    model, y = estimator_for(data, choice, first.y)
    classifies = isinstance(model, Classifier)
    if not classifies and choice.terms is None:
        check_rows(len(y), _coefficients(data))
    if classifies and not first.is_last:  # it passes over its rows many times
        del first, stream
        sample = sample_of(data, PLOTTED_ROWS) if plot else None
        first = next(stream := pieces(data, np.inf, sample))
        model, y = estimator_for(data, choice, first.y)
    if not first.is_last:
        model.noise = "gaussian"
    with file_rows(first.numbers):
        (model.fit if first.is_last else model.partial_fit)(first.X, y)
    checks, numbers, checked = model.checks_, first.numbers, len(y)
    outliers = [numbers[checks.outliers]]
    del first, y
    for piece in stream:
        before = model.n_rows_
        with file_rows(piece.numbers):
            model.partial_fit(piece.X, piece.y)
        outliers.append(piece.numbers[model.checks_.outliers - before])
        del piece
    if checked < data.rows:
        data.note(
            f"the noise is Gaussian and the scores are of the first {checked:,} rows, as the table "
            "was fitted in pieces; --noise auto holds it whole"
        )
    if not model.columns_:
        raise ValueError(f"every input is constant, so none can predict {data.target!r}")
    used = set(model.columns_)
    if unused := [each.name for each in data.design.columns if each.name not in used]:
        data.leave_out(unused, "the same value in every row")
    checks = replace(checks, outliers=np.concatenate(outliers))
    report = {"method": "additive", **describe_data(data, baselines(model))}
    report |= describe_model(model, level)
    report |= describe_checks(checks, choice, report)
    report["basis"] = None if choice.basis.family == "none" else "auto"
    return Fitted(model, data, report, checks, sample)


def _coefficients(data: Dataset) -> int:
    """How many "." makes, with the intercept. A category of many labels is a grouping."""
    sizes = [len(column.labels) for column in data.design.columns]
    return 1 + sum(size - 1 if size else 1 for size in sizes if size <= MOST_LEVELS)


def baselines(model: Any) -> dict[str, str]:
    """The first level of each category whose other levels are compared with it."""
    names = model.coefficients()
    factors = [each for each in model._model.design.inputs.values() if len(each.levels) > 1]
    return {
        each.label: each.levels[0]
        for each in factors
        if [f"{each.label}={level}" in names for level in each.levels[:2]] == [False, True]
    }


def describe_model(model: Any, level: float) -> dict[str, Any]:
    summary, fit = model.summary(level), model._model
    rows = dict(summary.coefficients)
    intercept, noise = rows.pop("intercept"), summary.noise
    terms = {name: _describe_term(model, name, term, level) for name, term in summary.terms.items()}
    return {
        "level": level,
        "formula": summary.formula,
        "log_target": fit.scale.log,
        "classes": [str(label) for label in getattr(model, "classes_", ())],
        "coefficients": {name: row.mean for name, row in rows.items()},
        "intercept": intercept.mean,
        "intervals": {name: [row.low, row.high] for name, row in rows.items()},
        "intercept_interval": [intercept.low, intercept.high],
        "stds": {name: row.std for name, row in rows.items()},
        "terms": terms,
        "noise_std": noise and noise.scale,
        "noise_dof": noise and noise.dof,
        "noise_varies": bool(noise and noise.varying),
        "noise_precision": noise and noise.scale**-2,
        "weight_precision": noise and (WIDE * fit.scale.unit) ** -2,
        "effective_parameters": fit.design.linear.size - 1 + sum(fit.determined),
        "log_evidence": summary.log_evidence,
        "n_iter": model.n_iter_,
        "converged": model.converged_,
    }


def _describe_term(model: Any, name: str, term: Any, level: float) -> dict[str, Any]:
    found = {
        "effective_parameters": term.effective_parameters,
        "stds": term.stds,
        "correlations": {", ".join(pair): value for pair, value in term.correlations.items()},
    }
    if [*term.stds] == ["intercept"] and len(parse(name).columns()) == 1:
        effect = model.partial_effect(name, level=level)
        (labels,) = effect.inputs.values()
        ends = np.column_stack([effect.mean, effect.low, effect.high])
        found["groups"] = dict(zip(labels.tolist(), ends.tolist(), strict=True))
    return found
