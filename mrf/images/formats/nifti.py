"""NIfTI-1 and NIfTI-2 in one file, compressed or not, through nibabel.

A file's axes are x, y, z, time and channel. They are reversed here, as in ITK, so that slices come
first as they do from a TIFF. No voxel is moved: the affine alone says which way the axes point.
"""

import gzip
import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np

from mrf.checks import Array
from mrf.images.picture import METRES, Page, Picture, UnreadableError, check_size

_COLOURS = {len(names): np.dtype([(name, "u1") for name in names]) for names in ("RGB", "RGBA")}
_SPACE_UNITS = ("meter", "mm", "micron")
_TIME_UNITS = {"sec": "sec", "s": "sec", "msec": "msec", "ms": "msec", "usec": "usec"}
_LONGEST_SIDE_OF_VERSION_1 = 2**15 - 1
_WIDER = {"bool": np.uint8, "float16": np.float32}


def read(path: Path) -> Picture:
    with path.open("rb") as file:
        is_compressed = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if is_compressed else path.open("rb") as file:
        is_second = file.read(8)[4:] == b"n+2\0"
        kind = nibabel.Nifti2Image if is_second else nibabel.Nifti1Image
        image = kind.from_file_map(kind.make_file_map({"image": file}), mmap=False)
        stored = image.get_data_dtype()
        if stored.kind not in "iuf" and not stored.names:
            raise UnreadableError(f"holds {stored}, not real numbers")
        if len(image.shape) < 2 or math.prod(image.shape[5:]) > 1:
            raise UnreadableError(f"holds an array of shape {image.shape}, which is not an image")
        is_scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)
        check_size(math.prod(image.shape), 8 if is_scaled else stored.itemsize)
        values = np.asarray(image.dataobj)
        file.read(1)  # gzip compares its checksum only at the end
    return _picture(values.reshape((*values.shape, 1, 1, 1)[:5], order="F"), image.header)


def _picture(values: Array, header: Any) -> Picture:
    values = values.transpose(3, 2, 1, 0, 4)
    is_colour = bool(values.dtype.names)
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    values = values.view(np.uint8) if is_colour else values
    if values.shape[-1] == 1:
        values, is_colour = values[..., 0], True
    space, time = header.get_xyzt_units()
    across, down, deep = (
        float(f"{size:.7g}") if 0 < size < math.inf else None  # the header is in single precision
        for size in nibabel.affines.voxel_sizes(header.get_best_affine())
    )
    size = (down, across) if down and across else None
    unit = space if size and space in _SPACE_UNITS else None
    leading = values.shape[:2]
    pages = (Page(values[at], is_colour, pixel_size=size, unit=unit) for at in np.ndindex(leading))
    is_timed = leading[0] > 1 and time in _TIME_UNITS
    return Picture(
        tuple(pages),
        {axis: count for axis, count in zip("TZ", leading, strict=True) if count > 1},
        slice_spacing=deep if leading[1] > 1 else None,
        frame_interval=float(header["pixdim"][4]) if is_timed else None,
        time_unit=time if is_timed else None,
        nifti_header=header,
    )


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    values, header = _in_file_order(picture), picture.nifti_header
    is_second = isinstance(header, nibabel.Nifti2Header)
    is_second |= max(values.shape) > _LONGEST_SIDE_OF_VERSION_1
    kind = nibabel.Nifti2Image if is_second else nibabel.Nifti1Image
    if header is None:
        image = kind(values, None, dtype=values.dtype)
        _set_sizes(image, picture)
    else:
        # With no affine given, the qform, the sform and their codes stay as they were.
        image = kind(values, None, header, dtype=values.dtype)
        image.header["cal_min"] = image.header["cal_max"] = 0  # the old values' display range
        image.header.set_intent("none")
    packed: Any = (
        gzip.GzipFile("", "wb", 1, file, mtime=0) if suffix == ".nii.gz" else nullcontext(file)
    )
    with packed as stream:
        image.to_stream(stream)


def _in_file_order(picture: Picture) -> Array:
    first, header = picture.pages[0], picture.nifti_header
    depth = picture.stack.get("Z", 1) if picture.stack else (picture.grid or [-1])[-1]
    values = picture.array.astype(
        _WIDER.get(first.pixels.dtype.name, first.pixels.dtype), copy=False
    )
    times = len(picture.pages) // depth if depth > 0 else 1
    values = values.reshape(times, depth, *first.pixels.shape[:2], first.channels)
    if first.colour and first.channels in _COLOURS and values.dtype == np.uint8:
        values = values.view(_COLOURS[first.channels])
    values = values.transpose(3, 2, 1, 0, 4)
    axes = 2 if header is None else len(header.get_data_shape())
    if times == 1 and header is not None and axes < 5:  # where FSL and SPM keep class probabilities
        values = values.swapaxes(3, 4)
    while values.ndim > axes and values.shape[-1] == 1:
        values = values[..., 0]
    return values


def _set_sizes(image: Any, picture: Picture) -> None:
    """For a picture from another format, which has a voxel size but no place in the world."""
    first = picture.pages[0]
    down, across = first.pixel_size or (1.0, 1.0)
    sizes, unit = np.array([across, down, picture.slice_spacing or across]), "unknown"
    if first.pixel_size and first.unit in METRES:
        unit = "micron" if METRES[first.unit] < METRES["mm"] else "mm"
        sizes *= METRES[first.unit] / METRES[unit]
    image.set_sform(np.diag([*sizes, 1]))
    image.header["pixdim"][1:5] = *sizes, picture.frame_interval or 1
    image.header.set_xyzt_units(unit, _TIME_UNITS.get(picture.time_unit or "", "unknown"))
