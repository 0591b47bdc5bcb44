"""`regression compare`."""

import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mrf.plumbing.text import json_text
from regression.cli import model_options as model
from regression.cli import options as shared
from regression.cli.terminal import aligned, progress_bar

if TYPE_CHECKING:
    from regression import Summary

SOLVERS = ("evidence", "em", "variational", "gibbs")
# A key of each solver's report, its label and its format.
LINES = (
    ("weight_precision", "weight precision", ".5g"),
    ("weight_precision_std", "  its spread", ".3g"),
    ("noise_precision", "noise precision", ".5g"),
    ("noise_precision_std", "  its spread", ".3g"),
    ("noise_std", "noise (standard deviation)", ".5g"),
    ("effective_parameters", "effective parameters", ".2f"),
    ("log_evidence", "log evidence at those precisions", ".3f"),
    ("elbo", "evidence lower bound", ".3f"),
    ("n_iter", "iterations", ",d"),
    ("seconds", "seconds", ".2g"),
)


@click.command()
@click.argument("data", type=shared.FILE)
@shared.column_options
@model.intercept_option
@model.sampler_options
@model.basis_options
@click.option("-o", "--plot", type=shared.FILE, help="Draw their convergence and posteriors.")
@shared.json_option
@shared.format_options
def compare(data: Path, plot: Path | None, json_: bool, **options: Any) -> None:
    """Set evidence, EM, variational Bayes and Gibbs side by side on the table DATA.

    All four start from one neutral point, at which the noise alone, or any one weight, could
    account for the whole variance of the target.

    \b
    regression compare seedlings.csv --target height --plot solvers.png
    """
    shared.check_outputs([data], plot=plot)
    from regression.cli import report, training
    from regression.cli.weights import Weights

    choice = model.take_basis(options)
    intercept = {"fit_intercept": options["fit_intercept"]}
    models = {name: model.take_estimator(name, dict(intercept)) for name in SOLVERS[:-1]}
    models["gibbs"] = model.take_estimator("gibbs", options)
    with progress_bar(data.name) as progress:
        dataset = shared.take_dataset(data, options, models["evidence"], progress)
        basis, ranking = training.choose_basis(dataset, choice, models["evidence"])
        summary = training.summarise(dataset, basis)
    start, weights = _neutral_start(summary), Weights(dataset, basis, models["evidence"])
    solvers = {}
    for name, estimator in models.items():
        seconds = _timed_fit(estimator.set_params(init=start), summary)
        solvers[name] = {
            **report.describe_estimator(estimator),
            **weights.means(estimator.coef_, estimator.intercept_),
            "seconds": seconds,
        }
    if plot:
        from regression.plots import plot_solvers, save_figure

        save_figure(plot_solvers(models), plot)
    whole = report.describe_data(dataset, weights, basis, ranking) | {
        "start": start,
        "solvers": solvers,
    }
    text = "\n\n".join([*report.show_data(whole), _side_by_side(solvers)])
    click.echo(json_text(whole) if json_ else text)


def _neutral_start(summary: "Summary") -> tuple[float, float]:
    scatter = float(summary.factor[:, -1] @ summary.factor[:, -1]) or summary.weight
    return summary.weight / scatter, summary.count / scatter


def _timed_fit(estimator: Any, summary: "Summary") -> float:
    """The seconds of one solution, after a rehearsal that pays for whatever it imports."""
    import numpy as np
    from sklearn.base import clone

    rehearsal = clone(estimator)
    if "n_samples" in rehearsal.get_params():
        rehearsal.set_params(n_samples=16, burn_in=0)
    with warnings.catch_warnings(action="ignore"):
        rehearsal.set_params(init=None).fit(np.eye(40, 20), np.arange(40))
    begun = time.perf_counter()
    estimator.fit_summary(summary)
    return time.perf_counter() - begun


def _side_by_side(solvers: dict[str, dict[str, Any]]) -> str:
    reports, gibbs = solvers.values(), solvers["gibbs"]
    rows = [
        (label, *(format(each[key], spec) if key in each else "" for each in reports))
        for key, label, spec in LINES
    ]
    rows += [
        ("converged", *("yes" if each["converged"] else "no" for each in reports)),
        ("effective sample size", "", "", "", f"{min(gibbs['ess']):.0f}"),
        ("R-hat", "", "", "", f"{max(gibbs['r_hat']):.3f}"),
    ]
    return aligned([("", *solvers), *rows])
