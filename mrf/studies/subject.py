"""What a study is made on: the model that a job learns from an image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import mrf
from mrf.arrays import checked_channel_axis
from mrf.checks import Array, real_array
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.learning.noise import Noise
from mrf.models import Model


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    learned: dict[str, Any]
    """The job's summary."""
    grey: Array | None = None
    """The image as one channel, which rises with the labels; None if only a model was given."""
    threshold: float | None = None
    """Halfway between two known levels."""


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
    given: dict[str, Any] = {"coupling": coupling, "mask": mask, "rng": rng}
    found = mrf.segment(pixels, n_labels, likelihood="gaussian", channel_axis=-1, **given)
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
