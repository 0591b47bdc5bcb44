"""What the residuals say about a fit: how good it is, and what it misses."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from regression.additive.model import Model
from regression.additive.problem import Problem
from regression.additive.reweighting import Weighted
from regression.checks import Array
from regression.noise import logistic
from regression.noise.predictive import Predictive
from regression.noise.varying import FITTED
from regression.posterior.conditional import Conditional
from regression.terms.spline import Spline
from regression.terms.table import Indices, evenly

#: The probability that each check raises a false alarm on a model that is right.
_FALSE_ALARM = 0.01
#: Patterns are sought in this many rows, and their residuals are kept for plots.
KEPT_ROWS = 5_000
#: A pattern must also explain this share of the residuals' variance to deserve a sentence.
_NOTICEABLE = 0.005
#: Columns are collinear if their correlation matrix has an eigenvalue below this.
_SINGULAR = 1e-10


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
        The rows that lie further out than Gaussian noise would put any, the farthest first.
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
        variances, left_out = (
            noise.variances(problem.data, fitted),
            errors[seen] / (1 - leverages[seen]),
        )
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
    places = (outliers, kept) if numbers is None else (numbers[outliers], numbers[kept])
    scores = float(r_squared), float(densities.mean()), loo_error
    return Checks(*scores, places[0], findings, places[1], shown, residuals[kept])


def _collinearity(model: Model, at: Conditional) -> dict[str, str]:
    """The slopes that lie along a direction in which their columns sum to zero in every row."""
    size = model.design.linear.size
    gram = at.equations.gram[:size, :size]
    norms = np.sqrt(gram.diagonal()).clip(1e-100)
    values, vectors = np.linalg.eigh(gram / np.outer(norms, norms))
    places = np.flatnonzero((vectors[1:, values < _SINGULAR] ** 2).sum(axis=1) > 1e-6) + 1
    if not len(places):
        return {}
    labels = model.design.linear.labels(model.design.variables)
    names = ", ".join(labels[place] for place in places[:6]) + ", ..." * (len(places) > 6)
    return {
        "collinearity": f"The data cannot tell the effect of {names} from the other terms, so "
        "only the prior limits those coefficients; try leaving out a column or an interaction."
    }


def _skew(residuals: Array) -> dict[str, str]:
    """Student-t noise follows the bulk of the rows, which lies to one side of a skewed mean."""
    residuals = residuals.clip(*np.quantile(residuals, [0.01, 0.99]))
    shift = residuals.mean() / (residuals.std() + 1e-300)
    if abs(shift) < max(-special.ndtri(_FALSE_ALARM / 2) / math.sqrt(len(residuals)), 0.1):
        return {}
    return {
        "skew": f"The residuals are skewed, so predictions are typical values, which lie "
        f'{"below" if shift > 0 else "above"} the average; try noise="gaussian" for averages.'
    }


def _rare(probabilities: Array, keys: Array) -> Indices:
    """The rows whose probability is small even after Bonferroni's correction, sorted by key."""
    rows = np.flatnonzero(probabilities < _FALSE_ALARM / len(keys))
    return rows[np.argsort(keys[rows])]


def find_outliers(residuals: Array, dof: float, tails: float) -> Indices:
    """Bonferroni's test of each residual against the noise of the other rows."""
    limit = -special.stdtrit(dof, _FALSE_ALARM / (2 * len(residuals)))
    if tails < math.inf:  # the Gaussian that fits the bulk of the rows
        limit *= np.median(np.abs(residuals)) / special.ndtri(0.75)
    else:  # the same limit for a residual that has itself raised the fitted noise
        limit *= math.sqrt((dof + 1) / (dof + limit**2))
    rows = np.flatnonzero(np.abs(residuals) > limit)
    return rows[np.argsort(-np.abs(residuals[rows]))]


def _pattern(values: Array, groupings: list[Indices], variance: float) -> float:
    """The least p-value, after Bonferroni, of F tests that the mean differs between bins.

    The values are known to have at least this `variance`, although they may not show it.
    """
    centred, least = values - values.mean(), 1.0
    total = max(centred @ centred, variance * len(values), 1e-300)
    for bins in groupings:
        counts = np.bincount(bins)
        between, within = np.count_nonzero(counts) - 1, len(values) - np.count_nonzero(counts)
        share = (np.bincount(bins, centred) ** 2 / counts.clip(1)).sum() / total
        if between and within > 0 and share - between / len(values) > _NOTICEABLE:
            least = min(least, special.betaincc(between / 2, within / 2, min(share, 1.0)))
    return least * len(groupings)


