"""A fitted model among its data."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from regression.pipelines import expand, final_estimator
from regression.plots.style import BLUE, GREY, as_text, new_figure
from regression.tables.design import Column, Design

#: With the panel of fitted values, these fill a page of three by three.
MOST_COLUMNS = 8
#: More would not be readable under one panel.
MOST_LABELS = 12


def draw_band(
    panel: Axes,
    model: Any,
    X: ArrayLike,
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
    for noise, opacity, name in ((True, 0.13, "a new point"), (False, 0.3, "the function")):
        low, high = estimator.predict_interval(inputs, level, noise=noise)
        label = f"{100 * level:g}% for {name}"
        panel.fill_between(x, low, high, color=colour, alpha=opacity, linewidth=0, label=label)
    panel.plot(x, estimator.predict(inputs), color=colour, linewidth=2, label="mean")


def plot_fit(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    y_std: ArrayLike | None = None,
    level: float = 0.95,
    target: str = "y",
    design: Design | None = None,
) -> Figure:
    """Draw the fit and its bands against each input, among the data.

    With several inputs, each panel varies one and holds the others at a typical row. A point there
    is that curve plus the row's residual. The eight inputs that matter most get a panel, and one
    more sets the observed values against the fitted ones.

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
    inputs, observed = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    names = getattr(X, "columns", [f"x{place}" for place in range(inputs.shape[1])])
    design = design or Design(tuple(Column(str(name), "number") for name in names))
    values = design.values(inputs)
    typical = np.array([_typical(*each) for each in zip(design.columns, values, strict=True)])

    def varying(place: int, settings: np.ndarray) -> Any:
        rows = np.repeat(typical[:, None], len(settings), axis=1)
        rows[place] = settings
        matrix = design.matrix(rows)
        return type(X)(matrix, columns=names) if hasattr(X, "columns") else matrix

    fitted = model.predict(X)
    places = _most_influential(design, values, fitted, lambda *at: model.predict(varying(*at)))
    several = len(design.columns) > 1
    figure, panels = _page(len(places) + several)
    for panel, place in zip(panels, places, strict=False):
        column, x = design.columns[place], values[place]
        points = observed - fitted + model.predict(varying(place, x))
        if column.labels:
            x = _draw_labels(panel, model, column, x, partial(varying, place), level)
        else:
            grid = np.linspace(x.min(), x.max(), 200)
            draw_band(panel, model, varying(place, grid), along=grid, level=level)
        _draw_points(panel, x, points, y_std)
        if column.kind == "date":  # matplotlib, too, counts days from 1970
            panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
            panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        panel.set_xlabel(as_text(column.name))
        panel.set_ylabel(as_text(target, 30) + ", other inputs fixed" * several)
    if several:
        panels[-1].axline((fitted.mean(), fitted.mean()), slope=1, color=BLUE)
        _draw_points(panels[-1], fitted, observed, y_std)
        panels[-1].set(xlabel=f"fitted {as_text(target)}", ylabel=f"observed {as_text(target, 30)}")
    handles, labels = panels[0].get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    figure.legend(once.values(), once.keys(), loc="outside upper center", ncols=3, frameon=False)
    return figure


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


def _draw_points(panel: Axes, x: np.ndarray, y: np.ndarray, y_std: ArrayLike | None) -> None:
    size, opacity = (4.0, 0.9) if len(x) < 200 else (2.0, 0.4)
    panel.errorbar(x, y, y_std, fmt="o", color=GREY, markersize=size, alpha=opacity, linewidth=0.7)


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
