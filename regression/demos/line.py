"""Sequential learning of a straight line, after PRML figure 3.7, and its three limits."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from regression import ConjugateRegression
from regression.demos.slide import Demo, draw_data, slide
from regression.plots.style import BLUE, RED

TRUTH = np.array([-0.3, 0.5])
ALPHA, NOISE = 2.0, 0.2
# Each column's title, its number of points and their noise.
STAGES = (
    *(("no data", 0, NOISE), ("1 point", 1, NOISE), ("2 points", 2, NOISE)),
    *(("20 points", 20, NOISE), ("1000 points", 1000, NOISE), ("2, no noise", 2, 1e-3)),
)
AXIS = np.linspace(-1, 1, 201)
WEIGHTS = np.stack(np.meshgrid(AXIS, AXIS), axis=-1)


def demo() -> Demo:
    rng = np.random.default_rng(4)
    x, errors = np.r_[0.8, -0.6, rng.uniform(-1, 1, 998)], rng.normal(size=1000)
    design = np.c_[np.ones(1000), x]
    figure, panels = slide("Each point multiplies the posterior by its likelihood", 3, len(STAGES))
    numbers = {}
    for place, (title, n, noise) in enumerate(STAGES):
        likelihood, posterior, lines = panels[place :: len(STAGES)]
        t = design[:n] @ TRUTH + noise * errors[:n]
        mean, covariance = np.zeros(2), np.eye(2) / ALPHA
        if n:
            model = ConjugateRegression(ALPHA, noise**-2, fit_intercept=False).fit(design[:n], t)
            mean, covariance = model.coef_, model.covariance_
            # A ridge as thin as the noiseless one would fall between the pixels.
            _draw_weights(
                likelihood, stats.norm.pdf(t[-1], WEIGHTS @ design[n - 1], max(noise, 0.015))
            )
        else:
            _draw_weights(likelihood, np.zeros(WEIGHTS.shape[:2]))
        _draw_weights(
            posterior, stats.multivariate_normal(mean, covariance + 1e-4 * np.eye(2)).pdf(WEIGHTS)
        )
        draw_data(lines, design[:n, 1:], t)
        for intercept, slope in rng.multivariate_normal(mean, covariance, 6):
            lines.plot(AXIS, intercept + slope * AXIS, color=BLUE, linewidth=1.2)
        lines.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[], xlabel="x", aspect=1)
        likelihood.set_title(title)
        numbers[f"std of the slope, {title}"] = float(np.sqrt(covariance[1, 1]))
    rows = ("likelihood of the\nlast point\n\nslope", "posterior\n\nslope", "sampled lines\n\nt")
    for panel, label in zip(panels[:: len(STAGES)], rows, strict=True):
        panel.set_ylabel(label)
    return Demo(
        figure,
        numbers,
        "With no data the posterior is the prior. One point leaves a ridge of lines through it, "
        "and two leave a blob. With much data, or with two points and no noise, the posterior "
        "shrinks onto the true weights (circled) and the prior no longer matters.",
    )


def _draw_weights(panel: Axes, density: np.ndarray) -> None:
    if density.any():
        panel.contourf(AXIS, AXIS, density / density.max(), np.linspace(0.05, 1, 9), cmap="Blues")
    panel.plot(*TRUTH, "o", color=RED, markerfacecolor="none", markersize=13)
    panel.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[], xlabel="intercept", aspect=1)
    panel.spines[:].set_visible(True)
