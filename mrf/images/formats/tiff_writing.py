"""Writing TIFF: page by page, in forms that ImageJ reads, with a description of their stack."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile

from mrf.checks import Array
from mrf.images.formats import geotiff, imagej
from mrf.images.formats.tiff_pages import SOFTWARE
from mrf.images.missing import filled, missing_sites, representable
from mrf.images.picture import METRES, Page, Picture
from mrf.images.pixels import as_bytes, inverted, palette_form, stored_values, white

_ORIENTATION, _MAX_SAMPLE_VALUE = 274, 281


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    first, pages = picture.pages[0], list(picture.pages)
    # ImageJ wants a page for each channel, and map readers want all the bands in one.
    separate = picture.uniform and not (first.colour or first.georeference) and first.channels > 1
    if separate:
        pages = [plane for page in pages for plane in _planes(page)]
    forms = [None if page.has_alpha else palette_form(page, deep=True) for page in pages]
    if picture.uniform and not all(forms):  # like pages must be stored alike, or they do not stack
        forms = [None] * len(pages)
    description = None
    is_imagej = picture.uniform and not picture.grid and (separate or _needs_imagej(picture))
    if is_imagej:
        channels = first.channels if separate or (_is_deep_colour(first) and not forms[0]) else 1
        # A calibration applies to a palette's indices, and not to its colours.
        calibration = first.calibration if forms[0] or first.palette is None else {}
        description = imagej.description(picture, len(pages), channels, calibration)
    elif picture.uniform and picture.grid:
        plane = forms[0][0] if forms[0] else pages[0].pixels
        description = _grid_description(picture.grid, [first.channels] * separate, plane.shape)
    in_stack = picture.uniform and len(pages) > 1
    large = sum(page.pixels.nbytes for page in pages) > 2**32 - 2**27  # with room for the tags
    with tifffile.TiffWriter(file, bigtiff=large, ome=False) as tiff:
        for page, form in zip(pages, forms, strict=True):
            tags = _storage(page, form, in_stack) | _resolution(page, is_imagej)
            tiff.write(**tags, description=description, metadata=None, software=SOFTWARE)
            description = None


def _needs_imagej(picture: Picture) -> bool:
    """Whether the picture has anything that TIFF's own tags cannot say."""
    first = picture.pages[0]
    own_unit = first.unit not in (None, "inch", "cm")
    return any((picture.stack, picture.frame_interval, picture.origin, first.calibration, own_unit))


def _is_deep_colour(page: Page) -> bool:
    """Whether ImageJ splits the samples of a page into channels, as it does with 48-bit RGB."""
    return page.channels in (3, 4) and page.pixels.dtype == np.uint16


def _planes(page: Page) -> Iterator[Page]:
    return (page.with_pixels(page.pixels[..., index]) for index in range(page.channels))


def _grid_description(grid: tuple[int, ...], channels: list[int], plane: tuple[int, ...]) -> str:
    """As tifffile describes an array. Q is an axis with no name."""
    axes = "Q" * len(grid) + "C" * len(channels) + "YXS"[: len(plane)]
    return json.dumps({"shape": [*grid, *channels, *plane], "axes": axes})


def _storage(page: Page, form: tuple[Array, Array] | None, in_stack: bool) -> dict[str, Any]:
    if page.packed_bits and page.packed_bits < 8 and page.no_data is None:
        page = replace(page, stored_white=None)  # stretched to a byte, or they would look black
    plain = replace(page, pixels=np.ma.getdata(page.pixels))
    tags = _indexed(*form) if form else _direct(plain)
    data = tags["data"]
    page = replace(page, no_data=representable(page.no_data, data.dtype))
    tags["data"] = _with_no_data(data, page)
    extras = geotiff.tags(page)
    if page.packed_bits == 12 and page.channels == 1 and not in_stack:
        tags["bitspersample"] = 12  # the only packed samples that ImageJ reads
    elif page.packed_bits and not form:
        extras.append((_MAX_SAMPLE_VALUE, "H", page.channels, [page.stored_white] * page.channels))
    # ImageJ misreads Deflate in bitmaps, packed samples and 16-bit colour. Before 1.53v it also
    # ignores a predictor.
    if data.dtype == bool or "bitspersample" in tags or (_is_deep_colour(page) and not form):
        # Without this tag it takes an uncompressed stack for one run of bytes, with no headers.
        extras.append((_ORIENTATION, "H", 1, 1))
    else:
        tags |= {"compression": "zlib", "compressionargs": {"level": 1}}
    return tags | {"iccprofile": page.icc_profile, "extratags": [(*tag, False) for tag in extras]}


def _indexed(indices: Array, rgba: Array) -> dict[str, Any]:
    table = np.zeros((3, 256**indices.itemsize), np.uint16)
    table[:, : len(rgba)] = rgba[:, :3].T * np.uint16(65535 // white(rgba.dtype))
    return {"data": indices, "photometric": "palette", "colormap": table}


def _direct(page: Page) -> dict[str, Any]:
    rgb = page.colour and page.channels > 2
    negative = page.min_is_white and not rgb
    if negative:
        page = inverted(page)
    data = stored_values(page) if page.packed_bits else page.pixels
    tags = {
        "data": data,
        "photometric": "rgb" if rgb else "miniswhite" if negative else "minisblack",
    }
    if page.channels == 1:
        return tags
    alpha = ["unassalpha"] if page.has_alpha else None
    return tags | {"data": as_bytes(data), "planarconfig": "contig", "extrasamples": alpha}


def _with_no_data(stored: Array, page: Page) -> Array:
    """In a masked array only masked values are missing; in a plain one, any equal to no-data."""
    if page.no_data is None:
        return stored
    missing = missing_sites(page.pixels, stored.shape)
    result = filled(stored, missing, page.no_data, keep_data=np.ma.isMaskedArray(page.pixels))
    if page.has_alpha:
        result[..., -1] = stored[..., -1]
    return result


def _resolution(page: Page, is_imagej: bool) -> dict[str, Any]:
    if page.pixel_size is None:
        return {}
    unit, scale = page.unit if page.unit in ("inch", "cm") else None, 1.0
    if not (unit or is_imagej) and page.unit in METRES:
        unit, scale = "cm", METRES["cm"] / METRES[page.unit]
    # Rounding gives back the 300 that 1 / (1 / 300) misses.
    counts = tuple(float(f"{scale / size:.12g}") for size in page.pixel_size[::-1])
    names = {"inch": "INCH", "cm": "CENTIMETER", None: "NONE"}
    return {"resolution": counts, "resolutionunit": names[unit]}
