"""`segment`: check the arguments, and choose between the unsupervised and the marked path."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, Window, checked_channel_axis
from mrf.checks import Seed, finite_number, generator, real_array, whole_number
from mrf.inference.methods import method_named
from mrf.jobs.segment.limits import check_size, most_pixels
from mrf.jobs.segment.marked.marks import checked_marks
from mrf.jobs.segment.scene import checked_scene
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import Plan
from mrf.jobs.segment.unsupervised.job import segment_unsupervised
from mrf.models import MAX_LABELS
from mrf.result import Progress


def segment(
    image: ArrayLike,
    n_labels: int = 2,
    *,
    scribbles: ArrayLike | None = None,
    box: Window | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = UNSTATED,
    method: str | None = None,
    coupling: float | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Segmentation:
    """Divide an image or a volume into classes: by brightness, from strokes, or from a box.

    With no hints it learns the classes, the noise, uneven lighting, blur and the coupling. With
    strokes or a box it learns each label's colours, and follows the edges in the image.

    Parameters
    ----------
    image : array
        1 to 3 dimensions and, at ``channel_axis``, any channels. Any real type and scale.
    n_labels : int
        How many classes to find, 2 to 127. Strokes bring their own number.
    scribbles : array of whole numbers, optional
        0 where unmarked, and a label elsewhere. Marked pixels keep their labels.
    box : tuple of slices, optional
        Encloses the object, which gets label 1. With strokes of two labels or more, what lies
        outside takes the label of the outermost ones.
    mask : array of bool, optional
        True where a pixel takes part.
    spacing : sequence of numbers, optional
        The distance between pixels along each axis.
    channel_axis : int or None
        Needed for a 3-D array whose last axis has length 3 or 4; None says that it is a volume.
    method : str, optional
        An inference function's name. The default is ``"gibbs"``, and ``"graph_cut"`` with marks.
    coupling : float, optional
        The Ising J between nearest neighbours, at least 0. It is then not learned.
    rng : int or numpy.random.Generator
        The same seed gives the same result.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> truth = np.zeros((64, 64), int)
    >>> truth[16:48, 16:48] = 1
    >>> image = 100 + 50 * truth + np.random.default_rng(0).normal(0, 20, truth.shape)
    >>> result = mrf.segment(image)
    >>> bool(np.mean(result.labels == truth) > 0.99), result.means.round(-1)
    (True, array([100., 150.]))
    >>> strokes = np.zeros_like(truth)
    >>> strokes[32, 20:44], strokes[4, 4:60] = 7, 3
    >>> mrf.segment(image, scribbles=strokes).labels[[60, 24], 32]
    array([3, 7], dtype=int8)
    """
    array = real_array(image, "image")
    axis = checked_channel_axis(array.shape, channel_axis)
    n_labels = whole_number(n_labels, "n_labels", 2)
    if n_labels > MAX_LABELS:
        raise ValueError(f"n_labels must be at most {MAX_LABELS}, not {n_labels}")
    is_marked = scribbles is not None or box is not None
    if method is None:
        method = "graph_cut" if is_marked else "gibbs"
    method_named(method)
    if coupling is not None:
        coupling = finite_number(coupling, "coupling", 0, 1e6)
    channels = 1 if axis is None else array.shape[axis]
    pixels, random = array.size // channels, generator(rng)
    check_size(pixels, channels, n_labels, is_marked, array.dtype)
    scene, units = checked_scene(array, axis, mask, spacing)

    if is_marked:
        from mrf.jobs.segment.marked.job import segment_marked  # only this path needs SciPy

        marks = checked_marks(scene, scribbles, box)
        count = len(marks.classes)
        if n_labels not in (2, count):
            raise ValueError(f"n_labels is {n_labels}, but the marks give {count}")
        check_size(pixels, channels, count, is_marked, array.dtype)
        plan = Plan(method, random, progress, most_pixels(channels, count, method))
        result = segment_marked(scene, units, marks, coupling, plan)
    else:
        plan = Plan(method, random, progress, most_pixels(channels, n_labels, method))
        result = segment_unsupervised(scene, units, n_labels, coupling, plan)
    return _on_channel_axis(result, axis)


def _on_channel_axis(result: Segmentation, axis: int | None) -> Segmentation:
    """What was learned has channels last; make it like the caller's image."""
    noise, background = result.noise, result.background
    if axis is not None:
        moved = None if background is None else np.moveaxis(background, -1, axis)
        return replace(result, background=moved)
    return replace(
        result,
        means=result.means[:, 0],
        noise=None if noise is None else noise[:, 0],
        background=None if background is None else background[..., 0],
    )
