"""`regression fit`."""

from pathlib import Path
from typing import Any

import click

from mrf.plumbing.text import json_text
from regression.cli import model_options as model
from regression.cli import options as shared
from regression.cli.terminal import progress_bar

PLOTTED_ROWS = 2000


@click.command()
@click.argument("data", type=shared.FILE)
@shared.column_options
@model.estimator_options
@model.basis_options
@shared.level_option
@click.option("-o", "--save", "--output", type=shared.FILE, help="Save the model, as .npz.")
@shared.plot_option
@shared.json_option
@shared.format_options
def fit(
    data: Path,
    method: str,
    level: float,
    save: Path | None,
    plot: Path | None,
    json_: bool,
    **options: Any,
) -> None:
    """Fit a column of the table DATA to its other columns.

    Prints the weights with their credible intervals, the noise level and the evidence.

    \b
    regression fit seedlings.csv --target height
    regression fit seedlings.csv -t height --basis auto --plot fit.png -o model.npz
    """
    shared.check_outputs([data], save, plot=plot)
    if save and save.suffix.lower() != ".npz":
        raise ValueError(f"{save}: a model file's name must end in .npz")
    from regression.cli import report, saved, training

    if options["kernel"] == "polynomial":
        options["degree"], options["size"] = options["size"], None
    choice = model.take_basis(options)
    estimator = model.take_estimator(method, options)
    if choice.family != "none" and not hasattr(estimator, "fit_summary"):
        raise ValueError(f"--method {method} has a kernel, and takes no basis")
    with progress_bar(data.name) as progress:
        dataset = shared.take_dataset(data, options, estimator, progress)
        basis, ranking = training.choose_basis(dataset, choice, estimator)
        fitted = training.train(dataset, basis, estimator)
        summary = report.describe_fit(dataset, method, basis, ranking, estimator, level)
        if save:
            saved.save_model(fitted, dataset, save)
        if plot:
            from regression.plots import plot_fit, save_figure

            X, y, _, y_std = training.sample_rows(dataset, PLOTTED_ROWS, [])
            figure = plot_fit(
                fitted, X, y, y_std=y_std, level=level, target=dataset.target, design=dataset.design
            )
            save_figure(figure, plot)
    click.echo(json_text(summary) if json_ else report.show_fit(summary))
