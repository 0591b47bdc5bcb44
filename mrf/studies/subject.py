"""What a study is made on: the model of an image, the true labels, and the plain filters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import mrf
from mrf.arrays import checked_channel_axis
from mrf.checks import Array, real_array
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.learning.noise import Noise
from mrf.models import Ising, Model, Potts


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    learned: dict[str, Any]
    """The job's summary."""
    grey: Array | None = None
    """The image as one channel, which rises with the labels; None if only a model was given."""
    threshold: float | None = None
    """Halfway between two known levels."""

    def filters(self) -> dict[str, Callable[[], Array]]:
        """What one would do without a field. Each returns labels."""
        if (grey := self.grey) is None:
            return {}
        from scipy import ndimage

        return {
            "median": lambda: self._thresholded(ndimage.median_filter(grey, 3)),
            "blur": lambda: self._thresholded(ndimage.gaussian_filter(grey, 1.0)),
        }

    def _thresholded(self, grey: Array) -> Array:
        model = self.model
        inside = grey if model.mask is None else grey[model.mask]
        cuts = _isodata(inside, model.n_labels) if self.threshold is None else [self.threshold]
        labels = np.zeros(grey.shape, np.int8)
        for cut in cuts:
            labels += grey > cut
        return labels if model.mask is None else np.where(model.mask, labels, np.int8(-1))


def denoising(
    pixels: Array,
    noise: Noise | None,
    coupling: float | None,
    mask: ArrayLike | None,
    rng: np.random.Generator,
) -> Subject:
    learned = learn_two_levels(pixels, noise, None, coupling, mask, rng)
    model = learned.model(pixels, None if mask is None else np.asarray(mask))
    colours, line = learned.colours, learned.palette
    middle = float(line.values(colours).mean())
    grey = np.nan_to_num(line.values(pixels[..., : colours.shape[1]]), nan=middle)
    return Subject(model, {"job": "denoise", **learned.summary()}, grey, middle)


def segmenting(
    pixels: Array,
    n_labels: int,
    coupling: float | None,
    mask: ArrayLike | None,
    rng: np.random.Generator,
) -> Subject:
    found = mrf.segment(pixels, n_labels, coupling=coupling, mask=mask, channel_axis=-1, rng=rng)
    grey = pixels.mean(axis=-1, dtype=np.float32)
    grey[np.isnan(grey)] = np.nanmedian(grey)
    return Subject(found.model, {"job": "segment", **found.summary()}, grey)


def channels_last(image: ArrayLike, channel_axis: int | None) -> Array:
    array = real_array(image, "image")
    axis = checked_channel_axis(array.shape, channel_axis)
    return array[..., None] if axis is None else np.moveaxis(array, axis, -1)


def learn_two_levels(
    pixels: Array,
    noise: Noise | None,
    levels: ArrayLike | None,
    coupling: float | None,
    mask: ArrayLike | None,
    rng: np.random.Generator,
) -> TwoLevelField:
    """The nearest-neighbour field of an image. ICM is the cheapest way to finish `denoise`."""
    given: dict[str, Any] = {"noise": noise, "levels": levels, "coupling": coupling, "mask": mask}
    found = mrf.denoise(pixels, method="icm", neighbours=4, channel_axis=-1, rng=rng, **given)
    learned = found.learned
    assert isinstance(learned, TwoLevelField)
    return learned


def refuse_options(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} describes an image, but a model was given")


def own_labels(model: Model) -> Array:
    """Each site's best label, with its neighbours ignored."""
    assert isinstance(model, Ising | Potts)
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


def _isodata(values: Array, count: int) -> Array:
    """Thresholds that lie halfway between the means of the classes that they make."""
    some = np.sort(values.ravel()[:: values.size // 50_000 | 1]).astype(np.float64)
    sums = np.append(0, some.cumsum())
    means = np.linspace(some[len(some) // 100], some[-1 - len(some) // 100], count)
    for _ in range(50):
        ends = np.r_[0, some.searchsorted((means[:-1] + means[1:]) / 2), len(some)]
        np.divide(np.diff(sums[ends]), np.diff(ends), out=means, where=np.diff(ends) > 0)
    return (means[:-1] + means[1:]) / 2
