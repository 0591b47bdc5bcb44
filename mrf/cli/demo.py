"""``mrf demo``."""

import textwrap
from pathlib import Path

import click

import mrf
from mrf.cli.common.options import folder_option, json_option, quiet_option
from mrf.cli.common.paths import Claims
from mrf.cli.common.terminal import in_words, print_json, progress_bar, say
from mrf.cli.demos import TOPICS, run
from mrf.plumbing.figures import load_matplotlib

_DEFAULT = [name for name, topic in TOPICS.items() if topic.by_default]


@click.command(
    epilog="\b\n" + "\n".join(f"{name:20}{topic.about}" for name, topic in TOPICS.items())
)
@click.argument("names", nargs=-1, type=click.Choice(list(TOPICS)), metavar="[NAME]...")
@click.option("--all", "everything", is_flag=True, help="Run every demo.")
@folder_option
@json_option
@quiet_option
def demo(
    names: tuple[str, ...], everything: bool, folder: Path, as_json: bool, quiet: bool
) -> None:
    """Run the teaching demos: the first five below, or those named.

    Each writes a figure, and prints its numbers and its lesson.
    """
    load_matplotlib()
    chosen = dict.fromkeys(TOPICS if everything else names or _DEFAULT)
    claims = Claims()
    paths = {name: claims.claim(folder / f"{name}.png") for name in chosen}
    report = {}
    for name, path in paths.items():
        with progress_bar(quiet) as bar:
            bar.prefix = f"{name}: "
            figure, numbers, lesson = run(name, bar)
            mrf.plots.save(figure, path)
        report[name] = {"figure": path, **numbers, "lesson": lesson}
        if not (as_json or quiet):
            say(f"{path}: {TOPICS[name].about}")
            for line in (*in_words(numbers), *textwrap.wrap(lesson, 88)):
                say(f"  {line}")
            say("")
    if as_json:
        print_json(report)
    elif not quiet:
        say(f"The pictures are in {folder.resolve()}")
        if not (everything or names):
            say("Add --all to see a photograph, a micrograph, a cut-out and a scanned page too.")
