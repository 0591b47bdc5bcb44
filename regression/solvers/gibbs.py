"""Gibbs sampling of the model that variational Bayes approximates (PRML 11.3)."""

import numpy as np

from regression.checks import Array
from regression.posterior.mixture import Mixture
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import Precisions
from regression.solvers.priors import Priors

CHAINS = 4
_BINS = 32


def sample(
    spectrum: Spectrum,
    priors: Priors,
    start: Precisions | None,
    sweeps: int,
    rng: np.random.Generator,
) -> Array:
    """(α, β) of each chain at the start and after each sweep, of shape (chains, sweeps + 1, 2).

    A sweep draws w | α, β, then α | w and β | w. Weights that the data do not touch are
    integrated out. Those conditionals crawl when the signal is weak or M is near N, so the sweep
    ends with a Metropolis step on ln(α/β) with w and β integrated out, and a fresh β.
    """
    curve = Curve(spectrum, priors)
    # Without the arbitrary signs of the axes, a seed's draws survive a reordering of columns.
    values, targets = spectrum.eigenvalues, np.abs(spectrum.projections)
    singular = np.sqrt(values)
    nodes, masses = curve.quadrature()
    spread = max(np.sqrt(masses @ (nodes - masses @ nodes) ** 2), nodes[1] - nodes[0])
    if start is None:  # further apart than the posterior's draws, as R-hat assumes
        ratio = np.exp(masses @ nodes + spread * np.linspace(-2, 2, CHAINS))
        beta = curve.shape / curve.rate(ratio)
    else:
        ratio, beta = np.full(CHAINS, start[0] / start[1]), np.full(CHAINS, start[1])

    size = (sweeps, CHAINS)
    for_alpha = rng.standard_gamma(priors.a + len(values) / 2, size).clip(1e-100)
    for_beta = rng.standard_gamma(priors.c + spectrum.n_observations / 2, size)
    for_fresh_beta = rng.standard_gamma(curve.shape, size)
    jumps, allowances = 2.4 * spread * rng.standard_normal(size), rng.standard_exponential(size)
    ratios, betas = np.empty((2, sweeps + 1, CHAINS))
    ratios[0], betas[0] = ratio, beta
    pair = np.empty((2, CHAINS))
    for sweep in range(sweeps):
        inverse = 1 / (ratio[:, None] + values)
        noise = rng.standard_normal(inverse.shape) * np.sqrt(inverse / beta[:, None])
        weights = singular * targets * inverse + noise
        errors = targets - singular * weights
        alpha = for_alpha[sweep] / (priors.b + np.vecdot(weights, weights) / 2)
        beta = for_beta[sweep] / (priors.d + (spectrum.residual + np.vecdot(errors, errors)) / 2)

        pair[0] = np.log(alpha / beta)
        pair[1] = (pair[0] + jumps[sweep]).clip(-600, 600)
        heights, rates = curve.height_and_rate(pair)
        accepted = heights[0] - heights[1] < allowances[sweep]
        ratios[sweep + 1] = ratio = np.exp(np.where(accepted, pair[1], pair[0]))
        betas[sweep + 1] = beta = for_fresh_beta[sweep] / np.where(accepted, rates[1], rates[0])
    return np.stack([(ratios * betas).T, betas.T], axis=-1)


def diagnose(draws: Array) -> tuple[Array, Array]:
    """The bulk effective sample size and the rank-normalised split R-hat, of α and of β."""
    from arviz_stats.base import array_stats

    logs = np.log(draws).transpose(2, 0, 1)
    return array_stats.ess(logs), array_stats.rhat(logs)


def mixtures(spectrum: Spectrum, priors: Priors, draws: Array) -> tuple[Mixture, Mixture]:
    """The draws binned by their ratio: as Gaussians, and with β integrated out in each bin."""
    alpha, beta = draws.reshape(-1, 2).T
    x = np.log(alpha / beta)
    bins = np.unique(np.digitize(x, np.linspace(x.min(), x.max(), _BINS)), return_inverse=True)[1]
    counts = np.bincount(bins)
    centres, variances = np.bincount(bins, x) / counts, np.bincount(bins, 1 / beta) / counts
    shares = counts / len(x)
    return (
        Mixture(shares, np.exp(centres), variances, variances),
        Curve(spectrum, priors).student_mixture(centres, shares),
    )
