"""Each job on a sample image."""

import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.demos import Demo
from mrf.cli.demos.restoration import BETA, ETA, book_model
from mrf.jobs.scores import f_measure, otsu_labels
from mrf.plots.close_up import with_close_up
from mrf.plots.panels import Panel, panel_grid
from mrf.plots.segmentation import overlay
from mrf.result import Progress


def _read(name: str) -> Array:
    return mrf.read_image(mrf.sample(name))


def denoise_text(progress: Progress) -> Demo:
    clean = _read("text") > 0
    noisy = _read("text_noisy") > 0
    images = {
        "noisy": noisy,
        "book": mrf.graph_cut(book_model(noisy)).labels,
        "denoise": mrf.denoise(noisy, progress=progress).image > 0,
    }
    names = {"noisy": "noisy", "book": "Ising, graph cut", "denoise": "mrf denoise"}
    wrong = {key: 100 * np.mean(image != clean) for key, image in images.items()}
    panels = [Panel(f"{names[key]}: {wrong[key]:.2f}% wrong", images[key]) for key in names]
    title = f"The book's Ising model (β = {BETA}, η = {ETA}) and a learned prior on 3×3 patterns"
    figure = with_close_up([*panels, Panel("truth", clean)], clean, title, width=3.0)
    lesson = (
        "The graph cut is exact, so its remaining errors are the model's: it trusts the noisy "
        "pixels too much, and leaves ragged outlines. `mrf denoise` learns the noise, and which "
        "3×3 patterns are common, from the noisy image alone."
    )
    return Demo(figure, {"percent_wrong": wrong}, lesson)


def denoise_photograph(progress: Progress) -> Demo:
    clean = _read("camera")
    noisy = _read("camera_noisy")
    images = {"noisy": noisy, "restored": mrf.denoise(noisy, progress=progress).image}
    errors = {key: np.mean((image - clean.astype(float)) ** 2) for key, image in images.items()}
    decibels = {key: 10 * np.log10(255**2 / error) for key, error in errors.items()}
    captions = {f"{key}: {decibels[key]:.1f} dB": image for key, image in images.items()}
    panels = [Panel(*each, limits=(0, 255)) for each in (captions | {"truth": clean}).items()]
    figure = with_close_up(panels, clean, "A photograph under a Gaussian-mixture prior on patches")
    lesson = (
        "A photograph has too many grey levels for a prior on pairs of pixels, so this prior is on "
        "small patches. Each 3 dB of peak signal-to-noise ratio (PSNR) halves the squared error."
    )
    return Demo(figure, {"psnr": decibels}, lesson)


def segment_nuclei(progress: Progress) -> Demo:
    lesson = (
        "No single threshold, such as Otsu's, suits an unevenly lit image. Here a small trained "
        "network gives each pixel its field and couplings, and belief propagation solves the Ising "
        "model. A Dice score of 1 is a perfect overlap with the truth."
    )
    return _nuclei("trained", "a trained conditional random field", lesson, progress)


def segment_gaussian(progress: Progress) -> Demo:
    lesson = (
        "This model needs no training: EM learns each class's brightness, the noise and a smooth "
        "bias field from the image itself. It works where each class has one brightness."
    )
    return _nuclei("gaussian", "Gaussian classes under an Ising prior", lesson, progress)


def _nuclei(likelihood: str, model: str, lesson: str, progress: Progress) -> Demo:
    image = _read("nuclei")
    result = mrf.segment(image, likelihood=likelihood, progress=progress)
    figure = overlay(result, image, f"Unevenly lit nuclei: {model}")
    return Demo(figure, result.score(_read("nuclei_truth")), lesson)


def segment_coffee(progress: Progress) -> Demo:
    image = _read("coffee")
    strokes = mrf.read_strokes(mrf.sample("coffee_strokes"))
    result = mrf.segment(image, scribbles=strokes, channel_axis=-1, progress=progress)
    title = "A cup cut out from strokes: colour mixtures under a contrast-sensitive Ising prior"
    percent = {"marked": 100 * np.mean(strokes > 0), "cup": 100 * np.mean(result.labels == 1)}
    lesson = (
        "The strokes give each label its colours. The coupling is weak where the picture has an "
        "edge, so the outline is cheapest there."
    )
    return Demo(overlay(result, image, title, strokes), {"percent": percent}, lesson)


def binarize_page(progress: Progress) -> Demo:
    page = _read("page")
    inks = {
        "otsu": otsu_labels(page, 2) == 0,
        "binarize": mrf.binarize(page, progress=progress).labels == 0,
    }
    scores = {key: f_measure(found, ~_read("page_truth")) for key, found in inks.items()}
    names = {"otsu": "Otsu's threshold", "binarize": "mrf binarize"}
    panels = [Panel(f"{names[key]}: F = {scores[key]:.1f}", ~inks[key]) for key in inks]
    title = "Ink and paper: a trained conditional random field"
    figure = panel_grid([[Panel("a stained page", page), *panels]], title, width=4.6)
    lesson = (
        "A stain can be darker than faint ink, so brightness alone cannot tell them apart, and the "
        "trained field looks at each pixel's surroundings too. An F-measure of 100 is perfect."
    )
    return Demo(figure, {"f_measure": scores}, lesson)
