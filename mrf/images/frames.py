"""A file cut into the arrays that a job sees, and the job's answers put back into pages."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.images.missing import missing_sites, missing_values
from mrf.images.picture import Page, Picture, stacked
from mrf.images.reader import read_picture

_PRINT_UNITS = (None, "inch", "cm", "m")


@dataclass(frozen=True, eq=False)
class Frame:
    """One page, or the pages of one volume."""

    pages: tuple[Page, ...]
    is_volume: bool = False
    slice_spacing: float | None = None
    affine: Array | None = None
    """From a NIfTI file's voxels to the world."""

    @property
    def pixels(self) -> Array:
        """The values, without alpha. Grey that was saved as RGB has no channel axis.

        Where the file has no data, floats are NaN and integers are masked.
        """
        return self._stacked([self._values(page) for page in self.pages])

    @property
    def pixels_with_alpha(self) -> Array:
        return self._stacked([page.pixels for page in self.pages])

    @property
    def missing(self) -> Array:
        """True at the sites where any channel is NaN or masked."""
        return missing_sites(self.pixels, self.shape)

    @property
    def alpha(self) -> Array | None:
        if not self.pages[0].has_alpha:
            return None
        return self._stacked([np.ma.getdata(page.pixels)[..., -1] for page in self.pages])

    @property
    def indices(self) -> Array | None:
        """The palette indices, where the file has a palette. Label images often do."""
        indices = [page.indices for page in self.pages if page.indices is not None]
        return self._stacked(indices) if len(indices) == len(self.pages) else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The lattice's shape, so without channels."""
        plane = self.pages[0].pixels.shape[:2]
        return (len(self.pages), *plane) if self.is_volume else plane

    @cached_property
    def channel_axis(self) -> int | None:
        first = self.pages[0]
        if not first.colour or first.channels < 3:
            return -1 if first.pixels.ndim == 3 and not first.has_alpha else None
        for step in (64, 1):  # every 64th row is enough to find colour in most pictures
            for page in self.pages:
                red, green, blue = (page.pixels[::step, :, index] for index in range(3))
                if not (np.array_equal(red, green) and np.array_equal(red, blue)):
                    return -1
        return None

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The distance between sites along each axis, where the file states it."""
        size = self.pages[0].pixel_size
        if size is None or not self.is_volume:
            return size
        return (self.slice_spacing, *size) if self.slice_spacing else None

    @property
    def labels(self) -> Array:
        """Of a label image: its palette indices, whatever colours they have, or else its values."""
        indices = self.indices
        return self.pixels if indices is None else indices

    def arguments(self, mask: Array | None = None, spacing: Any = None) -> dict[str, Any]:
        """What a job needs to be told. Transparent pixels are taken out of the mask."""
        if (alpha := self.alpha) is not None and not alpha.all():
            mask = (alpha != 0) & (True if mask is None else mask)
        own = self.spacing
        # Dots per inch are usually a printer's setting, by which a taught model must not scale.
        if own and len(set(own)) == 1 and len(own) == 2 and self.pages[0].unit in _PRINT_UNITS:
            own = None
        return {
            "image": self.pixels,
            "channel_axis": self.channel_axis,
            "mask": mask,
            "spacing": spacing or own,
        }

    def restored(self, pixels: Array) -> list[Page]:
        """Pages like the file's own, alpha and all, from an array like `pixels`."""
        pages = []
        for page, plane in zip(self.pages, self._planes(pixels), strict=True):
            if page.no_data is not None and page.pixels.dtype.kind != "f":
                plane = as_integers(plane, page.pixels.dtype)
            if plane.shape != page.pixels.shape:
                whole = np.array(page.pixels, plane.dtype)
                whole[..., : page.channels - page.has_alpha] = np.atleast_3d(plane)
                plane = whole
            pages.append(with_same_gaps(page, plane))
        return pages

    def derived(self, values: Array, colour: bool = True) -> list[Page]:
        """Pages of some other quantity on the same lattice. They keep their size and place."""
        bitmap = values.dtype == bool
        return [
            replace(
                Page(plane, colour),
                pixel_size=page.pixel_size,
                unit=page.unit,
                georeference=page.georeference,
                min_is_white=bitmap and page.min_is_white,
            )
            for page, plane in zip(self.pages, self._planes(values), strict=True)
        ]

    def _values(self, page: Page) -> Array:
        if self.channel_axis is None:
            return page.pixels[..., 0] if page.pixels.ndim == 3 else page.pixels
        return page.pixels[..., :-1] if page.has_alpha else page.pixels

    def _stacked(self, planes: list[Array]) -> Array:
        return stacked(planes) if self.is_volume else planes[0]

    def _planes(self, values: Array) -> list[Array]:
        return list(values) if self.is_volume else [values]


def with_same_gaps(page: Page, pixels: Array) -> Page:
    """A page with new values, which has data exactly where the old one had."""
    if page.no_data is None:
        return page.with_pixels(pixels)
    return page.with_pixels(np.ma.MaskedArray(pixels, missing_values(page.pixels)))


