"""``mrf binarize``."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import mrf
from mrf.checks import Array, real_array
from mrf.cli.common.batch import Batch
from mrf.cli.common.options import (
    batch_command,
    input_option,
    output_option,
    seed_option,
    sweeps_option,
)
from mrf.cli.common.task import Task
from mrf.images.frames import Frame, read_matching
from mrf.inference.methods import METHODS, WITHOUT_MARGINALS


@batch_command
@output_option("--probability", help="Also write each pixel's probability of being paper.")
@output_option("--figure", help="Also draw the first page before and after.")
@input_option("--truth", help="Score the ink against this image's black, beside Otsu's threshold.")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="The inference.  [default: mean_field]",
)
@click.option(
    "--coupling",
    type=click.FloatRange(0),
    metavar="J",
    help="One Ising coupling in place of the trained ones; 0 switches them off.",
)
@sweeps_option
@seed_option
def binarize(
    batch: Batch,
    probability: str | None,
    figure: str | None,
    truth: Path | None,
    method: str | None,
    coupling: float | None,
    sweeps: int | None,
    seed: int,
) -> None:
    """Turn scanned pages into black ink on white paper.

    Stains, shadows, show-through and dark margins are removed. The output has one bit a pixel.

    \b
    mrf binarize letter.jpg -o letter.png --figure before_after.png
    mrf binarize scans/ -o pages/
    """
    if probability and method in WITHOUT_MARGINALS:
        raise click.UsageError(f"{method} gives no probabilities; use mean_field or gibbs")
    if batch.volume:
        raise click.UsageError("binarize takes each page on its own, so --volume does not apply")

    def work(task: Task) -> Iterator[dict[str, Any]]:
        bitmaps = task.derived(batch.output, "output", bool)
        probabilities = task.probabilities(probability, "probability") if probability else None
        drawing = task.figure(figure) if figure else None
        truths = read_matching(truth, task.frames) if truth else None
        for number, frame in enumerate(task.frames):
            page = _pixels(frame)
            result = mrf.binarize(
                page,
                method=method,
                sweeps=sweeps,
                coupling=coupling,
                rng=seed,
                progress=task.progress,
            )
            bitmaps.add(frame, result.labels.view(bool))
            if probabilities and result.marginals is not None:
                probabilities.add(frame, result.marginals)
            if drawing:
                drawing.add(partial(_figure, result, page, task.path.name))
            scores = result.score(_pixels(truths[number])) if truths else {}
            yield result.summary() | scores

    replace(batch, volume=False).run(work)


def _pixels(frame: Frame) -> Array:
    (page,) = frame.pages
    if not page.colour and page.channels > 1 + page.has_alpha:
        raise ValueError(f"a page must be grey or RGB, and this has {page.channels} other channels")
    return real_array(page.pixels, "page")


def _figure(result: Any, page: Array, title: str) -> Any:
    from mrf.plots.pages import page_and_ink

    return page_and_ink(result, page, title)
