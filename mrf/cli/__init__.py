"""The ``mrf`` command. Each module here is a subcommand, and `common` holds what they share.

A subcommand imports its job inside its function, so that ``--help`` loads nothing heavy.
"""

import pkgutil
import signal
import warnings
from importlib import import_module
from typing import Any

import click

from mrf.cli.common.terminal import complain, note
from mrf.plumbing.command import Program


class _Commands(Program):
    """Finds its subcommands by their modules' names, and ends every failure with one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(each.name for each in pkgutil.iter_modules(__path__) if not each.ispkg)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mrf-bayes", prog_name="mrf")
def main() -> None:
    """Denoise and segment images with Markov random fields. There is nothing to tune.

    To see what it does, run: mrf demo -o demo_output
    """
