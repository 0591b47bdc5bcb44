"""A fit's residuals: against its fitted values, and against the normal distribution."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from regression.additive.criticism import Checks
from regression.plots.style import BLUE, draw_points


def draw_residuals(along: Axes, quantiles: Axes, checks: Checks, classifies: bool) -> None:
    """Residuals that are standard normal if the model is right, and so follow the blue lines."""
    residuals = _of_labels(checks) if classifies else checks.residuals
    draw_points(along, checks.fitted, residuals)
    along.axhline(0, color=BLUE)
    along.set(xlabel="fitted " + ("probability" if classifies else "value"), ylabel="residual")
    normal = special.ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    draw_points(quantiles, normal, np.sort(residuals))
    quantiles.axline((0, 0), slope=1, color=BLUE)
    quantiles.set(xlabel="normal quantile", ylabel="sorted residual")


def _of_labels(checks: Checks) -> np.ndarray:
    """Dunn and Smyth's (1996) residuals: a random quantile among those of each row's label."""
    first = 1 - checks.fitted
    shares = np.random.default_rng(0).random(len(first))
    levels = np.where(checks.residuals > 0, first + shares * checks.fitted, shares * first)
    return special.ndtri(levels.clip(1e-12, 1 - 1e-12))
