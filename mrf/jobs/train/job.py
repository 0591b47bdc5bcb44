"""`train`: check the images and their strokes, bring them to one exposure, and learn."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, checked_channel_axis
from mrf.checks import Array, is_lazy, real_array, whole_number
from mrf.fields.taught.exposure import Exposure, Histogram, Survey
from mrf.fields.taught.learning import Example, learn
from mrf.imaging.prepare import PreparedImage, absolute_spacing, prepare
from mrf.jobs.segment.limits import check_size
from mrf.jobs.train.layout import Layout
from mrf.jobs.train.lazy import marked_regions
from mrf.jobs.train.segmenter import Segmenter
from mrf.jobs.train.taught import Taught
from mrf.models import MAX_LABELS
from mrf.plumbing.blas import one_blas_thread

_MOST_HISTOGRAMS = 8


class _Marked(NamedTuple):
    image: PreparedImage
    strokes: Array
    """-1 where unmarked."""
    steps: tuple[float, ...]
    source: int
    """Which of the caller's images it is, or is a region of."""


def train(
    image: ArrayLike | Sequence[ArrayLike],
    strokes: ArrayLike | Sequence[ArrayLike],
    *,
    channel_axis: int | None = UNSTATED,
    spacing: ArrayLike | Sequence[ArrayLike | None] | None = None,
    mask: ArrayLike | Sequence[ArrayLike | None] | None = None,
    unmarked: int | None = 0,
    match_exposure: bool = True,
) -> Segmenter:
    """Learn what classes look like from a few strokes, in order to find them in any like image.

    Parameters
    ----------
    image : array, or list of arrays
        1 to 3 dimensions and, at ``channel_axis``, any channels. Of a Dask array, only the regions
        round the strokes are read.
    strokes : array of whole numbers, or list with one for each image
        A class's number where it is marked, and 0 elsewhere. Mark the background too.
    channel_axis : int or None
        Needed for a 3-D array whose last axis has length 3 or 4; None says that it is a volume.
    spacing : sequence of numbers, or list with one for each image, optional
        The distance between pixels along each axis, in any unit.
    mask : array of bool, or list with one for each image, optional
        True where a pixel takes part.
    unmarked : int or None
        The value of ``strokes`` that marks nothing. None is for full masks in which 0 is a class.
    match_exposure : bool
        Whether to correct an image that looks like a training image under another gain and offset.
        Pass False if values are calibrated, or if brightness is what you compare between images.

    Returns
    -------
    Segmenter

    References
    ----------
    Bishop, Pattern Recognition and Machine Learning (2006), sections 4.2 and 9.2.

    Examples
    --------
    >>> import mrf
    >>> image, strokes = (mrf.read_image(mrf.sample(name)) for name in ("rock", "rock_strokes"))
    >>> segmenter = mrf.train(image, strokes)
    >>> segmenter.segment(mrf.read_image(mrf.sample("rock_other"))).classes
    array([1, 2, 3])
    """
    unmarked = None if unmarked is None else whole_number(unmarked, "unmarked")
    is_list = isinstance(image, list | tuple) and all(hasattr(each, "shape") for each in image)
    columns: Any = [[each] for each in (image, strokes, mask, spacing)]
    if is_list:
        columns = _one_each(image, strokes, mask, spacing)
    layout, found = None, list[_Marked]()
    for number, (pixels, marks, inside, distances) in enumerate(zip(*columns, strict=True)):
        try:
            pixels = pixels if is_lazy(pixels) else real_array(pixels, "image")
            axis = checked_channel_axis(pixels.shape, channel_axis)
            layout = layout or Layout.of(pixels.shape, axis, distances)
            layout.check(pixels.shape, axis)
            steps = layout.steps(absolute_spacing(distances, layout.ndim))
            found += [
                _Marked(*each, steps, number)
                for each in _prepared(pixels, marks, inside, axis, steps, unmarked)
            ]
        except (TypeError, ValueError) as error:
            if not is_list:
                raise
            raise type(error)(f"image {number + 1}: {error}") from None
    with one_blas_thread():
        return _trained(found, layout, bool(match_exposure))


def _one_each(images: Any, strokes: Any, masks: Any, spacing: Any) -> list[Any]:
    count = len(images)
    if not count:
        raise ValueError("the list of images is empty")
    masks = [None] * count if masks is None else masks
    for name, given in (("strokes", strokes), ("mask", masks)):
        if not isinstance(given, list | tuple) or len(given) != count:
            raise ValueError(f"with a list of {count} images, {name} must be a list of {count} too")
    if not (isinstance(spacing, list | tuple) and not all(map(np.isscalar, spacing))):
        spacing = [spacing] * count
    if len(spacing) != count:
        raise ValueError(f"there are {count} images, but {len(spacing)} spacings")
    return [images, strokes, masks, spacing]


