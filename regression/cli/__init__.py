"""The `regression` command. Each subcommand imports the library only once it runs."""

import click

from regression.cli.compare import compare
from regression.cli.demo import demo
from regression.cli.fit import fit
from regression.cli.predict import predict
from regression.cli.terminal import OneLineErrors


@click.group(cls=OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mrf-bayes")
def main() -> None:
    """Bayesian regression on CSV, TSV, spreadsheet and Parquet tables, with nothing to tune."""


for command in (fit, predict, compare, demo):
    main.add_command(command)
