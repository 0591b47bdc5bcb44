"""Seeded noise for experiments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import checked_channel_axis
from mrf.checks import Array, Seed, generator, real_array
from mrf.imaging.channels import differs, few_colours, ink_colours
from mrf.imaging.sample import Piece
from mrf.learning.noise import Flip, Gaussian, Noise, checked_noise

_RUN = 1 << 16  # values at a time, since the draws of a whole scan would take gigabytes


def corrupt(
    image: ArrayLike, noise: Noise, *, channel_axis: int | None = None, rng: Seed = 0
) -> Array:
    """Add seeded noise to a clean image, for experiments.

    Parameters
    ----------
    image : array
        Of any shape and real dtype. NaN and infinity are left out of its range.
    noise : Flip or Gaussian
        A flip mirrors a value within the image's range, so two levels swap. Gaussian noise is
        rounded and clipped for integers and left unclipped for floats. Salt and pepper are the
        ends of an 8- or 16-bit range, and otherwise the clean image's extremes.
    channel_axis : int, optional
        The axis of the colours. If it is given and the image has just two colours, a flip swaps
        them. Otherwise every value gets noise of its own.
    rng : int or numpy.random.Generator
        The seed.

    Returns
    -------
    array
        A noisy copy, of the same shape and dtype.

    Examples
    --------
    >>> import mrf, numpy as np
    >>> mrf.corrupt(np.uint8([0, 0, 0, 255, 255, 255]), mrf.Flip(0.2))
    array([  0,   0, 255,   0, 255, 255], dtype=uint8)
    """
    clean = real_array(image, "image")
    noise = checked_noise(noise)
    random = generator(rng)
    axis = None if channel_axis is None else checked_channel_axis(clean.shape, channel_axis)
    if axis is not None and isinstance(noise, Flip):
        picture = Piece(np.moveaxis(clean, axis, 0), None)
        has_alpha = axis == clean.ndim - 1 and clean.shape[-1] in (2, 4)
        colours = (has_alpha and ink_colours(picture.planes)) or few_colours(picture) or []
        if len(colours) == 2:
            is_bright = corrupt(differs(picture.planes, colours[0]), noise, rng=random)
            swapped = np.where(is_bright[..., None], colours[1], colours[0])
            swapped = np.where(picture.present[..., None], swapped, np.moveaxis(clean, axis, -1))
            return np.moveaxis(swapped, -1, axis)
    if isinstance(noise, Gaussian) and noise.sigma and clean.dtype == bool:
        raise ValueError("a boolean image cannot hold Gaussian noise; convert it to floats first")
    noisy = np.array(clean, order="C")
    runs = np.array_split(noisy.reshape(-1), 1 + noisy.size // _RUN)
    if isinstance(noise, Flip):
        low, high = _extremes(clean)
        ends = np.array((low, high) if low < high else _full_range(clean), clean.dtype)
        for run in runs:
            _flip(run, noise, ends[0], ends[1], random)
        return noisy
    for run in runs if noise.sigma else ():
        _add_gaussian(run, noise.sigma, random)
    if noise.salt_pepper:
        pepper, salt = _full_range(clean)
        for run in runs:
            draws = random.random(len(run))
            run[draws < noise.salt_pepper] = salt
            run[draws < noise.salt_pepper / 2] = pepper
    return noisy


def _flip(run: Array, noise: Flip, low: Any, high: Any, rng: np.random.Generator) -> None:
    is_bright = run > float(low) / 2 + float(high) / 2
    flips = rng.random(len(run)) < np.where(is_bright, noise.rates[1], noise.rates[0])
    old = run[flips]
    run[flips] = ~old if run.dtype == bool else np.where(old == low, high, low + (high - old))


def _add_gaussian(run: Array, sigma: float, rng: np.random.Generator) -> None:
    values = run + rng.normal(0, sigma, len(run))
    if run.dtype.kind == "f":
        most = np.finfo(run.dtype).max
        np.copyto(run, np.clip(values, -most, most), where=np.isfinite(run))
    else:  # float64 rounds the greatest 64-bit integer up
        limits = np.iinfo(run.dtype)
        run[:] = np.clip(np.rint(values), limits.min, np.nextafter(limits.max + 1.0, 0))


def _extremes(clean: Array) -> tuple[Any, Any]:
    finite = clean[np.isfinite(clean)] if clean.dtype.kind == "f" else clean
    return (finite.min(), finite.max()) if finite.size else (0, 0)


def _full_range(clean: Array) -> tuple[Any, Any]:
    if clean.dtype.kind == "u" and clean.itemsize <= 2:
        return 0, np.iinfo(clean.dtype).max
    low, high = _extremes(clean)
    return (low, high) if low < high else (min(low, 0), max(high, 1))
