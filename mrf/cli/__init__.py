"""The ``mrf`` command. Each module here is a subcommand, and `common` holds what they share.

A subcommand imports its job inside its function, so that ``--help`` loads nothing heavy.
"""

import atexit
import gc
import io
import pkgutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from mrf.cli.common.terminal import complain, note


class _Commands(click.Group):
    """Finds its subcommands by their modules' names, and ends every failure with one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(each.name for each in pkgutil.iter_modules(__path__) if not each.ispkg)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot hold every name
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _rare_collections(), _unwinding_on_termination(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
                return self._reporting_errors(ctx)
        except KeyboardInterrupt:
            note("interrupted")
            ctx.exit(128 + signal.SIGINT)

    def _reporting_errors(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except click.ClickException as error:
            note(f"error: {error.format_message()}")
            ctx.exit(error.exit_code)
        except Exception as error:
            complain(error)
            ctx.exit(1)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Numba makes many lasting objects. Searching them for garbage was a quarter of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let a polite kill unwind the stack, as Ctrl-C does, so that no partial file is left."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mrf-bayes", prog_name="mrf")
def main() -> None:
    """Denoise and segment images with Markov random fields. There is nothing to tune.

    To see what it does, run: mrf demo -o demo_output
    """
