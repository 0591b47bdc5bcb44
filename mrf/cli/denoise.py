"""``mrf denoise``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.common.batch import Batch
from mrf.cli.common.frames import Frame, read_masks
from mrf.cli.common.noise import noise_options
from mrf.cli.common.options import batch_command, input_option, output_option, seed_option
from mrf.cli.common.task import Task
from mrf.inference.methods import METHODS
from mrf.plots.maps import uncertainty as uncertainty_map

_NO_PROBABILITIES = ("icm", "graph_cut")
_DETAILS = ("offsets", "rate", "bright_rate", "salt_pepper", "patch", "components")


@batch_command
@output_option("--uncertainty", help="Also write a map: black is sure, white is a coin toss.")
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
@click.option("--levels", type=(float, float), metavar="DARK BRIGHT", help="The two true levels.")
@click.option("--coupling", type=float, metavar="J", help="The nearest-neighbour Ising coupling.")
@click.option("--neighbours", type=click.Choice([4, 8, 24, 44]), help="The neighbours of a pixel.")
@noise_options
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
    if (uncertainty or probability) and options["method"] in _NO_PROBABILITIES:
        raise click.UsageError(
            f"{options['method']} gives no probabilities; use mean_field or gibbs"
        )
    if (uncertainty or probability) and options["kind"] == "photo":
        raise click.UsageError("--uncertainty and --probability are for two-level images")

    def work(task: Task) -> Iterator[dict[str, Any]]:
        restored = task.restored(batch.output)
        doubts = task.probabilities(uncertainty, "uncertainty") if uncertainty else None
        chances = task.probabilities(probability, "probability") if probability else None
        drawing = task.figure(figure) if figure else None
        for frame, inside in zip(task.frames, read_masks(mask, task.frames), strict=True):
            parts, axis = _parts(frame)
            given: dict[str, Any] = options | {
                "mask": inside,
                "rng": seed,
                "progress": task.progress,
            }
            results = [mrf.denoise(part, channel_axis=axis, **given) for part in parts]
            first, images = results[0], [result.image for result in results]
            restored.add(frame, first.image if axis == frame.channel_axis else np.stack(images, -1))
            if len(results) == 1 and first.marginals is not None and first.labels is not None:
                if doubts:
                    doubts.add(frame, uncertainty_map(first.marginals, first.labels))
                if chances:
                    chances.add(frame, first.marginals)
            if drawing:
                drawing.add(partial(_figure, first, parts[0], task.path.name))
            summaries = [_summary(result, batch.as_json) for result in results]
            yield summaries[0] if len(results) == 1 else {"channels": summaries}

    batch.run(work)


def _parts(frame: Frame) -> tuple[list[Array], int | None]:
    """Colours are restored together. A microscope's channels each have their own noise."""
    if frame.channel_axis is None or frame.pages[0].colour:
        return [frame.pixels], frame.channel_axis
    return list(np.moveaxis(frame.pixels, -1, 0)), None


def _summary(result: Any, whole: bool) -> dict[str, Any]:
    return {key: value for key, value in result.summary().items() if whole or key not in _DETAILS}


def _figure(result: Any, noisy: Array, title: str) -> Any:
    from mrf.plots.denoised import before_and_after

    return before_and_after(result, noisy, title)
