"""The predictive distribution of a basis-function model, after PRML figure 3.8."""

from sklearn.pipeline import make_pipeline

from regression import ConjugateRegression, GaussianBasis
from regression.demos.slide import GRID, Demo, draw_data, draw_sine, legend_below, noisy_sine, slide
from regression.plots import draw_band

NOISE = 0.2


def demo() -> Demo:
    X, t = noisy_sine(200, NOISE, seed=7)
    basis = GaussianBasis(9, width=0.8).fit(GRID)
    figure, panels = slide("The band narrows where there are data, down to the noise", 2, 3)
    numbers = {"noise": NOISE}
    for panel, n in zip(panels, (1, 2, 4, 10, 25, 200), strict=True):
        model = ConjugateRegression(2.0, NOISE**-2, fit_intercept=False)
        model.fit(basis.transform(X[:n]), t[:n])
        draw_band(panel, make_pipeline(basis, model), GRID)
        draw_sine(panel)
        draw_data(panel, X[:n], t[:n])
        panel.set(title=f"N = {n}", xlabel="x", ylabel="t", xticks=[0, 1], ylim=(-2.2, 2.2))
        panel.label_outer()
        _, std = model.predict(basis.transform(GRID), return_std=True)
        numbers[f"mean predictive std, N = {n}"] = std.mean()
    legend_below(figure, panels[0])
    return Demo(
        figure,
        numbers,
        "The predictive variance is the noise, 1/β, plus the uncertainty of the weights. Only the "
        "second part shrinks as data arrive, and it does so first near the points that were seen.",
    )
