"""The solvers side by side: how they converge, and what they make of α and β."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from regression.plots.style import BLUE, GREEN, GREY, ORANGE, as_text, new_figure
from regression.tables.views import is_additive

PRECISIONS = ("weight precision α", "noise precision β")
_MOST_ROWS = 12
# Widths and dashes differ too, because EM and variational Bayes often take the same path.
PATH_STYLES: dict[str, dict[str, Any]] = {
    "evidence": {"label": "evidence", "color": GREEN, "marker": "s", "markersize": 6},
    "em": {"label": "EM", "color": ORANGE, "marker": "o", "markersize": 7, "linewidth": 3},
    "variational": {
        "label": "variational",
        "color": BLUE,
        "marker": ".",
        "markersize": 6,
        "linestyle": "--",
    },
}


def plot_solvers(models: Mapping[str, Any]) -> Figure:
    """Draw the solvers' convergence and paths, and q(α) and q(β) over the Gibbs draws.

    Parameters
    ----------
    models : mapping
        Estimators fitted to the same rows, under the keys "evidence", "em", "variational" and
        "gibbs". Give them one ``init``, or there is little convergence to see. Additive models
        have many precisions, so their coefficients and terms are drawn in place of α and β.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> import regression as r
    >>> from regression.plots import plot_solvers
    >>> kinds = {"evidence": r.EvidenceRegression, "em": r.EMRegression,
    ...          "variational": r.VariationalRegression, "gibbs": r.GibbsRegression}
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1]
    >>> len(plot_solvers({key: kind(init=(1, 1)).fit(X, y) for key, kind in kinds.items()}).axes)
    4
    """
    if is_additive(models["evidence"]):
        return _plot_terms(models)
    figure, (gaps, paths, *marginals) = new_figure(2, 2, (10, 7.5))
    draws = models["gibbs"].precision_draws_.reshape(-1, 2)
    paths.plot(*draws[:: len(draws) // 800 + 1].T, ".", color=GREY, alpha=0.2, label="Gibbs draws")
    for name in PATH_STYLES:
        draw_gap(gaps, name, models[name])
        paths.plot(*models[name].precision_trace_.T, **PATH_STYLES[name])
    gaps.set_title("Convergence")
    paths.annotate("start", models["em"].precision_trace_[0], (10, -4), textcoords="offset points")
    paths.set(xscale="log", yscale="log", xlabel=PRECISIONS[0], ylabel=PRECISIONS[1], title="Paths")
    for which, panel in enumerate(marginals):
        draw_precision(panel, which, models["variational"], models["gibbs"])
        peak = models["evidence"].precision_trace_[-1, which]
        if draws[:, which].min() < peak < draws[:, which].max():
            panel.axvline(peak, color=GREEN, linestyle=":", label="evidence maximum")
        panel.set_title(f"Posterior of {PRECISIONS[which][-1]}")
    for panel in figure.axes:
        panel.legend(frameon=False)
    return figure


def _plot_terms(models: Mapping[str, Any]) -> Figure:
    """Convergence, each solver's intervals in the evidence's units, and each term's flexibility."""
    summaries = {name: model.summary() for name, model in models.items()}
    first = summaries["evidence"]
    names, terms = [*first.coefficients][:_MOST_ROWS], [*first.terms][:_MOST_ROWS]
    count = 2 + bool(terms)
    figure, (gaps, intervals, *rest) = new_figure(1, count, (4.4 * count, 4.2))
    means, stds = np.array([first.coefficients[name][:2] for name in names]).T
    for slot, (solver, summary) in enumerate(summaries.items()):
        if solver in PATH_STYLES:
            draw_gap(gaps, solver, models[solver])
        style = PATH_STYLES.get(solver, {"label": "Gibbs", "color": GREY})
        colour, shift = style["color"], 0.16 * (slot - 1.5)
        mean, _, low, high = np.array([summary.coefficients[name] for name in names]).T
        places = np.arange(len(names)) + shift
        intervals.hlines(places, (low - means) / stds, (high - means) / stds, color=colour)
        intervals.plot((mean - means) / stds, places, "o", color=colour, label=style["label"])
        for panel in rest:
            sizes = [summary.terms[term].effective_parameters for term in terms]
            panel.barh(np.arange(len(terms)) + shift, sizes, 0.16, color=colour)
    gaps.set_title("Convergence")
    intervals.set(title="95% intervals", xlabel="standard deviations from the evidence's mean")
    for panel in rest:
        panel.set(title="Terms", xlabel="effective parameters")
    for panel, labels in zip([intervals, *rest], (names, terms), strict=False):
        panel.set_yticks(range(len(labels)), [as_text(label, 20) for label in labels])
        panel.invert_yaxis()
    handles, labels = intervals.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
    return figure


def draw_gap(panel: Axes, name: str, model: Any) -> None:
    """How far the log evidence or the ELBO is from its last value, at each iteration."""
    gap = abs(model.trace_[-1] - model.trace_)
    panel.semilogy(np.where(gap > 1e-10, gap, np.nan), **PATH_STYLES[name])
    panel.set(xlabel="iteration", ylabel="nats from the final evidence or bound")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))


def draw_precision(panel: Axes, which: int, variational: Any, gibbs: Any) -> np.ndarray:
    """The Gibbs draws of α (0) or β (1) under q, as densities of its log. Returns the grid."""
    q = (variational.weight_precision_posterior_, variational.noise_precision_posterior_)[which]
    logs = np.log(gibbs.precision_draws_[..., which].ravel())
    density, edges = np.histogram(
        logs, 40, tuple(np.quantile(logs, [0.0005, 0.9995])), density=True
    )
    panel.stairs(density, np.exp(edges), fill=True, color=GREY, alpha=0.35, label="Gibbs draws")
    grid = np.geomspace(
        min(np.exp(edges[0]), q.ppf(1e-3)), max(np.exp(edges[-1]), q.isf(1e-3)), 400
    )
    symbol = PRECISIONS[which][-1]
    panel.plot(grid, grid * q.pdf(grid), color=BLUE, linewidth=2, label=f"variational q({symbol})")
    panel.set(xscale="log", xlabel=PRECISIONS[which], ylabel=f"density of ln {symbol}")
    if grid[-1] < 30 * grid[0]:  # within a decade or so, powers of ten are too few or collide
        panel.minorticks_off()
        panel.xaxis.set_major_locator(MaxNLocator(4))
        panel.xaxis.set_major_formatter("{x:g}")
    return grid
