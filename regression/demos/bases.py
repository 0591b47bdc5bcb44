"""Basis functions, the eigenvalues of a design, and γ, after PRML figures 3.1, 3.15 and 3.16."""

import numpy as np
from matplotlib.axes import Axes

from regression import (
    ConjugateRegression,
    EvidenceRegression,
    GaussianBasis,
    PolynomialBasis,
    SigmoidBasis,
)
from regression.demos.slide import GRID, Demo, noisy_sine, slide
from regression.plots.style import BLUE, GREEN, GREY, RED

SIZE, POINTS = 12, 30


def demo() -> Demo:
    figure, panels = slide(f"{SIZE} weights, of which the data determine only γ", 2, 3)
    gaussians = GaussianBasis(SIZE, width=1.2).fit(GRID)
    bases = {
        "Powers of x": PolynomialBasis(SIZE, monomials=True).fit(GRID),
        "Sigmoids": SigmoidBasis(SIZE).fit(GRID),
        "Gaussians": gaussians,
    }
    for panel, (name, basis) in zip(panels, bases.items(), strict=False):
        panel.plot(GRID, basis.transform(GRID), linewidth=1.5)
        panel.set(title=name, xlabel="x", ylabel="φ(x)", xticks=[0, 1], yticks=[0, 1])

    X, t = noisy_sine(POINTS, 0.25, seed=1)
    design = gaussians.transform(X)
    model = EvidenceRegression(fit_intercept=False, standardize=False).fit(design, t)
    alpha, beta = model.weight_precision_, model.noise_precision_
    functions = model.draw_functions(gaussians.transform(GRID), 6, random_state=0, prior=True)
    panels[3].plot(GRID, functions.T, color=BLUE, linewidth=1.5)
    panels[3].set(title="Gaussians: draws from the prior", xlabel="x", ylabel="y(x)", xticks=[0, 1])

    eigenvalues = np.linalg.eigvalsh(beta * design.T @ design)[::-1]
    panels[4].semilogy(range(1, SIZE + 1), eigenvalues, "o", color=GREEN, label="λ")
    panels[4].axhline(alpha, color=RED, linestyle="--", label="fitted α")
    panels[4].set(title="Gaussians: eigenvalues of βΦᵀΦ", xlabel="direction", xticks=[1, 4, 8, 12])
    panels[4].legend()
    _draw_fixed_point(panels[5], design, t, alpha, beta)
    numbers = {
        "weights": SIZE,
        "eigenvalues above α": float(np.sum(eigenvalues > alpha)),
        "γ": model.effective_parameters_,
        "sum of λ/(α + λ)": np.sum(eigenvalues / (alpha + eigenvalues)),
        "α mᵀm": alpha * model.coef_ @ model.coef_,
    }
    return Demo(
        figure,
        numbers,
        "A prior on the weights is a prior on functions. Each eigenvalue λ says how precisely the "
        "data measure one combination of the weights. Where λ is above α the data decide, and "
        "where it is below, the prior does. γ counts the first kind, and the evidence is highest "
        "where γ equals α mᵀm.",
    )


def _draw_fixed_point(
    panel: Axes, design: np.ndarray, t: np.ndarray, alpha: float, beta: float
) -> None:
    alphas = alpha * np.geomspace(1e-3, 100, 50)
    fits = [ConjugateRegression(each, beta, fit_intercept=False).fit(design, t) for each in alphas]
    panel.semilogx(alphas, [fit.effective_parameters_ for fit in fits], color=GREEN, label="γ")
    panel.semilogx(alphas, alphas * [fit.coef_ @ fit.coef_ for fit in fits], GREY, label="α mᵀm")
    panel.axvline(alpha, color=RED, linestyle="--", label="fitted α")
    panel.set(title="The evidence peaks at γ = α mᵀm", xlabel="α", ylim=(0, SIZE + 4))
    panel.legend(loc="upper left")
