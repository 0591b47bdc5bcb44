"""Reading TIFF: scanners' pages, and the stacks that ImageJ and OME describe."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from mrf.checks import Array
from mrf.images.picture import METRES, Page, Picture, UnreadableError, check_size
from mrf.images.pixels import (
    from_cmyk,
    inverted,
    looked_up,
    stretched,
    unmultiplied,
    upright,
)

_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_LOST_TAG = re.compile(r"TiffTag \d{3} @\d+> invalid value offset")  # higher codes are extras
_DIRECT = (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)


def read(path: Path) -> Picture:
    with _remarks() as remarks, tifffile.TiffFile(path) as tiff:
        series = _described_series(tiff)
        if series is not None and series.dataoffset is not None:
            # One run of bytes under one header: the other pages' headers say nothing new.
            _check_whole(tiff, series.dataoffset + series.nbytes, remarks)
            shown = [series.keyframe]
        else:
            shown = _shown_pages(tiff, remarks)
        if any(_needs_pillow(page) for page in shown):
            from mrf.images.formats import pillow

            return pillow.read(path)
        if shown[0].dtype is None or shown[0].dtype.kind not in "biuf":
            raise UnreadableError(f"holds {shown[0].dtype}, not real numbers")
        if series is not None:
            picture = _stack(tiff, series)
        else:
            _check_sizes(shown)
            parts = (_cut(page.asarray(), page.axes, _described(page), page) for page in shown)
            picture = Picture(tuple(page for part in parts for page in part.pages))
    turns = [page.tags.valueof("Orientation", 1) for page in shown]
    turns = turns if len(turns) == len(picture.pages) else turns[:1] * len(picture.pages)
    return replace(picture, pages=tuple(map(upright, looked_up(picture.pages), turns)))


@contextmanager
def _remarks() -> Iterator[list[str]]:
    """Collect what tifffile logs in this thread, which it would otherwise print."""
    remarks: list[str] = []
    token = _collected.set(remarks)
    try:
        yield remarks
    finally:
        _collected.reset(token)


def _collect(record: logging.LogRecord) -> bool:
    if (remarks := _collected.get()) is not None:
        remarks.append(record.getMessage())
    return remarks is None


_collected: ContextVar[list[str] | None] = ContextVar("tiff_remarks", default=None)
logging.getLogger("tifffile").addFilter(_collect)


def _described_series(tiff: tifffile.TiffFile) -> Any:
    """The one array of pictures that ImageJ, OME or tifffile says the file is, or None."""
    if not (tiff.is_imagej or tiff.is_ome or tiff.is_shaped) or len(tiff.series) != 1:
        return None
    series = tiff.series[0]
    upright_planes = "".join(filter("YX".__contains__, series.axes)) == "YX"
    if not upright_planes or series.kind not in ("imagej", "ome", "shaped"):
        return None
    added = (page.aspage() for page in tiff.pages[series.size // max(series.keyframe.size, 1) :])
    return None if any(map(_is_shown, added)) else series


def _is_shown(page: Any) -> bool:
    return not (page.is_reduced or page.is_mask)


def _shown_pages(tiff: tifffile.TiffFile, remarks: list[str]) -> list[Any]:
    """Every page but thumbnails and masks, once it is sure that none has been lost."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise UnreadableError("is cut short, or holds no pages")
    _check_sizes(pages[:1])
    ends = (max(map(add, page.dataoffsets, page.databytecounts)) for page in pages)
    _check_whole(tiff, max(ends), remarks)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if link != bytes(tiff.tiff.offsetsize) or promised > len(pages):
        raise UnreadableError("is cut short")
    return list(filter(_is_shown, pages)) or pages


def _check_whole(tiff: tifffile.TiffFile, end: int, remarks: list[str]) -> None:
    """tifffile salvages what it can of a broken file, which would lose pages without a word."""
    if end > tiff.filehandle.size or any(map(_LOST_TAG.search, remarks)):
        raise UnreadableError("is damaged or cut short")


