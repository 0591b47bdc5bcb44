"""PNG. Pixels go through libpng, because Pillow would cut 16-bit colour to 8 bits."""

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from mrf.checks import Array
from mrf.images.formats import pillow
from mrf.images.formats.quiet import quiet
from mrf.images.picture import METRES, Page, Picture, UnreadableError, check_size
from mrf.images.pixels import as_bytes, palette_form, stored_values

_DEPTH_AT, _AFTER_HEADER = 24, 33
_GREY, _PALETTE = 0, 3


# libpng warns of every interlaced file and of many colour profiles, but decodes them correctly.
@quiet("imagecodecs")
def read(path: Path) -> Picture:
    with pillow.open_image(path, "Png") as image:
        count = getattr(image, "n_frames", 1)
        check_size(image.width * image.height * count)
        data = path.read_bytes()
        if data.rfind(b"\0\0\0\0IEND") < 0:
            raise UnreadableError("is cut short")
        depth = data[_DEPTH_AT]
        if count > 1 and depth == 16:
            frames = map(Page, imagecodecs.apng_decode(data))
            return Picture(tuple(pillow.described(page, image, exif=False) for page in frames))
        if count > 1 or image.mode == "P":
            return pillow.read(path, "Png")
        if depth == 1 and not {"interlace", "transparency"} & set(image.info):
            page = Page(_bitmap(data, *image.size))
        else:
            pixels = imagecodecs.png_decode(data)
            top = 2**depth - 1 if depth < 8 and pixels.ndim == 2 else None
            page = Page(pixels > 0) if top == 1 else Page(pixels, stored_white=top)
        # Pillow decodes the whole file to look for EXIF, so ask only if there may be some.
        return Picture((pillow.described(page, image, exif=b"eXIf" in data),))


def _bitmap(data: bytes, width: int, height: int) -> Array:
    """Decoded eight pixels to the byte, as `_packed` codes them, since NumPy unpacks faster."""
    rows = imagecodecs.png_decode(_header(-(-width // 8), height, 8, _GREY) + data[_AFTER_HEADER:])
    return np.unpackbits(rows, axis=1, count=width).view(bool)


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    page = picture.pages[0]
    chunks = _descriptions(page)
    if form := palette_form(page):
        indices, rgba = form
        depth = next(bits for bits in (1, 2, 4, 8) if len(rgba) <= 2**bits)
        header, body = _packed(indices, depth, _PALETTE)
        chunks += _chunk(b"PLTE", rgba[:, :3].tobytes())
        chunks += _chunk(b"tRNS", rgba[:, 3].tobytes()) if page.has_alpha else b""
    elif page.channels == 1 and page.bit_depth in (1, 2, 4):
        header, body = _packed(stored_values(page), page.bit_depth, _GREY)
    else:
        header, body = _encoded(as_bytes(page.pixels))
    for part in (header, chunks, body):
        file.write(part)


def _encoded(pixels: Array) -> tuple[bytes, bytes]:
    """The header and the rest. Run-length coding is quick, and suits both noise and flat areas."""
    options = {"strategy": imagecodecs.PNG.STRATEGY.RLE, "filter": imagecodecs.PNG.FILTER.UP}
    data = imagecodecs.png_encode(np.ascontiguousarray(pixels), 1, **options)
    return bytes(data[:_AFTER_HEADER]), bytes(data[_AFTER_HEADER:])


def _packed(values: Array, depth: int, colour_type: int) -> tuple[bytes, bytes]:
    """Rows of several pixels a byte are coded just as 8-bit grey is, under another header."""
    height, width = values.shape
    if depth == 1:
        rows = np.packbits(values, axis=1)
    else:
        each = 8 // depth
        rows = np.zeros((height, -(-width // each)), np.uint8)
        for place in range(each):
            part = values[:, place::each]
            rows[:, : part.shape[1]] |= part << (8 - depth * (place + 1))
    return _header(width, height, depth, colour_type), _encoded(rows)[1]


def _header(width: int, height: int, depth: int, colour_type: int) -> bytes:
    fields = struct.pack(">IIBB3x", width, height, depth, colour_type)
    return b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", fields)


def _descriptions(page: Page) -> bytes:
    chunks = b""
    if page.gamma:
        chunks += _chunk(b"gAMA", struct.pack(">I", round(page.gamma * 1e5)))
    if page.icc_profile:
        chunks += _chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(page.icc_profile))
    if page.pixel_size:
        sizes = np.array(page.pixel_size[::-1])
        metres = METRES.get(page.unit or "")
        counts = np.rint(1 / (sizes * metres) if metres else 1000 * sizes.max() / sizes)
        if counts.min() >= 1 and counts.max() < 2**31:
            chunks += _chunk(b"pHYs", struct.pack(">IIB", *map(int, counts), bool(metres)))
    return chunks


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
