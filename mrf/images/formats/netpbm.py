"""PBM, PGM and PPM. Pillow would cut 16-bit colour to 8 bits, and read only the first page."""

import math
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mrf.checks import Array
from mrf.images.picture import Page, Picture, UnreadableError, check_size
from mrf.images.pixels import as_bytes, stored_values, stretched, white

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d+)"
_END = rb"(?:" + _COMMENT + rb")?\s"
_BITMAP = re.compile(rb"\s*P([14])" + 2 * _NUMBER + _END)
_LEVELS = re.compile(rb"\s*P([2356])" + 3 * _NUMBER + _END)


def read(path: Path) -> Picture:
    pages: list[Page] = []
    total = 0
    with path.open("rb") as file:
        while True:
            start, head = file.tell(), file.read(1 << 16)
            header = _BITMAP.match(head) or _LEVELS.match(head)
            if header is None:
                break
            kind, width, height, *top = map(int, header.groups())
            total += width * height
            check_size(total)
            file.seek(start + header.end())
            shape = (height, width, 3) if kind in (3, 6) else (height, width)
            pages.append(_levels(file, kind, shape, *top) if top else _bitmap(file, kind, shape))
    if not pages or head.lstrip().startswith(b"P"):
        raise UnreadableError("has a damaged header")
    return Picture(tuple(pages))


def _bitmap(file: BinaryIO, kind: int, shape: tuple[int, ...]) -> Page:
    if kind == 1:
        digits = re.sub(_COMMENT, b"", file.read()).translate(None, b" \t\r\n\v\f")
        ink = _shaped(np.frombuffer(digits, np.uint8) - ord("0"), shape, 1)
    else:
        packed = (shape[0], -(-shape[1] // 8))
        rows = _shaped(np.fromfile(file, np.uint8, math.prod(packed)), packed, 255)
        ink = np.unpackbits(rows, axis=1, count=shape[1])
    return Page(ink == 0, min_is_white=True)


def _levels(file: BinaryIO, kind: int, shape: tuple[int, ...], top: int) -> Page:
    if not 0 < top < 2**16:
        raise UnreadableError(f"has a damaged header: its white is {top}")
    dtype = np.dtype(np.uint8 if top < 256 else np.uint16)
    if kind < 4:
        values = np.fromstring(re.sub(_COMMENT, b"", file.read()), np.int64, sep=" ")
    else:
        values = np.fromfile(file, dtype.newbyteorder(">"), math.prod(shape))
    pixels = stretched(_shaped(values, shape, top).astype(dtype, copy=False), top)
    return Page(pixels, stored_white=top if top < white(dtype) else None)


def _shaped(values: Array, shape: tuple[int, ...], top: int) -> Array:
    if values.size < math.prod(shape):
        raise UnreadableError("is cut short")
    values = values[: math.prod(shape)]
    if values.min() < 0 or values.max() > top:
        raise UnreadableError(f"is damaged: it holds values outside 0 to {top}")
    return values.reshape(shape)


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    page = picture.pages[0]
    size = b"%d %d" % page.pixels.shape[1::-1]
    if suffix == ".pbm" or (suffix == ".pnm" and page.bit_depth == page.channels == 1):
        file.write(b"P4\n%b\n" % size)
        file.write(np.packbits(page.pixels == 0, axis=1).tobytes())
        return
    values = as_bytes(stored_values(page))
    if suffix == ".ppm" and page.channels == 1:
        values = np.dstack([values] * 3)
    top = page.stored_white or white(values.dtype)
    file.write(b"P%d\n%b\n%d\n" % (6 if values.ndim == 3 else 5, size, top))
    file.write(values.astype(values.dtype.newbyteorder(">"), copy=False).tobytes())
