"""Reading TIFF: scanners' pages, and the stacks that ImageJ, OME and Micro-Manager describe."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mrf.checks import Array
from mrf.images.formats import geotiff, imagej, tiff_pages
from mrf.images.formats.quiet import quiet
from mrf.images.formats.tiff_scales import scales
from mrf.images.picture import Page, Picture, UnreadableError, check_size

_DESCRIBED = ("imagej", "ome", "mmstack", "stk", "shaped")
_PREVIEWS = ("thumbnail", "label", "macro", "overview")  # how OME writers name a slide's extras
_BASELINE = range(256, 1000)  # the codes of tags that decoding needs; higher ones are extras


def read(path: Path) -> Picture:
    with quiet("tifffile"), _opened(path) as tiff:
        images, previews = _images(tiff)
        is_one_array = len(images) == 1 and _is_whole_file(tiff, images[0], previews)
        series = images[0] if is_one_array else None
        if series is not None and series.dataoffset is not None:
            # One run of bytes under one header: the other pages' headers say nothing new.
            _check_whole(tiff, [series.keyframe], series.dataoffset + series.nbytes)
            headers = [series.keyframe]
        else:
            headers = _shown_pages(tiff, previews)
        for header in headers:
            tiff_pages.check_readable(header)
        if any(map(tiff_pages.needs_pillow, headers)):
            return _through_pillow(path, headers[0])
        try:
            return _pages(tiff, headers, images) if series is None else _stack(tiff, series)
        except NotImplementedError as error:
            raise UnreadableError(f"is a kind of TIFF that is not read ({error})") from None


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """Micro-Manager saves a file for each stage position, and each is an input of its own.

    tifffile would join them by their names, so it is not told the name of such a file.
    """
    with tifffile.TiffFile(path) as tiff:
        if not (len(tiff.pages) and tiff.is_mmstack):
            yield tiff
            return
    with path.open("rb") as file, tifffile.TiffFile(file, name="stack.tif") as tiff:
        yield tiff


def _images(tiff: tifffile.TiffFile) -> tuple[list[Any], set[int]]:
    """The arrays that the file describes, and the offsets of the pages that are only previews."""
    if tiff.flags.isdisjoint(_DESCRIBED):
        return [], set()
    images = [each for each in tiff.series if each.kind in _DESCRIBED]
    largest = max((each.keyframe.size for each in images), default=0)
    previews = [
        each
        for each in images
        if each.keyframe.size < largest
        and (each.keyframe.is_reduced or str(each.name).lower().startswith(_PREVIEWS))
    ]
    offsets = {page.offset for each in previews for page in each.pages if page is not None}
    return [each for each in images if each not in previews], offsets


def _is_whole_file(tiff: tifffile.TiffFile, series: Any, previews: set[int]) -> bool:
    """Whether a series of upright planes leaves out no page. One may have been added later."""
    if "".join(filter("YX".__contains__, series.axes)) != "YX":
        return False
    if series.kind == "mmstack" and any(page is None for page in series.pages):
        return False  # the acquisition was stopped, or goes on in another file
    pages = tiff.pages
    count = 1 if series.is_truncated else series.size // max(series.keyframe.size, 1)
    return len(pages) <= count or sum(_is_shown(page.aspage(), previews) for page in pages) <= count


def _is_shown(page: Any, previews: set[int]) -> bool:
    return not (page.is_reduced or page.is_mask or page.offset in previews)


def _shown_pages(tiff: tifffile.TiffFile, previews: set[int]) -> list[Any]:
    """Every page but thumbnails and masks, once it is sure that none has been lost."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise UnreadableError("is cut short, or holds no pages")
    _check_sizes(pages[:1])
    ends = (max(map(add, page.dataoffsets, page.databytecounts)) for page in pages)
    _check_whole(tiff, pages, max(ends))
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    promised = 1 if tiff.is_mmstack else (tiff.imagej_metadata or {}).get("images", 1)
    if link != bytes(tiff.tiff.offsetsize) or promised > len(pages):
        raise UnreadableError("is cut short")
    shown = [page for page in pages if _is_shown(page, previews)]
    if tiff.is_dng or (not shown and pages[0].subifds):  # only a preview would be read
        raise UnreadableError("is in a format that is not read (camera raw)")
    return shown or pages


