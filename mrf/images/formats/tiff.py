"""TIFF: scanners' pages, and the stacks that ImageJ and OME describe."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from mrf.checks import Array
from mrf.images.picture import METRES, Page, Picture, UnreadableError, check_size
from mrf.images.pixels import (
    as_bytes,
    from_cmyk,
    indexed,
    palette_form,
    stored_values,
    stretched,
    unmultiplied,
    upright,
)

_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_DIRECT = (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)


def read(path: Path) -> Picture:
    with tifffile.TiffFile(path) as tiff:
        every = [page.aspage() for page in tiff.pages]
        _check_whole(tiff, every)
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


def _check_whole(tiff: tifffile.TiffFile, pages: list[Any]) -> None:
    """tifffile only logs a break in the chain of pages, and reads the pages before it."""
    if not pages:
        raise UnreadableError("is cut short, or holds no pages")
    _check_sizes(pages[:1])
    ends = [np.add(page.dataoffsets, page.databytecounts).max() for page in pages]
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    if link != bytes(tiff.tiff.offsetsize) or max(ends) > tiff.filehandle.size:
        raise UnreadableError("is cut short")
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if promised > len(pages) == 1 and promised * pages[0].nbytes > tiff.filehandle.size:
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
        page = Page(pixels, colour, bits if packed else None)
        if kind == PHOTOMETRIC.MINISWHITE:
            page = replace(page, pixels=_inverted(pixels, page.has_alpha), min_is_white=True)
    across, down = header.resolution if "XResolution" in header.tags else (0, 0)
    unit = _UNITS.get(header.resolutionunit)
    sized = across > 0 and down > 0 and (unit or (across, down) != (1, 1))
    size = (1 / down, 1 / across) if sized else None
    return replace(page, pixel_size=size, unit=unit if sized else None, icc_profile=profile)


def _inverted(pixels: Array, has_alpha: bool) -> Array:
    inverse = -pixels if pixels.dtype.kind == "f" else ~pixels
    if has_alpha:
        inverse[..., -1] = pixels[..., -1]
    return inverse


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
    notes: dict[str, Any] = {"unit": first.unit, "spacing": picture.slice_spacing}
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
    inverted = page.min_is_white and not rgb
    if inverted:
        page = page.with_pixels(_inverted(page.pixels, page.has_alpha))
    tags["photometric"] = "rgb" if rgb else "miniswhite" if inverted else "minisblack"
    tags["data"] = stored_values(page)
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
