"""Reading TIFF: scanners' pages, and the stacks that ImageJ and OME describe."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from mrf.checks import Array
from mrf.images.picture import METRES, Page, Picture, UnreadableError, check_size
from mrf.images.pixels import (
    from_cmyk,
    indexed,
    inverted,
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
        every = [page.aspage() for page in tiff.pages]
        _check_whole(tiff, every, remarks)
        shown = [page for page in every if not (page.is_reduced or page.is_mask)] or every
        if any(_needs_pillow(page) for page in shown):
            from mrf.images.formats import pillow

            return pillow.read(path)
        if shown[0].dtype is None or shown[0].dtype.kind not in "biuf":
            raise UnreadableError(f"holds {shown[0].dtype}, not real numbers")
        described = tiff.is_imagej or tiff.is_ome or tiff.is_shaped
        series = tiff.series[0] if described and len(tiff.series) == 1 else None
        if series is not None and "".join(filter("YX".__contains__, series.axes)) == "YX":
            picture = _stack(tiff, series)
        else:
            _check_sizes(shown)
            parts = (_pages(page.asarray(), page.axes, page)[0] for page in shown)
            picture = Picture(tuple(page for part in parts for page in part))
    turns = [page.tags.valueof("Orientation", 1) for page in shown]
    turns = turns if len(turns) == len(picture.pages) else turns[:1] * len(picture.pages)
    return replace(picture, pages=tuple(map(upright, picture.pages, turns)))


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


def _check_whole(tiff: tifffile.TiffFile, pages: list[Any], remarks: list[str]) -> None:
    """tifffile salvages what it can of a broken file, which would lose pages without a word."""
    if any(_LOST_TAG.search(remark) for remark in remarks):
        raise UnreadableError("is damaged or cut short")
    if not pages:
        raise UnreadableError("is cut short, or holds no pages")
    _check_sizes(pages[:1])
    ends = [np.add(page.dataoffsets, page.databytecounts).max() for page in pages]
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    if link != bytes(tiff.tiff.offsetsize) or max(ends) > tiff.filehandle.size:
        raise UnreadableError("is cut short")
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if promised > len(pages) and not (len(pages) == 1 and tiff.series[0].is_truncated):
        raise UnreadableError("is cut short")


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
    if not series.is_truncated and any(page is None for page in series.pages):
        raise UnreadableError("lacks some of the pages that it describes")
    pages, stack = _pages(series.asarray(), series.axes, series.keyframe)
    size, unit, spacing = pages[0].pixel_size, pages[0].unit, None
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
    pages = [replace(page, pixel_size=size, unit=unit) for page in pages]
    return Picture(tuple(pages), stack, abs(float(spacing)) if spacing else None)


def _microns(stated: dict[str, Any], axis: str) -> float | None:
    size, unit = stated.get(f"PhysicalSize{axis}"), stated.get(f"PhysicalSize{axis}Unit", "µm")
    return size * (METRES[unit] / 1e-6) if size and unit in METRES else None


def _pages(array: Array, axes: str, header: Any) -> tuple[list[Page], dict[str, int]]:
    """Cut an array with named axes into pages. Also returns what they are a stack of."""
    channel = "S" if "S" in axes else "C"
    last = [axes.index(axis) for axis in "YX" + channel if axis in axes]
    first = [index for index in range(len(axes)) if index not in last]
    named = all(axes[index] in "TZ" for index in first)
    first.sort(key=lambda index: axes[index] if named else "")
    array = array.transpose(first + last)
    leading = array.shape[: len(first)]
    pages = [_shown(array[index], header) for index in np.ndindex(leading)]
    stack = {axes[index]: length for index, length in zip(first, leading, strict=True)}
    return pages, stack if named else {}


def _shown(stored: Array, header: Any) -> Page:
    kind, bits, profile = header.photometric, header.bitspersample, header.iccprofile
    if kind == PHOTOMETRIC.PALETTE and stored.ndim == 2:
        # The table is 16-bit by the standard, but some writers fill it with bytes.
        table = header.colormap.T >> (8 if header.colormap.max() > 255 else 0)
        indices = stored.astype(np.uint8) if stored.dtype == bool else stored
        page = indexed(indices, table.astype(np.uint8))
    else:
        packed = stored.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * stored.itemsize
        pixels = stretched(stored, 2**bits - 1) if packed else stored
        extra = header.extrasamples
        alpha = len(extra) == 1 and extra[0] != EXTRASAMPLE.UNSPECIFIED
        if kind == PHOTOMETRIC.SEPARATED:
            pixels, profile = from_cmyk(pixels, profile), None
        elif alpha and extra[0] == EXTRASAMPLE.ASSOCALPHA:
            pixels = unmultiplied(pixels)
        colour = pixels.ndim == 2 or alpha or (kind not in _GREY and pixels.shape[2] == 3)
        page = Page(pixels, colour, 2**bits - 1 if packed else None)
        if kind == PHOTOMETRIC.MINISWHITE:
            page = replace(inverted(page), min_is_white=True)
    across, down = header.resolution if "XResolution" in header.tags else (0, 0)
    unit = _UNITS.get(header.resolutionunit)
    sized = across > 0 and down > 0 and (unit or (across, down) != (1, 1))
    size = (1 / down, 1 / across) if sized else None
    return replace(page, pixel_size=size, unit=unit if sized else None, icc_profile=profile)
