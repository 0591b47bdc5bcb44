"""One plane of a TIFF, from the values stored to those that a viewer shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from mrf.checks import Array
from mrf.images.formats import geotiff, imagej
from mrf.images.formats.tiff_scales import Scales
from mrf.images.missing import holding, marked
from mrf.images.picture import Page, UnreadableError
from mrf.images.pixels import from_cmyk, inverted, looked_up, stretched, unmultiplied, upright

SOFTWARE = "mrf-bayes"
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_READ = (
    *_GREY,
    *(PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED),
    *(PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB),
)


def check_readable(header: Any) -> None:
    """Name what an intact page has that is not read."""
    for what, value, known in (
        ("colour", header.photometric, _READ),
        ("compression", header.compression, tifffile.TIFF.DECOMPRESSORS),
    ):
        if value not in known:
            name = getattr(value, "name", value)
            raise UnreadableError(f"is a TIFF with a kind of {what} that is not read ({name})")
    if header.dtype is None:
        raise UnreadableError(
            f"is a TIFF with {header.bitspersample}-bit samples of a kind not read"
        )
    if header.dtype.kind not in "biuf":
        raise UnreadableError(f"holds {header.dtype}, not real numbers")


def needs_pillow(header: Any) -> bool:
    """Lab, and YCbCr that no JPEG decoder has already turned into RGB."""
    if header.photometric == PHOTOMETRIC.YCBCR:
        return header.compression not in (6, 7)
    return header.photometric == PHOTOMETRIC.CIELAB


def described(header: Any, scales: Scales) -> Page:
    """A page with no pixels yet, and with all that a header says of them."""
    notes = imagej.notes(header.parent)
    return Page(
        np.empty((0, 0)),
        pixel_size=scales.pixel_size,
        unit=scales.unit,
        palette=_palette(header.colormap.T) if header.photometric == PHOTOMETRIC.PALETTE else None,
        icc_profile=header.iccprofile,
        no_data=geotiff.no_data(header),
        calibration={key: notes[key] for key in imagej.CALIBRATION if key in notes},
        gdal_metadata=geotiff.gdal_metadata(header),
        georeference=geotiff.georeference(header),
    )


def shown(planes: Sequence[tuple[Page, Any]]) -> tuple[Page, ...]:
    """Pages that hold a file's stored values, each with its header, as a viewer shows them."""
    headers = [header for _, header in planes]
    stored = [upright(page, _orientation(page, header)) for page, header in planes]
    pages = looked_up(list(map(_converted, stored, headers)))
    return tuple(map(_with_missing, pages, stored))


def _orientation(page: Page, header: Any) -> int:
    """Coordinates on a map refer to the rows and columns as they are stored."""
    return 1 if page.georeference else header.tags.valueof("Orientation", 1)


def _palette(table: Array) -> Array:
    """It is 16-bit by the standard. Most writers fill it with bytes, each in their own way."""
    high, low = np.divmod(table, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if not low.any() or (low == high).all() else table


def _converted(page: Page, header: Any) -> Page:
    """All but a palette, which is left to `looked_up`."""
    stored = page.pixels
    if page.palette is not None and stored.ndim == 2:
        return replace(page, pixels=stored.astype(np.uint8) if stored.dtype == bool else stored)
    kind, profile = header.photometric, page.icc_profile
    top = _stored_white(header, stored)
    pixels = stretched(stored, top) if top else stored
    extra = header.extrasamples
    alpha = len(extra) == 1 and extra[0] != EXTRASAMPLE.UNSPECIFIED
    if kind == PHOTOMETRIC.SEPARATED:
        pixels, profile = from_cmyk(pixels, profile), None
        page = replace(page, no_data=None)  # a value of ink is no value of red, green or blue
    elif alpha and extra[0] == EXTRASAMPLE.ASSOCALPHA:
        pixels = unmultiplied(pixels)
    colour = pixels.ndim == 2 or alpha or (kind not in _GREY and pixels.shape[2] == 3)
    page = replace(
        page, pixels=pixels, colour=colour, stored_white=top, palette=None, icc_profile=profile
    )
    return replace(inverted(page), min_is_white=True) if kind == PHOTOMETRIC.MINISWHITE else page


def _stored_white(header: Any, stored: Array) -> int | None:
    """The value of white, if the samples are packed, or were until we wrote them in 16 bits.

    In other programs' files MaxSampleValue is a statistic, which must not change the values.
    """
    if stored.dtype.kind != "u" or not isinstance(header.bitspersample, int):
        return None
    if header.bitspersample < 8 * stored.itemsize:
        return 2**header.bitspersample - 1
    top = header.tags.valueof("MaxSampleValue") if header.software == SOFTWARE else None
    return int(np.max(top)) if top and stored.max() <= np.max(top) else None


def _with_missing(page: Page, stored: Page) -> Page:
    """As in GDAL, each band is compared with the no-data value on its own. Alpha has none."""
    if page.no_data is None:
        return page
    missing = holding(stored.pixels, page.no_data)
    if missing.ndim < page.pixels.ndim:  # a palette's index stands for all its channels
        missing = np.repeat(missing[..., None], page.channels, axis=-1)
    if page.has_alpha:
        missing[..., -1] = False
    return replace(page, pixels=marked(page.pixels, missing))
