"""What reaches the terminal: errors, warnings, progress, tables and JSON."""

import io
import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click


class OneLineErrors(click.Group):
    """A group that shows bad input as one line and each warning once, without tracebacks."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot hold every name
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings(record=True) as caught:
                result = super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as after `| head`
        except OSError as error:
            named = error.filename and error.strerror
            message = f"{error.filename}: {error.strerror}" if named else str(error)
            raise click.ClickException(message) from error
        except ValueError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from error
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            click.echo(f"Warning: {message}", err=True)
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


def as_json(report: dict[str, Any]) -> str:
    """Strict JSON, in which a number that is not finite is null."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(plain(report), indent=2)
