"""The labels that methods are set against: the truth, and what one would get without a field."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.models import Ising, Model
from mrf.studies.subject import Subject


def filters(subject: Subject) -> dict[str, Callable[[], Array]]:
    """Ways to label the subject that use no couplings, by name.

    The filters get what the field gets: the same corrected values, and the same learned levels.
    """
    model = subject.model
    found: dict[str, Callable[[], Array]] = {"unsmoothed": lambda: independent_labels(model)}
    if subject.values is None or (classify := subject.classify) is None:
        return found
    from scipy import ndimage

    values = subject.values
    if model.mask is not None:  # what lies outside the mask must not leak in
        nearest = ndimage.distance_transform_edt(
            ~model.mask, return_distances=False, return_indices=True
        )
        values = values[:, *nearest]

    def filtered(function: Callable[..., Array], size: float) -> Array:
        return masked(classify(np.stack([function(channel, size) for channel in values])), model)

    found["median"] = lambda: filtered(ndimage.median_filter, 3)
    found["blur"] = lambda: filtered(ndimage.gaussian_filter, 1.0)
    return found


def independent_labels(model: Model) -> Array:
    """Each site's best label, with its neighbours ignored."""
    best = model.field > 0 if isinstance(model, Ising) else model.log_likelihood.argmax(axis=-1)
    return masked(best, model)


def masked(labels: Array, model: Model) -> Array:
    """As a `Result` holds them: bytes, with -1 outside the mask."""
    return np.where(True if model.mask is None else model.mask, labels.astype(np.int8), np.int8(-1))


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
        np.add.at(votes, (ranks, independent_labels(model)[inside]), 1)
        ranks = votes.argmax(axis=1)[ranks]
    labels = np.full(model.shape, -1, np.int8)
    labels[inside] = ranks
    return labels
