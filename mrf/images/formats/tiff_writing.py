"""Writing TIFF: page by page, with ImageJ's description where there is a stack to describe."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile

from mrf.images.picture import METRES, Page, Picture
from mrf.images.pixels import as_bytes, inverted, palette_form, stored_values


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    first = picture.pages[0]
    own_unit = first.unit not in (None, "inch", "cm")
    separate = not first.colour and first.channels > 1
    imagej = picture.uniform and bool(picture.stack or own_unit or separate)
    description = _imagej_description(picture, separate) if imagej else None
    large = sum(page.pixels.nbytes for page in picture.pages) > 2**32 - 2**27
    with tifffile.TiffWriter(file, bigtiff=large, ome=False) as tiff:
        for page in picture.pages:
            for plane in _planes(page) if imagej and separate else [page]:
                tags = _storage(plane) | _resolution(plane, imagej)
                tiff.write(**tags, description=description, metadata=None, software="mrf-bayes")
                description = None


def _planes(page: Page) -> Iterator[Page]:
    return (page.with_pixels(plane) for plane in np.moveaxis(page.pixels, -1, 0))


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


def _storage(page: Page) -> dict[str, Any]:
    tags: dict[str, Any] = {"iccprofile": page.icc_profile, "planarconfig": None}
    tags |= {"compression": "zlib", "compressionargs": {"level": 1}}
    if not page.has_alpha and (form := palette_form(page)):
        table = np.zeros((3, 256), np.uint16)
        table[:, : len(form[1])] = form[1][:, :3].T.astype(np.uint16) * 257
        return tags | {"data": form[0], "photometric": "palette", "colormap": table}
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
