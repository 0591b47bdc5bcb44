"""The summary of a fit, as data that also prints."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regression.additive.criticism import Checks
from regression.additive.finishing import Coefficient
from regression.additive.model import Model
from regression.terms.groups import Group
from regression.terms.spline import Spline

_LISTED_ROWS = 10


class TermSummary(NamedTuple):
    """A term's effective number of parameters; for a grouping, also how its groups differ.

    `stds` has the standard deviation of each effect between groups, in the user's units, and
    `correlations` has one entry for each pair of effects.
    """

    effective_parameters: float
    stds: dict[str, float]
    correlations: dict[tuple[str, str], float]

    def __str__(self) -> str:
        parts = [f"{self.effective_parameters:.1f} effective parameters"]
        if stds := ", ".join(f"{name} {std:.3g}" for name, std in self.stds.items()):
            parts.append(f"standard deviation between groups: {stds}")
        if correlations := ", ".join(f"{each:.2f}" for each in self.correlations.values()):
            parts.append(f"correlation {correlations}")
        return "; ".join(parts)


class NoiseSummary(NamedTuple):
    """The typical scale of y or ln y, ν (infinite if Gaussian), and whether the scale varies."""

    scale: float
    dof: float
    varying: bool

    def __str__(self) -> str:
        size = f"{'typical ' * self.varying}{{}} {self.scale:.4g}"
        text = f"Gaussian, {size.format('standard deviation')}"
        if self.dof < math.inf:
            text = f"Student-t with {self.dof:.1f} degrees of freedom, {size.format('scale')}"
        return text + ", varying with the inputs" * self.varying


def summarise_terms(model: Model) -> dict[str, TermSummary]:
    found = {}
    for term, covariance, gamma in zip(
        model.design.terms, model.covariances, model.determined, strict=True
    ):
        stds, correlations = {}, {}
        if isinstance(term, Group):
            labels = term.effects.labels(model.design.variables)
            change = model.scale.unit * term.effects.to_user_units()
            covariance = change @ covariance @ change.T
            sizes = np.sqrt(covariance.diagonal())
            stds = dict(zip(labels, sizes.tolist(), strict=True))
            for i, j in zip(*np.triu_indices(len(labels), 1), strict=True):
                correlations[labels[i], labels[j]] = float(covariance[i, j] / (sizes[i] * sizes[j]))
        slope = (
            isinstance(term, Spline) and not term.periodic and term.variable in model.design.implied
        )
        found[term.name] = TermSummary(gamma + slope, stds, correlations)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class FitSummary:
    """What `summary` returns. Printing it gives a page of text.

    Attributes
    ----------
    formula : str
        The terms, with "." or the automatic model written out.
    target : str
        What they add up to: "y", "log(y)" or "log odds of" a class.
    n_rows : int
    level : float
        The probability inside the coefficients' intervals.
    coefficients : dict of Coefficient
    terms : dict of TermSummary
        The smooths, processes and groupings.
    noise : NoiseSummary or None
    log_evidence : float
    checks : Checks
    """

    formula: str
    target: str
    n_rows: int
    level: float
    coefficients: dict[str, Coefficient]
    terms: dict[str, TermSummary]
    noise: NoiseSummary | None
    log_evidence: float
    checks: Checks

    def __repr__(self) -> str:
        width = max(map(len, [*self.coefficients, *self.terms]))
        lines = [f"{self.target} ~ {self.formula}", f"{self.n_rows:,} rows", ""]
        lines.append(
            f"{'':{width}} {'mean':>10} {'std':>10} {f'{100 * self.level:g}% interval':>21}"
        )
        for name, row in self.coefficients.items():
            lines.append(f"{name:{width}} " + " ".join(f"{_rounded(x, row.std):>10}" for x in row))
        lines += [""] * bool(self.terms)
        lines += [f"{name:{width}}  {term}" for name, term in self.terms.items()]
        lines += ["", *([f"Noise: {self.noise}."] if self.noise else [])]
        checks = self.checks
        error = "root mean square error" if self.noise else "share misclassified"
        lines.append(f"R² {checks.r_squared:.3f}; log evidence {self.log_evidence:.1f}.")
        lines.append(
            f"Leaving one row out: {error} {checks.loo_error:.3g}, "
            f"mean log density {checks.loo_log_density:.3f}."
        )
        if count := len(checks.outliers):
            listed = ", ".join(map(str, checks.outliers[:_LISTED_ROWS]))
            more = f" and {count - _LISTED_ROWS:,} more" * (count > _LISTED_ROWS)
            lines.append(f"Outlying rows, counted from 0: {listed}{more}.")
        return "\n".join([*lines, *checks.findings.values()])


def _rounded(value: float, std: float) -> str:
    """With the decimals that show three digits of the standard deviation."""
    decimals = 2 - math.floor(math.log10(std)) if std > 0 else 0
    text = f"{value:.{max(decimals, 0)}f}"
    return text if len(text) <= 10 else f"{value:.4g}"
