"""An image file in memory: its pages as a viewer shows them, and what a copy must keep."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.result import brief_repr
from mrf.runtime.memory import memory_shortfall

MAX_PIXELS = 2**30  # five times the largest scans that people bring
MAX_BYTES = 2**33  # that many pixels of float64

METRES = {
    **dict.fromkeys(("inch", "inches", "in"), 0.0254),
    **{"km": 1e3, "dm": 0.1, "pm": 1e-12},
    **dict.fromkeys(("m", "meter", "metre"), 1.0),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e-2),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e-3),
    **dict.fromkeys(("micron", "microns", "micrometer", "micrometre", "um"), 1e-6),
    **dict.fromkeys(("\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m"), 1e-6),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-9),
    **dict.fromkeys(("Å", "\N{ANGSTROM SIGN}", "angstrom"), 1e-10),
}

Tag = tuple[int, str, int, Any]
"""A TIFF tag's code, type, count and value."""


class UnreadableError(ValueError):
    """A fault in a file, told without the file's name, which the reader adds."""


def check_size(pixels: int, pixel_bytes: float = 1) -> None:
    """Refuse a file by what its header promises, before anything is allocated."""
    if pixels < 1:
        raise UnreadableError("holds no pixels")
    if pixels > MAX_PIXELS:
        raise UnreadableError(f"has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}")
    if pixels * pixel_bytes > MAX_BYTES:
        raise UnreadableError(
            f"would take {pixels * pixel_bytes / 2**30:.1f} GiB, and the limit is "
            f"{MAX_BYTES >> 30} GiB"
        )
    if shortfall := memory_shortfall(pixels * pixel_bytes):
        raise UnreadableError(f"would take {shortfall}")


def stacked(planes: list[Array]) -> Array:
    """``np.stack``, with no copy where the planes already lie one after another in one array."""
    first = planes[0]
    if len(planes) == 1:
        return first[None]
    if any(map(np.ma.isMaskedArray, planes)):
        values = stacked([np.ma.getdata(plane) for plane in planes])
        return np.ma.MaskedArray(values, [np.ma.getmaskarray(plane) for plane in planes])
    if first.base is not None and all(
        plane.base is first.base
        and (plane.shape, plane.dtype, plane.flags.c_contiguous) == (first.shape, first.dtype, True)
        and plane.ctypes.data == first.ctypes.data + index * first.nbytes
        for index, plane in enumerate(planes)
    ):
        return as_strided(first, (len(planes), *first.shape), (first.nbytes, *first.strides))
    return np.stack(planes)


