"""The evidence as a function of α and β, and three ways to climb it."""

import numpy as np

from regression import EMRegression, EvidenceRegression, GaussianBasis, VariationalRegression
from regression.demos.slide import Demo, noisy_sine, slide
from regression.plots.solvers import PATH_STYLES, PRECISIONS, draw_gap

START = (300.0, 0.3)


def demo() -> Demo:
    X, t = noisy_sine(25, 0.2, seed=1)
    design = GaussianBasis(20, width=2).fit_transform(X)
    models = {
        "evidence": EvidenceRegression(init=START, standardize=False),
        "em": EMRegression(init=START, standardize=False),
        "variational": VariationalRegression(init=START, standardize=False),
    }
    figure, (surface, gaps) = slide("Three iterations climb the same hill", 1, 2)
    numbers: dict[str, float] = {}
    for name, model in models.items():
        model.fit(design, t)
        surface.plot(*model.precision_trace_.T, **PATH_STYLES[name])
        draw_gap(gaps, name, model)
        numbers |= {f"{name}: iterations": model.n_iter_, f"{name}: α": model.weight_precision_}
        numbers[f"{name}: β"] = model.noise_precision_

    alpha, beta = np.meshgrid(np.geomspace(0.1, 1000, 150), np.geomspace(0.2, 300, 150))
    depth = models["evidence"].log_evidence_ - models["evidence"].log_evidence(alpha, beta)
    levels = [1, 2, 5, 10, 20, 30, 40, 80, 160]
    lines = surface.contour(alpha, beta, depth, levels, colors="grey", linewidths=1, zorder=0)
    surface.set(xscale="log", yscale="log", xlabel=PRECISIONS[0], ylabel=PRECISIONS[1])
    surface.clabel(lines, fmt="−%g", fontsize=11)
    surface.set_title("Log evidence, in nats from its peak")
    surface.annotate("start", START, (10, -5), textcoords="offset points")
    gaps.set_title("Convergence")
    gaps.legend()
    return Demo(
        figure,
        numbers,
        "The evidence updates and EM end at the same maximum. The first takes long strides; EM "
        "takes short ones, none of which goes down. Under vague priors variational Bayes follows "
        "nearly EM's path, but ends with a distribution over α and β instead of a point.",
    )
