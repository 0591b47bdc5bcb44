"""A fitted model among its data."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from regression.additive.criticism import Checks
from regression.pipelines import expand, final_estimator
from regression.plots.residuals import draw_residuals
from regression.plots.style import BLUE, as_text, draw_points, new_figure
from regression.tables.design import Column, Design
from regression.tables.views import design_of, is_additive, values_of

#: With the panels of fitted values and residuals, these fill a page of four by three.
MOST_COLUMNS = 8
#: More would not be readable under one panel.
MOST_LABELS = 12


def draw_band(
    panel: Axes,
    model: Any,
    X: Any,
    *,
    along: ArrayLike | None = None,
    level: float = 0.95,
    colour: str = BLUE,
) -> None:
    """Draw a model's mean, a dark band for the function and a pale one for a new observation.

    Parameters
    ----------
    panel : matplotlib Axes
    model : fitted estimator, or a pipeline that ends in one
    X : array-like of shape (points, columns)
    along : array-like of shape (points,), optional
        Where each point lies on the horizontal axis. By default, at its first column.
    level : float
        The probability inside each band.
    colour : str

    Returns
    -------
    None

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from regression import EvidenceRegression
    >>> from regression.plots import draw_band
    >>> model = EvidenceRegression().fit([[0], [1], [2], [3]], [0.1, 0.9, 2.2, 2.8])
    >>> draw_band(Figure().subplots(), model, [[0], [2], [4]])
    """
    x = np.asarray(X)[:, 0] if along is None else np.asarray(along)
    estimator, inputs = final_estimator(model), expand(model, X)
    bands = [({}, 0.13, "a new point"), ({"noise": False}, 0.3, "the function")]
    if _classifies(estimator):
        bands = [({}, 0.3, "the probability")]
    for options, opacity, name in bands:
        low, high = estimator.predict_interval(inputs, level, **options)
        label = f"{100 * level:g}% for {name}"
        panel.fill_between(x, low, high, color=colour, alpha=opacity, linewidth=0, label=label)
    panel.plot(x, _mean(estimator, inputs), color=colour, linewidth=2, label="mean")


def plot_fit(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    y_std: ArrayLike | None = None,
    level: float = 0.95,
    target: str = "y",
    design: Design | None = None,
    checks: Checks | None = None,
) -> Figure:
    """Draw the fit and its bands against each input, among the data.

    With several inputs, each panel varies one and holds the others at a typical row. A point there
    is that curve plus the row's residual. The eight inputs that matter most get a panel, and one
    more sets the observed values against the fitted ones. A classifier's curve is the probability
    of its second class, and its points are the labels as 0 and 1.

    Parameters
    ----------
    model : fitted estimator, or a pipeline that ends in one
    X, y, y_std : array-like
        The rows to show, and their error bars. A DataFrame's column names label the panels.
    level : float
        The probability inside each band.
    target : str
        The name of y.
    design : Design, optional
        A `regression.tables.Dataset`'s ``design``, which knows its names, dates and categories.
        X is then its matrix.
    checks : Checks, optional
        An additive model's ``checks_``. They add a panel of residuals and a QQ plot.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> from regression import EvidenceRegression
    >>> from regression.plots import plot_fit
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.9, 2.2, 2.8]
    >>> plot_fit(EvidenceRegression().fit(X, y), X, y, target="height").axes[0].get_ylabel()
    'height'
    """
    design, values, inputs = _view(model, X, design)
    typical = np.array([_typical(*each) for each in zip(design.columns, values, strict=True)])

    def varying(place: int, settings: np.ndarray) -> Any:
        rows = np.repeat(typical[:, None], len(settings), axis=1)
        rows[place] = settings
        return inputs(rows)

    classifies, predict = _classifies(model), partial(_mean, model)
    observed = np.asarray(np.asarray(y) == model.classes_[1] if classifies else y, dtype=float)
    logged = is_additive(model) and model.summary().target == "log(y)"
    fitted = predict(inputs(values))
    places = _most_influential(design, values, fitted, lambda *at: predict(varying(*at)))
    several = len(design.columns) != 1
    name = f"P({target} = {model.classes_[1]})" if classifies else target
    figure, panels = _page(len(places) + several + 2 * (checks is not None))
    for panel, place in zip(panels, places, strict=False):
        column, x = design.columns[place], values[place]
        curve = predict(varying(place, x))
        points = observed / fitted * curve if logged else observed - fitted + curve
        if column.labels:
            x = _draw_labels(panel, model, column, x, partial(varying, place), level)
        else:
            grid = np.linspace(x.min(), x.max(), 400)
            draw_band(panel, model, varying(place, grid), along=grid, level=level)
        draw_points(panel, x, observed if classifies else points, y_std)
        if column.kind == "date":  # matplotlib, too, counts days from 1970
            panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
            panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        panel.set_xlabel(as_text(column.name))
        panel.set_ylabel(as_text(name, 30) + ", other inputs fixed" * several)
    if several:
        panel = panels[len(places)]
        panel.axline((fitted.mean(), fitted.mean()), slope=1, color=BLUE)
        draw_points(
            panel, *(_in_tenths(fitted, observed) if classifies else (fitted, observed)), y_std
        )
        panel.set_xlabel(f"fitted {as_text(name)}")
        panel.set_ylabel("observed " + ("share" if classifies else as_text(target, 30)))
    if checks is not None:
        draw_residuals(panels[-2], panels[-1], checks, classifies)
    handles, labels = panels[0].get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    figure.legend(once.values(), once.keys(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _classifies(model: Any) -> bool:
    return hasattr(model, "classes_")


def _mean(model: Any, X: Any) -> np.ndarray:
    return model.predict_proba(X)[:, 1] if _classifies(model) else model.predict(X)


def _view(model: Any, X: Any, design: Design | None) -> tuple[Design, np.ndarray, Any]:
    """The columns to draw, their values, and the function that turns values into inputs."""
    if is_additive(model):
        if design is not None and isinstance(X, np.ndarray):
            X = design.table(design.values(X))
        design = design_of(model)
        return design, values_of(design, X), design.table
    matrix = np.asarray(X, dtype=float)
    names = getattr(X, "columns", [f"x{place}" for place in range(matrix.shape[1])])
    columns = design or Design(tuple(Column(str(name), "number") for name in names))

    def inputs(values: np.ndarray) -> Any:
        features = columns.matrix(values)
        return type(X)(features, columns=names) if hasattr(X, "columns") else features

    return columns, columns.values(matrix), inputs


def _in_tenths(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each in ten sets of rows, from the least probable to the most."""
    parts = np.array_split(np.argsort(probabilities), min(10, len(labels)))
    means = np.array([(probabilities[rows].mean(), labels[rows].mean()) for rows in parts])
    return means[:, 0], means[:, 1]


