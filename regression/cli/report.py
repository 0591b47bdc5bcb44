"""The summary of a fit: as a dictionary for JSON, and that dictionary as text."""

import math
from typing import TYPE_CHECKING, Any

from regression.cli.terminal import aligned
from regression.cli.weights import Weights
from regression.tables import Dataset
from regression.tables.wording import counted

if TYPE_CHECKING:
    from regression.ranking import Ranking

SHOWN_WEIGHTS = 60
SHOWN_BASES = 5
# What an estimator may have to say, under the name of its attribute.
FIGURES = (
    *("noise_std", "weight_precision", "noise_precision", "weight_precision_std"),
    *("noise_precision_std", "effective_parameters", "log_evidence", "elbo", "length_scale"),
    *("n_iter", "converged", "ess", "r_hat"),
)


def describe_data(
    data: Dataset, weights: Weights, basis: Any, ranking: "Ranking | None"
) -> dict[str, Any]:
    report = {
        "target": data.target,
        "rows": data.rows,
        "rows_left_out": data.rows_left_out,
        "columns": [column.name for column in data.design.columns],
        "baselines": weights.baselines,
        "dates": [column.name for column in data.design.columns if column.kind == "date"],
        "sigma": data.sigma,
        "notes": data.notes,
        "basis": _basis_name(basis) if basis else None,
    }
    if ranking:
        report["bases"] = [
            {"basis": _basis_name(each.basis), "score": each.score, "probability": each.probability}
            for each in ranking
        ]
    return report


def _basis_name(basis: Any) -> str:
    """Its --basis and its --size."""
    inner = getattr(basis, "basis", basis)
    size = inner.degree if hasattr(inner, "degree") else inner.n
    return f"{type(inner).__name__.removesuffix('Basis').lower()} {size}"


def describe_estimator(estimator: Any) -> dict[str, Any]:
    return {
        name: getattr(estimator, f"{name}_") for name in FIGURES if hasattr(estimator, f"{name}_")
    }


def describe_fit(
    data: Dataset, method: str, basis: Any, ranking: "Ranking | None", estimator: Any, level: float
) -> dict[str, Any]:
    weights = Weights(data, basis, estimator)
    report = {"method": method, **describe_data(data, weights, basis, ranking), "level": level}
    if hasattr(estimator, "coef_"):
        report |= weights.means(estimator.coef_, estimator.intercept_)
        if hasattr(estimator, "coef_interval"):  # a linear kernel has none
            report |= weights.intervals(estimator, level)
    else:
        report |= {"coefficients": {}, "intercept": estimator.intercept_}
    if hasattr(estimator, "dual_coef_"):
        from regression.kernels import STATIONARY

        lengths = dict(zip(data.names, estimator.length_scale_, strict=True))
        report |= {"kernel": estimator.kernel, "kernels": len(estimator.dual_coef_)}
        report |= {"length_scales": lengths} if estimator.kernel in STATIONARY else {}
    return report | describe_estimator(estimator)


def show_data(report: dict[str, Any]) -> list[str]:
    """The paragraphs on what was read, and on the basis."""
    lines = [
        f"{report['target']} from {counted(len(report['columns']), 'column')} "
        f"and {counted(report['rows'], 'row')}",
        *(f"  {note}" for note in report["notes"]),
        *(f"  {name!r} is compared with {label!r}" for name, label in report["baselines"].items()),
        *(f"  {name!r} is in days since 1970" for name in report["dates"]),
    ]
    if "bases" not in report:
        return ["\n".join(lines + [f"  the basis is {report['basis']}"] * bool(report["basis"]))]
    rows = [
        (each["basis"], f"{each['score']:.2f}", f"{each['probability']:.3f}")
        for each in report["bases"][:SHOWN_BASES]
    ]
    heading = f"basis (of {len(report['bases'])} tried)"
    score = "lower bound" if "elbo" in report else "log evidence"
    return ["\n".join(lines), aligned([(heading, score, "probability"), *rows])]


def show_fit(report: dict[str, Any]) -> str:
    table = _show_weights(report) if "intervals" in report else _show_kernel(report)
    return "\n\n".join([*show_data(report), table, _show_figures(report)])


def _show_kernel(report: dict[str, Any]) -> str:
    heading = f"{report['kernel']} kernel at {counted(report['kernels'], 'row')}"
    scales = "length_scales" in report
    values = list(report["length_scales" if scales else "coefficients"].items())[:SHOWN_WEIGHTS]
    rows = [(name, f"{value:.4g}") for name, value in values]
    return aligned([(heading, "length scale" if scales else "weight" * bool(rows)), *rows])


def _show_weights(report: dict[str, Any]) -> str:
    weights = [
        (name, mean, *report["intervals"][name]) for name, mean in report["coefficients"].items()
    ]
    hidden = len(weights) - SHOWN_WEIGHTS
    if hidden > 0:
        weights.sort(key=lambda row: -abs(row[1]) / (row[3] - row[2] or 1))
    weights = weights[:SHOWN_WEIGHTS]
    if any(report["intercept_interval"]):
        weights.append(("intercept", report["intercept"], *report["intercept_interval"]))
    rows = [(name, *_to_their_precision(*numbers)) for name, *numbers in weights]
    table = aligned([("", "weight", f"{100 * report['level']:g}% from", "to"), *rows])
    if hidden > 0:
        table += f"\nand {hidden:,} less certain weights, which --json lists"
    if report["basis"] and rows[0][0].startswith("P1("):
        table += "\nP1, P2... are Legendre polynomials on the data's range; see also --monomials"
    return table


def _to_their_precision(mean: float, low: float, high: float) -> list[str]:
    """Enough digits to tell the ends of an interval apart."""
    width, size = high - low, max(abs(low), abs(high))
    digits = 2 + math.ceil(math.log10(size / width)) if 0 < width < math.inf else 4
    return [f"{number + 0.0:.{min(max(digits, 4), 12)}g}" for number in (mean, low, high)]


def _show_figures(report: dict[str, Any]) -> str:
    rows = [
        ("method", report["method"]),
        ("noise (standard deviation)", f"{report['noise_std']:.4g}"),
    ]
    if report["sigma"]:
        rows.append(("noise / error bars", f"{report['noise_precision'] ** -0.5:.3g}"))
    for key, label, spec in (
        ("effective_parameters", "effective parameters", ".1f"),
        ("log_evidence", "log evidence", ".2f"),
        ("elbo", "evidence lower bound", ".2f"),
    ):
        if math.isfinite(report.get(key, math.nan)):
            rows.append((label, format(report[key], spec)))
    if "ess" in report:
        rows.append(("effective sample size", f"{min(report['ess']):.0f}"))
        rows.append(("R-hat", f"{max(report['r_hat']):.3f}"))
    return aligned(rows)
