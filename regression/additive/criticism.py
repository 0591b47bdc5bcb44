"""What the residuals say about a fit: how good it is, and what it misses."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from regression.additive.model import Model
from regression.additive.patterns import find_patterns
from regression.additive.problem import Problem
from regression.additive.reweighting import FALSE_ALARM, NEGLIGIBLE_SHIFT, Weighted
from regression.checks import Array
from regression.noise import logistic
from regression.noise.predictive import Predictive
from regression.posterior.conditional import Conditional
from regression.terms.table import Indices, evenly

#: Patterns are sought in this many rows, and their residuals are kept for plots.
KEPT_ROWS = 5_000
#: Columns are collinear if their correlation matrix has an eigenvalue below this, which allows for
#: a column that was converted from another and then rounded.
_SINGULAR = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """A fit's criticism of itself. Rows are counted from 0.

    Attributes
    ----------
    r_squared : float
        The share of the variance of y, or of ln y, that the fit explains. For a classifier it is
        Tjur's: the mean probability in the one class, less that in the other.
    loo_log_density : float
        The mean log density of a row when it is left out, with the precisions held as they are.
    loo_error : float
        The root mean square error in y, or ln y, of rows left out; or the share misclassified.
    outliers : ndarray of int
        The rows that lie further out than Gaussian noise would put any, or than skewed noise would
        where the fit found that. The farthest comes first.
    findings : dict
        A sentence under "curvature", "uneven noise", "correlation", "collinearity" or "skew", for
        each that shows.
    rows, fitted, residuals : ndarray
        Up to 5,000 rows for plots, with their fitted y and their residuals. Those are scaled to be
        standard normal if the model is right; a classifier's are Pearson's.
    """

    r_squared: float
    loo_log_density: float
    loo_error: float
    outliers: Indices
    findings: dict[str, str]
    rows: Indices
    fitted: Array
    residuals: Array


def criticise(
    problem: Problem, model: Model, fit: Weighted, numbers: Indices | None = None
) -> Checks:
    """`numbers` are the rows' places in the user's table, if they are not 0, 1, 2, ..."""
    at, target = fit.solution.top, problem.target
    fitted, leverages = problem.fitted(at), problem.leverages(at, fit.weights)
    seen, kept = problem.examined, np.sort(evenly(problem.order, KEPT_ROWS))
    precisions = at.beta * np.broadcast_to(fit.weights, target.shape)[seen]
    loo_variances = leverages[seen] / (1 - leverages[seen]) / precisions
    if model.noise is None:
        probabilities = special.expit(fitted)
        errors = target - probabilities
        left_out = logistic.moderated(fitted[seen] - loo_variances * errors[seen], loo_variances)
        densities = logistic.log_likelihood(target[seen], left_out)
        loo_error = float(np.mean((left_out > 0) != target[seen]))
        r_squared = probabilities[target == 1].mean() - probabilities[target == 0].mean()
        residuals = errors / np.sqrt((probabilities * (1 - probabilities)).clip(1e-12))
        outliers = _rare(special.expit((2 * target - 1) * fitted), -np.abs(residuals))
        shown = probabilities[kept]
    else:
        noise, errors = model.noise, target - fitted
        variances = noise.variances(problem.data, fitted)
        left_out = errors[seen] / (1 - leverages[seen])
        dofs = np.full(len(seen), noise.dof)
        loo = Predictive(np.zeros(len(seen)), loo_variances, variances[seen], noise.tails, dofs)
        densities = loo.log_density(left_out) + model.scale.log_jacobian(target[seen])
        loo_error = model.scale.unit * math.sqrt(np.mean(left_out**2))
        r_squared = 1 - (errors @ errors / len(errors)) / (target.var() or math.inf)
        residuals = errors / np.sqrt(variances * (1 - leverages))
        outliers = find_outliers(residuals, max(len(target) - at.gamma - 1, 1.0), noise.tails)
        if noise.tails < math.inf:
            tails = special.stdtr(noise.tails, -np.abs(residuals)).clip(1e-300)
            residuals = -np.sign(residuals) * special.ndtri(tails)
        shown = model.scale.back(fitted[kept])
    even = model.noise is not None and model.noise.curves is None
    findings = find_patterns(problem, fitted, residuals.clip(-4, 4), kept, even, numbers is None)
    findings |= _collinearity(model, at)
    if model.noise is not None and model.noise.tails < math.inf:
        findings |= _skew(errors[kept] / np.sqrt(variances[kept]))
    if fit.outliers is not None:
        outliers = fit.outliers
        findings["skew"] = (
            "The residuals look skewed. The fit is of averages, but its intervals for new rows are "
            "symmetric; try another scale for the target."
        )
    places = (outliers, kept) if numbers is None else (numbers[outliers], numbers[kept])
    scores = float(r_squared), float(densities.mean()), loo_error
    return Checks(*scores, places[0], findings, places[1], shown, residuals[kept])


def _collinearity(model: Model, at: Conditional) -> dict[str, str]:
    """The slopes of whose columns some combination is about zero in every row."""
    size = model.design.linear.size
    gram = at.equations.gram[:size, :size]
    norms = np.sqrt(gram.diagonal()).clip(1e-100)
    values, vectors = np.linalg.eigh(gram / np.outer(norms, norms))
    places = np.flatnonzero((vectors[1:, values < _SINGULAR] ** 2).sum(axis=1) > 1e-3) + 1
    labels = model.design.linear.labels(model.design.variables)
    return collinear([labels[place] for place in places])


def collinear(names: list[str]) -> dict[str, str]:
    """The finding for inputs of which one follows from the others, if there are any."""
    listed = ", ".join(map(repr, names[:6])) + ", ..." * (len(names) > 6)
    sentence = (
        f"The weights of {listed} cannot be told apart from the others, as one input follows from "
        "the rest; try leaving out a column or an interaction."
    )
    return {"collinearity": sentence} if names else {}


def _skew(residuals: Array) -> dict[str, str]:
    """Student-t noise follows the bulk of the rows, which lies to one side of a skewed mean."""
    residuals = residuals.clip(*np.quantile(residuals, [0.01, 0.99]))
    shift = residuals.mean() / (residuals.std() + 1e-300)
    if abs(shift) < max(
        -special.ndtri(FALSE_ALARM / 2) / math.sqrt(len(residuals)), NEGLIGIBLE_SHIFT
    ):
        return {}
    return {
        "skew": f"The residuals are skewed, so predictions are typical values, which lie "
        f'{"below" if shift > 0 else "above"} the average; try noise="gaussian" for averages.'
    }


def _rare(probabilities: Array, keys: Array) -> Indices:
    """The rows whose probability is small even after Bonferroni's correction, sorted by key."""
    rows = np.flatnonzero(probabilities < FALSE_ALARM / len(keys))
    return rows[np.argsort(keys[rows])]


def find_outliers(residuals: Array, dof: float, tails: float) -> Indices:
    """Bonferroni's test of each residual against the noise of the other rows."""
    limit = -special.stdtrit(dof, FALSE_ALARM / (2 * len(residuals)))
    if tails < math.inf:  # the Gaussian that fits the bulk of the rows
        limit *= np.median(np.abs(residuals)) / special.ndtri(0.75)
    else:  # the same limit for a residual that has itself raised the fitted noise
        limit *= math.sqrt((dof + 1) / (dof + limit**2))
    rows = np.flatnonzero(np.abs(residuals) > limit)
    return rows[np.argsort(-np.abs(residuals[rows]))]
