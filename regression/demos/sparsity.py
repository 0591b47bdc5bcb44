"""The relevance vector machine beside a Gaussian process (PRML 7.2 and 6.4)."""

import numpy as np

from regression import GaussianProcessRegression, RelevanceVectorRegression
from regression.demos.slide import Demo, draw_data, legend_below, slide
from regression.plots.style import BLUE, GREEN, GREY, ORANGE, RED

GRID = np.linspace(-25, 25, 501)[:, None]


def demo() -> Demo:
    rng = np.random.default_rng(1)
    X = rng.uniform(-10, 10, (100, 1))
    t = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, 100)
    x = GRID[:, 0]
    truth = np.sinc(x / np.pi)
    sparse = RelevanceVectorRegression().fit(X, t)
    models = {
        "Relevance vectors": sparse,
        "Gaussian process": GaussianProcessRegression().fit(X, t),
    }

    figure, panels = slide("A few kernels carry the fit, but are too sure beyond it", 2, 2)
    numbers = {}
    for top, bottom, (name, model) in zip(panels, panels[2:], models.items(), strict=False):
        mean, std = model.predict(GRID, return_std=True)
        band = mean - 2 * std, mean + 2 * std
        top.fill_between(x, *band, color=BLUE, alpha=0.2, linewidth=0, label="± 2 textbook std")
        top.plot(x, mean, color=BLUE, label="mean")
        top.plot(x, truth, "--", color=GREEN, label="truth")
        draw_data(top, X, t)
        top.set(title=f"{name}: {len(model.dual_coef_)} kernels", ylabel="t", ylim=(-1, 1.4))
        bottom.plot(x, std, color=BLUE, label="textbook std")
        bottom.axhline(model.noise_std_, color=GREY, linestyle=":", label="noise")
        bottom.set(xlabel="x", ylabel="predictive std", ylim=(0, 1.4))
        numbers[f"{name}: kernels"] = float(len(model.dual_coef_))
        numbers[f"{name}: error"] = np.sqrt(np.mean((mean - truth)[abs(x) < 10] ** 2))
        numbers[f"{name}: noise"] = model.noise_std_
        numbers[f"{name}: std at x = 25"] = std[-1]

    low, high = sparse.predict_interval(GRID, 0.6827)  # This is one standard deviation each way.
    panels[2].plot(x, (high - low) / 2, color=ORANGE, label="predict_interval")
    numbers["Relevance vectors: std of predict_interval at x = 25"] = (high - low)[-1] / 2
    for panel in panels[2:]:
        panel.legend(loc="upper center")
    kept = sparse.relevance_
    panels[0].scatter(
        X[kept], t[kept], 160, "none", edgecolors=RED, linewidths=2.5, zorder=3, label="kept"
    )
    legend_below(figure, panels[0])
    return Demo(
        figure,
        numbers,
        "With a precision for each weight, the evidence switches most kernels off and keeps about "
        "the accuracy of the Gaussian process. Beyond the data every remaining kernel is zero, so "
        "the textbook standard deviation stays at about the noise just where least is known. "
        "predict_interval therefore adds the uncertainty of a Gaussian process.",
    )
