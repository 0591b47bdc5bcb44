"""Figures of fitted models. Each function returns a matplotlib figure, and none opens a window."""

# ruff: noqa: E402 (matplotlib must be loaded before the modules that import it)
from mrf.plumbing.figures import load_matplotlib

load_matplotlib()

from regression.plots.fit import draw_band, plot_fit
from regression.plots.solvers import plot_solvers
from regression.plots.style import save_figure

__all__ = ["draw_band", "plot_fit", "plot_solvers", "save_figure"]
