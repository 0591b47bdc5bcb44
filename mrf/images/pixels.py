"""Conversions between how files store values and how a viewer shows them."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf.checks import Array
from mrf.images.picture import Page


def white(dtype: np.dtype) -> float:
    """The value of full brightness, or of full opacity."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def as_bytes(pixels: Array) -> Array:
    """Booleans as 0 and 255; anything else as it is."""
    return pixels.astype(np.uint8) * np.uint8(255) if pixels.dtype == bool else pixels


def stretched(stored: Array, top: int) -> Array:
    """Values from 0 to ``top``, spread over the whole of their dtype."""
    if top == white(stored.dtype):
        return stored
    return np.rint(stored * (white(stored.dtype) / top)).astype(stored.dtype)


def stored_values(page: Page) -> Array:
    """The inverse of `stretched`: a page's pixels on the scale of its file."""
    if page.stored_white is None:
        return page.pixels
    scale = page.stored_white / white(page.pixels.dtype)
    return np.rint(page.pixels * scale).astype(page.pixels.dtype)


def inverted(page: Page) -> Page:
    """Black for white. Alpha stays as it is."""
    inverse = -page.pixels if page.pixels.dtype.kind == "f" else ~page.pixels
    if page.has_alpha:
        inverse[..., -1] = page.pixels[..., -1]
    return page.with_pixels(inverse)


def upright(page: Page, orientation: int) -> Page:
    """Turn a page as its EXIF or TIFF orientation, 1 to 8, asks."""
    if orientation not in range(2, 9):
        return page
    sideways = orientation > 4

    def turned(array: Array) -> Array:
        array = array.swapaxes(0, 1) if sideways else array
        down = -1 if orientation in (3, 4, 7, 8) else 1
        across = -1 if orientation in (2, 3, 6, 7) else 1
        return np.ascontiguousarray(array[::down, ::across])

    size = page.pixel_size
    return replace(
        page,
        pixels=turned(page.pixels),
        indices=None if page.indices is None else turned(page.indices),
        pixel_size=size[::-1] if size and sideways else size,
    )


def looked_up(pages: Sequence[Page]) -> list[Page]:
    """Pages whose pixels index an RGB or RGBA palette, in its colours. Others stay as they are.

    All become grey if every colour in use is, and opaque likewise, so that a blank page of a stack
    is like the rest.
    """
    palettes = {
        page: _long_enough(page.palette, page.pixels) for page in pages if page.palette is not None
    }
    in_use = []
    for page, palette in palettes.items():
        present = np.zeros(len(palette), bool)
        present[page.pixels] = True
        in_use.append(palette[present])
    channels = needed_channels(in_use)

    def shown(page: Page) -> Page:
        palette = palettes[page][:, channels]
        return replace(page, pixels=palette[page.pixels], palette=palette, indices=page.pixels)

    return [shown(page) if page in palettes else page for page in pages]


def needed_channels(colours: Sequence[Array]) -> int | list[int]:
    """An index into RGB or RGBA that leaves out colour if all are grey, and alpha if opaque."""
    is_grey = all((each[..., :3] == each[..., :1]).all() for each in colours)
    is_opaque = all((each[..., 3:] == white(each.dtype)).all() for each in colours)
    kept = ([0] if is_grey else [0, 1, 2]) + ([] if is_opaque else [3])
    return kept if len(kept) > 1 else 0


def _long_enough(palette: Array, indices: Array) -> Array:
    """Viewers show black past the end of a palette."""
    black = np.zeros(
        (max(int(indices.max()) + 1 - len(palette), 0), palette.shape[1]), palette.dtype
    )
    black[:, 3:] = white(palette.dtype)
    return np.concatenate([palette, black]) if len(black) else palette


def palette_form(page: Page, deep: bool = False) -> tuple[Array, Array] | None:
    """A page as indices and an RGBA palette, if it has a palette that still holds its colours.

    Only for a ``deep`` format may the indices or the colours take 16 bits.
    """
    if page.palette is None or page.palette.dtype != page.pixels.dtype:
        return None
    table = page.palette.reshape(len(page.palette), -1)
    if not deep and (len(table) > 256 or table.dtype != np.uint8):
        return None
    indices = page.indices
    if indices is None:
        keys = _colour_keys(table)
        wanted = _colour_keys(np.atleast_3d(np.ma.getdata(page.pixels)))
        entries = np.flatnonzero(np.arange(len(table)) != page.no_data)
        known, first = np.unique(keys[entries], return_index=True)
        indices = entries[first].astype(np.min_scalar_type(len(table) - 1))[
            np.searchsorted(known[:-1], wanted)
        ]
        missing = np.atleast_3d(np.ma.getmaskarray(page.pixels))[..., 0]
        if not ((keys[indices] == wanted) | missing).all():
            return None
    rgba = np.full((len(table), 4), white(table.dtype), table.dtype)
    rgba[:, :3] = table[:, :3] if table.shape[1] > 2 else table[:, :1]
    if page.has_alpha:
        rgba[:, 3] = table[:, -1]
    return indices, rgba


def _colour_keys(colours: Array) -> Array:
    keys = np.zeros(colours.shape[:-1], f"u{4 * colours.itemsize}")
    for channel in np.moveaxis(colours, -1, 0):
        keys <<= 8 * colours.itemsize
        keys |= channel
    return keys


def from_cmyk(inks: Array, icc_profile: bytes | None) -> Array:
    """RGB from four inks, through the printer's profile where there is one. Alpha is kept."""
    full = white(inks.dtype)
    if icc_profile and icc_profile[16:20] == b"CMYK":
        from PIL import Image, ImageCms

        coarse = np.rint(inks[..., :4] * np.float32(255 / full)).astype(np.uint8)
        printed = Image.frombytes("CMYK", coarse.shape[1::-1], coarse.tobytes())
        screen = ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(
            printed, io.BytesIO(icc_profile), screen, outputMode="RGB"
        )
        rgb = np.asarray(shown) * np.float32(full / 255)
    else:
        rgb = (full - inks[..., :3]) * ((full - inks[..., 3:4]) / np.float32(full))
    return np.concatenate([_rounded(rgb, inks.dtype), inks[..., 4:5]], axis=-1)


def unmultiplied(pixels: Array) -> Array:
    """Colours that were stored multiplied by their alpha, on their own again."""
    full, alpha = white(pixels.dtype), pixels[..., -1:]
    colours = pixels[..., :-1] * (full / np.where(alpha > 0, alpha, full))
    return np.concatenate([_rounded(colours, pixels.dtype), alpha], axis=-1)


def _rounded(values: Array, dtype: np.dtype) -> Array:
    return (values if dtype.kind == "f" else np.rint(values).clip(0, white(dtype))).astype(dtype)
