"""What a segmentation's classes look like, for the fields that have no such parameters."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.gaussian.bias import BiasField, supported_bias
from mrf.fields.gaussian.classes import Classes
from mrf.imaging.prepare import PreparedImage

# Round values, which bound the time.
_POINTS = 20_000
_BIAS_POINTS = 5000


class Appearance(NamedTuple):
    """On the image's scale: classes by channels, and NaN for a class with no pixels."""

    means: Array
    noise: Array
    bias: BiasField | None


def measured(
    image: PreparedImage, labels: Array, count: int, bias: BiasField | None, seek_bias: bool
) -> Appearance:
    """Each class's mean and standard deviation, with any bias field and outliers left out."""
    positions = np.hstack([_some_of(labels, label, _POINTS // count) for label in range(count)])
    values, own = image.crop(tuple(positions)).values, labels[*positions]
    if seek_bias:
        bias = _bias_of_largest_class(image, labels, count)
    levels = values if bias is None else bias.levels(values, bias.design(positions))
    means, noise = np.full((2, count, len(values)), np.nan)
    for label in np.unique(own):
        points = levels[:, own == label]
        deviations = np.abs(points - np.median(points, axis=1, keepdims=True))
        # For Gaussian noise this is eight standard deviations.
        is_usual = deviations <= 4 * np.quantile(deviations, 0.95, axis=1, keepdims=True)
        means[label] = np.mean(points, axis=1, where=is_usual, dtype=float)
        noise[label] = np.std(points, axis=1, where=is_usual, dtype=float)
    return Appearance(image.restored(means), image.units[1] * noise, bias)


def _bias_of_largest_class(image: PreparedImage, labels: Array, count: int) -> BiasField | None:
    """That is usually the background. Objects differ in brightness, which hides the field."""
    largest = np.argmax([np.count_nonzero(labels == label) for label in range(count)])
    positions = _some_of(labels, int(largest), _BIAS_POINTS)
    values = image.crop(tuple(positions)).values
    members = np.ones((1, values.shape[1]), np.float32)
    classes = Classes.fitted(values, members).refitted(values, members).refitted(values, members)
    return supported_bias(image.bounds, positions, values, classes, members)


def _some_of(labels: Array, label: int, count: int) -> Array:
    """Up to ``count`` of a label's pixels, from all over the image: axes by pixels."""
    flat = labels.reshape(-1)
    stride = int(np.count_nonzero(flat == label)) // (4 * count) | 1
    found = stride * np.flatnonzero(flat[::stride] == label)
    if not len(found):
        found = np.flatnonzero(flat == label)
    picks = np.linspace(0, len(found) - 1, min(count, len(found))).astype(int)
    return np.array(np.unravel_index(found[picks], labels.shape))
