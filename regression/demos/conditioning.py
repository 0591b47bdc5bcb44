"""The conditional and the marginal of a two-dimensional Gaussian (PRML 2.3.1 and 2.3.2)."""

import numpy as np
from scipy import stats

from regression import gaussian_conditional, gaussian_marginal
from regression.demos.slide import Demo, slide
from regression.plots.style import BLUE, GREY, RED

MEAN, COVARIANCE, SEEN = [0.0, 0.0], [[1.0, 0.8], [0.8, 1.0]], 1.5


def demo() -> Demo:
    marginal = gaussian_marginal(MEAN, COVARIANCE, keep=[1])
    conditional = gaussian_conditional(MEAN, COVARIANCE, given={0: SEEN})

    figure, (joint, slices) = slide("Observing x moves and narrows y", 1, 2)
    axis = np.linspace(-3.2, 3.2, 200)
    density = stats.multivariate_normal(MEAN, COVARIANCE).pdf(np.dstack(np.meshgrid(axis, axis)))
    joint.contourf(axis, axis, density, np.linspace(0.005, density.max(), 8), cmap="Blues")
    means = [gaussian_conditional(MEAN, COVARIANCE, given={0: x}).mean[0] for x in axis[[0, -1]]]
    joint.plot(axis[[0, -1]], means, "--", color=GREY, label="mean of y given x")
    joint.axvline(SEEN, color=RED, label=f"observed x = {SEEN}")
    joint.set(title="The joint density p(x, y)", xlabel="x", ylabel="y")
    for distribution, colour, label in (
        (marginal, BLUE, "marginal p(y)"),
        (conditional, RED, f"conditional p(y | x = {SEEN})"),
    ):
        slices.plot(distribution.pdf(axis), axis, color=colour, label=label)
        slices.fill_betweenx(axis, distribution.pdf(axis), color=colour, alpha=0.15, linewidth=0)
    slices.set(title="Summed over x, and sliced at x", xlabel="density", ylim=joint.get_ylim())
    joint.legend(loc="upper left")
    slices.legend(loc="lower right")
    numbers = {
        "mean of y": marginal.mean[0],
        "std of y": marginal.cov[0, 0] ** 0.5,
        "mean of y given x": conditional.mean[0],
        "std of y given x": conditional.cov[0, 0] ** 0.5,
    }
    return Demo(
        figure,
        numbers,
        "A slice through a Gaussian is a Gaussian. Its mean is linear in the observed value, and "
        "its variance shrinks by the factor 1 − ρ², whatever was observed. "
        "Bayesian linear regression and Gaussian processes are this one step in more dimensions.",
    )
