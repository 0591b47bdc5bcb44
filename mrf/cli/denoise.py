"""``mrf denoise``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import mrf
from mrf.checks import Array, real_array
from mrf.cli.common.batch import Batch, agreed
from mrf.cli.common.noise import noise_options
from mrf.cli.common.options import (
    batch_command,
    input_option,
    output_option,
    seed_option,
    sweeps_option,
)
from mrf.cli.common.photographs import add_restored, add_std
from mrf.cli.common.task import Task
from mrf.images.false_colours import decoded
from mrf.images.frames import Frame, read_masks
from mrf.inference.methods import METHODS, WITHOUT_MARGINALS
from mrf.plots.maps import uncertainty as uncertainty_map

_SHOWN = ("kind", "method", "prior", "levels", "noise", "noise_model", "neighbours", "couplings")


@batch_command
@output_option(
    "--uncertainty",
    help="Also write a map: black is sure. For a photograph, the standard deviation.",
)
@output_option("--probability", help="Also write each pixel's probability of being bright.")
@output_option("--figure", help="Also draw the first page before and after.")
@input_option("--mask", help="Restore only where this image is not black.")
@click.option(
    "--kind",
    type=click.Choice(["auto", "binary", "photo"]),
    default="auto",
    help="Two levels or a photograph.  [default: auto]",
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    metavar="NAME",
    help=f"For two levels: {', '.join(METHODS)}.",
)
@click.option(
    "--prior",
    type=click.Choice(["auto", "pairwise", "patterns"]),
    default="auto",
    help="For two levels. With a method named, auto is pairwise.  [default: auto]",
)
@sweeps_option
@click.option("--levels", type=(float, float), metavar="DARK BRIGHT", help="The two true levels.")
@click.option("--coupling", type=float, metavar="J", help="The nearest-neighbour Ising coupling.")
@click.option("--neighbours", type=click.Choice([4, 8, 24, 44]), help="The neighbours of a pixel.")
@noise_options
@click.option(
    "--strength",
    type=float,
    metavar="FACTOR",
    help="Scale a photograph's noise: more than 1 smooths more.",
)
@seed_option
def denoise(
    batch: Batch,
    uncertainty: str | None,
    probability: str | None,
    figure: str | None,
    mask: Path | None,
    seed: int,
    **options: Any,
) -> None:
    """Restore noisy two-level images and photographs.

    The kind of image, the noise and the couplings are learned from each image, unless given.

    \b
    mrf denoise scan.png -o clean.png --figure before_after.png
    mrf denoise scans/ -o cleaned/
    """
    if (uncertainty or probability) and options["method"] in WITHOUT_MARGINALS:
        raise click.UsageError(
            f"{options['method']} gives no probabilities; use mean_field or gibbs"
        )
    if probability and (options["kind"] == "photo" or options["strength"] is not None):
        raise click.UsageError("--probability is for two-level images")

    def work(task: Task) -> Iterator[dict[str, Any]]:
        restored = task.restored(batch.output)
        uncertainties = task.probabilities(uncertainty, "uncertainty") if uncertainty else None
        probabilities = task.probabilities(probability, "probability") if probability else None
        drawing = task.figure(figure) if figure else None
        masks = read_masks(mask, task.frames)
        for frame, inside in zip(map(decoded, task.frames), masks, strict=True):
            parts, axis = _parts(frame)
            given: dict[str, Any] = options | {
                "mask": inside,
                "rng": seed,
                "progress": task.progress,
            }
            results = [mrf.denoise(part, channel_axis=axis, **given) for part in parts]
            first = results[0]
            is_split = axis is None and frame.channel_axis is not None
            image = np.stack([each.image for each in results], -1) if is_split else first.image
            notes: dict[str, Any] = add_restored(restored, frame, image)
            stds = [result.std for result in results if result.std is not None]
            if uncertainties and len(stds) == len(results):
                notes |= add_std(uncertainties, frame, stds)
            if len(results) == 1 and first.marginals is not None and first.labels is not None:
                if uncertainties:
                    uncertainties.add(frame, uncertainty_map(first.marginals, first.labels))
                if probabilities:
                    probabilities.add(frame, first.marginals)
            if drawing:
                drawing.add(partial(_figure, first, parts[0], task.path.name))
            yield _summary(results, batch.as_json) | notes

    batch.run(work)


def _parts(frame: Frame) -> tuple[list[Array], int | None]:
    """Colours are restored together. A microscope's channels each have their own noise."""
    if frame.alpha is not None:
        return [frame.pixels_with_alpha], -1
    if frame.channel_axis is None or frame.pages[0].colour:
        return [frame.pixels], frame.channel_axis
    return list(np.moveaxis(frame.pixels, -1, 0)), None


def _summary(results: list[Any], whole: bool) -> dict[str, Any]:
    """All that was learned, or what a person wants of it. There is a result for each part."""
    summaries = [result.summary() for result in results]
    if whole:
        return summaries[0] if len(results) == 1 else agreed(summaries) | {"channels": summaries}
    if len(results) == 1:
        return {key: summaries[0][key] for key in _SHOWN if summaries[0].get(key)}
    return {
        f"channel {n}": f"{each['kind']}, {each.get('noise_model', each['noise'])}"
        for n, each in enumerate(summaries, 1)
    }


def _figure(result: Any, noisy: Array, title: str) -> Any:
    from mrf.plots.denoised import before_and_after

    return before_and_after(result, real_array(noisy, "image"), title)
