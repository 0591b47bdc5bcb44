"""The `regression` command. Each subcommand imports the library only once it runs."""

from collections.abc import Sequence
from typing import Any

import click

from regression.cli.compare import compare
from regression.cli.demo import demo
from regression.cli.fit import fit
from regression.cli.predict import predict
from regression.cli.startup import prepare_process
from regression.cli.terminal import OneLineErrors


class _Command(OneLineErrors):
    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        # A program that calls the command has other uses for its process.
        if args is None and options.get("standalone_mode", True):
            prepare_process()
        return super().main(args, *more, **options)


@click.group(cls=_Command, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mrf-bayes")
def main() -> None:
    """Bayesian regression on CSV, TSV, spreadsheet and Parquet tables, with nothing to tune."""


for command in (fit, predict, compare, demo):
    main.add_command(command)