def _check_whole(tiff: tifffile.TiffFile, headers: list[Any], end: int) -> None:
    """tifffile reads what it can of a broken file, and would silently lose the other pages."""
    if end > tiff.filehandle.size or any(_has_lost_tags(tiff, header) for header in headers):
        raise UnreadableError("is damaged or cut short")


def _has_lost_tags(tiff: tifffile.TiffFile, header: Any) -> bool:
    """tifffile leaves out a tag whose value lies past the end of the file."""
    form, file = tiff.tiff, header.parent.filehandle
    if file.closed:  # a page of another file of an OME set
        return False
    file.seek(header.offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    entries = struct.iter_unpack(
        f"{form.byteorder}H{form.tagsize - 2}x", file.read(count * form.tagsize)
    )
    return any(code in _BASELINE and code not in header.tags for (code,) in entries)


def _check_sizes(parts: list[Any]) -> None:
    """Pages or series, before they are decoded."""
    pixels = sum(part.size // part.keyframe.samplesperpixel for part in parts)
    check_size(pixels, sum(part.nbytes for part in parts) / max(pixels, 1))


def _through_pillow(path: Path, header: Any) -> Picture:
    from mrf.images.formats import pillow

    place = geotiff.georeference(header)
    pages = pillow.read(path, "Tiff").pages
    return Picture(tuple(replace(page, georeference=place) for page in pages))


def _pages(tiff: tifffile.TiffFile, headers: list[Any], images: list[Any]) -> Picture:
    """Pages that form no one array. Each has the pixel size of the image that it belongs to."""
    _check_sizes(headers)
    owners = {page.offset: each for each in images for page in each.pages if page is not None}
    owned = {each: scales(tiff, each.keyframe, each) for each in images if each.kind != "shaped"}
    planes = []
    for header in headers:
        steps = owned.get(owners.get(header.offset)) if tiff.is_ome else None
        like = tiff_pages.described(header, steps or scales(tiff, header, None))
        cut, _ = _cut(_decoded(header, like), header.axes)
        planes += [(replace(like, pixels=plane), header) for plane in cut]
    return Picture(tiff_pages.shown(planes))


def _stack(tiff: tifffile.TiffFile, series: Any) -> Picture:
    _check_sizes([series])
    if series.dataoffset is None and any(page is None for page in series.pages):
        raise UnreadableError("lacks some of the pages that it describes")
    header, notes = series.keyframe, imagej.notes(tiff)
    steps = scales(tiff, header, series)
    like = tiff_pages.described(header, steps)
    planes, leading = _cut(_decoded(series, like), series.axes)
    named = all(axis in "TZ" for axis, _ in leading)
    grid = tuple(length for _, length in leading if length > 1)
    return Picture(
        tiff_pages.shown([(replace(like, pixels=plane), header) for plane in planes]),
        stack=dict(leading) if named else {},
        grid=grid if len(grid) > 1 and not named else (),
        slice_spacing=steps.slice_spacing,
        frame_interval=steps.frame_interval,
        time_unit=steps.time_unit,
        origin={key: notes[key] for key in imagej.ORIGIN if key in notes},
    )


def _decoded(part: Any, like: Page) -> Array:
    """A page or a series. A sparse file leaves out the tiles that hold no data."""
    if like.no_data is not None:
        part.keyframe.nodata = like.no_data  # tifffile's own reading of the tag misses some values
    return part.asarray()


def _cut(array: Array, axes: str) -> tuple[list[Array], list[tuple[str, int]]]:
    """An array with named axes as planes, and the names and lengths of the axes they lie along."""
    channel = "S" if "S" in axes else "C"
    last = [axes.index(axis) for axis in "YX" + channel if axis in axes]
    first = [index for index in range(len(axes)) if index not in last]
    if all(axes[index] in "TZ" for index in first):
        first.sort(key=axes.__getitem__)
    leading = [(axes[index], array.shape[index]) for index in first]
    array = array.transpose(first + last)
    return [array[index] for index in np.ndindex(array.shape[: len(first)])], leading
