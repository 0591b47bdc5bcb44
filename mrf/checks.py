"""Checks on what callers pass in. Kernels have no bounds checks, so everything is settled here."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None


def is_lazy(values: object) -> bool:
    """Whether this is a Dask array. Dask is optional, so its type is not named."""
    return type(values).__module__.startswith("dask.array")


def real_array(values: ArrayLike, name: str) -> Array:
    """A non-empty array of booleans, integers or floats. Masked entries become NaN."""
    if is_lazy(values):
        values = values.compute()  # type: ignore[union-attr]  # NumPy would drop its blocks' masks
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if np.ma.is_masked(values):
        return np.where(np.ma.asarray(values).mask, np.float32("nan"), array)
    if array.dtype == bool and array.view(np.uint8).max() > 1:  # Pillow stores True as 255
        return array.view(np.uint8) != 0
    return array


def float_type(array: Array) -> type[np.floating]:
    """float32 where that loses nothing, float64 otherwise."""
    return np.float32 if np.can_cast(array.dtype, np.float32) else np.float64


def boolean_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Array | None:
    """A copy that is True where the mask is not zero."""
    if mask is None:
        return None
    array = real_array(mask, "mask")
    if array.shape != shape:
        raise ValueError(f"mask has shape {array.shape}, but the lattice has shape {shape}")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError("mask holds NaN; it must be True where a site takes part")
    return np.array(array, dtype=bool, order="C")


def whole_number(value: object, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def finite_number(value: object, name: str, least: float = -np.inf, most: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not np.isfinite(number):
        raise ValueError(f"{name} must be finite, not {value}")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}, not {value}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:g}, not {value}")
    return number


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        expected = "a whole number of at least 0, a numpy Generator or None"
        raise type(error)(f"rng must be {expected}, not {rng!r}") from None


def children(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """A generator for each of some tasks. `Generator.spawn` fails on one that was given a key."""
    return [np.random.default_rng(seed) for seed in rng.integers(1 << 62, size=count)]
