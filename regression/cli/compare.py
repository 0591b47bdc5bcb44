"""`regression compare`."""

from pathlib import Path
from typing import Any

import click

from mrf.plumbing.text import json_text
from regression.cli import model_options as model
from regression.cli import options as shared
from regression.cli.choice import take_choice
from regression.cli.terminal import progress_bar


@click.command()
@click.argument("data", type=shared.FILE)
@shared.column_options
@model.terms_option
@model.intercept_option
@model.sampler_options
@model.basis_options
@click.option("-o", "--plot", type=shared.FILE, help="Draw their convergence and posteriors.")
@shared.json_option
@shared.format_options
def compare(data: Path, plot: Path | None, json_: bool, **options: Any) -> None:
    """Set evidence, EM, variational Bayes and Gibbs side by side on the table DATA.

    All four start from one neutral point, at which the noise alone, or any one weight, could
    account for the whole variance of the target. They learn one precision for all the weights,
    or with --terms one for each smooth and grouping.

    \b
    regression compare seedlings.csv --target height --plot solvers.png
    regression compare clinic.csv -t pressure --terms "dose + s(day) + (1|patient)"
    """
    shared.check_outputs([data], plot=plot)
    choice = take_choice("gibbs", options)  # the solver that takes every option of the four
    from regression.cli import comparison
    from regression.cli.report import show_comparison

    with progress_bar(data.name) as progress:
        solve = comparison.of_terms if choice.terms is not None else comparison.of_weights
        models, report = solve(shared.take_opener(data, options, progress), choice)
    if plot:
        from regression.plots import plot_solvers, save_figure

        save_figure(plot_solvers(models), plot)
    click.echo(json_text(report) if json_ else show_comparison(report))