def _typical(column: Column, values: np.ndarray) -> float:
    return float(np.bincount(values.astype(int)).argmax() if column.labels else np.median(values))


def _most_influential(
    design: Design, values: np.ndarray, fitted: np.ndarray, predict: Any
) -> list[int]:
    """The columns whose own variation moves the fit most, in the table's order."""
    places = [place for place, column in enumerate(design.columns) if column.features]
    if len(places) <= MOST_COLUMNS:
        return places
    if len(places) > 100:  # too many to try one by one, so they are screened by correlation
        centred = values - values.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(centred, axis=1)
        correlations = abs(centred @ fitted) / np.where(lengths > 0, lengths, 1)
        places = sorted(places, key=lambda place: -correlations[place])[:100]
    rows = np.linspace(0, values.shape[1] - 1, 50).astype(int)
    return sorted(
        sorted(places, key=lambda at: -predict(at, values[at, rows]).std())[:MOST_COLUMNS]
    )


def _page(count: int) -> tuple[Figure, list[Axes]]:
    columns = count if count < 4 else 2 if count == 4 else 3
    rows = math.ceil(count / columns)
    figure, panels = new_figure(
        rows, columns, (7, 4.5) if count == 1 else (3.8 * columns, 3.2 * rows)
    )
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _draw_labels(
    panel: Axes, model: Any, column: Column, codes: np.ndarray, rows_at: Any, level: float
) -> np.ndarray:
    """Draw a short band for each of the commonest labels, and return where the points go."""
    counts = np.bincount(codes.astype(int), minlength=len(column.labels))
    shown = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
    x = np.full(len(codes), np.nan)
    for slot, code in enumerate(shown):
        ends = [slot - 0.35, slot + 0.35]
        draw_band(panel, model, rows_at(np.full(2, code)), along=ends, level=level)
        x[codes == code] = slot
    labels = [as_text(column.labels[code], 14) for code in shown]
    panel.set_xticks(range(len(shown)), labels, rotation=0 if len(shown) < 4 else 60)
    return x + np.random.default_rng(0).uniform(-0.25, 0.25, len(x))
