"""`regression predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from regression.cli import options as shared
from regression.cli.terminal import progress_bar

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}


@click.command()
@click.argument("model", type=shared.FILE)
@click.argument("data", type=shared.FILE)
@click.option("-o", "--output", type=shared.FILE, help="A .csv or .tsv file. [default: stdout]")
@shared.level_option
@click.option(
    "--sigma", metavar="COLUMN", help="The new rows' error bars. [default: as in the fit]"
)
@shared.format_options
def predict(
    model: Path, data: Path, output: Path | None, level: float, sigma: str | None, **options: Any
) -> None:
    """Predict each row of the table DATA with a saved MODEL.

    Columns are matched by name. The output repeats each row, followed by the inputs that lie
    outside the range of the fit, and by its prediction, standard deviation and interval. These are
    empty where an input is missing or a category's label is new.

    \b
    regression predict model.npz new.csv -o predictions.csv
    """
    shared.check_outputs([model, data], output)
    delimiter = DELIMITERS.get(output.suffix.lower() if output else "")
    if delimiter is None:
        raise ValueError(f"{output}: predictions are written as .csv or .tsv")
    from mrf.plumbing.files import atomic_write
    from regression.cli.predictions import Predictions
    from regression.cli.saved import load_model

    predictions = Predictions(load_model(model), data, shared.take_format(options), sigma)
    sink = atomic_write(output) if output else nullcontext(sys.stdout.buffer)
    with sink as file, progress_bar(data.name) as progress:
        for text in predictions.as_csv(level, delimiter, progress):
            file.write(text)
        file.flush()
    for note in predictions.notes():
        click.echo(f"Note: {note}", err=True)