@dataclass(frozen=True, eq=False, repr=False)
class Page:
    """One picture of a file.

    Attributes
    ----------
    pixels : array of shape (rows, columns) or (rows, columns, channels)
        Upright, with larger values brighter. Where the file has no data, floats are NaN and
        integers are masked.
    colour : bool
        Whether channels are grey or RGB with perhaps alpha, and not separate measurements.
    stored_white : int or None
        The file's value for white, where it is less than the dtype's. The pixels are stretched.
    pixel_size : (height, width) or None
        In ``unit``; with no unit, it gives only the shape of a pixel.
    min_is_white : bool
        Whether the file stored 0 for white.
    palette, indices : arrays or None
        Where ``pixels`` is ``palette[indices]``.
    icc_profile, gamma
        How a viewer is to display the values. They are passed on, never applied.
    no_data : number or None
        The value that the file stores for a missing one.
    calibration : dict
        ImageJ's entries that turn values into measurements. They too are only passed on.
    gdal_metadata : bytes or None
        GDAL's scale, offset, unit and name for each band, likewise.
    georeference : tuple
        The GeoTIFF tags that place the page on the map.

    Examples
    --------
    >>> import mrf
    >>> page = mrf.read_picture(mrf.sample("coffee_strokes")).pages[0]
    >>> page.channels, page.has_alpha, page.bit_depth
    (4, True, 8)
    """

    pixels: Array
    colour: bool = True
    stored_white: int | None = None
    pixel_size: tuple[float, float] | None = None
    unit: str | None = None
    min_is_white: bool = False
    palette: Array | None = None
    indices: Array | None = field(default=None, repr=False)
    icc_profile: bytes | None = field(default=None, repr=False)
    gamma: float | None = None
    no_data: float | None = None
    calibration: Mapping[str, Any] = field(default_factory=dict, repr=False)
    gdal_metadata: bytes | None = field(default=None, repr=False)
    georeference: tuple[Tag, ...] = field(default=(), repr=False)

    @property
    def channels(self) -> int:
        return self.pixels.shape[2] if self.pixels.ndim == 3 else 1

    @property
    def has_alpha(self) -> bool:
        return self.colour and self.channels in (2, 4)

    @property
    def packed_bits(self) -> int | None:
        """The file's depth, where its values fill fewer bits than the dtype has."""
        top = self.stored_white
        return top.bit_length() if top and (top + 1).bit_count() == 1 else None

    @property
    def bit_depth(self) -> int:
        """Bits a channel."""
        return self.packed_bits or (1 if self.pixels.dtype == bool else 8 * self.pixels.itemsize)

    @property
    def dpi(self) -> tuple[float, float] | None:
        """Pixels an inch, across and then down, as files state it."""
        if self.pixel_size is None or self.unit not in METRES:
            return None
        height, width = (size * METRES[self.unit] / METRES["inch"] for size in self.pixel_size)
        return 1 / width, 1 / height

    def with_pixels(self, pixels: Array) -> "Page":
        """New values of the same kind, to be stored as the old ones were."""
        return replace(self, pixels=pixels, indices=None)

    def __repr__(self) -> str:
        return brief_repr(self)


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """Every page of a file. `read_picture` returns one, and `write_image` takes one.

    Attributes
    ----------
    pages : tuple of Page
    stack : dict
        How many times (``"T"``) and slices (``"Z"``) the file says that its pages are, if it does.
    slice_spacing : float or None
        The distance between slices, in the pages' unit.
    grid : tuple of int
        The shape in which the pages lie, where it has several axes that are not times and slices.
    frame_interval : float or None
        The time between frames, in ``time_unit``.
    origin : dict
        ImageJ's entries on where its coordinates start, and which way they run.
    nifti_header : nibabel header or None
        Of a NIfTI file. It holds the affine, which places the voxels in the world.

    Examples
    --------
    >>> import mrf, numpy as np
    >>> mrf.Picture.from_array(np.zeros((5, 20, 30))).stack
    {'Z': 5}
    """

    pages: tuple[Page, ...]
    stack: dict[str, int] = field(default_factory=dict)
    slice_spacing: float | None = None
    grid: tuple[int, ...] = ()
    frame_interval: float | None = None
    time_unit: str | None = None
    origin: Mapping[str, Any] = field(default_factory=dict)
    nifti_header: Any = None

    @classmethod
    def from_array(
        cls, values: ArrayLike, channel_axis: int | Literal["auto"] | None = "auto"
    ) -> "Picture":
        """Leading axes become slices. By default a last axis of 3 or 4 is colour."""
        array = real_array(values, "the image")
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        if channel_axis == "auto":
            channel_axis = -1 if array.ndim > 2 and array.shape[-1] in (3, 4) else None
        if channel_axis is not None:
            array = np.moveaxis(array, channel_axis, -1)
        lattice = array.shape if channel_axis is None else array.shape[:-1]
        if not (1 if channel_axis is None else 2) <= len(lattice) <= 4:
            raise ValueError(f"an array of shape {array.shape} is not an image")
        leading = lattice[:-2]
        colour = channel_axis is None or array.shape[-1] in (3, 4)
        pages = tuple(Page(array[index], colour) for index in np.ndindex(leading))
        return cls(pages, dict(zip("TZ"[2 - len(leading) :], leading, strict=True)))

    @property
    def uniform(self) -> bool:
        """Whether the pages agree in shape and dtype, so that they stack."""
        return len({(page.pixels.shape, page.pixels.dtype) for page in self.pages}) == 1

    @property
    def channel_axis(self) -> int | None:
        """What `mrf.denoise` and `mrf.segment` need to be told of `array`."""
        return -1 if self.pages[0].pixels.ndim == 3 else None

    @property
    def array(self) -> Array:
        """Pages first and channels last. Pages that differ come as an object array of arrays."""
        pages = [page.pixels for page in self.pages]
        if not self.uniform:
            return np.fromiter(pages, dtype=object)
        leading = self.grid or tuple(self.stack.values()) or (len(pages),) * (len(pages) > 1)
        return np.asanyarray(stacked(pages), order="C").reshape(leading + pages[0].shape)

    def __repr__(self) -> str:
        return f"Picture(pages={len(self.pages)}, stack={self.stack}, first={self.pages[0]})"
