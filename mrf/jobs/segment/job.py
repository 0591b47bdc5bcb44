"""`segment`: prepare the image, learn one of three fields, solve it, and describe the classes."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, Window, checked_channel_axis, sides
from mrf.checks import Array, Seed, real_array, whole_number
from mrf.fields.gaussian.bias import BiasField
from mrf.fields.trained.field import scene_field
from mrf.fields.trained.network import SHORTEST_SIDE
from mrf.imaging.prepare import PreparedImage, absolute_spacing, prepare
from mrf.imaging.solve import Field, Inference, checked_coupling
from mrf.inference.methods import CUT_OUT_METHODS, METHODS
from mrf.jobs.segment.appearance import measured
from mrf.jobs.segment.limits import check_size, most_pixels
from mrf.jobs.segment.segmentation import Segmentation, class_values
from mrf.models import MAX_LABELS
from mrf.plumbing.blas import one_blas_thread
from mrf.result import Progress, Result, label_probabilities

_DEFAULT_METHODS = {
    "trained": "belief_propagation",
    "gaussian": "gibbs",
    "marks": "perturb_and_map",
}


class Solution(NamedTuple):
    """A solved field, and the classes that its labels stand for."""

    image: PreparedImage
    field: Field
    result: Result
    coupling: float
    classes: Array
    bias: BiasField | None = None
    object_classes: tuple[int, ...] = ()


def segment(
    image: ArrayLike,
    n_labels: int = 2,
    *,
    likelihood: str = "auto",
    bias_field: bool | str = "auto",
    scribbles: ArrayLike | None = None,
    box: Window | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = UNSTATED,
    method: str | None = None,
    sweeps: int | None = None,
    coupling: float | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Segmentation:
    """Divide an image or a volume into classes: on its own, from strokes, or from a box.

    Two classes come from a trained conditional random field, which tells objects from their
    ground. More come from Gaussian classes under a Potts prior, learned by EM. With strokes or a
    box it learns each label's colours, and follows the edges in the image.

    Parameters
    ----------
    image : array
        1 to 3 dimensions and, at ``channel_axis``, any channels. Any real type and scale. NaN
        or masked pixels take no part, and nor does padding: a constant border round noisy data.
    n_labels : int
        How many classes to find, 2 to 127. Strokes bring their own number.
    likelihood : "auto", "trained" or "gaussian"
        "auto" is "trained" for two classes in an image at least 16 pixels each way, unless it is
        two flat levels with no noise.
    bias_field : "auto" or bool
        Whether Gaussian classes get a smooth bias field. "auto" keeps one only if it predicts
        held-out blocks. True or False implies ``likelihood="gaussian"``.
    scribbles : array of whole numbers, optional
        0 where unmarked, and a label elsewhere. Marked pixels keep their labels, and only the
        marked objects are kept. `mrf.train` finds all that look like them.
    box : tuple of slices, optional
        Encloses the object, which gets label 1. With strokes of two labels or more, what lies
        outside takes the label of the outermost ones.
    mask : array of bool, optional
        True where a pixel takes part. It replaces the search for padding.
    spacing : sequence of numbers, optional
        The distance between pixels along each axis.
    channel_axis : int or None
        Needed for a 3-D array whose last axis has length 3 or 4; None says that it is a volume.
    method : str, optional
        An inference function's name. It solves the field, and is the E step of any learning. The
        default is "belief_propagation" for the trained field, "gibbs" for Gaussian classes, and
        "perturb_and_map" with marks.
    sweeps : int, optional
        The most sweeps for the method to run; for a sampler, those to keep.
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
    is_marked = scribbles is not None or box is not None
    n_labels = whole_number(n_labels, "n_labels", 2)
    if n_labels > MAX_LABELS:
        raise ValueError(f"n_labels must be at most {MAX_LABELS}, not {n_labels}")
    coupling = checked_coupling(coupling)
    array = real_array(image, "image")
    axis = checked_channel_axis(array.shape, channel_axis)
    channels = 1 if axis is None else array.shape[axis]
    check_size(array.size // channels, channels, n_labels, is_marked, array.dtype)
    prepared = prepare(array, axis, mask, spacing)
    likelihood = _chosen(likelihood, bias_field, is_marked, n_labels, prepared)
    method = _DEFAULT_METHODS[likelihood] if method is None else method
    choices = CUT_OUT_METHODS if is_marked else METHODS
    inference = Inference.checked(method, choices, sweeps, rng, progress)

    with one_blas_thread():
        if is_marked:
            solution = _cut_out(prepared, n_labels, scribbles, box, coupling, inference)
        elif likelihood == "trained":
            solution = _trained(prepared, coupling, inference)
        else:
            has_bias = None if isinstance(bias_field, str) else bool(bias_field)
            solution = _gaussian(prepared, n_labels, has_bias, coupling, inference)
        return described(
            solution, likelihood, method, axis, absolute_spacing(spacing, len(prepared.shape))
        )


def _chosen(
    likelihood: str, bias_field: Any, is_marked: bool, n_labels: int, image: PreparedImage
) -> str:
    if likelihood not in ("auto", "trained", "gaussian"):
        raise ValueError(f"likelihood must be auto, trained or gaussian; got {likelihood!r}")
    is_bias_given = isinstance(bias_field, bool | np.bool_)
    if not (is_bias_given or (isinstance(bias_field, str) and bias_field == "auto")):
        raise ValueError(f"bias_field must be 'auto', True or False; got {bias_field!r}")
    if is_marked and (likelihood != "auto" or is_bias_given):
        raise ValueError("likelihood and bias_field do not apply with scribbles or a box")
    if is_marked:
        return "marks"
    fault = None
    if n_labels != 2:
        fault = f"finds two classes, not {n_labels}"
    elif is_bias_given:
        fault = "has no bias_field to switch"
    elif sum(side >= SHORTEST_SIDE for side in sides(image.bounds)) < 2:
        fault = f"needs an image at least {SHORTEST_SIDE} pixels each way"
    if likelihood == "trained" and fault:
        raise ValueError(f"the trained field {fault}; pass likelihood='gaussian'")
    if likelihood != "auto":
        return likelihood
    return "gaussian" if fault or _is_two_flat_levels(image) else "trained"


def _is_two_flat_levels(image: PreparedImage) -> bool:
    """As in a mask or a drawing. Gaussian classes give it back exactly; the network does not.

    A drawing's outlines are often anti-aliased, so a few pixels may have other values.
    """
    crop = image.sample(1 << 18, 32).crop
    grey = np.where(crop.inside, crop.values.sum(axis=0), np.nan)
    is_flat = grey[..., 1:] == grey[..., :-1]
    if is_flat.mean() < crop.inside.mean() / 2:
        return False
    values, counts = np.unique(grey[crop.inside], return_counts=True)
    if len(values) < 2:
        return False
    second, first = np.argsort(counts)[-2:]
    others = counts.sum() - counts[first] - counts[second]
    is_solid = np.count_nonzero(is_flat & (grey[..., 1:] == values[second])) > counts[second] / 2
    return bool(is_solid and others < counts[second] / 2)


def _trained(image: PreparedImage, coupling: float | None, inference: Inference) -> Solution:
    field = scene_field(image, coupling)
    result = inference.run(field)
    if field.object_label == 0 and not (result.labels == 0).any():  # a lone class is label 0
        field = replace(field, object_label=1)
        result = inference.run(field)
    return Solution(
        image, field, result, field.largest_coupling, np.arange(2), None, (field.object_label,)
    )


def _gaussian(
    image: PreparedImage,
    n_labels: int,
    bias_field: bool | None,
    coupling: float | None,
    inference: Inference,
) -> Solution:
    from mrf.fields.gaussian.field import learn_gaussian_classes

    field = learn_gaussian_classes(image, n_labels, bias_field, coupling, inference)
    result = inference.run(field, most_pixels(len(image.planes), n_labels, inference.method))
    return Solution(image, field, result, field.coupling, np.arange(n_labels), field.bias)


def _cut_out(
    image: PreparedImage,
    n_labels: int,
    scribbles: ArrayLike | None,
    box: Window | None,
    coupling: float | None,
    inference: Inference,
) -> Solution:
    from mrf.fields.cut_out.field import learn_cut_out  # only this field needs SciPy
    from mrf.fields.cut_out.marks import marked
    from mrf.inference.perturb_and_map import CELLS

    image, marks = marked(image, scribbles, box)
    count, channels = len(marks.classes), len(image.planes)
    if n_labels not in (2, count):
        raise ValueError(f"n_labels is {n_labels}, but the marks give {count}")
    check_size(math.prod(image.shape), channels, count, True, image.planes.dtype)
    field = learn_cut_out(image, marks, coupling, inference)
    inference = replace(inference, options={"length": max(sides(image.bounds)) / CELLS})
    result = inference.run(field, most_pixels(channels, count, inference.method))
    objects = tuple(marks.classes[1:].tolist()) if marks.classes[0] == 0 else ()
    return Solution(image, field, result, field.coupling, marks.classes, None, objects)


def described(
    solution: Solution,
    likelihood: str,
    method: str,
    axis: int | None,
    spacing: tuple[float, ...] | None,
) -> Segmentation:
    image, field, result, coupling, classes, bias, object_classes = solution
    means, noise, bias = measured(image, result.labels, len(classes), bias, likelihood == "trained")
    is_marked = likelihood in ("marks", "taught")
    channel = 0 if axis is None else slice(None)
    return Segmentation(
        labels=class_values(classes)[result.labels] if is_marked else result.labels,
        marginals=None if result.marginals is None else label_probabilities(result),
        method=method,
        sweeps=result.sweeps,
        converged=result.converged,
        classes=classes,
        likelihood=likelihood,
        means=means[:, channel],
        noise=None if is_marked else noise[:, channel],
        coupling=coupling,
        _field=field,
        _image=image,
        _bias=bias,
        _channel_axis=axis,
        _spacing=spacing,
        object_classes=object_classes or tuple(classes.tolist()),
    )
