"""``mrf compare``."""

from pathlib import Path
from typing import Any

import click

import mrf
from mrf.cli.common.noise import noise_options
from mrf.cli.common.options import (
    folder_option,
    input_option,
    json_option,
    quiet_option,
    seed_option,
)
from mrf.cli.common.report import Report
from mrf.cli.common.terminal import in_words, progress_bar
from mrf.images.frames import read_frame, read_masks, read_matching

_LEARNED = ("job", "shape", "labels", "rate", "bright_rate", "sigma", "couplings", "coupling")


@click.command()
@click.argument("image", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@folder_option
@input_option("--truth", help="The clean image or the true labels, to score against.")
@input_option("--mask", help="Compare only where this image is not black.")
@click.option(
    "--labels", "n_labels", type=int, metavar="K", help="Compare on a segmentation into K classes."
)
@click.option("--coupling", type=float, metavar="J", help="The nearest-neighbour Ising coupling.")
@noise_options
@seed_option
@json_option
@quiet_option
def compare(
    image: Path,
    folder: Path,
    truth: Path | None,
    mask: Path | None,
    seed: int,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Run every inference method on one image, and show how wrong each is.

    The image is taken as two levels plus noise, unless --labels asks for a segmentation. Several
    pages are one volume.

    \b
    mrf compare noisy.png --truth clean.png -o report
    mrf compare cells.tif --labels 3 -o report
    """
    names = ["images", "time", "crop"] + ["calibration"] * (truth is not None)
    report = Report(folder, "compare.json", names)
    frame = read_frame(image)
    options |= frame.arguments(read_masks(mask, [frame])[0])
    if truth is not None:
        (given,) = read_matching(truth, [frame])
        options["truth"] = given.pixels if options["n_labels"] is None else given.labels
    with progress_bar(quiet) as bar:
        found = mrf.compare(rng=seed, progress=bar, **options)

    from mrf.plots.comparison import FIGURES

    for name, path in report.figures.items():
        mrf.plots.save(FIGURES[name](found), path)
    summary = found.summary()
    model = in_words({key: summary["model"].get(key) for key in _LEARNED})
    report.finish(summary, "\n".join([*model, "", repr(found)]), as_json, quiet)
