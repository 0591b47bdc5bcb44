"""One posterior by variational Bayes, by Gibbs sampling and by quadrature."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import integrate, special

from regression import GaussianBasis, GibbsRegression, VariationalRegression
from regression.demos.slide import Demo, noisy_sine, seconds, slide
from regression.plots.solvers import draw_precision
from regression.plots.style import BLUE, GREY, ORANGE, RED

MODEL: dict[str, Any] = {
    "weight_prior": (1.0, 0.1),
    "noise_prior": (1.0, 0.01),
    "fit_intercept": False,
    "standardize": False,
    "init": (20.0, 2.0),
}


class Quadrature:
    """The exact posterior, as masses on an even grid of ln α and ln β."""

    def __init__(self, model: VariationalRegression, nodes: int) -> None:
        u, v = np.linspace(-3, 5, nodes), np.linspace(-1, 6, nodes)
        self.alpha, self.beta = np.meshgrid(np.exp(u), np.exp(v), indexing="ij")
        self.area = self.alpha * self.beta * (u[1] - u[0]) * (v[1] - v[0])
        log_masses = model.log_joint(self.alpha, self.beta) + np.log(self.area)
        self.log_marginal = float(special.logsumexp(log_masses))
        self.log_masses = log_masses - self.log_marginal
        self.alphas, self.density = np.exp(u), np.exp(self.log_masses).sum(axis=1) / (u[1] - u[0])
        self._below = integrate.cumulative_trapezoid(self.density, u, initial=0)

    def cdf(self, alphas: np.ndarray) -> np.ndarray:
        return np.interp(np.log(alphas), np.log(self.alphas), self._below)


def demo() -> Demo:
    X, t = noisy_sine(15, 0.25, seed=3)
    design = GaussianBasis(12, width=1.5).fit_transform(X)
    variational = VariationalRegression(**MODEL).fit(design, t)
    gibbs = GibbsRegression(**MODEL, n_samples=20_000).fit(design, t)
    exact = Quadrature(variational, 400)

    figure, (marginal, race, bound) = slide("Deterministic against stochastic inference", 1, 3)
    grid = draw_precision(marginal, 0, variational, gibbs)
    marginal.plot(exact.alphas, exact.density, "--", color=RED, label="quadrature")
    marginal.set(title="Posterior of α", xlim=grid[[0, -1]])
    with warnings.catch_warnings(action="ignore"):  # these runs are cut short on purpose
        errors = _draw_race(race, design, t, variational, exact)
        steps = [VariationalRegression(**MODEL, max_iter=n).fit(design, t) for n in range(1, 13)]
    elbo = np.array([step.elbo_ for step in steps])
    coarse = Quadrature(variational, 80)
    kl = np.array([_divergence(step, design, t, coarse) for step in steps])
    bound.bar(range(1, 13), kl, bottom=elbo, color=ORANGE, label="KL(q ‖ posterior)")
    bound.plot(range(1, 13), elbo, "o-", color=BLUE, label="ELBO")
    bound.axhline(exact.log_marginal, color=RED, linestyle="--", label="ln p(t) by quadrature")
    bound.set(title="ln p(t) = ELBO + KL", xlabel="iteration", ylabel="nats", xticks=[1, 4, 8, 12])
    bound.use_sticky_edges = False
    for panel in figure.axes:
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13))
    numbers = {"ln p(t)": exact.log_marginal, "last ELBO": elbo[-1], "last KL": kl[-1]}
    numbers["largest |ELBO + KL − ln p(t)|"] = abs(elbo + kl - exact.log_marginal).max()
    return Demo(
        figure,
        numbers | {f"last error of {name}": error for name, error in errors.items()},
        "Variational Bayes is quick but settles on a posterior that is too narrow, and the KL that "
        "remains is the gap between its bound and ln p(t). Gibbs goes on improving, as one over "
        "the square root of time. Quadrature beats both, but only in a few dimensions.",
    )


def _draw_race(
    panel: Axes, design: np.ndarray, t: np.ndarray, fitted: VariationalRegression, exact: Quadrature
) -> dict[str, float]:
    """Each method's largest error in the cumulative distribution of α, given more and more time."""
    at = exact.alphas

    def variational(iterations: int) -> np.ndarray:
        model = VariationalRegression(**MODEL, max_iter=iterations, tol=0).fit(design, t)
        return model.weight_precision_posterior_.cdf(at)

    def gibbs(draws: int) -> np.ndarray:
        model = GibbsRegression(**MODEL, n_samples=draws, burn_in=20).fit(design, t)
        return np.sort(model.precision_draws_[..., 0], axis=None).searchsorted(at) / draws

    errors = {}
    for name, colour, method, efforts in (
        ("variational", BLUE, variational, (1, 3, 10, 100, 1000)),
        ("Gibbs", GREY, gibbs, (32, 200, 1000, 5000, 25_000)),
        ("quadrature", RED, lambda nodes: Quadrature(fitted, nodes).cdf(at), (8, 16, 50, 150)),
    ):
        missed = [abs(method(effort) - exact.cdf(at)).max() for effort in efforts]
        times = [1000 * seconds(partial(method, effort)) for effort in efforts]
        panel.loglog(times, missed, "o-", color=colour, label=name)
        errors[name] = missed[-1]
    panel.set(
        title="Error against time", xlabel="milliseconds", ylabel="largest error in the CDF of α"
    )
    return errors


def _divergence(
    q: VariationalRegression, design: np.ndarray, t: np.ndarray, exact: Quadrature
) -> float:
    """KL from q to the posterior, without the ELBO: that of (α, β), plus the mean of that of w."""
    alpha, beta = exact.alpha[..., None], exact.beta[..., None]
    # On the axes of ΦᵀΦ, the weights are independent under both distributions.
    eigenvalues, axes = np.linalg.eigh(design.T @ design)
    precisions = alpha + beta * eigenvalues
    shifts = beta * (t @ design @ axes) / precisions - q.coef_ @ axes
    ratios = precisions * np.diag(axes.T @ q.covariance_ @ axes)
    of_weights = (ratios - 1 - np.log(ratios) + precisions * shifts**2).sum(axis=-1) / 2
    log_q = np.log(exact.area) + q.weight_precision_posterior_.logpdf(exact.alpha)
    log_q += q.noise_precision_posterior_.logpdf(exact.beta)
    return float(np.sum(np.exp(log_q) * (log_q - exact.log_masses + of_weights)))
