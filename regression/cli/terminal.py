"""What reaches the terminal: errors, warnings, progress and tables."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from mrf.plumbing.command import Program
from mrf.plumbing.text import error_line, printable

#: The library's messages name Python's parameters and classes, for which the command has options.
_OPTIONS = (
    (r'noise="(\w+)"', r"--noise \1"),
    (r'solver="(\w+)"', r"--method \1"),
    (r"^log_target\b", "--log-target"),
    (r"as sample_weight", "in the column of --weights"),
    (r"give noise_precision, or use EvidenceRegression", "pass --noise-precision or -m evidence"),
    (r"use GaussianBasis with a linear estimator such as EvidenceRegression", "use -b auto"),
    (
        "; predict_interval still allows for noise, but return_std does",
        r"; the intervals still allow for noise, but std does",
    ),
    (r"\bname it in (the )?terms\b", "name it in --terms"),
)


def as_options(message: str) -> str:
    for pattern, replacement in _OPTIONS:
        message = re.sub(pattern, replacement, message)
    return message


class OneLineErrors(Program):
    """A group that shows bad input as one line and each warning once, without tracebacks."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(record=True) as caught:
                result = super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as after `| head`
        except (OSError, ValueError, MemoryError) as error:
            line = " ".join(error_line(error).splitlines())
            raise click.ClickException(printable(as_options(line))) from error
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            click.echo(f"Warning: {as_options(message)}", err=True)
        return result


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done. It shows on a terminal, after a second."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}"
    with tqdm(desc=name, total=1.0, bar_format=layout, delay=1, leave=False, disable=None) as bar:

        def show(share: float) -> None:
            bar.n = share  # it falls back when a file is read a second time
            if not bar.disable and bar.format_dict["elapsed"] > 1:
                bar.refresh()

        yield show


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows as columns of text, the first flush left and the others flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
    return "\n".join(line.rstrip() for line in lines)
