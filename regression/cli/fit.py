"""`regression fit`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mrf.plumbing.text import json_text
from regression.cli import model_options as model
from regression.cli import options as shared
from regression.cli.choice import Choice, take_choice
from regression.cli.terminal import progress_bar

if TYPE_CHECKING:
    from regression.cli.fitted import Fitted
    from regression.tables import Dataset


@click.command()
@click.argument("data", type=shared.FILE)
@shared.column_options
@model.terms_option
@model.noise_options
@model.basis_options
@model.estimator_options
@shared.level_option
@click.option("-o", "--save", "--output", type=shared.FILE, help="Save the model, as .npz.")
@shared.plot_option
@shared.json_option
@shared.format_options
def fit(
    data: Path,
    method: str | None,
    level: float,
    save: Path | None,
    plot: Path | None,
    json_: bool,
    **options: Any,
) -> None:
    """Fit a column of the table DATA to its other columns.

    By default each number gets a slope and each category a term, and outliers do not pull the
    fit. A target with two labels is classified. Prints the weights with their credible intervals,
    the noise, and what the fit's own checks find.

    \b
    regression fit seedlings.csv --target height
    regression fit seedlings.csv -t height --basis auto --plot fit.png -o model.npz
    regression fit clinic.csv -t pressure --terms "dose + s(day) + (1|patient)"
    """
    shared.check_outputs([data], save, plot=plot)
    if save and save.suffix.lower() != ".npz":
        raise ValueError(f"{save}: a model file's name must end in .npz")
    choice = take_choice(method, options)
    with progress_bar(data.name) as progress:
        fitted = _fit(shared.take_opener(data, options, progress), choice, level, bool(plot))
        if save:
            from regression.cli.saved import save_model

            save_model(fitted, save)
        if plot:
            _draw(fitted, level, plot)
    from regression.cli.report import show_fit

    click.echo(json_text(fitted.report) if json_ else show_fit(fitted.report))


def _fit(
    open_dataset: Callable[..., "Dataset"], choice: Choice, level: float, plot: bool
) -> "Fitted":
    from regression.cli.fitted import TooFewRows

    try:
        if choice.method == "additive":
            from regression.cli.additive import fit_additive

            return fit_additive(open_dataset, choice, level, plot)
        from regression.cli.textbook import fit_textbook

        return fit_textbook(open_dataset, choice, level)
    except TooFewRows as error:
        if choice.as_number:
            raise
        reason = f"the method is evidence, as {error} without shrinking them"
    return _fit(open_dataset, replace(choice, method="evidence", reason=reason), level, plot)


def _draw(fitted: "Fitted", level: float, path: Path) -> None:
    import numpy as np

    from regression.cli.fitted import PLOTTED_ROWS
    from regression.plots import plot_fit, save_figure
    from regression.tables.batch import Sample

    assert fitted.sample is not None
    shown, data = Sample(PLOTTED_ROWS), fitted.data
    shown.add(fitted.sample.rows())
    rows = shown.rows()
    y = rows.y
    if classes := fitted.report.get("classes"):
        y = np.array(data.classes or sorted(classes, key=float))[(y > y.min()).astype(int)]
    figure = plot_fit(
        fitted.model,
        data.design.matrix(rows.values.T),
        y,
        y_std=rows.y_std,
        level=level,
        target=data.target,
        design=data.design,
        checks=fitted.checks,
    )
    save_figure(figure, path)