def as_integers(values: Array, dtype: np.dtype) -> Array:
    """A job may answer in floats for integers with gaps, since it marks the gaps with NaN."""
    values = np.ma.getdata(values)
    if values.dtype.kind != "f":
        return values
    limits = np.iinfo(dtype)
    highest = np.nextafter(limits.max + 1.0, 0)  # float64 rounds the greatest 64-bit integer up
    return np.rint(np.nan_to_num(values.astype(float))).clip(limits.min, highest).astype(dtype)


def read_frames(path: Path, volume: bool | None = None) -> tuple[Picture, list[Frame]]:
    """A file as pages or as volumes. With None, it holds volumes if it says that it has slices."""
    picture = read_picture(path)
    if volume and path.suffix.lower() == ".npy" and picture.array.ndim == 3:
        picture = Picture.from_array(picture.array, channel_axis=None)
    pages, header = picture.pages, picture.nifti_header
    is_placed = header is not None and (header["sform_code"] or header["qform_code"])
    affine = header.get_best_affine() if is_placed else None
    if len(pages) == 1 or not ("Z" in picture.stack if volume is None else volume):
        return picture, [Frame((page,), affine=affine) for page in pages]
    if not picture.uniform:
        raise ValueError(f"{path} is no volume: its pages differ in size or depth")
    depth = picture.grid[-1] if picture.grid else picture.stack.get("Z", len(pages))
    volumes = (pages[start : start + depth] for start in range(0, len(pages), depth))
    return picture, [Frame(each, True, picture.slice_spacing, affine) for each in volumes]


def read_frame(path: Path) -> Frame:
    """A file that must be one image or one volume, so that any pages are slices."""
    _, frames = read_frames(path, volume=None if path.suffix.lower() == ".npy" else True)
    if len(frames) > 1:
        raise ValueError(f"{path} holds {len(frames)} volumes, and must hold one")
    return frames[0]


def read_arguments(path: str | os.PathLike[str], *, volume: bool | None = None) -> dict[str, Any]:
    """An image file as the commands pass it to `segment`, `train`, `compare` or a `Segmenter`.

    Alpha becomes the mask, and grey that was saved as RGB becomes grey again.

    Parameters
    ----------
    path : path
        A file of one image or one volume.
    volume : bool, optional
        True takes the pages of a file that does not say what they are as the slices of a volume.

    Returns
    -------
    dict
        ``image``, ``channel_axis``, ``mask`` and ``spacing``.

    Examples
    --------
    >>> import mrf
    >>> mrf.segment(**mrf.read_arguments(mrf.sample("coffee"))).labels.shape
    (300, 450)
    """
    frames = read_frames(Path(path), volume)[1]
    if len(frames) > 1:
        raise ValueError(f"{path} holds {len(frames)} images; if they are slices, pass volume=True")
    return frames[0].arguments()


def read_matching(path: Path, frames: list[Frame], *, shared: bool = True) -> list[Frame]:
    """A mask, a truth or strokes, with a frame for each of an image's.

    If ``shared``, a single page or a single volume serves them all.
    """
    _, found = read_frames(path, frames[0].is_volume)
    pages = tuple(_unmarked_gaps(page) for frame in found for page in frame.pages)
    wanted = [page for frame in frames for page in frame.pages]
    if len(pages) not in (len(wanted), *((1, len(frames[0].pages)) if shared else ())):
        raise ValueError(f"{path} has {len(pages)} pages, but the image has {len(wanted)}")
    pages *= len(wanted) // len(pages)
    for page, model in zip(pages, wanted, strict=True):
        if page.pixels.shape[:2] != model.pixels.shape[:2]:
            ours, theirs = ("×".join(map(str, each.pixels.shape[1::-1])) for each in (page, model))
            raise ValueError(f"{path} is {ours} pixels, but the image is {theirs}")
    _check_directions(path, found[0].affine, frames[0].affine)
    depth = len(frames[0].pages)
    return [
        Frame(pages[index * depth : (index + 1) * depth], frame.is_volume)
        for index, frame in enumerate(frames)
    ]


def _check_directions(path: Path, affine: Array | None, other: Array | None) -> None:
    """Two NIfTI files of one shape can store the same head with an axis reversed or swapped."""
    if affine is None or other is None:
        return
    from nibabel import aff2axcodes

    ours, theirs = ("".join(map(str, aff2axcodes(each))) for each in (affine, other))
    if ours != theirs:
        raise ValueError(f"{path} has axes {ours}, but the image has {theirs}; reorient one")


def _unmarked_gaps(page: Page) -> Page:
    """Where a mask, a truth or strokes have no data, they are 0."""
    if page.no_data is None:
        return page
    missing = missing_values(page.pixels)
    pixels = np.where(missing, 0, np.ma.getdata(page.pixels))
    indices = None if page.indices is None else page.indices * (page.indices != page.no_data)
    return replace(page, pixels=pixels, indices=indices, no_data=None)


def read_masks(path: Path | None, frames: list[Frame]) -> list[Array | None]:
    """For each frame, True where a mask file is neither black nor transparent."""
    if path is None:
        return [None] * len(frames)

    def marked(frame: Frame) -> Array:
        lit = np.asarray(frame.pixels.reshape(*frame.shape, -1).any(axis=-1))
        return lit if frame.alpha is None else lit & (frame.alpha != 0)

    return [marked(frame) for frame in read_matching(path, frames)]
