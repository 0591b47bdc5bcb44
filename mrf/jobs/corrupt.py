"""Seeded noise for experiments."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, generator, real_array
from mrf.learning.noise import Flip, Gaussian, Noise, checked_noise


def corrupt(image: ArrayLike, noise: Noise, *, rng: Seed = 0) -> Array:
    """A noisy copy of an image, in the same dtype. Every value gets noise of its own.

    Parameters
    ----------
    image : array
    noise : Flip or Gaussian
        A flip mirrors a value within the image's range, so two levels swap. Gaussian noise is
        rounded and clipped for integers and left unclipped for floats. Salt and pepper are the
        ends of an 8- or 16-bit range, and otherwise the clean image's extremes.
    rng : int or numpy.random.Generator

    Examples
    --------
    >>> corrupt(np.uint8([0, 0, 0, 255, 255, 255]), Flip(0.2))
    array([  0,   0, 255,   0, 255, 255], dtype=uint8)
    """
    clean, random = real_array(image, "image"), generator(rng)
    if isinstance(checked_noise(noise), Flip):
        assert isinstance(noise, Flip)
        return _flipped(clean, noise, random)
    assert isinstance(noise, Gaussian)
    noisy = _with_gaussian(clean, noise.sigma, random) if noise.sigma else clean.copy()
    if noise.salt_pepper:
        pepper, salt = _full_range(clean)
        draws = random.random(clean.shape)
        noisy[draws < noise.salt_pepper] = salt
        noisy[draws < noise.salt_pepper / 2] = pepper
    return noisy


def _flipped(clean: Array, noise: Flip, rng: np.random.Generator) -> Array:
    low, high = np.nanmin(clean), np.nanmax(clean)
    low, high = np.array(_full_range(clean), clean.dtype) if low == high else (low, high)
    mirrored = ~clean if clean.dtype == bool else np.where(clean == low, high, low + (high - clean))
    is_bright = clean > float(low) / 2 + float(high) / 2
    flips = rng.random(clean.shape) < np.where(is_bright, noise.rates[1], noise.rates[0])
    return np.where(flips, mirrored, clean).astype(clean.dtype)


def _with_gaussian(clean: Array, sigma: float, rng: np.random.Generator) -> Array:
    if clean.dtype == bool:
        raise ValueError("a boolean image cannot hold Gaussian noise; convert it to floats first")
    noisy = clean + rng.normal(0, sigma, clean.shape)
    if clean.dtype.kind != "f":
        noisy = np.clip(np.rint(noisy), np.iinfo(clean.dtype).min, np.iinfo(clean.dtype).max)
    return noisy.astype(clean.dtype)


def _full_range(clean: Array) -> tuple[float, float]:
    if clean.dtype.kind == "u" and clean.itemsize <= 2:
        return 0, np.iinfo(clean.dtype).max
    low, high = np.nanmin(clean), np.nanmax(clean)
    return (low, high) if low < high else (min(low, 0), max(high, 1))
