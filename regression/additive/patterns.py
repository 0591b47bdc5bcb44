"""Patterns in residuals: curvature, uneven noise, and correlation between neighbours."""

import math

import numpy as np
from scipy import special

from regression.additive.problem import Problem
from regression.additive.reweighting import FALSE_ALARM
from regression.checks import Array
from regression.noise.varying import FITTED
from regression.terms.spline import Spline
from regression.terms.table import Indices

#: A pattern must also explain this share of the residuals' variance to deserve a sentence.
_NOTICEABLE = 0.005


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
    sure = [name for name in found if found[name] < FALSE_ALARM]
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
    if correlation < max(-special.ndtri(FALSE_ALARM) / math.sqrt(len(centred)), 0.1):
        return {}
    time = f"gp({dates[0]})" if dates else "gp(...) of their time or place"
    return {
        "correlation": f"Neighbouring rows have correlated residuals ({correlation:.2f}), so the "
        f"intervals are too narrow; try {time}, or (1|group) for rows that belong together."
    }
