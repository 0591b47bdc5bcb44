"""Pixels that hold no data. In memory they are NaN if floats, and masked otherwise."""

import numpy as np

from mrf.checks import Array

_PRINTED = 1e-5  # the relative error of a number that was printed with six digits


def missing_values(pixels: Array) -> Array:
    """True for each value that is masked or NaN."""
    masked = np.ma.getmaskarray(pixels)
    return masked | np.isnan(np.ma.getdata(pixels)) if pixels.dtype.kind == "f" else masked


def missing_sites(pixels: Array, shape: tuple[int, ...]) -> Array:
    """True at each site of a lattice of this shape where the value of any channel is missing."""
    return np.asarray(missing_values(pixels).reshape(*shape, -1).any(axis=-1))


def marked(pixels: Array, missing: Array) -> Array:
    """Pixels with these values missing. If none is, they stay a plain array."""
    if not missing.any():
        return pixels
    if pixels.dtype.kind == "f":
        return np.where(missing, pixels.dtype.type("nan"), pixels)
    return np.ma.MaskedArray(pixels, missing)


def representable(no_data: float | None, dtype: np.dtype) -> float | None:
    """A declared value as this dtype holds it, or None if no pixel can have it."""
    if no_data is None:
        return None
    if dtype.kind == "f":
        most = float(np.finfo(dtype).max)
        return float(dtype.type(np.clip(no_data, -most, most) if np.isfinite(no_data) else no_data))
    if dtype.kind == "b" or not np.iinfo(dtype).min <= no_data <= np.iinfo(dtype).max:
        return None
    return int(no_data) if no_data == int(no_data) else None


def holding(stored: Array, no_data: float) -> Array:
    """True where a file's values are its no-data value.

    Many files declare the lowest float32 to six digits, as -3.40282e+38, and hold it exactly.
    """
    if stored.dtype.kind != "f":
        return stored == no_data
    found = (stored == no_data) | np.isnan(stored)
    extreme = np.copysign(float(np.finfo(stored.dtype).max), no_data)
    return found | (stored == extreme) if no_data / extreme > 1 - _PRINTED else found


def filled(stored: Array, missing: Array, no_data: float, *, keep_data: bool) -> Array:
    """Values for a file, with its no-data value where they are missing.

    With ``keep_data``, a value that is present but equals it becomes the next value towards 0.
    """
    if keep_data:
        if stored.dtype.kind == "f":
            beside = np.nextafter(stored.dtype.type(no_data), -1 if no_data > 0 else 1)
        else:
            beside = no_data - 1 if no_data > 0 else no_data + 1
        stored = np.where(stored == no_data, beside, stored)
    return np.where(missing, stored.dtype.type(no_data), stored)
