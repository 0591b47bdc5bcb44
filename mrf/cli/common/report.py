"""A study's folder: its figures, and its numbers as JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from mrf.cli.common.paths import Claims
from mrf.cli.common.terminal import say
from mrf.plumbing.figures import load_matplotlib
from mrf.plumbing.files import atomic_write
from mrf.plumbing.text import json_text


class Report:
    """Make it before the work, so that a folder that cannot be written is refused at once."""

    def __init__(self, folder: Path, numbers: str, figures: Iterable[str]) -> None:
        load_matplotlib()
        claims = Claims()
        self._numbers = claims.claim(folder / numbers)
        self.figures = {name: claims.claim(folder / f"{name}.png") for name in figures}

    def finish(self, summary: dict[str, Any], text: str, as_json: bool, quiet: bool) -> None:
        numbers = json_text({**summary, "figures": self.figures})
        with atomic_write(self._numbers, parents=True) as file:
            file.write(f"{numbers}\n".encode())
        if as_json:
            click.echo(numbers)
        elif not quiet:
            paths = (*self.figures.values(), self._numbers)
            for line in (*text.splitlines(), "", *(f"wrote {path}" for path in paths)):
                say(line)