def _check_sizes(parts: list[Any]) -> None:
    """Pages or series, before they are decoded."""
    pixels = sum(part.size // part.keyframe.samplesperpixel for part in parts)
    check_size(pixels, sum(part.nbytes for part in parts) / max(pixels, 1))


def _needs_pillow(page: Any) -> bool:
    """Lab, and YCbCr that no JPEG decoder has already turned into RGB."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression not in (6, 7)
    if page.photometric not in (*_DIRECT, PHOTOMETRIC.CIELAB):
        raise UnreadableError(f"has a kind of colour that is not read ({page.photometric!r})")
    return page.photometric == PHOTOMETRIC.CIELAB


def _stack(tiff: tifffile.TiffFile, series: Any) -> Picture:
    _check_sizes([series])
    if series.dataoffset is None and any(page is None for page in series.pages):
        raise UnreadableError("lacks some of the pages that it describes")
    like = _described(series.keyframe)
    size, unit, spacing = like.pixel_size, like.unit, None
    if tiff.is_ome:
        stated = tifffile.xml2dict(tiff.ome_metadata or "")["OME"]["Image"]["Pixels"]
        spacing, down, across = (_microns(stated, axis) for axis in "ZYX")
        if down and across:
            size, unit = (down, across), "micron"
    elif notes := tiff.imagej_metadata:
        unit, spacing = notes.get("unit", unit), notes.get("spacing")
        if spacing and unit in METRES and notes.get("zunit") in METRES:
            spacing *= METRES[notes["zunit"]] / METRES[unit]
        size = size or ((1.0, 1.0) if unit or spacing else None)
    like = replace(like, pixel_size=size, unit=unit)
    picture = _cut(series.asarray(), series.axes, like, series.keyframe)
    return replace(picture, slice_spacing=abs(float(spacing)) if spacing else None)


def _microns(stated: dict[str, Any], axis: str) -> float | None:
    size, unit = stated.get(f"PhysicalSize{axis}"), stated.get(f"PhysicalSize{axis}Unit", "µm")
    return size * (METRES[unit] / 1e-6) if size and unit in METRES else None


def _described(header: Any) -> Page:
    """A page with no pixels yet, and with the size, the profile and the palette of a header."""
    across, down = header.resolution if "XResolution" in header.tags else (0, 0)
    unit = _UNITS.get(header.resolutionunit)
    sized = across > 0 and down > 0 and (unit or (across, down) != (1, 1))
    return Page(
        np.empty((0, 0)),
        pixel_size=(1 / down, 1 / across) if sized else None,
        unit=unit if sized else None,
        palette=_palette(header.colormap.T) if header.photometric == PHOTOMETRIC.PALETTE else None,
        icc_profile=header.iccprofile,
    )


def _palette(table: Array) -> Array:
    """It is 16-bit by the standard. Most writers fill it with bytes, each in their own way."""
    high, low = np.divmod(table, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if not low.any() or (low == high).all() else table


def _cut(array: Array, axes: str, like: Page, header: Any) -> Picture:
    """An array with named axes as pages that are otherwise ``like`` this one."""
    channel = "S" if "S" in axes else "C"
    last = [axes.index(axis) for axis in "YX" + channel if axis in axes]
    first = [index for index in range(len(axes)) if index not in last]
    named = all(axes[index] in "TZ" for index in first)
    first.sort(key=lambda index: axes[index] if named else "")
    array = array.transpose(first + last)
    leading = array.shape[: len(first)]
    pages = tuple(_shown(array[index], like, header) for index in np.ndindex(leading))
    if named:
        return Picture(pages, {axes[index]: array.shape[at] for at, index in enumerate(first)})
    grid = tuple(length for length in leading if length > 1)
    return Picture(pages, grid=grid if len(grid) > 1 else ())


def _shown(stored: Array, like: Page, header: Any) -> Page:
    """Stored values as a viewer shows them, but that a palette is left to `looked_up`."""
    if like.palette is not None and stored.ndim == 2:
        return replace(like, pixels=stored.astype(np.uint8) if stored.dtype == bool else stored)
    kind, bits, profile = header.photometric, header.bitspersample, like.icc_profile
    packed = stored.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * stored.itemsize
    pixels = stretched(stored, 2**bits - 1) if packed else stored
    extra = header.extrasamples
    alpha = len(extra) == 1 and extra[0] != EXTRASAMPLE.UNSPECIFIED
    if kind == PHOTOMETRIC.SEPARATED:
        pixels, profile = from_cmyk(pixels, profile), None
    elif alpha and extra[0] == EXTRASAMPLE.ASSOCALPHA:
        pixels = unmultiplied(pixels)
    colour = pixels.ndim == 2 or alpha or (kind not in _GREY and pixels.shape[2] == 3)
    top = 2**bits - 1 if packed else None
    page = Page(pixels, colour, top, like.pixel_size, like.unit, icc_profile=profile)
    return replace(inverted(page), min_is_white=True) if kind == PHOTOMETRIC.MINISWHITE else page
