"""`regression demo`."""

import textwrap
from pathlib import Path

import click

from regression import demos


@click.command(
    epilog="\b\n" + "\n".join(f"{name:13}{topic}" for name, topic in demos.TOPICS.items())
)
@click.argument("name", type=click.Choice(list(demos.TOPICS)), required=False, metavar="[NAME]")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    default="regression-demos",
    show_default=True,
    help="The folder for the figures.",
)
def demo(name: str | None, output: Path) -> None:
    """Run the teaching demos, or the one named.

    Each writes a figure for a lecture slide, and prints its numbers and its lesson.
    """
    from regression.plots import save_figure

    output.mkdir(parents=True, exist_ok=True)
    for each in [name] if name else demos.TOPICS:
        figure, numbers, lesson = demos.run(each)
        save_figure(figure, output / f"{each}.png")
        click.echo(f"{output / each}.png: {demos.TOPICS[each]}")
        width = max(map(len, numbers))
        for label, value in numbers.items():
            click.echo(f"  {label:{width}}  {value:.4g}")
        click.echo(textwrap.fill(lesson, 90, initial_indent="  ", subsequent_indent="  ") + "\n")
