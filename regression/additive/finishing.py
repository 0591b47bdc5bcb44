"""From a solver's answer to a `Model` and its table of coefficients."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from regression.additive.model import Model, Noise, Scale
from regression.additive.reweighting import Weighted, inflation
from regression.checks import Array
from regression.posterior.conditional import Conditional, matrix_function
from regression.solvers import em, evidence, gibbs, peak, variational
from regression.solvers.priors import TermPrior
from regression.terms.design import Design
from regression.terms.linear import Linear, Ridge

_ITERATIVE = {"evidence": evidence, "em": em, "variational": variational}
SOLVERS = (*_ITERATIVE, "gibbs")
#: The draws of the weights' mean are kept as this many principal components.
_COMPONENTS = 64


class Coefficient(NamedTuple):
    """A posterior mean and standard deviation, and the ends of a central credible interval."""

    mean: float
    std: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Coefficients:
    """Each coefficient's Student-t posterior, in the user's units."""

    names: list[str]
    means: Array
    stds: Array
    dofs: Array

    def table(self, level: float) -> dict[str, Coefficient]:
        halves = special.stdtrit(self.dofs, (1 + level) / 2) * self.stds
        rows = np.column_stack([self.means, self.stds, self.means - halves, self.means + halves])
        return {
            name: Coefficient(*row) for name, row in zip(self.names, rows.tolist(), strict=True)
        }


def solve(
    fit: Weighted,
    prior: TermPrior,
    solver: str,
    init: tuple[float, float] | None,
    rng: np.random.Generator,
) -> Weighted:
    """Run the chosen solver on the rows as they are now weighted, from `init` or from the top."""
    at, equations = fit.solution.top, fit.solution.top.equations
    if equations.known_noise and (not at.roots or equations.tilt is not None):
        return fit  # there is no precision to learn, or Laplace's evidence is at its maximum
    if init is None:
        # A model with many effective parameters gains nothing from the last fraction of a nat.
        tol = 1e-7 if prior.flat or solver in ("em", "variational") else (at.gamma / 2000) ** 2
        solution = peak.peak(equations, prior, (at.roots, at.beta), tol)
        solution = replace(solution, trace=np.append(fit.solution.trace[:-1], solution.trace))
        first = solution.top
    else:
        roots = [math.sqrt(init[0]) * np.eye(len(root)) for root in at.roots]
        first = Conditional(equations, roots, 1.0 if equations.known_noise else init[1])
    if solver == "gibbs":
        solution = gibbs.sample_terms(first, prior, rng)
    elif solver != "evidence" or init is not None:
        solution = _ITERATIVE[solver].solve_terms(first, prior)
    return replace(
        fit, solution=replace(solution, converged=solution.converged and fit.solution.converged)
    )


def finish(
    design: Design, scale: Scale, means: Array, fit: Weighted, prior: TermPrior
) -> tuple[Model, Coefficients]:
    """Add the uncertainty of the precisions to that of the weights.

    By Kass and Steffey (1989) it adds J V Jᵀ, where V is their covariance and J holds the
    derivatives of the weights' mean. A sampler gives the same from its draws.
    """
    at, draws = fit.solution.top, fit.solution.means
    derivatives = peak.derivatives(at, prior)
    root, weights, wider = derivatives.covariance_root(), at.gaussian(), inflation(fit.tails)
    if fit.curves is not None:
        # Errors in the rows' weights raise the true variance, and lower its estimate as much.
        wider *= 1 + 4 / fit.curves.dof
    if draws is not None:
        mean = draws.mean(axis=0)
        _, sizes, axes = np.linalg.svd((draws - mean) / math.sqrt(len(draws)), full_matrices=False)
        weights = replace(weights, mean=mean, shifts=(axes.T * sizes)[:, :_COMPONENTS])
    elif not prior.flat:
        weights = replace(weights, shifts=derivatives.mean @ root)
    weights = replace(
        weights,
        root=weights.root * math.sqrt(wider),
        level_covariances=weights.level_covariances * wider,
    )
    noise = None
    residual_dof = max(at.equations.count - at.gamma, 1.0) / (1 + 3 / fit.tails)
    if not at.equations.known_noise:
        dof = residual_dof if fit.curves is None else min(residual_dof, fit.curves.dof)
        noise = Noise(1 / at.beta, max(dof, 1.0), fit.tails, fit.curves)
    covariances = [matrix_function(np.reciprocal, precision) for precision in at.precisions]
    determined = [float(np.trace(gamma)) for gamma in at.determined]
    model = Model(design, scale, weights, noise, covariances, determined, means)

    names, contrasts = _contrasts(design, means, len(weights.mean))
    values = scale.unit * (weights.mean @ contrasts)
    values[0] += scale.centre
    stds = scale.unit * np.sqrt(weights.variances(contrasts[: len(weights.root)]))
    dofs = peak.degrees_of_freedom(at, root, contrasts)
    if noise is not None and (fit.curves is not None or fit.tails < math.inf):
        dofs = np.minimum(dofs, residual_dof).clip(1)
    return model, Coefficients(names, values, stds, dofs)


def _contrasts(design: Design, means: Array, size: int) -> tuple[list[str], Array]:
    """Each coefficient as a column over the weights. The intercept has smooths at their means."""
    linear = design.linear
    columns, places = list(linear.columns), list(range(linear.size))
    for curve, span in zip(design.curves, design.spans[1:], strict=True):
        if isinstance(curve, Ridge):
            columns += curve.inputs.columns
            places += range(span.start, span.stop)
    slopes = Linear([], columns)
    functions = np.zeros((slopes.size, design.n_functions))
    functions[0] = means
    functions[:, places] = slopes.to_user_units()
    shown = np.ones(slopes.size, bool)
    for name in design.implied:
        place, factor = linear.slope_of(name)
        functions[0] += functions[place] * (factor.centre + factor.scale * means[place])
        shown[place] = False
    # A slope that is also in a ridge is the sum of the two, and is kept under its later place.
    rows = {label: row for row, label in enumerate(slopes.labels(design.variables)) if shown[row]}
    contrasts = design.rotate(functions[list(rows.values())].T)
    return list(rows), np.pad(contrasts, ((0, size - len(contrasts)), (0, 0)))
