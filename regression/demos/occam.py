"""Model comparison by the evidence, after PRML figures 3.13, 3.14 and 10.9."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from regression import (
    ConjugateRegression,
    EvidenceRegression,
    PolynomialBasis,
    VariationalRegression,
    rank_bases,
)
from regression.demos.slide import Demo, noisy_sine, slide
from regression.plots.style import BLUE, GREEN, GREY, ORANGE, RED

DEGREES = range(10)


def demo() -> Demo:
    (X, t), (X_new, t_new) = noisy_sine(15, 0.25, seed=1), noisy_sine(2000, 0.25, seed=0)
    inside = (X.min() < X_new[:, 0]) & (X_new[:, 0] < X.max())
    X_new, t_new = X_new[inside], t_new[inside]
    # The constant shares the weights' prior. Under an intercept's flat prior the evidence would be
    # a density of only N − 1 numbers, which cannot be compared with the likelihood of all N.
    bases = [PolynomialBasis(degree, include_bias=True) for degree in DEGREES]
    by_evidence, by_bound = (
        sorted(rank_bases(X, t, bases, kind(fit_intercept=False)), key=lambda at: at.basis.degree)
        for kind in (EvidenceRegression, VariationalRegression)
    )
    likelihood, plain_error, bayes_error = [], [], []
    for basis, _, _, model in by_evidence:
        least_squares = np.polynomial.Polynomial.fit(X[:, 0], t, basis.degree)
        residuals = t - least_squares(X[:, 0])
        likelihood.append(stats.norm.logpdf(residuals, scale=residuals.std()).sum())
        plain_error.append(np.sqrt(np.mean((t_new - least_squares(X_new[:, 0])) ** 2)))
        bayes_error.append(np.sqrt(np.mean((t_new - model.predict(X_new)) ** 2)))
    evidence, bound = ([each.score for each in ranking] for ranking in (by_evidence, by_bound))

    figure, (scores, errors, data_sets) = slide(
        "The evidence prefers the simplest model that fits", 1, 3
    )
    scores.plot(DEGREES, likelihood, "o-", color=RED, label="maximum log likelihood")
    scores.plot(DEGREES, evidence, "s-", color=GREEN, label="log evidence")
    scores.plot(DEGREES, bound, "^-", color=BLUE, label="ELBO")
    scores.set(title="On 15 training points", ylabel="nats")
    errors.plot(DEGREES, plain_error, "o-", color=RED, label="least squares")
    errors.plot(DEGREES, bayes_error, "s-", color=GREEN, label="posterior mean")
    errors.set(title="On new points", ylabel="root-mean-square error", ylim=(0, 1))
    for panel in (scores, errors):
        panel.axvline(int(np.argmax(evidence)), color=GREY, linestyle=":")
        panel.set(xlabel="degree", xticks=DEGREES)
    _draw_evidence_of_every_data_set(data_sets)
    for panel in figure.axes:
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12))
    curves = {"likelihood": likelihood, "evidence": evidence, "ELBO": bound}
    numbers = {f"degree of highest {name}": float(np.argmax(each)) for name, each in curves.items()}
    best = int(np.argmax(evidence))
    numbers["least gap from likelihood down to evidence"] = min(np.subtract(likelihood, evidence))
    numbers[f"test error at degree {best}"] = bayes_error[best]
    numbers["test error of least squares at degree 9"] = plain_error[-1]
    return Demo(
        figure,
        numbers,
        "The likelihood rises with every added term, and so leads to overfitting. The evidence is "
        "its average over the prior, so it is always lower. A flexible model shares its evidence "
        "among many possible data sets, so the evidence peaks at a model that is just flexible "
        "enough, without any held-out data.",
    )


def _draw_evidence_of_every_data_set(panel: Axes) -> None:
    """Data sets of one point, at x = 1 where every monomial is 1, so that each is a number."""
    possible = np.linspace(-7, 7, 71)
    for degree, colour in ((0, ORANGE), (3, GREEN), (15, BLUE)):
        model, design = ConjugateRegression(1, 16, fit_intercept=False), np.ones((1, degree + 1))
        density = np.exp([model.fit(design, [t]).log_evidence_ for t in possible])
        panel.plot(possible, density, color=colour, label=f"degree {degree}")
    panel.axvline(2.1, color=GREY, linestyle=":")
    panel.text(2.4, 0.25, "observed", color=GREY)
    panel.set(
        title="Each curve has area 1", xlabel="data set (one point, t)", ylabel="evidence p(t)"
    )
