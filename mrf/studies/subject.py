"""What a study is made on: the model that a job learns from an image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import mrf
from mrf.arrays import checked_channel_axis
from mrf.checks import Array, real_array
from mrf.fields.gaussian.field import GaussianField
from mrf.fields.two_level.field import TwoLevelField
from mrf.imaging.prepare import Sample
from mrf.learning.noise import Noise
from mrf.models import Model


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    learned: dict[str, Any]
    """The job's summary."""
    grey: Array | None = None
    """The image as one channel, for the figure; None if only a model was given."""
    values: Array | None = None
    """The input that the field's likelihood reads, channels first, with any bias field removed."""
    classify: Callable[[Array], Array] | None = None
    """From such values to the label whose learned level is nearest."""


def denoising(
    pixels: Array,
    noise: Noise | None,
    coupling: float | None,
    mask: ArrayLike | None,
    rng: np.random.Generator,
) -> Subject:
    learned = learn_two_levels(pixels, noise, None, coupling, mask, rng)
    model = learned.model(pixels, None if mask is None else np.asarray(mask))
    colours = learned.colours
    line = learned.palette
    middle = float(line.values(colours.T).mean())
    grey = np.nan_to_num(line.values(np.moveaxis(pixels, -1, 0)), nan=middle)
    summary = {"job": "denoise", **learned.summary()}
    return Subject(model, summary, grey, grey[None], lambda values: values[0] > middle)


def segmenting(
    pixels: Array,
    n_labels: int,
    coupling: float | None,
    mask: ArrayLike | None,
    spacing: ArrayLike | None,
    rng: np.random.Generator,
) -> Subject:
    given: dict[str, Any] = {"coupling": coupling, "mask": mask, "spacing": spacing, "rng": rng}
    found = mrf.segment(pixels, n_labels, likelihood="gaussian", channel_axis=-1, **given)
    grey = pixels.mean(axis=-1, dtype=np.float32)
    grey[np.isnan(grey)] = np.nanmedian(grey)
    field = found._field
    assert isinstance(field, GaussianField)
    places = tuple(np.arange(side) for side in grey.shape)
    whole = field.image.crop(tuple(slice(0, side) for side in grey.shape))
    values = field.corrected(Sample(whole, places)).values
    summary = {"job": "segment", **found.summary()}
    return Subject(found.model, summary, grey, values, field.nearest_class)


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
    """The nearest-neighbour field of an image, by stochastic EM. The restored image is not used."""
    given: dict[str, Any] = {"noise": noise, "levels": levels, "coupling": coupling, "mask": mask}
    found = mrf.denoise(pixels, sweeps=1, neighbours=4, channel_axis=-1, rng=rng, **given)
    learned = found.learned
    assert isinstance(learned, TwoLevelField)
    return learned


def refuse_options(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} describes an image, but a model was given")
