"""``mrf train``."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np

import mrf
from mrf.cli.common.companions import Companions
from mrf.cli.common.options import (
    FILE_OR_FOLDER,
    companion_option,
    json_option,
    quiet_option,
    spacing_option,
    volume_option,
)
from mrf.cli.common.paths import Claims, images_in
from mrf.cli.common.terminal import in_words, note, print_json, say
from mrf.images.frames import read_frames, read_masks
from mrf.images.strokes import Strokes, matching_strokes, numbered_alike, paint_names


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=FILE_OR_FOLDER, metavar="IN...")
@click.option(
    "--strokes",
    type=FILE_OR_FOLDER,
    multiple=True,
    required=True,
    metavar="PATH",
    help="A label image (0 is unmarked) or a painted layer. Give one for each image, or a folder.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    metavar="FILE.npz",
    help="The model to write.",
)
@click.option("--full-masks", is_flag=True, help="Every pixel is marked, and 0 is a class too.")
@companion_option("--mask", help="Learn only where this image is not black.")
@spacing_option
@click.option(
    "--fixed-exposure", is_flag=True, help="Never correct another image's brightness or contrast."
)
@volume_option
@json_option
@quiet_option
def train(
    inputs: tuple[Path, ...],
    strokes: tuple[Path, ...],
    output: Path,
    full_masks: bool,
    mask: Path | None,
    spacing: list[float] | None,
    fixed_exposure: bool,
    volume: bool | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Learn classes from a few strokes, and save a model for mrf segment --model.

    Mark every class, the background too. In a folder, the strokes of a.tif are named a or
    a_strokes, with any ending.

    \b
    mrf train rock.tif --strokes rock_strokes.tif -o rock.npz
    mrf train images/ --strokes strokes/ -o model.npz
    """
    if output.suffix.lower() != ".npz":
        raise click.UsageError(f"a model's name must end in .npz, and {output} does not")
    start, masks = time.perf_counter(), Companions(mask, "mask")
    pairs = _paired(inputs, strokes, masks)
    Claims(image for image, _ in pairs).claim(output)
    arguments, layers, sources = list[dict[str, Any]](), list[Strokes](), list[Path]()
    for image, marks in pairs:
        with _naming(image):
            frames = read_frames(image, volume)[1]
            found = matching_strokes(marks, frames, full_masks)
            sides = zip(frames, found, read_masks(masks.of(image), frames), strict=True)
        for frame, layer, inside in sides:
            if full_masks or layer.labels.any():
                arguments.append(frame.arguments(inside, spacing))
                layers.append(layer)
                sources.append(image)
    if not layers:
        raise ValueError("the strokes mark nothing: every pixel is 0 or transparent")
    layers = numbered_alike(layers)
    _check_alike(arguments, sources)
    segmenter = mrf.train(
        [each["image"] for each in arguments],
        [layer.labels for layer in layers],
        channel_axis=arguments[0]["channel_axis"],
        spacing=[each["spacing"] for each in arguments],
        mask=[each["mask"] for each in arguments],
        unmarked=None if full_masks else 0,
        match_exposure=not fixed_exposure,
    )
    segmenter.save(output)

    summary = segmenter.summary() | paint_names(layers)
    seconds, names = time.perf_counter() - start, list(dict.fromkeys(sources))
    if as_json:
        print_json({"inputs": names, "output": output, "seconds": round(seconds, 3), **summary})
    elif not quiet:
        source = names[0] if len(names) == 1 else f"{len(names)} images"
        say(f"{source} -> {output} ({seconds:.2f} s)")
        for line in in_words(summary):
            say(f"  {line}")
        for label, count in zip(summary["classes"], summary["strokes"], strict=True):
            if count == 1:
                say(f"  Class {label} has one stroke, so it has no score. Add another elsewhere.")


def _paired(
    inputs: tuple[Path, ...], strokes: tuple[Path, ...], masks: Companions
) -> list[tuple[Path, Path]]:
    """Each image that has strokes, with them."""
    images = [path for each in inputs for path in (images_in(each) if each.is_dir() else [each])]
    images = [path for path in images if not masks.holds(path)]
    if len(strokes) == 1 and strokes[0].is_dir():
        folder = Companions(strokes[0], "strokes")
        pairs = []
        for image in (path for path in images if not folder.holds(path)):
            with _naming(image):
                marks = folder.of(image) if image in inputs else folder.find(image)
            pairs += [(image, marks)] if marks else []
        if not pairs:
            raise ValueError(f"{strokes[0]} has no file named as an image is, or as NAME_strokes")
        if skipped := sum(not folder.holds(path) for path in images) - len(pairs):
            note(f"{skipped} of the images have no strokes in {strokes[0]}, and are left out")
        return pairs
    if len(strokes) != len(images) or any(each.is_dir() for each in strokes):
        raise click.UsageError(
            f"there are {len(images)} images and {len(strokes)} --strokes; give --strokes once for "
            "each image, in the same order, or give it one folder"
        )
    return list(zip(images, strokes, strict=True))


def _check_alike(arguments: list[dict[str, Any]], sources: list[Path]) -> None:
    def kind(each: dict[str, Any]) -> str:
        shape, has_channels = np.shape(each["image"]), each["channel_axis"] is not None
        return f"{len(shape) - has_channels}-D with {shape[-1] if has_channels else 1} channel(s)"

    for each, source in zip(arguments, sources, strict=True):
        if kind(each) != kind(arguments[0]):
            raise ValueError(f"{source} is {kind(each)}, but {sources[0]} is {kind(arguments[0])}")


@contextmanager
def _naming(image: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(error if str(image) in str(error) else f"{image}: {error}") from None
