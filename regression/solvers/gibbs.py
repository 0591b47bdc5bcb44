"""Gibbs sampling of the model that variational Bayes approximates (PRML 11.3)."""

import numpy as np
from scipy import linalg

from regression.checks import Array
from regression.posterior.conditional import Conditional, matrix_function
from regression.posterior.mixture import Mixture
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import Curve
from regression.solvers.iteration import Precisions, TermSolution
from regression.solvers.peak import derivatives, directions, moved, peak
from regression.solvers.priors import Priors, TermPrior

CHAINS = 4
#: Enough values of the ratio to stand for all the draws in a prediction.
_BINS = 32
#: The best random-walk step for a bell in one dimension, in units of its standard deviation.
_JUMP = 2.4
#: Beyond this, exp(x) times an eigenvalue would leave the range of float64.
_FURTHEST = 600.0
#: With many terms, each chain keeps this many sweeps, after a fifth as many that it discards.
_TERM_SWEEPS = 400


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
    std = max(np.sqrt(masses @ (nodes - masses @ nodes) ** 2), nodes[1] - nodes[0])
    if start is None:  # further apart than the posterior's draws, as R-hat assumes
        ratio = np.exp(masses @ nodes + std * np.linspace(-2, 2, CHAINS))
        beta = curve.shape / curve.rate(ratio)
    else:
        ratio, beta = np.full(CHAINS, start[0] / start[1]), np.full(CHAINS, start[1])

    # A NumPy call costs more than its arithmetic on four chains, so all that can be is drawn first.
    size = (sweeps, CHAINS)
    for_alpha = rng.standard_gamma(priors.a + len(values) / 2, size).clip(1e-100)
    for_ratio = for_alpha / rng.standard_gamma(priors.c + spectrum.n_observations / 2, size)
    for_beta = rng.standard_gamma(curve.shape, size)
    jumps = np.zeros((sweeps, 2, CHAINS))
    jumps[:, 1] = _JUMP * std * rng.standard_normal(size)
    allowances = rng.standard_exponential(size)
    signal, twice_b, twice_d = singular * targets, 2 * priors.b, 2 * priors.d + spectrum.residual
    path = [(ratio, beta)]
    for gammas, jump, allowance, gamma in zip(for_ratio, jumps, allowances, for_beta, strict=True):
        shifted = ratio[:, None] + values
        weights = signal / shifted
        weights += rng.standard_normal(shifted.shape) / np.sqrt(shifted * beta[:, None])
        errors = targets - singular * weights
        # α | w and β | w, of which the Metropolis step needs only the ratio.
        ratio = (
            gammas * (twice_d + np.vecdot(errors, errors)) / (twice_b + np.vecdot(weights, weights))
        )

        x = np.minimum(np.maximum(np.log(ratio) + jump, -_FURTHEST), _FURTHEST)
        heights, rates = curve.height_and_rate(x)
        accepted = heights[0] - heights[1] < allowance
        ratio = np.exp(np.where(accepted, x[1], x[0]))
        beta = gamma / np.where(accepted, rates[1], rates[0])
        path.append((ratio, beta))
    ratios, betas = np.transpose(path, (1, 2, 0))
    return np.stack([ratios * betas, betas], axis=-1)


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


def sample_terms(first: Conditional, prior: TermPrior, rng: np.random.Generator) -> TermSolution:
    """The same sweep with a precision for each term. Its Metropolis step rescales them all.

    The solution lies at the mean of the log precisions, and has converged if R-hat is below 1.1.
    """
    equations = first.equations
    top = peak(equations, prior, (first.roots, first.beta)).top
    # Along these coordinates a precision matrix keeps its shape, so the proposal is symmetric.
    scalings = [np.trace(directions(block.size), axis1=1, axis2=2) for block in equations.blocks]
    along = linalg.block_diag(*scalings, 1.0).T
    jumps = along @ np.linalg.pinv(along) @ derivatives(top, prior).covariance_root()
    jumps *= _JUMP / np.sqrt(along.shape[1])
    logs, betas, means, trace = [], [], [], []
    for _ in range(CHAINS):
        at = moved(first, jumps @ rng.standard_normal(len(jumps)))
        for sweep in range(-_TERM_SWEEPS // 5, _TERM_SWEEPS):
            at = _sweep_terms(at, prior, rng)
            trial = moved(at, jumps @ rng.standard_normal(len(jumps)))
            if prior.objective(at) - prior.objective(trial) < rng.standard_exponential():
                at = trial
            if sweep >= 0:
                logs.append([matrix_function(np.log, each) for each in at.precisions])
                betas.append(at.beta)
                means.append(at.mean)
                trace.append(prior.objective(at))
    roots = [matrix_function(np.exp, np.mean(each, axis=0) / 2) for each in zip(*logs, strict=True)]
    middle = Conditional(equations, roots, float(np.exp(np.log(betas).mean())))
    sizes = np.exp([[each.diagonal().mean() for each in draw] for draw in logs])
    r_hat = diagnose(np.column_stack([sizes, betas]).reshape(CHAINS, _TERM_SWEEPS, -1))[1]
    return TermSolution(middle, np.array(trace), bool(r_hat.max() < 1.1), np.array(means))


def _sweep_terms(at: Conditional, prior: TermPrior, rng: np.random.Generator) -> Conditional:
    """Draw w, then each term's Ψ and precision, then β."""
    equations, roots = at.equations, []
    weights = at.draw(rng)
    squares, errors = at.block_squares(weights), at.misfit_of(weights)
    for block, square, old in zip(equations.blocks, squares, at.precisions, strict=True):
        dof = prior.dof(block.size)
        rate = _wishart_root(2 * dof, prior.shifted(old), rng)
        roots.append(_wishart_root(block.levels + dof, square + rate @ rate.T, rng))
    return Conditional(equations, roots, rng.chisquare(equations.count) / errors)


def _wishart_root(dof: int, inverse_scale: Array, rng: np.random.Generator) -> Array:
    """A square root of a Wishart draw, by Bartlett's decomposition."""
    size = len(inverse_scale)
    lower = np.tril(rng.standard_normal((size, size)), -1)
    lower[range(size), range(size)] = np.sqrt(rng.chisquare(dof - np.arange(size)))
    return matrix_function(lambda x: x**-0.5, inverse_scale) @ lower
