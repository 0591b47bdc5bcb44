"""Figures of fitted models. Each function returns a matplotlib figure, and none opens a window."""

from regression.plots.fit import draw_band, plot_fit
from regression.plots.solvers import plot_solvers
from regression.plots.style import save_figure

__all__ = ["draw_band", "plot_fit", "plot_solvers", "save_figure"]
