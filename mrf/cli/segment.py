"""``mrf segment``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import mrf
from mrf.arrays import border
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
from mrf.images.frames import Frame, read_masks, read_matching
from mrf.images.strokes import Strokes, read_strokes
from mrf.inference.methods import CUT_OUT_METHODS, WITHOUT_MARGINALS
from mrf.plots.maps import label_colours
from mrf.plots.maps import uncertainty as uncertainty_map

if TYPE_CHECKING:
    from mrf.jobs.segment.segmentation import Segmentation

_OUTSIDE_GREY = 128
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 2,1,1") from None


@batch_command
@click.option(
    "--labels",
    "n_labels",
    type=int,
    default=2,
    metavar="K",
    help="How many classes to find.  [default: 2]",
)
@click.option(
    "--strokes",
    "--scribbles",
    "strokes",
    type=_FILE,
    metavar="FILE",
    help="A label image (0 is unmarked), or colours on a transparent layer.",
)
@click.option(
    "--box",
    type=click.IntRange(0),
    nargs=4,
    metavar="LEFT TOP RIGHT BOTTOM",
    help="Cut out the object that lies within these pixels.",
)
@input_option("--mask", help="Segment only where this image is not black.")
@input_option("--truth", help="True labels: print the score beside Otsu's.")
@output_option("--probability", help="Also write each class's probability, as channels.")
@output_option("--uncertainty", help="Also write a map: black is sure, white is a blind guess.")
@output_option("--figure", help="Also draw the labels over the first page.")
@output_option("--cutout", help="Also write the image with its background transparent.")
@click.option(
    "--keep",
    type=int,
    multiple=True,
    metavar="LABEL",
    help="A label for the cut-out.  [default: all but the one along the border]",
)
@click.option(
    "--spacing",
    callback=_numbers,
    metavar="[Z,]Y,X",
    help="The distance between pixels.  [default: as the file says]",
)
@click.option(
    "--likelihood",
    type=click.Choice(["auto", "trained", "gaussian"]),
    default="auto",
    help="The model of the classes.  [default: trained for two classes]",
)
@click.option(
    "--bias-field/--no-bias-field",
    default=None,
    help="Give Gaussian classes a smooth bias field.  [default: if the image shows one]",
)
@click.option(
    "--method",
    type=click.Choice(CUT_OUT_METHODS),
    metavar="NAME",
    help=f"{', '.join(CUT_OUT_METHODS)}.",
)
@sweeps_option
@click.option("--coupling", type=float, metavar="J", help="The nearest-neighbour Ising coupling.")
@seed_option
def segment(
    batch: Batch,
    n_labels: int,
    strokes: Path | None,
    box: tuple[int, int, int, int] | None,
    mask: Path | None,
    truth: Path | None,
    probability: str | None,
    uncertainty: str | None,
    figure: str | None,
    cutout: str | None,
    keep: tuple[int, ...],
    spacing: list[float] | None,
    bias_field: bool | None,
    seed: int,
    **options: Any,
) -> None:
    """Label an image or a volume on its own, or cut objects out from strokes or a box.

    The output's palette shows the classes, and its values are the labels.

    \b
    mrf segment cells.tif -o labels.png --figure overlay.png
    mrf segment head.tif --labels 3 --volume --mask brain.tif -o tissues.tif
    mrf segment photo.jpg --strokes layer.png -o labels.png --cutout object.png
    """
    if keep and not cutout:
        raise click.UsageError("--keep chooses labels for --cutout, which is missing")
    if (probability or uncertainty) and options["method"] in WITHOUT_MARGINALS:
        raise click.UsageError(
            f"{options['method']} gives no probabilities; use mean_field or gibbs"
        )

    def work(task: Task) -> Iterator[dict[str, Any]]:
        frames = task.frames
        hints = [_strokes(each, strokes) if each else None for each in _matching(strokes, frames)]
        count = max(2, len(np.unique(hints[0].labels)) - 1) if hints[0] else n_labels
        labelled = task.labels(batch.output)
        chances = (
            task.probabilities(probability, "probability", count if count > 2 else 1)
            if probability
            else None
        )
        doubts = task.probabilities(uncertainty, "uncertainty") if uncertainty else None
        drawing = task.figure(figure) if figure else None
        cut = task.derived(cutout, "cutout", *_cutout_form(frames[0])) if cutout else None
        sides = zip(frames, hints, read_masks(mask, frames), _matching(truth, frames), strict=True)
        for frame, hint, inside, true in sides:
            result = mrf.segment(
                frame.pixels,
                n_labels,
                bias_field="auto" if bias_field is None else bias_field,
                scribbles=hint.labels if hint else None,
                box=_slices(box, frame) if box else None,
                mask=_taking_part(frame, inside),
                spacing=spacing or frame.spacing,
                channel_axis=frame.channel_axis,
                rng=seed,
                progress=task.progress,
                **options,
            )
            colours = _colours(result, hint)
            labelled.add(frame, *_label_image(result, colours))
            if chances and result.marginals is not None:
                many = len(result.classes) > 2
                chances.add(frame, result.marginals if many else result.marginals[..., 1])
            if doubts and result.marginals is not None:
                doubts.add(frame, uncertainty_map(result.marginals, result.labels))
            if cut:
                cut.add(frame, _cut_out(frame, result, keep))
            if drawing:
                drawing.add(partial(_figure, result, frame, task.path.name, hint))
            yield result.summary() | _paint(hint) | (_scores(result, frame, true) if true else {})

    batch.run(work)


def _matching(path: Path | None, frames: list[Frame]) -> list[Frame] | list[None]:
    return [None] * len(frames) if path is None else read_matching(path, frames)


def _taking_part(frame: Frame, inside: Array | None) -> Array | None:
    """The mask, less the pixels that are transparent."""
    if frame.alpha is None or frame.alpha.all():
        return inside
    return (frame.alpha != 0) & (True if inside is None else inside)


def _strokes(frame: Frame, path: Path | None) -> Strokes:
    try:
        strokes = read_strokes(frame)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if strokes.labels.max() > 255:
        raise ValueError(f"{path} holds a label above 255, which the label image cannot")
    return strokes


def _slices(box: tuple[int, int, int, int], frame: Frame) -> tuple[slice, ...]:
    left, top, right, bottom = box
    return (slice(None),) * frame.is_volume + (slice(top, bottom), slice(left, right))


def _colours(result: "Segmentation", hint: Strokes | None) -> Array:
    """An RGB row for each class: its paint, if it has any."""
    skipped = int(result.classes[0] > 0)  # black stands for label 0
    colours = label_colours(len(result.classes) + skipped)[skipped:]
    for row, value in zip(colours, result.classes.tolist(), strict=True):
        row[:] = hint.colours.get(value, row) if hint else row
    return colours


def _label_image(result: "Segmentation", colours: Array) -> tuple[Array, Array]:
    """Labels and a palette. Outside the mask they are 255, or the last value that is free."""
    outside = np.setdiff1d(np.arange(256), result.classes)[-1]
    labels = np.where(result.labels < 0, np.uint8(outside), result.labels.astype(np.uint8))
    palette = np.full(
        (max(int(labels.max()), result.classes.max()) + 1, 3), _OUTSIDE_GREY, np.uint8
    )
    palette[result.classes] = colours
    return labels, palette


def _cutout_form(frame: Frame) -> tuple[type, int]:
    """The cut-out's type and its channels, alpha included."""
    pixels = frame.pixels
    if frame.channel_axis is not None and pixels.shape[-1] != 3:
        raise ValueError(f"--cutout needs a grey or RGB image, not {pixels.shape[-1]} channels")
    return np.uint8 if pixels.itemsize == 1 else np.uint16, 2 if frame.channel_axis is None else 4


