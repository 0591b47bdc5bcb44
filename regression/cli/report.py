"""The report of a fit or a comparison, which --json prints as it stands, as text."""

import math
from functools import reduce
from typing import Any

from regression.additive.report import TermSummary
from regression.cli.terminal import aligned
from regression.tables.wording import counted

SHOWN_WEIGHTS = 60
SHOWN_BASES = 5
SHOWN_ROWS = 10
# A key of each solver's report, its label and its format.
SOLVER_LINES = (
    ("weight_precision", "weight precision", ".5g"),
    ("weight_precision_std", "  its standard deviation", ".3g"),
    ("noise_precision", "noise precision", ".5g"),
    ("noise_precision_std", "  its standard deviation", ".3g"),
    ("noise_std", "noise (standard deviation)", ".5g"),
    ("effective_parameters", "effective parameters", ".2f"),
    ("log_evidence", "log evidence at those precisions", ".3f"),
    ("elbo", "evidence lower bound", ".3f"),
    ("n_iter", "iterations", ",d"),
    ("seconds", "seconds", ".2g"),
)


def show_data(report: dict[str, Any]) -> list[str]:
    """The paragraphs on what was read, and on the basis."""
    lines = [
        f"{report['target']} from {counted(len(report['columns']), 'column')} "
        f"and {counted(report['rows'], 'row')}",
        *(f"  {note}" for note in report["notes"]),
        *(f"  {name!r} is compared with {label!r}" for name, label in report["baselines"].items()),
        *(f"  {name!r} is in days since 1970" for name in report["dates"]),
    ]
    if "formula" in report:
        return ["\n".join(lines + _show_formula(report))]
    if "bases" not in report:
        return ["\n".join(lines + [f"  the basis is {report['basis']}"] * bool(report["basis"]))]
    rows = [
        (each["basis"], f"{each['score']:.2f}", f"{each['probability']:.3f}")
        for each in report["bases"][:SHOWN_BASES]
    ]
    heading = f"basis (of {len(report['bases'])} tried)"
    score = "lower bound" if "elbo" in report else "log evidence"
    return ["\n".join(lines), aligned([(heading, score, "probability"), *rows])]


def _show_formula(report: dict[str, Any]) -> list[str]:
    lines = []
    if report["basis"] or "solvers" in report:
        lines.append(f"  the terms are {report['formula']}")
    if report.get("log_target"):
        lines.append(f"  the weights, the noise and the error are those of log({report['target']})")
    if classes := report.get("classes"):
        lines.append(f"  the weights are log odds of {classes[1]!r} against {classes[0]!r}")
    return lines


def show_fit(report: dict[str, Any]) -> str:
    table = _show_weights(report) if "intervals" in report else _show_kernel(report)
    if report.get("shrunk") and report["coefficients"]:
        table += "\nThese weights are shrunk towards zero by the method's prior."
    parts = [*show_data(report), table, _show_terms(report), _show_figures(report)]
    return "\n\n".join(filter(None, [*parts, _show_findings(report)]))


def _show_terms(report: dict[str, Any]) -> str:
    """One line for each smooth, process and grouping."""
    terms = report.get("terms", {})
    width = min(max(map(len, terms), default=0), 30)
    summaries = (TermSummary(*map(term.get, TermSummary._fields)) for term in terms.values())
    return "\n".join(f"{name:{width}}  {each}" for name, each in zip(terms, summaries, strict=True))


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
    if report["basis"] and rows and rows[0][0].startswith("P1("):
        table += "\nP1, P2... are Legendre polynomials on the data's range; see also --monomials"
    return table


def _to_their_precision(mean: float, low: float, high: float) -> list[str]:
    """Enough digits to tell the ends of an interval apart."""
    width, size = high - low, max(abs(low), abs(high))
    digits = 2 + math.ceil(math.log10(size / width)) if 0 < width < math.inf else 4
    return [f"{number + 0.0:.{min(max(digits, 4), 12)}g}" for number in (mean, low, high)]


def _show_figures(report: dict[str, Any]) -> str:
    rows = [("method", report["method"])]
    if report["noise_std"] is not None:
        heavy = math.isfinite(report.get("noise_dof", math.inf))
        size = "Student-t scale" if heavy else "standard deviation"
        label = (
            f"varying noise (typical {size})" if report.get("noise_varies") else f"noise ({size})"
        )
        rows.append((label, f"{report['noise_std']:.4g}"))
        if heavy:
            rows.append(("  its degrees of freedom", f"{report['noise_dof']:.1f}"))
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
    error = "share misclassified" if report.get("classes") else "error (RMS)"
    rows.append(("R²", f"{report['r_squared']:.3f}"))
    rows.append((f"leave-one-out {error}", f"{report['loo_error']:.4g}"))
    rows.append(("leave-one-out log density", f"{report['loo_log_density']:.3f}"))
    return aligned(rows)


def _show_findings(report: dict[str, Any]) -> str:
    lines = []
    if count := len(report["outliers"]):
        listed = ", ".join(map(str, report["outliers"][:SHOWN_ROWS]))
        more = f" and {count - SHOWN_ROWS:,} more" * (count > SHOWN_ROWS)
        if report["noise_std"] is None:
            effect = ""
        elif math.isfinite(report.get("noise_dof", math.inf)):
            effect = " Student-t noise keeps such rows from pulling the fit."
        elif "skew" in report["findings"]:
            effect = " Such rows are kept from pulling the fit."
        else:
            effect = " Such rows pull the fit; try --noise student"
            effect += "." if report["method"] == "additive" else ", with the default model."
        lines.append(f"Outlying row{'s' * (count > 1)}: {listed}{more}.{effect}")
    return "\n".join([*lines, *report["findings"].values()])


def show_comparison(report: dict[str, Any]) -> str:
    solvers = report["solvers"]
    reports, rows = solvers.values(), []

    def add(label: str, spec: str, *keys: str) -> None:
        """A line for the figure under these nested keys, if any solver has it."""
        found = [reduce(lambda inner, key: inner.get(key), keys, each) for each in reports]
        if any(value is not None for value in found):
            rows.append((label, *("" if value is None else format(value, spec) for value in found)))

    additive = "formula" in report
    if additive:
        for name in [*solvers["evidence"]["coefficients"]][:SHOWN_WEIGHTS]:
            add(name, ".4g", "coefficients", name)
            add("  its standard deviation", ".3g", "stds", name)
        for name, term in solvers["evidence"]["terms"].items():
            add(f"{name}: effective parameters", ".2f", "terms", name, "effective_parameters")
            for effect in term["stds"]:
                add(f"  standard deviation of {effect}", ".4g", "terms", name, "stds", effect)
    for key, label, spec in SOLVER_LINES[additive:]:  # the slopes' precision is not learned
        add(label, spec, key)
    rows.append(("converged", *("yes" if each["converged"] else "no" for each in reports)))
    if not additive:
        rows.append(("effective sample size", "", "", "", f"{min(solvers['gibbs']['ess']):.0f}"))
        rows.append(("R-hat", "", "", "", f"{max(solvers['gibbs']['r_hat']):.3f}"))
    return "\n\n".join([*show_data(report), aligned([("", *solvers), *rows])])
