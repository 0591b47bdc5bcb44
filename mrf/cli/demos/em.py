"""EM for Gaussian classes under a Potts prior, with an approximate E step of either kind."""

from collections.abc import Callable
from typing import Any

import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.demos import Demo
from mrf.plots.methods import line_style
from mrf.plots.panels import Panel, draw_panel
from mrf.plots.style import chart, slide
from mrf.result import Progress
from mrf.studies.runs import TITLES

MEANS = np.array([0.0, 1.0, 2.0])
SIGMA = 0.7
COUPLING = 1.2
_STARTS = {"good start": (0.1, 0.5, 0.9), "poor start": (0.35, 0.5, 0.65)}  # quantiles of the image
_ITERATIONS = 30
_SWEEPS = 3

EStep = Callable[[mrf.Potts, Any], tuple[Array, Array]]
"""From the posterior and the last state: the responsibilities, and the state to go on from."""


def _scene() -> Array:
    rows, columns = np.indices((48, 72))
    labels = ((abs(rows - 26) < 15) & (abs(columns - 26) < 19)).astype(int)
    labels[np.hypot(rows - 20, columns - 50) < 15] = 2
    return labels


def _variational(model: mrf.Potts, state: Any) -> tuple[Array, Array]:
    q = mrf.textbook.mean_field(model, order="checkerboard", init=state, sweeps=_SWEEPS).marginals
    assert q is not None
    return q, q


def _stochastic(rng: np.random.Generator) -> EStep:
    def step(model: mrf.Potts, state: Any) -> tuple[Array, Array]:
        x = mrf.textbook.gibbs(
            model, order="checkerboard", init=state, sweeps=_SWEEPS, burn_in=0, rng=rng
        ).sample
        return np.eye(model.n_labels)[x], x

    return step


def _fit(image: Array, quantiles: tuple[float, ...], e_step: EStep) -> tuple[Array, Array]:
    """The last labels, and a row of the means and σ for each iteration."""
    y = image[..., None]
    means = np.quantile(image, quantiles)
    sigma = image.std()
    state = None
    path = [[*means, sigma]]
    for _ in range(_ITERATIONS):
        posterior = mrf.Potts(-((y - means) ** 2) / (2 * sigma**2), COUPLING)
        responsibilities, state = e_step(posterior, state)
        # The M step is that of a Gaussian mixture (PRML 9.17 and 9.19), with one shared variance.
        means = np.sum(responsibilities * y, axis=(0, 1)) / responsibilities.sum(axis=(0, 1))
        sigma = np.sqrt(np.sum(responsibilities * (y - means) ** 2) / image.size)
        path.append([*means, sigma])
    return responsibilities.argmax(axis=-1), np.array(path)


def em(progress: Progress) -> Demo:
    rng = np.random.default_rng(0)
    truth = _scene()
    image = rng.normal(MEANS[truth], SIGMA)
    figure = slide(
        "Variational and stochastic EM",
        f"Three Gaussian classes under a Potts prior, four neighbours, J = {COUPLING}",
    )
    grid = figure.add_gridspec(2, 4, width_ratios=[1, 1, 1, 1.4])
    draw_panel(figure.add_subplot(grid[:, 0]), Panel(f"image, with noise σ = {SIGMA}", image))
    e_steps = {
        "variational": ("mean_field", _variational),
        "stochastic": ("gibbs", _stochastic(rng)),
    }

    numbers = {}
    for row, (start, quantiles) in enumerate(_STARTS.items()):
        axes = chart(figure.add_subplot(grid[row, 3]), start, "iteration", "the classes' means")
        for column, (kind, (method, e_step)) in enumerate(e_steps.items(), 1):
            labels, path = _fit(image, quantiles, e_step)
            caption = f"{kind}, {start}\n{np.mean(labels == truth):.1%} right"
            draw_panel(figure.add_subplot(grid[row, column]), Panel(caption, labels, limits=(0, 2)))
            lines = axes.plot(path[:, :-1], color=line_style(method)["color"], lw=4 - 1.4 * column)
            lines[0].set_label(f"{kind} EM, by {TITLES[method]}")
            numbers[f"{kind}, {start}"] = {"means": path[-1, :-1], "sigma": path[-1, -1]}
        axes.hlines(MEANS, 0, _ITERATIONS, "0.3", ":", label="true means")
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False)

    lesson = (
        "The E step needs the posterior over all labels, which cannot be summed. Variational EM "
        "uses mean field's probabilities instead, and stochastic EM one Gibbs draw, whose noise "
        "shows as specks. From a good start they agree. From a poor one, variational EM settles "
        "on a local optimum that merges two classes, while the noise lets stochastic EM escape."
    )
    return Demo(figure, numbers, lesson)