def _cut_out(frame: Frame, result: "Segmentation", keep: tuple[int, ...]) -> Array:
    classes = result.classes.tolist()
    if unknown := set(keep) - set(classes):
        raise ValueError(f"--keep names label {min(unknown)}, but the labels are {classes}")
    if not keep:
        indices = result.indices
        ground = np.bincount(indices[border(indices >= 0)], minlength=1).argmax()
        keep = tuple(np.delete(classes, ground))
    dtype, pixels = _cutout_form(frame)[0], frame.pixels.reshape(*frame.shape, -1)
    top = np.iinfo(dtype).max
    if pixels.dtype != dtype:
        values = pixels.astype(float)
        low, high = np.nanmin(values), np.nanmax(values)
        pixels = np.rint(np.nan_to_num((values - low) / (high - low or 1)) * top)
    alpha = np.isin(result.labels, keep)[..., None] * np.array(top, dtype)
    return np.concatenate([pixels.astype(dtype), alpha], axis=-1)


def _paint(hint: Strokes | None) -> dict[str, Any]:
    if not (hint and hint.colours):
        return {}
    return {
        "paint": {str(key): "#" + bytes(rgb.tolist()).hex() for key, rgb in hint.colours.items()}
    }


def _scores(result: "Segmentation", frame: Frame, truth: Frame) -> dict[str, Any]:
    from mrf.jobs.segment.scores import scores_beside_otsu

    true = truth.pixels if truth.indices is None else truth.indices
    if true.shape != frame.shape:  # a colour for each class
        true = np.unique(true.reshape(-1, true.shape[-1]), axis=0, return_inverse=True)[1]
    grey = frame.pixels if frame.channel_axis is None else frame.pixels.mean(axis=-1)
    return scores_beside_otsu(result.indices, len(result.classes), grey, true.reshape(frame.shape))


def _figure(result: "Segmentation", frame: Frame, title: str, hint: Strokes | None) -> Any:
    from mrf.plots.segmentation import overlay

    colours = _colours(result, hint) if hint and hint.colours else None
    image = real_array(frame.pixels, "image")
    return overlay(result, image, title, hint.labels if hint else None, colours)
