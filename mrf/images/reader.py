"""The one reader. A file's first bytes say what it is, whatever its name says."""

import os
import re
import zlib
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from mrf.checks import Array
from mrf.images.picture import Picture, UnreadableError
from mrf.images.unread import HEAD_BYTES, unread_format

READABLE = frozenset(
    {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".npy"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".jfif", ".nii", ".nii.gz"}
)

_NIFTI = rb".{344}n\+1\0|.{4}n\+2\0"
_GZIP_BYTES = 1 << 16  # enough to hold the start of what was compressed
# Each module of `mrf.images.formats` is imported, with its library, when a file first needs it.
_SIGNATURES = {
    "png": rb"\x89PNG",
    "tiff_reading": rb"II[*+]\x00(?!....CR\x02)|MM\x00[*+]",
    "netpbm": rb"P[1-6][\s#]",
    "npy": rb"\x93NUMPY",
    "pillow": rb"\xff\xd8\xff|GIF8|BM|RIFF....WEBP",
    "nifti": _NIFTI,
}


def read_image(path: str | os.PathLike[str]) -> Array:
    """An image file as a viewer shows it: upright, pages first, colour last.

    Reads PNG, TIFF, JPEG, GIF, BMP, WebP, PBM, PGM, PPM, NIfTI and ``.npy``.

    Parameters
    ----------
    path : path

    Returns
    -------
    array
        Booleans for a 1-bit file, with True for white, and otherwise the file's own dtype. Pages
        that differ in shape or dtype come as an object array of arrays. Where a TIFF holds its
        no-data value, floats are NaN, and integers come as a masked array.

    Raises
    ------
    ValueError
        If the file is damaged, is in another format, or has more than 2³⁰ pixels.
    OSError
        If it cannot be opened.

    Examples
    --------
    >>> import mrf
    >>> mrf.read_image(mrf.sample("coffee")).shape
    (300, 450, 3)
    """
    return read_picture(path).array


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """`read_image`, with each page's pixel size, bit depth, polarity and palette.

    Parameters
    ----------
    path : path

    Returns
    -------
    Picture

    Examples
    --------
    >>> import mrf
    >>> picture = mrf.read_picture(mrf.sample("horse"))
    >>> len(picture.pages), picture.pages[0].bit_depth, picture.channel_axis
    (1, 1, None)
    """
    path = Path(path)
    with path.open("rb") as file:
        head = _head(file.read(_GZIP_BYTES))
    if not head:
        raise ValueError(f"{path} is empty")
    family = next((name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.S)), None)
    if family is None and (other := unread_format(head)):
        raise ValueError(f"{path} is in a format that is not read ({other})")
    if family is None:
        raise ValueError(
            f"{path} is not a PNG, TIFF, JPEG, GIF, BMP, WebP, PNM, NIfTI or .npy image"
        )
    read = import_module(f"mrf.images.formats.{family}").read
    try:
        return read(path)
    except UnreadableError as fault:
        raise ValueError(f"{path} {fault}") from None
    except MemoryError:
        raise
    except Exception as error:  # on a damaged file the decoders raise errors of every type
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"{path} is damaged or cut short ({cause})") from error


def _head(start: bytes) -> bytes:
    """The bytes that tell the format. Only NIfTI is looked for inside gzip."""
    with suppress(zlib.error):
        inner = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, HEAD_BYTES)
        if re.match(_NIFTI, inner, re.S):
            return inner
    return start[:HEAD_BYTES]
