"""The same regression solved over weights and over points (PRML 6.1)."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from sklearn.pipeline import make_pipeline

from regression import DualRegression, EvidenceRegression, PolynomialBasis
from regression.demos.slide import GRID, Demo, draw_data, draw_sine, noisy_sine, seconds, slide
from regression.plots import draw_band
from regression.plots.style import BLUE, GREY, ORANGE

POINTS = 300


def demo() -> Demo:
    X, t = noisy_sine(25, 0.2, seed=1)
    primal = make_pipeline(PolynomialBasis(3), EvidenceRegression()).fit(X, t)
    dual = make_pipeline(PolynomialBasis(3), DualRegression("linear")).fit(X, t)
    smooth = DualRegression("rbf", length_scale=0.25).fit(X, t)

    figure, (same, costs, kernel) = slide("One model, two ways to solve it", 1, 3)
    same.plot(GRID, primal.predict(GRID), color=BLUE, linewidth=6, label="primal: 3 weights")
    same.plot(GRID, dual.predict(GRID), "--", color=ORANGE, label="dual: 25 coefficients")
    draw_band(kernel, smooth, GRID, colour=ORANGE)
    draw_sine(kernel)
    for panel, title in ((same, "The same cubic"), (kernel, "RBF kernel: M is infinite")):
        draw_data(panel, X, t)
        panel.set(title=title, xlabel="x", ylabel="t", ylim=(-1.8, 1.8))
    crossing = _draw_costs(costs)
    for panel in figure.axes:
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14))
    numbers = {
        "largest difference of predictions": abs(primal.predict(GRID) - dual.predict(GRID)).max(),
        f"M at which the costs cross, for N = {POINTS}": crossing,
        "log evidence of the cubic": dual[-1].log_evidence_,
        "log evidence of the RBF kernel": smooth.log_evidence_,
    }
    return Demo(
        figure,
        numbers,
        "The primal form solves an M×M system and the dual an N×N one, to the same predictions, so "
        "the dual is cheaper once the features outnumber the points. It needs only inner products, "
        "and a kernel can supply those for infinitely many features.",
    )


# The estimators always pick the smaller side themselves, so the textbook forms are timed instead.
def _primal(design: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ t)


def _dual(design: np.ndarray, t: np.ndarray) -> np.ndarray:
    return design.T @ np.linalg.solve(design @ design.T + np.eye(len(design)), t)


def _draw_costs(panel: Axes) -> float:
    rng, sizes = np.random.default_rng(0), np.array([10, 25, 60, 130, 300, 600, 1200])
    problems = [(rng.normal(size=(POINTS, size)), rng.normal(size=POINTS)) for size in sizes]
    primal, dual = (
        np.array([1000 * seconds(partial(form, *problem)) for problem in problems])
        for form in (_primal, _dual)
    )
    panel.loglog(sizes, primal, "o-", color=BLUE, label="primal: (ΦᵀΦ + λI)⁻¹")
    panel.loglog(sizes, dual, "s-", color=ORANGE, label="dual: (ΦΦᵀ + λI)⁻¹")
    panel.axvline(POINTS, color=GREY, linestyle=":", label="M = N")
    panel.set(title=f"Cost for N = {POINTS} points", xlabel="features M", ylabel="milliseconds")
    return float(np.exp(np.interp(0, np.maximum.accumulate(np.log(primal / dual)), np.log(sizes))))
