"""Examples for `mrf.segment`: drawn scenes, and crops of labelled micrographs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from mrf.checks import Array
from mrf.fields.trained.inputs import Scaling
from mrf.imaging.colour import grey_direction
from training.draws import Shape, blurred, log_uniform, missing_pixels, random_crop, white
from training.fit import Example
from training.scenes import photographed, scene

_REAL_SHARE = 0.3
_NEGATED_SHARE = 0.1  # so that a wrong choice of polarity still gives the right two classes
_CLEAR_CONTRAST = 1.0  # in standard deviations of the image


class Micrograph(NamedTuple):
    image: Array
    """Grey, with the objects brighter than the ground and about unit contrast."""
    truth: Array
    radius: float


class SceneSource:
    def __init__(self, folder: Path, leave_out: list[str]) -> None:
        paths = [
            [
                path
                for path in sorted(each.glob("*_truth.png"))
                if not any(map(path.match, leave_out))
            ]
            for each in sorted(folder.iterdir())
            if each.is_dir()
        ]
        self.micrographs = [_read(path) for own in paths for path in own]
        if not self.micrographs:
            raise SystemExit(f"no folder in {folder} holds a file named *_truth.png")

    def __call__(self, rng: Generator, shape: Shape) -> Example:
        is_real = rng.random() < _REAL_SHARE
        image, truth = self._crop(rng, shape) if is_real else scene(rng, shape)
        inside = ~missing_pixels(rng, shape) if rng.random() < 0.1 else np.ones(shape, bool)
        inside.flat[0] = True
        share = float(truth[inside].mean())
        polarity = int(0 < share < 1)
        # Dice counts a sparse image as much as a crowded one, and so does this weight, in part.
        weight = inside * np.float32(0.4 / np.sqrt(np.clip(min(share, 1 - share), 0.025, 1)))
        if not polarity:
            weight = inside * np.float32(1)
        scaling = Scaling.of_scene(image[::2, ::2][inside[::2, ::2]])
        if rng.random() < 0.25:  # as if the image were a part of a larger one
            scaling = scaling._replace(coarse=scaling.coarse * log_uniform(rng, 0.7, 2))
        image = np.where(inside, image, np.nan)
        if polarity and rng.random() < _NEGATED_SHARE:
            seen = np.arcsinh((image[inside] - scaling.centre) / scaling.coarse)
            if _contrast(seen, truth[inside]) > _CLEAR_CONTRAST:
                return Example(image, ~truth, weight / 2, -1, scaling.negated(), scaling)
        return Example(image, truth, weight, polarity, scaling, scaling.negated())

    def _crop(self, rng: Generator, shape: Shape) -> tuple[Array, Array]:
        image, truth, radius = self.micrographs[rng.integers(len(self.micrographs))]
        fitting = max(shape) / max(image.shape)
        smallest = max(0.7 * fitting, min(2.5 / radius, 1), 0.3)
        zoom = log_uniform(rng, smallest, min(max(2.5 * fitting, 1.3), 4))
        image, covered = random_crop(rng, [image, truth], shape, zoom, turned_share=0.5)
        if rng.random() < 0.5:
            return photographed(rng, image, covered > 0.5, radius * zoom)
        image = image + log_uniform(rng, 0.002, 0.06) * white(rng, shape)
        return image, covered > 0.5


def _contrast(image: Array, truth: Array) -> float:
    return float((image[truth].mean() - image[~truth].mean()) / (image.std() + 1e-9))


def _read(truth_path: Path) -> Micrograph:
    truth = np.array(Image.open(truth_path)) == 1
    image = np.array(Image.open(str(truth_path).replace("_truth.png", ".png")), np.float32)
    if image.ndim == 3:
        image = image @ grey_direction(image.reshape(-1, image.shape[-1]).T)
    outline = np.count_nonzero(np.diff(truth, axis=0)) + np.count_nonzero(np.diff(truth, axis=1))
    image = image - np.median(image[~truth])
    typical = np.sqrt(np.mean(blurred(image, 1)[truth] ** 2))
    image *= np.sign(_contrast(image, truth)) / typical
    radius = 2.5 * np.count_nonzero(truth) / outline  # a disc has area πr², and 8r such edges
    return Micrograph(image.astype(np.float32), truth.astype(np.float32), float(radius))
