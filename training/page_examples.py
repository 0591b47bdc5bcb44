"""Examples for `mrf.binarize`: drawn pages, and crops of the contests' pages."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from mrf.checks import Array
from mrf.fields.inputs import Scaling
from training.draws import Shape, blurred, depth, log_uniform, missing_pixels, random_crop, white
from training.fit import Example, input_planes
from training.pages import addition, page, scanned, stained, written

_REAL_SHARE = 0.66
_FEWEST_INK_PIXELS = 20
_INK_FREE_SHARE = 0.12  # of the real crops
_LIGHT_WRITING_SHARE = 0.08
# F is highest if a pixel counts as ink from a probability of F/2, about 0.45. This moves it to ½.
_INK_WEIGHT = 1.22


class Scan(NamedTuple):
    image: Array
    ink: Array
    contrast: float
    clearance: Array
    """For each block of 8×8 pixels, how many blocks away the nearest ink is."""


class PageSource:
    def __init__(self, folder: Path, leave_out: list[str]) -> None:
        paths = [p for p in sorted(folder.glob("*_truth.png")) if not any(map(p.match, leave_out))]
        if not paths:
            raise SystemExit(f"{folder} holds no file named *_truth.png")
        self.scans = [_read(path) for path in paths]
        # A collection's pages are much alike, so each collection counts once. A page
        # that is barely legible counts for less.
        collections = [path.name.partition("_")[0] for path in paths]
        weights = np.array([collections.count(each) ** -1.0 for each in collections])
        weights *= np.array([min(scan.contrast / 0.3, 1) for scan in self.scans]).clip(0.4)
        self.weights = weights / weights.sum()

    def __call__(self, rng: Generator, shape: Shape) -> Example:
        contrast = 0.0
        if rng.random() >= _REAL_SHARE:
            image, ink = page(rng, shape, self._script)
        elif rng.random() < _INK_FREE_SHARE:
            image, ink = self._ink_free_crop(rng, shape)
        else:
            image, ink, contrast = self._crop(rng, shape)
        ink = ink > 0.5
        inside = ~missing_pixels(rng, shape) if rng.random() < 0.05 else np.ones(shape, bool)
        inside.flat[0] = True
        is_light = rng.random() < _LIGHT_WRITING_SHARE
        image = 1 - image if is_light else image
        scaling = Scaling.of_page(image[::2, ::2][inside[::2, ::2]], 0)
        if not is_light:  # a crop is read on the scale of its whole page
            scaling = scaling._replace(coarse=max(scaling.coarse, contrast * scaling.centre / 2))
        inputs = input_planes(
            scaling if is_light else scaling.negated(), np.where(inside, image, np.nan)
        )
        weight = inside * np.float32(0.3 / np.sqrt(np.clip(ink.mean(), 0.03, 1)))
        weight[ink] *= _INK_WEIGHT
        has_writing = np.count_nonzero(ink & inside) > _FEWEST_INK_PIXELS
        return Example(inputs, ink, weight, int(has_writing))

    def _scan(self, rng: Generator) -> Scan:
        return self.scans[rng.choice(len(self.scans), p=self.weights)]

    def _script(self, rng: Generator, shape: Shape) -> Array:
        zoom = log_uniform(rng, 0.4, 3)
        (cover,) = random_crop(rng, [self._scan(rng).ink], shape, zoom, turned_share=0)
        return np.clip(2 * blurred(cover, 0.6 * zoom) - 0.5, 0, 1)

    def _crop(self, rng: Generator, shape: Shape) -> tuple[Array, Array, float]:
        scan = self._scan(rng)
        zoom = rng.choice([1.0, 1.0, log_uniform(rng, 0.7, 1.4), log_uniform(rng, 0.4, 2.6)])
        image, ink = random_crop(rng, [scan.image, scan.ink], shape, zoom, turned_share=0.15)
        if zoom > 1:  # a finer scan has noise in every pixel, which enlarging does not give
            image = image + scan.contrast * log_uniform(rng, 0.005, 0.06) * white(rng, shape)
        if rng.random() < 0.08:
            cover, strength = addition(rng, shape, scan.contrast, self._script)
            blur = rng.uniform(0.5, 1.2)
            image, ink = written(rng, image, ink > 0.5, blurred(cover, blur), strength)
        if rng.random() < 0.3:
            other = self._scan(rng)
            (behind,) = random_crop(rng, [other.image], shape, zoom, turned_share=0)
            darkness = np.clip(1 - behind / np.quantile(behind[::3, ::3], 0.7).clip(0.05), 0, 1)
            strength = rng.uniform(0.15, 0.65) * scan.contrast / other.contrast
            darkness = blurred(darkness, zoom * log_uniform(rng, 0.8, 3))
            image = image * (1 - strength * darkness).clip(0)
        power = log_uniform(rng, 0.5, 1.7)
        image, contrast = image.clip(0) ** power, 1 - (1 - scan.contrast) ** power
        if rng.random() < 0.3:
            image = blurred(stained(rng, image, contrast), rng.uniform(0, 0.8))
            image = scanned(rng, image, 0.5 * contrast)
        return image, ink, contrast * log_uniform(rng, 0.8, 1.2)

    def _ink_free_crop(self, rng: Generator, shape: Shape) -> tuple[Array, Array]:
        """Real paper as a page of its own, repeated by mirroring if the clear area is small."""
        scan = self._scan(rng)
        rows, columns = np.nonzero(scan.clearance >= min(scan.clearance.max(), 10))
        pick = rng.integers(len(rows))
        y, x = rows[pick], columns[pick]
        reach = max(int(8 * (scan.clearance[y, x] - 1) / np.sqrt(2)), 2)
        window = tuple(slice(max(8 * z + 4 - reach, 0), 8 * z + 4 + reach) for z in (y, x))
        planes = [np.ascontiguousarray(each[window]) for each in (scan.image, scan.ink)]
        image, ink = random_crop(
            rng, planes, shape, rng.choice([1, log_uniform(rng, 0.7, 1.5)]), turned_share=0
        )
        return image ** log_uniform(rng, 0.7, 1.5), ink


def _read(truth_path: Path) -> Scan:
    ink = np.array(Image.open(truth_path).convert("L")) < 128
    image = Image.open(str(truth_path).replace("_truth.png", ".png")).convert("L")
    grey = np.array(image, np.float32) / 255
    contrast = float(np.clip(1 - np.quantile(grey[ink], 0.1) / np.median(grey[~ink]), 0.04, 0.95))
    height, width = (side // 8 for side in ink.shape)
    blocks = ink[: 8 * height, : 8 * width].reshape(height, 8, width, 8).any(axis=(1, 3))
    return Scan(grey, ink.astype(np.float32), contrast, depth(~blocks))
