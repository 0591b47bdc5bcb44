"""The pixels that training looks at: some of each class's marks, and some of the unmarked."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import bounding_box
from mrf.checks import Array
from mrf.imaging.prepare import PreparedImage

_MARKED = 4000  # pixels, over all the classes and images
_LEAST_OF_A_CLASS = 200
_UNMARKED = 3000
# A patch of more pixels than this, or than a tenth of its image, is a painted area. It is cut into
# blocks of this side, or of an eighth of a small image's. All four are round values, not tuned.
_LARGEST_STROKE = 10_000
_BLOCK = 64


class Sample(NamedTuple):
    """Pixels of all the images, one image after another."""

    sites: list[Array]
    """For each image, axes by pixels."""
    labels: Array
    """The index of each pixel's class, or -1."""
    areas: Array
    """The share of all the images' pixels that each stands for."""
    strokes: Array
    """A number that the pixels of one stroke share."""


def sampled(images: list[PreparedImage], strokes: list[Array], n_classes: int) -> Sample:
    """Each class gets an equal part of the sample, however little of it is marked.

    ``strokes`` hold each pixel's class from 0, or -1 where it is unmarked.
    """
    rng = np.random.default_rng(0)
    each = max(_MARKED // n_classes, _LEAST_OF_A_CLASS)
    quotas = {-1: _UNMARKED} | dict.fromkeys(range(n_classes), each)
    sites, columns, next_stroke = [], [], 0
    sizes = [
        [np.count_nonzero(_where(image, marks, value)) for value in quotas]
        for image, marks in zip(images, strokes, strict=True)
    ]
    totals = np.sum(sizes, axis=0)
    for image, marks in zip(images, strokes, strict=True):
        chosen = []
        for index, (value, quota) in enumerate(quotas.items()):
            region = _where(image, marks, value)
            pixels = np.flatnonzero(region)
            if not len(pixels):
                continue
            count = min(-(-quota * len(pixels) // totals[index]), len(pixels))
            cuts = len(pixels) * np.arange(count + 1) // count
            own = np.array(np.unravel_index(pixels[rng.integers(cuts[:-1], cuts[1:])], marks.shape))
            numbers = _stroke_numbers(region, own) if value >= 0 else np.zeros(count, int)
            area = len(pixels) / count / totals.sum()
            columns.append((np.full(count, value), np.full(count, area), next_stroke + numbers))
            next_stroke += numbers.max() + 1
            chosen.append(own)
        sites.append(np.hstack(chosen))
    labels, areas, numbers = map(np.concatenate, zip(*columns, strict=True))
    return Sample(sites, labels, areas.astype(np.float32), numbers)


def _where(image: PreparedImage, marks: Array, value: int) -> Array:
    return marks == value if image.mask is None else (marks == value) & image.mask


def _stroke_numbers(region: Array, sites: Array) -> Array:
    """A stroke is a connected patch of one class, or a block of a painted area."""
    box = bounding_box(region)
    patches = ndimage.label(region[box], np.ones((3,) * region.ndim))[0]
    own = patches[*(sites - [[side.start] for side in box])]
    is_area = np.bincount(patches[region[box]])[own] > min(_LARGEST_STROKE, region.size / 10)
    side = int(np.clip(region.size ** (1 / region.ndim) / 8, 1, _BLOCK))
    blocks = np.ravel_multi_index(tuple(sites // side), [-(-n // side) for n in region.shape])
    return np.unique(np.where(is_area, -1 - blocks, own), return_inverse=True)[1]