def _bins(values: Array) -> list[Indices]:
    """The rows in 3, 5, 10 and 30 bins of about equal counts. Equal values share a bin."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / len(values))[places]
    return [(ranks * size).astype(np.intp) for size in (3, 5, 10, 30)]


def _strongest(values: Array, bins: dict[str, list[Indices]], variance: float = 0.0) -> str | None:
    """The input along which the values change most surely; failing one, the fitted value."""
    found = {name: _pattern(values, each, variance) * len(bins) for name, each in bins.items()}
    sure = [name for name in found if found[name] < _FALSE_ALARM]
    return min(sure, key=lambda name: (name == FITTED, found[name]), default=None)


def find_patterns(
    problem: Problem, fitted: Array, residuals: Array, kept: Indices, even: bool, in_order: bool
) -> dict[str, str]:
    """A sentence for each pattern. `even` says that the model has one noise level for all rows."""
    design, findings = problem.design, {}
    inputs = design.inputs
    bins = {
        name: _bins(problem.data[name][kept]) for name, each in inputs.items() if not each.levels
    }
    # With groups, shrinkage alone makes the residuals rise with the fitted value.
    along_fit = {FITTED: _bins(fitted[kept].round(9))}
    scatter = residuals[kept]
    # A classifier's residuals have a variance of 1, even where no row happens to be surprising.
    known = float(problem.settings.logistic)
    if name := _strongest(scatter, bins | ({} if design.groups else along_fit), known):
        tenths = (bins | along_fit)[name][2]  # the missed curve must not pass for uneven noise
        scatter = scatter - (np.bincount(tenths, scatter) / np.bincount(tenths).clip(1))[tenths]
        smooths = {c.variable: c for c in design.curves if isinstance(c, Spline) and not c.periodic}
        if name == FITTED:
            advice = "try an interaction, a term gp(...) or another scale for the target"
        elif name in smooths:
            advice = f"try s({name}, k={2 * smooths[name].size})"
        else:
            advice = f"try s({name})"
        findings["curvature"] = f"The residuals curve along {_spoken(name)}; {advice}."
    if even:
        bins |= {name: [problem.data[name][kept]] for name, each in inputs.items() if each.levels}
        if name := _strongest(np.abs(scatter), bins | along_fit):
            findings["uneven noise"] = (
                f"The noise changes with {_spoken(name)}, so some intervals are too narrow; "
                'try noise="varying".'
            )
    dates = [name for name, each in inputs.items() if each.kind == "date"]
    if dates or in_order:
        findings |= _correlation(problem, residuals, dates, "curvature" in findings)
    return findings


def _spoken(name: str) -> str:
    return "the fitted value" if name == FITTED else name


def _correlation(
    problem: Problem, residuals: Array, dates: list[str], curved: bool
) -> dict[str, str]:
    """The correlation of each residual with the next, in order of date or else as the rows stand.

    Rows sorted by the target, or along a curve that the fit misses, show one for that reason alone.
    """
    steps = np.diff(problem.target)
    if dates:
        shuffled = np.random.default_rng(0).permutation(problem.order)  # for rows of equal dates
        residuals = residuals[shuffled[np.argsort(problem.data[dates[0]][shuffled], kind="stable")]]
    elif curved or (steps >= 0).all() or (steps <= 0).all():
        return {}
    centred = residuals - residuals.mean()
    correlation = float(centred[1:] @ centred[:-1] / (centred @ centred + 1e-300))
    if correlation < max(-special.ndtri(_FALSE_ALARM) / math.sqrt(len(centred)), 0.1):
        return {}
    time = f"gp({dates[0]})" if dates else "gp(...) of their time or place"
    return {
        "correlation": f"Neighbouring rows have correlated residuals ({correlation:.2f}), so the "
        f"intervals are too narrow; try {time}, or (1|group) for rows that belong together."
    }
