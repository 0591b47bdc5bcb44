"""Examples for `mrf.binarize`: drawn pages, and crops of the contests' pages."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from mrf.checks import Array
from mrf.fields.trained.inputs import Scaling
from training.draws import (
    Shape,
    blurred,
    depth,
    log_uniform,
    missing_pixels,
    ramp,
    random_crop,
    white,
)
from training.fit import Example
from training.pages import addition, page, scanned, shown_through, stained, written

_REAL_SHARE = 0.58
_UPRIGHT_SHARE = 0.75
_FEWEST_INK_PIXELS = 20
_INK_FREE_SHARE = 0.12  # of the real crops
_INK_FREE_WEIGHT = 0.3  # seen without the front of its page, show-through is much like writing
_LIGHT_WRITING_SHARE = 0.08
# F is highest if a pixel counts as ink from a probability of F/2, about 0.45. This moves it to ½.
_INK_WEIGHT = 1.33


class Scan(NamedTuple):
    image: Array
    ink: Array
    contrast: float
    log_contrast: float
    """What the product takes for the contrast of the whole page."""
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
        log_contrast, emphasis = 0.0, 1.0
        if rng.random() >= _REAL_SHARE:
            image, ink = page(rng, shape, self._script)
        elif rng.random() < _INK_FREE_SHARE:
            image, ink = self._ink_free_crop(rng, shape)
            emphasis = _INK_FREE_WEIGHT
        else:
            image, ink, log_contrast = self._crop(rng, shape)
        ink = ink > 0.5
        inside = ~missing_pixels(rng, shape) if rng.random() < 0.04 else np.ones(shape, bool)
        inside.flat[0] = True
        is_light = rng.random() < _LIGHT_WRITING_SHARE and not (log_contrast and ink.mean() < 0.02)
        image = np.where(inside, 1 - image if is_light else image, np.nan)
        scaling = _scaling(image, is_light=is_light)
        opposite = _scaling(image, is_light=not is_light)
        if log_contrast and not is_light and (ink.mean() < 0.02 or rng.random() < 0.8):
            # The crop is read on the scale of its whole page.
            scaling = scaling._replace(coarse=min(0.8 * scaling.coarse, -log_contrast))
        weight = inside * np.float32(0.3 * emphasis / np.sqrt(np.clip(ink.mean(), 0.03, 1)))
        weight[ink] *= _INK_WEIGHT
        has_writing = np.count_nonzero(ink & inside) > _FEWEST_INK_PIXELS
        return Example(image, ink, weight, int(has_writing), scaling, opposite)

    def _scan(self, rng: Generator) -> Scan:
        return self.scans[rng.choice(len(self.scans), p=self.weights)]

    def _script(self, rng: Generator, shape: Shape) -> Array:
        zoom = log_uniform(rng, 0.4, 3)
        (cover,) = random_crop(rng, [self._scan(rng).ink], shape, zoom, 0, _UPRIGHT_SHARE)
        return np.clip(2 * blurred(cover, 0.6 * zoom) - 0.5, 0, 1)

    def _crop(self, rng: Generator, shape: Shape) -> tuple[Array, Array, float]:
        scan = self._scan(rng)
        zooms = [1.0, log_uniform(rng, 0.45, 1.3), log_uniform(rng, 1.2, 3.4)]
        zoom = rng.choice(zooms, p=[0.48, 0.2, 0.32])
        image, ink = random_crop(rng, [scan.image, scan.ink], shape, zoom, 0.4, _UPRIGHT_SHARE)
        if (
            zoom >= 1 and rng.random() < 0.12
        ):  # out of focus, the writing is as soft as show-through
            image = blurred(image, zoom * rng.uniform(0.5, 1.2))
        if zoom > 1 and rng.random() < 0.4:  # a finer scan has noise in every pixel
            image = image + scan.contrast * log_uniform(rng, 0.005, 0.06) * white(rng, shape)
        kind = rng.random()
        if kind < 0.08:
            cover, strength = addition(rng, shape, scan.contrast, self._script)
            cover = blurred(cover, rng.uniform(0.5, 1.2))
            space = ramp(rng, shape) > 0
            image = _faded(image, ink, space, 0)
            image, ink = written(rng, image, (ink > 0.5) & ~space, cover * space, strength)
        elif kind < 0.15 and scan.contrast > 0.3:
            space = blurred(ramp(rng, shape) > 0, log_uniform(rng, 1, 30))
            image = _faded(image, ink, space, log_uniform(rng, 0.09 / scan.contrast, 0.6))
        elif kind < 0.6:
            if rng.random() < 0.45:  # the back is written on where the front is not
                space = ramp(rng, shape) > rng.uniform(-0.2, 0) * min(shape)
                image, ink = _faded(image, ink, space, 0), ink * ~space
            behind = self._back(rng, scan if rng.random() < 0.6 else self._scan(rng), shape, zoom)
            image = shown_through(
                rng, image, behind, scan.contrast, zoom * (1 if ink.any() else 1.4)
            )
        power = log_uniform(rng, 0.55, 1.8)
        image = image.clip(0) ** power
        if rng.random() < 0.3:
            contrast = 1 - (1 - scan.contrast) ** power
            image = blurred(stained(rng, image, contrast), rng.uniform(0, 0.8))
            image = scanned(rng, image, 0.5 * contrast)
        # The product's logarithm flattens out towards black, and so does this.
        log_contrast = 2.4 * np.tanh(power * np.arctanh(min(scan.log_contrast / 2.4, 0.95)))
        return image, ink, log_contrast * log_uniform(rng, 0.8, 1.2)

    def _back(self, rng: Generator, scan: Scan, shape: Shape, zoom: float) -> Array:
        """The cover of some real writing, seen from behind."""
        zoom *= log_uniform(rng, 0.8, 1.4)
        image, ink = random_crop(rng, [scan.image, scan.ink], shape, zoom, 0, _UPRIGHT_SHARE)
        darkness = 1 - image / np.quantile(image[::3, ::3], 0.7).clip(0.05)
        cover = (darkness / scan.contrast).clip(0, 1) * (3 * blurred(ink, 1.5)).clip(0, 1)
        return cover[:, ::-1]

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


def _faded(image: Array, ink: Array, space: Array, share: float) -> Array:
    """The page with the writing in one part of it at this share of its contrast."""
    strokes = blurred(ink, 2) > 0.03
    paper = blurred(image * ~strokes + 1e-3 * np.median(image), 8) / blurred(~strokes + 1e-3, 8)
    return image + (1 - share) * (paper - image) * strokes * space


def _scaling(image: Array, *, is_light: bool = False) -> Scaling:
    """From as many pixels as the product samples."""
    step = max(round(np.sqrt(image.size) / 256), 1 if image.size < 1 << 14 else 2)
    return Scaling.of_page(image[::step, ::step], 0, is_light=is_light)


def _read(truth_path: Path) -> Scan:
    ink = np.array(Image.open(truth_path).convert("L")) < 128
    image = Image.open(str(truth_path).replace("_truth.png", ".png")).convert("L")
    grey = np.array(image, np.float32) / 255
    contrast = float(np.clip(1 - np.quantile(grey[ink], 0.1) / np.median(grey[~ink]), 0.04, 0.95))
    height, width = (side // 8 for side in ink.shape)
    blocks = ink[: 8 * height, : 8 * width].reshape(height, 8, width, 8).any(axis=(1, 3))
    return Scan(grey, ink.astype(np.float32), contrast, -_scaling(grey).coarse, depth(~blocks))
