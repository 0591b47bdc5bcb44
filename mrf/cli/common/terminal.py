"""What the command prints: summaries on stdout; progress and errors on stderr."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mrf.plumbing.text import error_line, json_text, plain, printable

_PATIENCE = 0.5  # seconds before a terminal shows a bar
_LOG_INTERVAL = 3.0  # seconds between lines of progress where stderr is a file or a pipe


def say(line: str) -> None:
    click.echo(printable(line))


def note(line: str) -> None:
    click.echo(f"mrf: {printable(line)}", err=True)


def complain(error: Exception, path: Path | None = None) -> str:
    """Print an error as one line that names the file, and return the line."""
    cause = error.__cause__
    while isinstance(cause, Exception):
        cause = cause.__cause__
    if cause is not None:  # Ctrl-C in a kernel can come out of Numba wrapped in a SystemError
        raise cause
    if os.environ.get("MRF_TRACEBACK"):
        raise error
    if isinstance(error, ValueError | TypeError | OSError | MemoryError):
        line = error_line(error)
    else:
        line = f"unexpected {type(error).__name__}: {error} (set MRF_TRACEBACK=1 to see where)"
    if path is not None and str(path) not in line:
        line = f"{path}: {line}"
    note(f"error: {line}")
    return line


def print_json(value: object) -> None:
    click.echo(json_text(value))


def in_words(summary: Mapping[str, Any]) -> list[str]:
    """A summary as aligned lines of names and short values."""
    shown = {key: value for key, value in plain(summary).items() if value is not None}
    width = max(map(len, shown), default=0)
    return [f"{key.replace('_', ' '):{width}}  {_brief(value)}" for key, value in shown.items()]


def _brief(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:.5g}"
    if isinstance(value, dict):
        known = {str(key): each for key, each in value.items() if each is not None}
        parts = [f"{key}{':' * key.isdigit()} {_brief(each)}" for key, each in known.items()]
    elif isinstance(value, list):
        items = (int(each) if isinstance(each, bool) else each for each in value)  # 1-bit levels
        parts = [
            f"({_brief(each)})" if isinstance(each, list | dict) else _brief(each) for each in items
        ]
    else:
        return "none" if value is None else str(value)
    return ", ".join(parts if len(parts) <= 6 else [*parts[:4], f"and {len(parts) - 4} more"])


class ProgressBar:
    """A `mrf.result.Progress` that shows on stderr, once a run has turned out to be long."""

    def __init__(self, quiet: bool = False) -> None:
        self.prefix = ""
        self._quiet = quiet
        self._terminal = sys.stderr.isatty()
        self._due = time.monotonic() + (_PATIENCE if self._terminal else _LOG_INTERVAL)
        self._bar: Any = None
        self._title = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._quiet or time.monotonic() < self._due:
            return
        title = printable(self.prefix + stage)
        if not self._terminal:
            self._due = time.monotonic() + _LOG_INTERVAL
            note(f"{title} {done}/{total}")
            return
        if self._bar is None or (title, total) != (self._title, self._bar.total):
            from tqdm import tqdm

            self.clear()
            self._title = title
            self._bar = tqdm(desc=title, initial=done, total=total, leave=False, unit="step")
        self._bar.update(done - self._bar.n)

    def clear(self) -> None:
        """Take the bar off the screen, before anything else is printed."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[ProgressBar]:
    bar = ProgressBar(quiet)
    try:
        yield bar
    finally:
        bar.clear()
