"""``mrf demo``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.common.frames import read_frames
from mrf.cli.common.options import folder_option, json_option, quiet_option
from mrf.cli.common.paths import Claims
from mrf.cli.common.strokes import read_strokes
from mrf.cli.common.terminal import in_words, print_json, progress_bar, say
from mrf.plumbing.figures import load_matplotlib
from mrf.result import Progress

Scene = tuple[Any, dict[str, Any]]
"""A figure and its scores."""

_METHODS = {"icm": "ICM", "gibbs": "Gibbs", "mean_field": "mean field"}
_FIELDS = {"trained": "the trained field", "gaussian": "Gaussian classes under an Ising prior"}


@click.command()
@folder_option
@json_option
@quiet_option
def demo(folder: Path, as_json: bool, quiet: bool) -> None:
    """Run the jobs on the sample images, and draw the results.

    The two-level samples are restored by ICM, Gibbs sampling and mean field, side by side.
    """
    scenes: dict[str, Callable[[Progress], Scene]] = {
        "denoise_horse": partial(_two_levels, "horse"),
        "denoise_text": partial(_two_levels, "text"),
        "denoise_photograph": _photograph,
        "segment_nuclei": partial(_nuclei, "trained"),
        "segment_gaussian": partial(_nuclei, "gaussian"),
        "segment_coffee": _coffee,
        "binarize_page": _page,
    }
    load_matplotlib()
    claims, report = Claims(), {}
    paths = {name: claims.claim(folder / f"{name}.png") for name in scenes}
    for name, scene in scenes.items():
        with progress_bar(quiet) as bar:
            bar.prefix = f"{name}: "
            figure, scores = scene(bar)
            mrf.plots.save(figure, paths[name])
        report[name] = {"figure": paths[name], **scores}
        if not (as_json or quiet):
            say(str(paths[name]))
            for line in in_words(scores):
                say(f"  {line}")
    if as_json:
        print_json(report)
    elif not quiet:
        say(f"The pictures are in {folder.resolve()}")


def _read(name: str) -> Array:
    return mrf.read_image(mrf.sample(name))


def _two_levels(name: str, progress: Progress) -> Scene:
    from mrf.plots.close_up import with_close_up
    from mrf.plots.panels import Panel

    clean, noisy = _read(name), _read(f"{name}_noisy")
    images = {"noisy": noisy} | {
        method: mrf.denoise(noisy, method=method, progress=progress).image for method in _METHODS
    }
    wrong = {key: 100 * np.mean(image != clean) for key, image in images.items()}
    panels = [
        Panel(f"{_METHODS.get(key, key)}: {wrong[key]:.2f}% wrong", image)
        for key, image in images.items()
    ]
    figure = with_close_up([*panels, Panel("truth", clean)], clean, width=3.0)
    return figure, {"percent_wrong": wrong}


def _photograph(progress: Progress) -> Scene:
    from mrf.plots.close_up import with_close_up
    from mrf.plots.panels import Panel

    clean, noisy = _read("camera"), _read("camera_noisy")
    images = {"noisy": noisy, "restored": mrf.denoise(noisy, progress=progress).image}
    errors = {
        key: np.mean(np.subtract(image, clean, dtype=float) ** 2) for key, image in images.items()
    }
    decibels = {key: 10 * np.log10(255**2 / error) for key, error in errors.items()}
    captions = {f"{key}: {decibels[key]:.1f} dB": image for key, image in images.items()}
    panels = [Panel(*each, limits=(0, 255)) for each in (captions | {"truth": clean}).items()]
    return with_close_up(panels, clean), {"psnr": decibels}


def _nuclei(likelihood: str, progress: Progress) -> Scene:
    from mrf.jobs.segment.scores import scores_beside_otsu
    from mrf.plots.segmentation import overlay

    image, truth = _read("nuclei"), _read("nuclei_truth")
    result = mrf.segment(image, likelihood=likelihood, progress=progress)
    scores = scores_beside_otsu(result.indices, 2, image, truth)
    return overlay(result, image, f"Nuclei under an uneven glow: {_FIELDS[likelihood]}"), scores


def _coffee(progress: Progress) -> Scene:
    from mrf.plots.segmentation import overlay

    image, (layer,) = _read("coffee"), read_frames(mrf.sample("coffee_strokes"))[1]
    strokes, paints = read_strokes(layer)
    result = mrf.segment(image, scribbles=strokes, channel_axis=-1, progress=progress)
    colours = np.array(list(paints.values()), np.uint8)
    figure = overlay(result, image, "A cup cut out from a few strokes", strokes, colours)
    return figure, {
        "percent": {"marked": 100 * np.mean(strokes > 0), "cup": 100 * np.mean(result.labels == 1)}
    }


def _page(progress: Progress) -> Scene:
    from mrf.jobs.binarize.page import brightness
    from mrf.jobs.binarize.score import f_measure, otsu_ink
    from mrf.plots.panels import Panel, panel_grid

    page, ink = _read("page"), ~_read("page_truth")
    inks = {
        "otsu": otsu_ink(brightness(page)[0]),
        "binarize": mrf.binarize(page, progress=progress).labels == 0,
    }
    scores = {key: f_measure(found, ink) for key, found in inks.items()}
    names = {"otsu": "Otsu's threshold", "binarize": "mrf binarize"}
    panels = [Panel(f"{names[key]}: F = {scores[key]:.1f}", ~inks[key]) for key in inks]
    return panel_grid([[Panel("a stained page", page), *panels]], width=4.6), {"f_measure": scores}
