"""Noisy two-level test images, and the error of classical methods tuned against their truth."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage import draw
from skimage.io import imread
from skimage.restoration import denoise_tv_chambolle

import mrf

NOISES = {"5% flips": 0.05, "10% flips": 0.1, "20% flips": 0.2, "unit Gaussian": None}
CROP = 384


class Case(NamedTuple):
    name: str
    group: str
    noise: str
    truth: np.ndarray
    noisy: np.ndarray
    field: np.ndarray
    """Half the true log-likelihood ratio, which only the tuned graph cut is given."""


def read_two_level(path: Path) -> np.ndarray:
    image = imread(path, as_gray=True)
    return image > image.max() / 2


def busiest_crop(page: np.ndarray) -> np.ndarray:
    """The window, on a coarse grid, with the most ink."""
    corners = [range(0, max(1, size - CROP), CROP // 2) for size in page.shape]
    crops = (page[y : y + CROP, x : x + CROP] for y in corners[0] for x in corners[1])
    return min(crops, key=np.mean)


def clean_images(data: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    for path in sorted(data.glob("binary/mpeg7_*.png")):
        yield path.stem, "shapes", read_two_level(path)
    years = (data.glob(f"documents/DIBCO{year}_*_truth.png") for year in (2009, 2014, 2018))
    for path in [data / "binary/ccitt5.png", *sorted(chain(*years))[::2]]:
        yield path.stem, "text", busiest_crop(read_two_level(path))


def with_noise(truth: np.ndarray, rate: float | None, rng: np.random.Generator) -> list[np.ndarray]:
    """The noisy image and its field: flips at a rate, or else unit Gaussian noise on ±1."""
    if rate is None:
        return [2.0 * truth - 1 + rng.normal(size=truth.shape)] * 2
    noisy = truth ^ (rng.random(truth.shape) < rate)
    return [noisy, (noisy - 0.5) * np.log((1 - rate) / rate)]


def cases(data: Path) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for name, group, truth in clean_images(data):
        for noise, rate in NOISES.items():
            yield Case(name, group, noise, truth, *with_noise(truth, rate, rng))


def line_cases() -> Iterator[Case]:
    rng, truth = np.random.default_rng(0), np.ones((CROP, CROP), bool)
    for _ in range(10):
        truth[draw.line(*rng.integers(CROP, size=4))] = False
        truth[draw.circle_perimeter(*rng.integers(CROP, size=3), shape=truth.shape)] = False
    for rate in (0.01, 0.03):
        yield Case("drawing", "lines", f"{rate:.0%} flips", truth, *with_noise(truth, rate, rng))


def tuned_error(case: Case) -> int:
    """The fewest wrong pixels of graph cut, Gaussian blur and TV, over a grid of strengths each."""
    spins = np.float32(2.0 * case.noisy - 1 if case.noisy.dtype == bool else case.noisy)
    unit = np.abs(case.field).mean()
    methods = [
        (
            lambda j: mrf.graph_cut(mrf.Ising(case.field, j * unit)).labels,
            np.geomspace(0.26, 3, 12),
        ),
        (lambda sigma: ndimage.gaussian_filter(spins, sigma), np.geomspace(0.5, 5, 16)),
        (lambda weight: denoise_tv_chambolle(spins, weight=weight), np.geomspace(0.4, 4, 8)),
    ]
    return min(
        np.count_nonzero((restore(strength) > 0) != case.truth)
        for restore, strengths in methods
        for strength in strengths
    )
