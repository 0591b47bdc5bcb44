"""Options that mean the same in every subcommand."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mrf.cli.common.batch import Batch

FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 2,1,1") from None


spacing_option = click.option(
    "--spacing",
    callback=_numbers,
    metavar="[Z,]Y,X",
    help="The distance between pixels.  [default: as the file says]",
)
volume_option = click.option(
    "--volume/--pages",
    default=None,
    help="Take a file's pages as one volume, or each on its own.  [default: as the file says]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed.  [default: 0]"
)
sweeps_option = click.option(
    "--sweeps", type=click.IntRange(1), metavar="N", help="The most sweeps for the method to run."
)
folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder to write to.",
)


def input_option(name: str, help: str) -> Callable[..., Any]:
    """A file read beside the inputs, such as a mask. Like them it is never overwritten."""
    kind = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option(name, type=kind, metavar="FILE", help=help)


def companion_option(name: str, help: str) -> Callable[..., Any]:
    """An `input_option` that may also be a folder, with a file for each input."""
    return click.option(
        name, type=FILE_OR_FOLDER, metavar="PATH", help=f"{help} A file or a folder."
    )


def output_option(*names: str, help: str, required: bool = False) -> Callable[..., Any]:
    """A file to write, or a folder. It stays a string, since a last slash means a folder."""
    return click.option(*names, type=click.Path(), required=required, metavar="OUT", help=help)


def batch_command(function: Callable[..., None]) -> click.Command:
    """Make ``function(batch, **its_options)`` a command of the form ``mrf NAME IN... -o OUT``."""

    @functools.wraps(function)
    def run(
        inputs: tuple[Path, ...],
        output: str,
        volume: bool | None,
        as_json: bool,
        quiet: bool,
        **options: Any,
    ) -> None:
        function(Batch(inputs, output, volume, as_json, quiet), **options)

    command = click.command()(run)
    own, command.params = command.params, []
    paths = click.Path(readable=False, path_type=Path)  # a bad one must not stop the rest
    click.argument("inputs", nargs=-1, required=True, type=paths, metavar="IN...")(command)
    where = "A file, or a folder for several inputs."
    output_option("-o", "--output", required=True, help=where)(command)
    command.params += own
    return quiet_option(json_option(volume_option(command)))
