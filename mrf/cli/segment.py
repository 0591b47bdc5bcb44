"""``mrf segment``."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import mrf
from mrf.cli.common.batch import Batch, Report
from mrf.cli.common.companions import Companions
from mrf.cli.common.options import (
    batch_command,
    companion_option,
    input_option,
    output_option,
    seed_option,
    spacing_option,
    sweeps_option,
)
from mrf.cli.common.palettes import class_colours, label_image, overlay_figure
from mrf.cli.common.tables import Part, measured, object_counts, print_shares, write_objects
from mrf.cli.common.task import Task
from mrf.cli.common.terminal import say
from mrf.images.frames import Frame, read_masks, read_matching
from mrf.images.strokes import Strokes, matching_strokes, paint_names
from mrf.inference.methods import CUT_OUT_METHODS, WITHOUT_MARGINALS
from mrf.plots.maps import uncertainty as uncertainty_map

if TYPE_CHECKING:
    from mrf.jobs.segment.segmentation import Segmentation
    from mrf.jobs.train.segmenter import Segmenter

_TRAIN = "To find the same classes in other images, run mrf train and then give its --model"
_NOT_WITH_A_MODEL = {
    "n_labels": "--labels",
    "strokes": "--strokes",
    "box": "--box",
    "likelihood": "--likelihood",
    "bias_field": "--bias-field",
}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@batch_command
@input_option("--model", help="Find the classes that mrf train saved in this file.")
@click.option(
    "--labels",
    "n_labels",
    type=int,
    metavar="K",
    help="How many classes to find.  [default: 2]",
)
@click.option(
    "--strokes",
    "--scribbles",
    "strokes",
    type=_FILE,
    metavar="FILE",
    help="Cut out the objects marked in this label image (0 is unmarked) or painted layer.",
)
@click.option(
    "--box",
    type=click.IntRange(0),
    nargs=4,
    metavar="LEFT TOP RIGHT BOTTOM",
    help="Cut out the object that lies within these pixels.",
)
@companion_option("--mask", help="Segment only where this image is not black.")
@companion_option("--truth", help="True labels: print the score beside Otsu's.")
@click.option(
    "--objects",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.csv",
    help="Also write one table, with a row for each object of every input.",
)
@click.option("--split", is_flag=True, help="In the table, part round objects that touch.")
@output_option("--probability", help="Also write each class's probability, as channels.")
@output_option("--uncertainty", help="Also write a map: black is sure, white is a blind guess.")
@output_option("--figure", help="Also draw the labels over the first page.")
@output_option("--cutout", help="Also write the image with its background transparent.")
@click.option(
    "--keep",
    type=int,
    multiple=True,
    metavar="LABEL",
    help="A label to cut out, or to measure. It may be given several times.",
)
@spacing_option
@click.option(
    "--likelihood",
    type=click.Choice(["auto", "trained", "gaussian"]),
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
    model: Path | None,
    strokes: Path | None,
    box: tuple[int, int, int, int] | None,
    mask: Path | None,
    truth: Path | None,
    objects: Path | None,
    split: bool,
    probability: str | None,
    uncertainty: str | None,
    figure: str | None,
    cutout: str | None,
    keep: tuple[int, ...],
    spacing: list[float] | None,
    **options: Any,
) -> None:
    """Label an image or a volume: on its own, with a taught model, or from strokes or a box.

    The output's palette shows the classes, and its values are the labels.

    \b
    mrf segment cells.tif -o labels.png --figure overlay.png
    mrf segment images/ --model model.npz -o labels/ --objects objects.csv
    mrf segment head.nii.gz --labels 3 --mask brain.nii.gz -o tissues.nii.gz
    mrf segment photo.jpg --strokes layer.png -o labels.png --cutout object.png
    """
    _check_options(click.get_current_context().params)
    masks, truths = Companions(mask, "mask"), Companions(truth, "truth")
    batch = replace(batch, is_companion=lambda path: masks.holds(path) or truths.holds(path))
    if strokes and len(batch.paths) > 1:
        raise click.UsageError(
            f"--strokes marks places in one image, and there are several. {_TRAIN}"
        )
    if objects:
        batch.claims.claim(objects)
    segmenter = mrf.Segmenter.load(model) if model else None
    if segmenter:
        _check_labels(model, segmenter.classes.max())
    parts: dict[Path, list[Part]] = {}

    def work(task: Task) -> Iterator[dict[str, Any]]:
        frames = task.frames
        hints = _strokes(strokes, frames) if strokes else [None] * len(frames)
        count = len(segmenter.classes) if segmenter else options["n_labels"] or 2
        count = max(2, len(np.unique(hints[0].labels)) - 1) if hints[0] else count
        labelled = task.labels(batch.output)
        channels = count if count > 2 else 1
        probabilities = (
            task.probabilities(probability, "probability", channels) if probability else None
        )
        uncertainties = task.probabilities(uncertainty, "uncertainty") if uncertainty else None
        drawing = task.figure(figure) if figure else None
        cut = task.derived(cutout, "cutout", *_cutout_form(frames[0])) if cutout else None
        insides = read_masks(masks.of(task.path), frames)
        answers = read_matching(own, frames) if (own := truths.of(task.path)) else None
        for number, (frame, hint, inside) in enumerate(zip(frames, hints, insides, strict=True)):
            given = frame.arguments(inside, spacing) | {"progress": task.progress}
            if hint or box:
                given |= {"scribbles": hint and hint.labels, "box": box and _slices(box, frame)}
            result = _segmented(segmenter, frame, given, **options)
            labelled.add(frame, *label_image(result, class_colours(result, hint)))
            if probabilities and result.marginals is not None:
                many = len(result.classes) > 2
                probabilities.add(frame, result.marginals if many else result.marginals[..., 1])
            if uncertainties and result.marginals is not None:
                uncertainties.add(frame, uncertainty_map(result.marginals, result.labels))
            if cut:
                cut.add(frame, result.cut_out(keep))
            if drawing:
                drawing.add(partial(overlay_figure, result, frame, task.path.name, hint))
            summary = result.summary() | paint_names([hint] if hint else [])
            if answers:
                summary |= result.score(answers[number].labels)
            if objects:
                part = measured(result, frame, spacing, keep, split)
                part[0].update(image=str(task.path), page=number + 1)
                parts.setdefault(task.path, []).append(part)
                summary["object_counts"] = object_counts(part, keep or result.object_classes)
            yield summary

    def finish(reports: list[Report]) -> None:
        if objects:
            write_objects(objects, [part for each in reports for part in parts[each["input"]]])
            for report in reports:
                report["objects"] = objects
        if not (batch.quiet or batch.as_json):
            if len(reports) > 1 or "results" in reports[0]:
                print_shares(reports)
            if objects:
                say(f"wrote {objects}")

    batch.run(work, finish)


def _check_options(given: dict[str, Any]) -> None:
    if given["keep"] and not (given["cutout"] or given["objects"]):
        raise click.UsageError("--keep chooses labels for --cutout or --objects, which is missing")
    if given["split"] and not given["objects"]:
        raise click.UsageError("--split parts the objects of --objects, which is missing")
    if given["objects"] and given["objects"].suffix.lower() != ".csv":
        raise click.UsageError(f"--objects writes a .csv file, not {given['objects']}")
    if (given["probability"] or given["uncertainty"]) and given["method"] in WITHOUT_MARGINALS:
        raise click.UsageError(f"{given['method']} gives no probabilities; use mean_field or gibbs")
    if given["model"]:
        for name, flag in _NOT_WITH_A_MODEL.items():
            if given[name] is not None:
                raise click.UsageError(f"{flag} does not apply with --model, which has the classes")


def _segmented(
    segmenter: "Segmenter | None",
    frame: Frame,
    given: dict[str, Any],
    n_labels: int | None,
    likelihood: str | None,
    bias_field: bool | None,
    seed: int,
    **options: Any,
) -> "Segmentation":
    if segmenter is None:
        options["likelihood"] = likelihood or "auto"
        options["bias_field"] = "auto" if bias_field is None else bias_field
        return mrf.segment(
            n_labels=2 if n_labels is None else n_labels, rng=seed, **given, **options
        )
    if (dimensions := segmenter.summary()["dimensions"]) != len(frame.shape):
        flag = "--pages labels each slice" if frame.is_volume else "--volume stacks a file's pages"
        raise ValueError(f"the model is {dimensions}-D, and this is {len(frame.shape)}-D; {flag}")
    return segmenter.segment(rng=seed, **given, **options)


def _strokes(path: Path, frames: list[Frame]) -> list[Strokes]:
    try:
        found = matching_strokes(path, frames)
    except ValueError as error:
        raise ValueError(f"{error}. {_TRAIN}" if len(frames) > 1 else error) from None
    if any(layer.labels.all() for layer in found):
        raise ValueError(f"{path} leaves nothing unmarked; that must be 0, black or transparent")
    _check_labels(path, max(layer.labels.max() for layer in found))
    return found


def _check_labels(path: Path | None, highest: int) -> None:
    if highest > 255:
        raise ValueError(f"{path} holds a label above 255, which the label image cannot")


def _slices(box: tuple[int, int, int, int], frame: Frame) -> tuple[slice, ...]:
    left, top, right, bottom = box
    return (slice(None),) * frame.is_volume + (slice(top, bottom), slice(left, right))


def _cutout_form(frame: Frame) -> tuple[type, int]:
    """The cut-out's type and its channels, alpha included."""
    pixels = frame.pixels
    if frame.channel_axis is not None and pixels.shape[-1] != 3:
        raise ValueError(f"--cutout needs a grey or RGB image, not {pixels.shape[-1]} channels")
    return np.uint8 if pixels.itemsize == 1 else np.uint16, 2 if frame.channel_axis is None else 4
