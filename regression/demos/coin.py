"""A coin's bias under a Beta prior (PRML 2.1)."""

import numpy as np
from matplotlib.axes import Axes

from regression import beta_bernoulli, beta_bernoulli_log_evidence
from regression.demos.slide import Demo, slide
from regression.plots.style import BLUE, GREEN, GREY, RED

BIAS, TOSSES, ORDERINGS = 0.7, 500, 200
PRIORS = {
    "flat prior": ((1, 1), BLUE),
    "confident and wrong": ((10, 40), RED),
    "confident and right": ((35, 15), GREEN),
}


def demo() -> Demo:
    rng = np.random.default_rng(0)
    tosses = rng.permutation(np.arange(TOSSES) < BIAS * TOSSES)
    orderings = rng.permuted(np.tile(tosses, (ORDERINGS, 1)), axis=1)
    figure, panels = slide("Enough tosses outweigh any prior", 2, 3)
    bias, numbers = np.linspace(0, 1, 400), {"true bias": BIAS}
    for top, bottom, (name, (prior, colour)) in zip(
        panels, panels[3:], PRIORS.items(), strict=False
    ):
        top.plot(bias, beta_bernoulli([], prior).pdf(bias), "--", color=colour, label="prior")
        for n, opacity in ((10, 0.3), (100, 0.6), (TOSSES, 1.0)):
            posterior = beta_bernoulli(tosses[:n], prior)
            top.plot(bias, posterior.pdf(bias), color=colour, alpha=opacity, label=f"{n} tosses")
        top.axvline(BIAS, color=GREY, linestyle=":")
        top.set(title=f"{name}: Beta{prior}", xlabel="probability of heads", ylim=(0, 22))
        _draw_distance(bottom, orderings, prior, colour)
        numbers[f"{name}: posterior mean"] = posterior.mean()
        numbers[f"{name}: log evidence"] = beta_bernoulli_log_evidence(tosses, prior)
    for panel, label in ((panels[0], "density"), (panels[3], "distance from prior mean")):
        panel.set_ylabel(label)
        panel.legend(loc="upper left")
    return Demo(
        figure,
        numbers,
        "A Beta(a, b) prior counts as a + b earlier tosses. A confident prior that is right barely "
        "moves and has the highest evidence; a wrong one is dragged slowly to the truth. The path "
        "depends on the order of the tosses, but the final posterior does not.",
    )


def _draw_distance(panel: Axes, orderings: np.ndarray, prior: tuple[int, int], colour: str) -> None:
    (a, b), seen = prior, np.arange(1, TOSSES + 1)
    distance = abs((a + orderings.cumsum(axis=1)) / (a + b + seen) - a / (a + b))
    mean, std = distance.mean(axis=0), distance.std(axis=0)
    panel.semilogx(seen, mean, color=colour, label=f"mean of {ORDERINGS} orderings")
    band = mean - std, mean + std
    panel.fill_between(
        seen, *band, color=colour, alpha=0.25, linewidth=0, label="± one standard deviation"
    )
    panel.plot(seen, distance[0], color=GREY, linewidth=1, label="one ordering")
    panel.set(xlabel="tosses", ylim=(0, 0.6))
