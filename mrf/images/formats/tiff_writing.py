"""Writing TIFF: page by page, with a description of the stack or the grid that they form."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile

from mrf.checks import Array
from mrf.images.picture import METRES, Page, Picture
from mrf.images.pixels import as_bytes, inverted, palette_form, stored_values, white


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    first, pages = picture.pages[0], list(picture.pages)
    own_unit = first.unit not in (None, "inch", "cm")
    separate = picture.uniform and not first.colour and first.channels > 1
    if separate:
        pages = [plane for page in pages for plane in _planes(page)]
    forms = [None if page.has_alpha else palette_form(page, deep=True) for page in pages]
    if picture.uniform and not all(forms):  # like pages must be stored alike, or they do not stack
        forms = [None] * len(pages)
    imagej = picture.uniform and not picture.grid and bool(picture.stack or own_unit or separate)
    description = _imagej_description(picture, separate) if imagej else None
    if picture.uniform and picture.grid:
        plane = forms[0][0] if forms[0] else pages[0].pixels
        description = _grid_description(picture.grid, [first.channels] * separate, plane.shape)
    large = sum(page.pixels.nbytes for page in pages) > 2**32 - 2**27  # with room for the tags
    with tifffile.TiffWriter(file, bigtiff=large, ome=False) as tiff:
        for page, form in zip(pages, forms, strict=True):
            tags = _storage(page, form) | _resolution(page, imagej)
            tiff.write(**tags, description=description, metadata=None, software="mrf-bayes")
            description = None


def _planes(page: Page) -> Iterator[Page]:
    return (page.with_pixels(plane) for plane in np.moveaxis(page.pixels, -1, 0))


def _grid_description(grid: tuple[int, ...], channels: list[int], plane: tuple[int, ...]) -> str:
    """As tifffile describes an array. Q is an axis with no name."""
    axes = "Q" * len(grid) + "C" * len(channels) + "YXS"[: len(plane)]
    return json.dumps({"shape": [*grid, *channels, *plane], "axes": axes})


def _imagej_description(picture: Picture, separate: bool) -> str:
    first = picture.pages[0]
    sizes = dict(picture.stack) or {"T": len(picture.pages)}
    if separate:
        sizes["C"] = first.channels
    unit = re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04X}", first.unit or "")
    notes: dict[str, Any] = {"unit": unit, "spacing": picture.slice_spacing}
    return tifffile.imagej_description(
        (*sizes.values(), *first.pixels.shape[:2]),
        axes="".join(sizes) + "YX",
        rgb=False,
        **{name: value for name, value in notes.items() if value},
    )


def _storage(page: Page, form: tuple[Array, Array] | None) -> dict[str, Any]:
    tags: dict[str, Any] = {"iccprofile": page.icc_profile, "planarconfig": None}
    tags |= {"compression": "zlib", "compressionargs": {"level": 1}}
    if form:
        indices, rgba = form
        table = np.zeros((3, 256**indices.itemsize), np.uint16)
        table[:, : len(rgba)] = rgba[:, :3].T * np.uint16(65535 // white(rgba.dtype))
        return tags | {"data": indices, "photometric": "palette", "colormap": table}
    rgb = page.colour and page.channels > 2
    negative = page.min_is_white and not rgb
    if negative:
        page = inverted(page)
    tags["photometric"] = "rgb" if rgb else "miniswhite" if negative else "minisblack"
    tags["data"] = stored_values(page) if page.packed_bits else page.pixels
    if page.channels > 1:
        tags |= {"data": as_bytes(tags["data"]), "planarconfig": "contig"}
        tags["extrasamples"] = ["unassalpha"] if page.has_alpha else None
    if page.packed_bits:  # tifffile does not compress packed samples
        return tags | {"bitspersample": page.packed_bits, "compression": None}
    return tags | {"predictor": tags["data"].dtype in (np.uint8, np.uint16)}


def _resolution(page: Page, imagej: bool) -> dict[str, Any]:
    if page.pixel_size is None:
        return {}
    unit, scale = page.unit if page.unit in ("inch", "cm") else None, 1.0
    if not (unit or imagej) and page.unit in METRES:
        unit, scale = "cm", METRES["cm"] / METRES[page.unit]
    # Rounding gives back the 300 that 1 / (1 / 300) misses.
    counts = tuple(float(f"{scale / size:.12g}") for size in page.pixel_size[::-1])
    names = {"inch": "INCH", "cm": "CENTIMETER", None: "NONE"}
    return {"resolution": counts, "resolutionunit": names[unit]}
