"""The one writer, and what each format can hold."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mrf.images.endings import ending
from mrf.images.missing import representable
from mrf.images.picture import Page, Picture
from mrf.images.pixels import white
from mrf.plumbing.files import atomic_write, check_writable


@dataclass(frozen=True)
class Format:
    """A format's module in `mrf.images.formats`, and its limits. None is no limit."""

    family: str
    dtypes: tuple[str, ...] | None = ("bool", "uint8", "uint16")
    channels: tuple[int, ...] | None = (1, 2, 3, 4)
    longest_side: int = 2**31 - 1
    pages: bool = False
    palette: bool = False
    lossy: bool = False
    no_data: bool = False


_BYTES = ("bool", "uint8")
_TIFF = Format("tiff_writing", None, None, pages=True, palette=True, no_data=True)
_JPEG = Format("pillow", _BYTES, (1, 3), 65_500, lossy=True)
_NIFTI = Format("nifti", None, None, pages=True)
WRITABLE = {
    ".png": Format("png", longest_side=10**6, palette=True),  # libpng's limit
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".npy": Format("npy", None, None, pages=True),
    ".nii": _NIFTI,
    ".nii.gz": _NIFTI,
    ".pbm": Format("netpbm", channels=(1,)),
    ".pgm": Format("netpbm", channels=(1,)),
    ".ppm": Format("netpbm", channels=(1, 3)),
    ".pnm": Format("netpbm", channels=(1, 3)),
    ".bmp": Format("pillow", _BYTES, (1, 3), palette=True),
    ".webp": Format("pillow", _BYTES, longest_side=16_383),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}


def write_image(
    path: str | os.PathLike[str],
    image: ArrayLike | Picture,
    *,
    channel_axis: int | Literal["auto"] | None = "auto",
) -> None:
    """Write an image, whole or not at all, in the format that the file's ending names.

    Parameters
    ----------
    path : path
        Missing folders are made.
    image : array or Picture
        A `Picture` is written with its pixel size, bit depth, polarity and palette.
    channel_axis : int or None
        For an array. By default a last axis of 3 or 4 is colour, as `read_image` returns it.

    Raises
    ------
    ValueError
        If the format cannot hold the image. Values are never converted to make them fit.

    Examples
    --------
    >>> import mrf, numpy as np, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mrf.write_image(f"{folder}/eye.tif", np.eye(2))
    ...     mrf.read_image(f"{folder}/eye.tif")
    array([[1., 0.],
           [0., 1.]])
    """
    picture = image if isinstance(image, Picture) else Picture.from_array(image, channel_axis)
    check_format(path, picture)
    suffix = ending(path).lower()
    write = import_module(f"mrf.images.formats.{WRITABLE[suffix].family}").write
    check_writable(Path(path))
    with atomic_write(path, parents=True) as file:
        write(file, picture, suffix)


def check_format(path: str | os.PathLike[str], picture: Picture) -> None:
    """Raise a ValueError, which names formats that would do, unless this one holds the picture."""
    if fault := format_fault(ending(path), picture):
        better = [each for each in (".png", ".tif", ".npy") if not format_fault(each, picture)]
        raise ValueError(f"cannot write {path}: {fault}; use {' or '.join(better)}")


def format_fault(suffix: str, picture: Picture) -> str | None:
    """Why files with this ending cannot hold a picture, or None if they can."""
    suffix = suffix.lower()
    if suffix not in WRITABLE:
        return f"{suffix} is not among the formats written" if suffix else "the name has no ending"
    if WRITABLE[suffix] is not _TIFF and WRITABLE[suffix].pages and not picture.uniform:
        return f"{suffix} cannot hold pages that differ in size or depth"
    if suffix == ".npy":
        return None
    if len(picture.pages) > 1 and not WRITABLE[suffix].pages:
        return f"{suffix} cannot hold {len(picture.pages)} pages"
    lacks = next(filter(None, (_lack(suffix, page) for page in picture.pages)), None)
    return f"{suffix} cannot hold {lacks}" if lacks else None


def _lack(suffix: str, page: Page) -> str | None:
    form, pixels = WRITABLE[suffix], page.pixels
    if pixels.ndim < 2:
        return "a 1-D signal"
    if form.dtypes and pixels.dtype.name not in form.dtypes:
        return f"{pixels.dtype.name} values"
    if np.ma.is_masked(pixels) and not form.no_data:
        return "missing pixels"
    if np.ma.is_masked(pixels) and representable(page.no_data, pixels.dtype) is None:
        return f"missing pixels without a no-data value that {pixels.dtype.name} has"
    if form.channels and page.channels > 1 and not page.colour:
        return f"{page.channels} separate channels"
    if form.channels and page.channels not in form.channels:
        return "transparency" if page.has_alpha else "colour"
    if max(pixels.shape[:2]) > form.longest_side:
        return f"a side of more than {form.longest_side:,} pixels"
    if form.lossy and pixels.dtype == bool:
        return "two levels without blurring them"
    if suffix == ".pbm" and np.any((pixels != 0) & (pixels != white(pixels.dtype))):
        return "shades of grey"
    return None
