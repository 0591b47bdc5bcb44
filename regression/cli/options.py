"""Options that several subcommands share, and the checks of their output files."""

import codecs
import errno
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from regression.tables import Dataset, Format

FILE = click.Path(path_type=Path, readable=False)  # checked on use, for errors of one line
Decorator = Callable[[Any], Any]
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_LONGEST_RANGE = 1_000_000


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _column(*names: str, help: str, multiple: bool = False) -> Decorator:
    return click.option(*names, metavar="COLUMN" + "S" * multiple, multiple=multiple, help=help)


def _row_numbers(_: click.Context, __: click.Parameter, lists: Sequence[str]) -> frozenset[int]:
    rows: set[int] = set()
    for entry in (entry for each in lists for entry in each.split(",")):
        match = re.fullmatch(r" *([1-9][0-9]*)(?:-([0-9]+))? *", entry)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < span.stop - span.start <= _LONGEST_RANGE:
            most = f"up to {_LONGEST_RANGE:,} rows"
            raise click.BadParameter(f"{entry!r} is not a row such as 7, or {most} such as 7-9")
        rows.update(span)
    return frozenset(rows)


def _rows(name: str, help: str) -> Decorator:
    return click.option(name, metavar="ROWS", multiple=True, callback=_row_numbers, help=help)


column_options = together(
    _column("-t", "--target", help="The column to predict, by name or position. [default: last]"),
    _column("-c", "--columns", multiple=True, help="The inputs, as a,b,c. [default: all others]"),
    _column("--exclude", multiple=True, help="Columns to leave out."),
    _column("--categorical", multiple=True, help="Columns of labels, even if they are numbers."),
    _column("--sigma", help="The target's error bars."),
    _column("--weights", help="How many times each row was observed."),
)
format_options = together(
    click.option("--sheet", metavar="NAME", help="A workbook's sheet. [default: has the columns]"),
    click.option("--header-row", type=click.IntRange(0), help="The row of names; 0 for none."),
    click.option(
        "--delimiter", metavar="MARK", help="comma, semicolon, tab, space or a character."
    ),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark."),
    click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy", "none"]),
        help="The order in 01/02/2024; none if 20240201 is a number.",
    ),
    click.option("--missing", metavar="CODE", multiple=True, help="A code for a missing value."),
    click.option(
        "--keep-value", type=float, multiple=True, help="A number such as -999 that is data."
    ),
    _rows("--skip-rows", help="Rows to leave out, by number, as 2,61-63."),
    _rows("--keep-rows", help="Rows that are data although they look like totals."),
    click.option(
        "--encoding", metavar="NAME", default="utf-8", help="Of a text file, if not UTF-8."
    ),
)
level_option = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The probability inside each interval.",
)
json_option = click.option("--json", "json_", is_flag=True, help="Print the summary as JSON.")
plot_option = click.option("--plot", type=FILE, help="Draw a figure into this PNG, PDF or SVG.")


def take_format(options: dict[str, Any]) -> "Format":
    """Remove the values of `format_options` from a command's options."""
    from regression.tables import Format
    from regression.tables.spelling import is_number

    encoding = options.pop("encoding")
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding: there is no text encoding {encoding!r}") from None
    delimiter = options.pop("delimiter")
    # The comma of -99,9 is a decimal mark, and that of -99,-999 separates two codes.
    lists = ([each] if is_number(each) else each.split(",") for each in options.pop("missing"))
    return Format(
        "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding,
        {"point": ".", "comma": ","}.get(options.pop("decimal")),
        options.pop("header_row"),
        options.pop("sheet"),
        delimiter=_DELIMITERS.get(delimiter, delimiter),
        dates=options.pop("dates"),
        missing=[code for codes in lists for code in codes],
        keep_values=options.pop("keep_value"),
        skip_rows=options.pop("skip_rows"),
        keep_rows=options.pop("keep_rows"),
    )


def take_opener(
    path: Path, options: dict[str, Any], progress: Callable[[float], None]
) -> Callable[..., "Dataset"]:
    """Remove `column_options` and `format_options`. The model adds its own needs to the call."""
    from regression.tables import Dataset

    names = ("target", "columns", "exclude", "categorical", "sigma", "weights")
    given = {name: options.pop(name) for name in names}
    stated = take_format(options)

    def open_dataset(**needs: Any) -> Dataset:
        if "columns" in needs and given["columns"]:
            raise ValueError('--columns says what "." stands for, but --terms has no "."')
        return Dataset(path, **given | needs, format=stated, progress=progress)

    return open_dataset


def check_outputs(inputs: Sequence[Path], *outputs: Path | None, plot: Path | None = None) -> None:
    """Refuse, before any work, outputs that would destroy an input or that cannot be written."""
    earlier = list(inputs)
    for path in filter(None, (*outputs, plot)):
        for other in earlier:
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                role = "an input" if other in inputs else "another output"
                raise ValueError(f"{path}: this is also {role}, and would be overwritten")
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
        if not path.parent.is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        earlier.append(path)
    if plot:
        from regression.plots.style import figure_format

        figure_format(plot)
