"""The relevance vector machine beside a Gaussian process (PRML 7.2 and 6.4)."""

import numpy as np

from regression import GaussianProcessRegression, RelevanceVectorRegression
from regression.demos.slide import Demo, draw_data, legend_below, slide
from regression.plots import draw_band
from regression.plots.style import GREEN, RED


def demo() -> Demo:
    rng = np.random.default_rng(1)
    X, grid = rng.uniform(-10, 10, (100, 1)), np.linspace(-16, 16, 321)[:, None]
    t, truth = np.sinc(X[:, 0] / np.pi) + rng.normal(0, 0.1, 100), np.sinc(grid[:, 0] / np.pi)
    sparse, dense = RelevanceVectorRegression().fit(X, t), GaussianProcessRegression().fit(X, t)

    figure, panels = slide("A few points can carry the whole fit", 1, 2)
    numbers, inside = {}, abs(grid[:, 0]) < 10
    models = {"Relevance vectors": sparse, "Gaussian process": dense}
    for panel, (name, model) in zip(panels, models.items(), strict=True):
        draw_band(panel, model, grid)
        panel.plot(grid, truth, "--", color=GREEN, label="truth")
        draw_data(panel, X, t)
        panel.set(title=f"{name}: {len(model.dual_coef_)} kernels", xlabel="x", ylim=(-1, 1.4))
        numbers[f"{name}: kernels"] = float(len(model.dual_coef_))
        numbers[f"{name}: error"] = np.sqrt(np.mean((model.predict(grid) - truth)[inside] ** 2))
        numbers[f"{name}: std at x = 16"] = model.predict(grid[-1:], return_std=True)[1][0]
    kept = sparse.relevance_
    panels[0].scatter(
        X[kept], t[kept], 220, "none", edgecolors=RED, linewidths=2.5, zorder=3, label="kept"
    )
    panels[0].set_ylabel("t")
    legend_below(figure, panels[0])
    return Demo(
        figure,
        numbers,
        "With a precision for each weight, the evidence switches most kernels off and keeps about "
        "the accuracy of the Gaussian process. The price shows beyond the data, where the sparse "
        "model has no kernels left to be unsure about: its textbook std is only the noise. Its "
        "band therefore adds the doubt of the pruned kernels.",
    )
