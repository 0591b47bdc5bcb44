"""Two Gaussian approximations to the posterior of logistic regression (PRML 4.5 and 10.6)."""

import numpy as np
from scipy import special, stats

from regression import AdditiveClassifier
from regression.demos.slide import Demo, legend_below, slide
from regression.plots.style import BLUE, GREY, ORANGE

METHODS = {"Laplace": ("evidence", BLUE), "variational": ("variational", ORANGE)}


def demo() -> Demo:
    rng = np.random.default_rng(4)
    x = np.sort(rng.normal(size=20))
    x -= np.median(x)
    x /= np.ptp(np.quantile(x, [0.05, 0.95])) / 3.29  # the units in which the prior is stated
    t = rng.random(20) < special.expit(2.5 * x)

    # With two weights, a grid gives the exact posterior.
    intercepts, slopes = np.linspace(-5, 5, 201), np.linspace(-2, 14, 321)
    a, b = (each[..., None] for each in np.meshgrid(intercepts, slopes))
    joint = special.log_expit((2 * t - 1) * (a + b * x)).sum(axis=-1, keepdims=True)
    joint = np.exp(joint + stats.cauchy.logpdf(a, 0, 10) + stats.cauchy.logpdf(b, 0, 2.5))
    exact, step = joint / joint.sum(), slopes[1] - slopes[0]
    mean = (exact * b).sum()
    numbers = {
        "exact: slope": mean,
        "exact: std": np.sqrt((exact * (b - mean) ** 2).sum()),
        "exact: log evidence": np.log(joint.sum() * step**2),
    }

    figure, (left, right) = slide("Two Gaussians for a posterior that is not one", 1, 2)
    grid = np.linspace(-3, 3, 61)
    left.fill_between(slopes, exact.sum(axis=(1, 2)) / step, color=GREY, alpha=0.25, label="exact")
    predictive = (exact * special.expit(a + b * grid)).sum(axis=(0, 1))
    right.plot(grid, predictive, color=GREY, alpha=0.25, linewidth=9)
    for name, (solver, colour) in METHODS.items():
        model = AdditiveClassifier("x", solver=solver).fit({"x": x}, t)
        slope = model.coefficients()["x"]
        left.plot(slopes, stats.norm.pdf(slopes, slope.mean, slope.std), color=colour, label=name)
        right.plot(grid, model.predict_proba({"x": grid})[:, 1], color=colour)
        numbers[f"{name}: slope"] = slope.mean
        numbers[f"{name}: std"] = slope.std
        numbers[f"{name}: log evidence"] = model.log_evidence_
    right.plot(x, t, "o", color="black", markerfacecolor="white")
    left.set(title="The posterior of the slope", xlabel="slope", ylabel="density", ylim=(0, None))
    right.set(title="The predictive probability", xlabel="x", ylabel="p(t = 1 | x)")
    legend_below(figure, left)
    return Demo(
        figure,
        numbers,
        "Twenty points rule out a small slope more firmly than a large one, so the posterior is "
        "skewed. Laplace's Gaussian sits on its mode, below its mean. The variational Gaussian "
        "lies nearer the mean but is too narrow, and its evidence is a lower bound. The "
        "predictions differ much less than the posteriors do.",
    )
