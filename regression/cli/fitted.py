"""What `regression fit` has once either kind of model is fitted, and how both describe it."""

from typing import Any, NamedTuple

from regression.additive.criticism import Checks
from regression.cli.advice import advise
from regression.cli.choice import Choice
from regression.tables import Dataset
from regression.tables.batch import Sample
from regression.tables.wording import counted

PLOTTED_ROWS = 2000
SAMPLED_CELLS = 5_000_000  # 40 MB


class Fitted(NamedTuple):
    model: Any
    data: Dataset
    report: dict[str, Any]  # what --json prints
    checks: Checks
    sample: Sample | None  # a textbook fit always has one, and an additive fit only for a plot


class TooFewRows(ValueError):
    """Only a prior that shrinks the weights could fit so few rows."""


def check_rows(rows: int, weights: int) -> None:
    if rows <= weights:
        raise TooFewRows(
            f"{counted(rows, 'row')} cannot determine {weights:,} weights and the noise"
        )


def sample_of(data: Dataset, most: int) -> Sample:
    return Sample(min(most, SAMPLED_CELLS // len(data.names)))


def describe_data(data: Dataset, baselines: dict[str, str]) -> dict[str, Any]:
    columns = [column for column in data.design.columns if column.name not in data.unused]
    return {
        "target": data.target,
        "rows": data.rows,
        "rows_left_out": data.rows_left_out,
        "columns": [column.name for column in columns],
        "baselines": baselines,
        "dates": [column.name for column in columns if column.kind == "date"],
        "sigma": data.sigma,
        "notes": data.notes,
        "basis": None,
    }


def describe_checks(checks: Checks, choice: Choice, report: dict[str, Any]) -> dict[str, Any]:
    """The outliers of `checks` must be the file's own row numbers."""
    exact = checks.r_squared > 1 - 1e-12  # what is left is rounding, in which patterns mean nothing
    outliers = [] if exact else checks.outliers.tolist()
    findings = {
        kind: advise(kind, text, choice, report | {"outliers": outliers})
        for kind, text in checks.findings.items()
        if kind == "collinearity" or not exact
    }
    return {
        "r_squared": checks.r_squared,
        "loo_error": checks.loo_error,
        "loo_log_density": checks.loo_log_density,
        "outliers": outliers,
        "findings": findings,
    }
