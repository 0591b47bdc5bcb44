"""The labels that methods are set against: the truth, and what one would get without a field."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.models import Ising, Model
from mrf.studies.subject import Subject


def filters(subject: Subject) -> dict[str, Callable[[], Array]]:
    """Ways to label the subject that use no couplings, by name."""
    model, grey = subject.model, subject.grey
    found: dict[str, Callable[[], Array]] = {"unsmoothed": lambda: own_labels(model)}
    if grey is not None:
        from scipy import ndimage

        found["median"] = lambda: _thresholded(ndimage.median_filter(grey, 3), subject)
        found["blur"] = lambda: _thresholded(ndimage.gaussian_filter(grey, 1.0), subject)
    return found


def own_labels(model: Model) -> Array:
    """Each site's best label, with its neighbours ignored."""
    best = model.field > 0 if isinstance(model, Ising) else model.log_likelihood.argmax(axis=-1)
    return np.where(True if model.mask is None else model.mask, best, -1).astype(np.int8)


def true_labels(truth: ArrayLike, model: Model) -> Array:
    """A clean image or a label image as labels: its values in order, from dark to bright."""
    values = real_array(truth, "truth")
    if model.shape not in (values.shape, values.shape[:-1]):
        raise ValueError(f"truth has shape {values.shape}, but the image has {model.shape}")
    grey = values.reshape(*model.shape, -1)[..., :3].mean(axis=-1, dtype=np.float64)
    inside = np.ones(model.shape, bool) if model.mask is None else model.mask
    found, ranks = np.unique(grey[inside], return_inverse=True)
    if not np.isfinite(found).all():
        raise ValueError("truth holds NaN or infinity; leave such pixels out with a mask")
    if len(found) > model.n_labels > 2:
        raise ValueError(f"truth has {len(found)} values, but there are {model.n_labels} labels")
    if len(found) > model.n_labels:  # two levels with soft edges
        ranks = grey[inside] > (found[0] + found[-1]) / 2
    elif len(found) < model.n_labels:  # order cannot say which labels are absent
        votes = np.zeros((len(found), model.n_labels))
        np.add.at(votes, (ranks, own_labels(model)[inside]), 1)
        ranks = votes.argmax(axis=1)[ranks]
    labels = np.full(model.shape, -1, np.int8)
    labels[inside] = ranks
    return labels


def _thresholded(grey: Array, subject: Subject) -> Array:
    model, middle = subject.model, subject.threshold
    inside = grey if model.mask is None else grey[model.mask]
    labels = np.zeros(grey.shape, np.int8)
    for cut in _isodata(inside, model.n_labels) if middle is None else [middle]:
        labels += grey > cut
    return labels if model.mask is None else np.where(model.mask, labels, np.int8(-1))


def _isodata(values: Array, count: int) -> Array:
    """Thresholds that lie halfway between the means of the classes that they make."""
    some = np.sort(values.ravel()[:: values.size // 50_000 | 1]).astype(np.float64)
    sums = np.append(0, some.cumsum())
    means = np.linspace(some[len(some) // 100], some[-1 - len(some) // 100], count)
    for _ in range(50):
        ends = np.r_[0, some.searchsorted((means[:-1] + means[1:]) / 2), len(some)]
        np.divide(np.diff(sums[ends]), np.diff(ends), out=means, where=np.diff(ends) > 0)
    return (means[:-1] + means[1:]) / 2