def _prepared(
    pixels: Any,
    marks: Any,
    mask: Any,
    axis: int | None,
    steps: tuple[float, ...],
    unmarked: int | None,
) -> list[tuple[PreparedImage, Array]]:
    """An image with its strokes, or each marked region of a Dask array with its own."""
    shape = tuple(side for index, side in enumerate(pixels.shape) if index != axis)
    marks = marks if is_lazy(marks) else real_array(marks, "strokes")
    if marks.shape != shape:
        hint = "; pass channel_axis" if axis is None and len(shape) > marks.ndim else ""
        raise ValueError(f"strokes has shape {marks.shape}, but the image has {shape}{hint}")
    if is_lazy(pixels):
        regions = marked_regions(pixels, marks, mask, axis, steps, unmarked)
    else:
        regions = [(pixels, real_array(marks, "strokes"), mask)]
    found = []
    for values, strokes, inside in regions:
        check_size(strokes.size, values.size // strokes.size, 2, True, values.dtype)
        is_whole = strokes.dtype.kind != "f" or (strokes == np.floor(strokes)).all()
        if not (is_whole and strokes.min() >= 0 and float(strokes.max()) < 2**31):
            raise ValueError("strokes must hold whole numbers from 0 up")
        numbers = strokes.astype(np.min_scalar_type(-1 - int(strokes.max())))
        if unmarked is not None:
            numbers[strokes == unmarked] = -1
        found.append((prepare(values, axis, inside, steps), numbers))
    return found


def _trained(found: list[_Marked], layout: Any, match_exposure: bool) -> Segmenter:
    # What looked like padding is data, in every image, once a stroke lies on it.
    seeks_padding = not any(
        each.image.padding is not None and (each.strokes[each.image.padding] >= 0).any()
        for each in found
    )
    if not seeks_padding:
        found = [each._replace(image=each.image.with_padding_as_data()) for each in found]
    own_classes = [_classes(each) for each in found]
    classes = np.unique(np.concatenate([[], *own_classes])).astype(np.int64)
    _check_classes(classes, found)

    channels = layout.channels
    first = Histogram.of(Survey.of(found[0].image), Exposure(np.ones(channels), np.zeros(channels)))
    histograms, examples, to_model = [first], [], {}
    stride = math.ceil(len(found) / _MOST_HISTOGRAMS)
    for number, ((image, strokes, steps, source), own) in enumerate(
        zip(found, own_classes, strict=True)
    ):
        if source not in to_model:  # the regions of one image share its exposure
            # An image that shows other classes than the first need not look like it.
            is_alike = len(own) > 1 and np.array_equal(own, own_classes[0])
            is_matched = match_exposure and is_alike and number > 0
            exposure = (
                first.matched(Survey.of(image)).exposure if is_matched else first.unchanged(image)
            )
            to_model[source] = exposure.after(Exposure.restoring(image).inverse())
        exposure = to_model[source].after(Exposure.restoring(image))
        if number and number % stride == 0:
            histograms.append(Histogram.of(Survey.of(image), exposure))
        indices = np.full(strokes.shape, -1, np.int8)
        is_marked = strokes >= 0
        indices[is_marked] = np.searchsorted(classes, strokes[is_marked])
        examples.append(Example(image, indices, exposure, steps))
    learned, validation = learn(examples, len(classes))
    taught = Taught(classes, layout, learned, tuple(histograms), match_exposure, seeks_padding)
    return Segmenter(taught, validation)


def _classes(marked: _Marked) -> Array:
    is_marked = marked.strokes >= 0
    if marked.image.mask is not None:
        is_marked &= marked.image.mask
    return np.unique(marked.strokes[is_marked])


def _check_classes(classes: Array, found: list[_Marked]) -> None:
    for each in found:
        if each.image.mask is not None:
            hidden = each.strokes[~each.image.mask]
            if len(lost := np.setdiff1d(hidden[hidden >= 0], classes)):
                raise ValueError(
                    f"every stroke of class {lost[0]} lies on masked or missing pixels"
                )
    if len(classes) < 2:
        raise ValueError(
            f"the strokes must mark at least two classes, and they mark {len(classes)}. Mark the "
            "background too; if 0 is a class of a full mask, pass unmarked=None or --full-masks"
        )
    if len(classes) > MAX_LABELS:
        raise ValueError(f"the strokes have {len(classes)} values, and the limit is {MAX_LABELS}")
