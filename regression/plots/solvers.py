"""The solvers side by side: how they converge, and what they make of α and β."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from regression.plots.style import BLUE, GREEN, GREY, ORANGE, new_figure

PRECISIONS = ("weight precision α", "noise precision β")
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
        "gibbs". Give them one ``init``, or there is little convergence to see.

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
