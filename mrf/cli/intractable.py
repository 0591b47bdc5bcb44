"""``mrf intractable``."""

from pathlib import Path

import click

import mrf
from mrf.cli.common.options import folder_option, json_option, quiet_option
from mrf.cli.common.report import Report
from mrf.cli.common.terminal import progress_bar


@click.command()
@folder_option
@json_option
@quiet_option
def intractable(folder: Path, as_json: bool, quiet: bool) -> None:
    """Show why exact inference is out of reach.

    It times the sum over all images for p(y) as the image grows, fits the doubling and
    extrapolates, beside the transfer matrix and the approximations. It takes about ten seconds.
    """
    report = Report(folder, "intractable.json", ["intractable"])
    with progress_bar(quiet) as bar:
        found = mrf.intractable(progress=bar)
    mrf.plots.show(found, path=report.figures["intractable"])
    report.finish(found.summary(), repr(found), as_json, quiet)
