"""`measure`: a row for each connected object of a label image."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label

from mrf.checks import Array, real_array
from mrf.imaging.prepare import absolute_spacing
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.splitting import split_objects

_BLOCK = 1 << 20  # pixels summed at a time, which bounds the memory


def measure(
    labels: ArrayLike | Segmentation,
    *,
    spacing: ArrayLike | None = None,
    image: ArrayLike | None = None,
    classes: Iterable[int] | None = None,
    split: bool = False,
) -> dict[str, Array]:
    """Count and measure objects. An object is a patch of one class, joined by sides or corners.

    Parameters
    ----------
    labels : Segmentation, or array of whole numbers
        A `Segmentation` brings its image, its probabilities and its spacing. Negative labels are
        pixels that take no part.
    spacing : sequence of numbers, optional
        The distance between pixels along each axis. Sizes and centres are in its unit.
    image : array, optional
        The values to average over each object, with any channels last.
    classes : list of int, optional
        The labels to measure. Of an array, the default is all but 0. Of a `Segmentation` it is all,
        unless the model tells objects from their ground, as for two classes and for a box.
    split : bool
        Whether to part round objects that touch, at the necks between them.

    Returns
    -------
    dict of arrays, each with an entry for each object
        ``object`` counts from 1. ``class`` is its label, and ``pixels`` its count of them. ``size``
        is its length, area or volume, and ``diameter`` that of a disc or ball of that size.
        ``centre_z``, ``centre_y`` and ``centre_x`` are 0 at the middle of the first pixel.
        ``mean_intensity`` is there if an image is, as ``mean_intensity_1`` and so on for channels.
        ``mean_probability`` is that of its own class, if the result has marginals.
        ``touches_border`` says that it meets the image's edge or a pixel that takes no part.

    Examples
    --------
    >>> import mrf
    >>> table = mrf.measure([[0, 0, 0, 0, 2], [0, 1, 1, 0, 2], [0, 0, 0, 0, 2]], spacing=(0.5, 0.5))
    >>> table["class"], table["size"], table["touches_border"]
    (array([1, 2]), array([0.5 , 0.75]), array([False,  True]))
    """
    result = labels if isinstance(labels, Segmentation) else None
    values = _whole_numbers(result.labels if result else labels)
    if not result and values.shape[2:] in ((3,), (4,)) and np.size(np.asarray(spacing)) != 3:
        raise ValueError(
            f"labels of shape {values.shape} could be colours or a volume: read a label file with "
            "mrf.read_strokes, or pass a spacing of three numbers for a volume"
        )
    steps = absolute_spacing(spacing, values.ndim) or (result and result._spacing)
    steps = steps or (1.0,) * values.ndim
    if classes is None and result:
        classes = result.object_classes
    is_chosen = values > 0 if classes is None else np.isin(values, _chosen(classes, result))
    # scikit-image joins neighbours of equal value, so one pass finds the objects of every class.
    objects = label(np.where(is_chosen, values, -1), background=-1)
    if split:
        split_objects(objects, steps)

    sums = _Sums(objects)
    pixels = sums.pixels
    size = pixels * np.prod(steps)
    ball = {1: 1.0, 2: np.pi / 4, 3: np.pi / 6}[values.ndim]
    own = np.zeros(len(pixels) + 1, np.int64)
    own[objects] = values
    table = {"class": own[1:], "pixels": pixels, "size": size}
    table["diameter"] = (size / ball) ** (1 / values.ndim)
    places: Any = np.indices(values.shape, sparse=True)
    for name, place, step in zip("zyx"[-values.ndim :], places, steps, strict=True):
        table[f"centre_{name}"] = step * sums.mean(place)
    planes = _planes(image, result, values.shape)
    for number, plane in enumerate(planes, start=1):
        table["mean_intensity" + f"_{number}" * (len(planes) > 1)] = sums.mean(plane)
    if result and result.marginals is not None:
        marginals, probability = np.asarray(result.marginals), np.zeros(values.shape, np.float32)
        for index, value in enumerate(result.classes.tolist()):
            np.copyto(probability, marginals[..., index], where=values == value)
        table["mean_probability"] = sums.mean(probability)
    table["touches_border"] = np.isin(np.arange(len(pixels)) + 1, objects[_rim(values)])
    order = np.argsort(table["class"], kind="stable")
    return {"object": np.arange(len(order)) + 1} | {key: each[order] for key, each in table.items()}


class _Sums:
    """Sums over all objects at once. `regionprops` visits them one by one, in Python."""

    def __init__(self, objects: Array) -> None:
        self._objects, self._count = objects, int(objects.max()) + 1
        self.pixels = np.bincount(objects.ravel())[1:]

    def mean(self, values: Array) -> Array:
        objects, total = self._objects, np.zeros(self._count)
        values = np.broadcast_to(values, objects.shape)
        rows = max(1, _BLOCK // objects[0].size)
        for first in range(0, len(objects), rows):
            block = slice(first, first + rows)
            total += np.bincount(objects[block].ravel(), values[block].ravel(), self._count)
        return total[1:] / self.pixels


def _whole_numbers(labels: Any) -> Array:
    values = real_array(labels, "labels")
    if not 1 <= values.ndim <= 3:
        raise ValueError(f"labels must have 1, 2 or 3 dimensions, but has shape {values.shape}")
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), -1, values)
        if not (np.isfinite(values) & (values == np.floor(values))).all():
            raise ValueError("labels must hold whole numbers")
    ends = (np.min_scalar_type(-1 - abs(int(end))) for end in (values.min(), values.max()))
    return values.astype(np.promote_types(*ends), copy=False)


def _chosen(classes: Iterable[int], result: Segmentation | None) -> list[int]:
    chosen = np.atleast_1d(np.array(classes if np.isscalar(classes) else list(classes))).tolist()
    if result and (unknown := set(chosen) - set(result.classes.tolist())):
        raise ValueError(
            f"there is no label {min(unknown)}; the labels are {result.classes.tolist()}"
        )
    return chosen


def _planes(image: ArrayLike | None, result: Segmentation | None, shape: tuple[int, ...]) -> Any:
    if image is None:
        return result._image.planes if result and result._image else []
    values = real_array(image, "image")
    if shape not in (values.shape, values.shape[:-1]):
        raise ValueError(f"image has shape {values.shape}, but the labels have {shape}")
    return np.moveaxis(values.reshape(*shape, -1), -1, 0)


def _rim(labels: Array) -> Array:
    """The pixels at the image's edge, or beside one that takes no part."""
    is_outside, rim = labels < 0, np.zeros(labels.shape, bool)
    for axis in np.flatnonzero(np.greater(labels.shape, 1)):
        lines, outside = np.moveaxis(rim, axis, 0), np.moveaxis(is_outside, axis, 0)
        lines[[0, -1]] = True
        lines[1:] |= outside[:-1]
        lines[:-1] |= outside[1:]
    return rim
