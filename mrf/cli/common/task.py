"""One input file and its outputs. Each output is checked when it is asked for, before the work."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mrf.checks import Array
from mrf.cli.common.paths import FIGURES, Claims, is_folder
from mrf.images import WRITABLE, Page, Picture, check_format, format_fault, write_image
from mrf.images.endings import ending
from mrf.images.frames import Frame
from mrf.plumbing.figures import load_matplotlib
from mrf.result import Progress

_HOLD_ANYTHING = (".tif", ".tiff", ".npy", ".nii", ".nii.gz")


@dataclass
class ImageOutput:
    """Collects an answer for each frame. The file is written once all the work is done."""

    path: Path
    like: Picture
    convert: Callable[..., list[Page]]
    pages: list[Page] = field(default_factory=list)

    def add(self, frame: Frame, *answer: Array) -> None:
        self.pages += self.convert(frame, *answer)

    def write(self) -> bool:
        whole = len(self.pages) == len(self.like.pages)
        if whole:
            write_image(self.path, replace(self.like, pages=tuple(self.pages)))
        return whole


@dataclass
class FigureOutput:
    """Holds the figure of the first frame."""

    path: Path
    figure: Any = None

    def add(self, draw: Callable[[], Any]) -> None:
        if self.figure is None:
            self.figure = draw()

    def write(self) -> bool:
        from mrf.plots.style import save

        if self.figure is not None:
            save(self.figure, self.path)
        return self.figure is not None


@dataclass
class Task:
    """What a command's work sees of one input.

    Each method takes ``where``, an output option as the user typed it. If that is a folder, the
    file is named after the input and, unless it is the ``"output"``, after ``name`` too.
    """

    path: Path
    picture: Picture
    frames: list[Frame]
    progress: Progress
    stem: str
    many: bool
    claims: Claims
    outputs: dict[str, ImageOutput | FigureOutput] = field(default_factory=dict)

    def restored(self, where: str, dtype: DTypeLike | None = None) -> ImageOutput:
        """The input's own kind of image. ``add(frame, pixels)`` takes one like ``frame.pixels``."""
        like = self.picture
        if dtype is not None:
            blank = (_stand_in(page.pixels.shape, dtype) for page in like.pages)
            like = replace(like, pages=tuple(map(Page.with_pixels, like.pages, blank)))
        path = self._path(where, "output", like)
        if _is_lossy(path) and _two_valued(like.pages[0].pixels):
            raise ValueError(f"cannot write {path}: it would blur the two levels; use .png or .tif")
        return self._image("output", path, like, lambda frame, pixels: frame.restored(pixels))

    def derived(self, where: str, name: str, dtype: DTypeLike, channels: int = 1) -> ImageOutput:
        """Another picture of the same size, such as a bitmap: ``add(frame, array)``."""
        like = self._blank(dtype, channels)
        return self._image(name, self._path(where, name, like), like, Frame.derived)

    def labels(self, where: str, name: str = "output") -> ImageOutput:
        """``add(frame, labels, colours)`` takes labels from 0 to 255 and an RGB byte row for each.

        A viewer shows the colours, and the values are the labels, as palette indices.
        """
        like = self._blank(np.uint8)
        path = self._path(where, name, like)
        form = WRITABLE.get(path.suffix.lower())
        if _is_lossy(path) or path.suffix.lower() == ".webp":
            raise ValueError(f"cannot write {path}: it would not keep labels; use .png or .tif")

        def convert(frame: Frame, labels: Array, colours: Array) -> list[Page]:
            if labels.min() < 0 or labels.max() > 255:
                raise ValueError(f"cannot write {path}: labels must lie between 0 and 255")
            pages = frame.derived(labels.astype(np.uint8, copy=False))
            if not (form and form.palette):
                return pages
            return [
                replace(page, pixels=colours[page.pixels], palette=colours, indices=page.pixels)
                for page in pages
            ]

        return self._image(name, path, like, convert)

    def probabilities(self, where: str, name: str, channels: int = 1) -> ImageOutput:
        """``add(frame, values)`` takes 0 to 1: float32 in TIFF and .npy, else 0 to 255."""
        like = self._blank(np.uint8, channels, colour=False)
        path = self._path(where, name, like)
        floats = not format_fault(ending(path), self._blank(np.float32, channels, colour=False))

        def convert(frame: Frame, values: Array) -> list[Page]:
            if floats:
                return frame.derived(np.asarray(values, np.float32), colour=False)
            scaled = np.multiply(values, 255, dtype=np.float32)
            return frame.derived(np.rint(scaled, out=scaled).astype(np.uint8), colour=False)

        return self._image(name, path, like, convert)

    def figure(self, where: str, name: str = "figure") -> FigureOutput:
        """``add(draw)`` takes a function that returns a matplotlib figure."""
        path = self._path(where, name, None)
        if path.suffix.lower() not in FIGURES:
            raise ValueError(f"cannot write a figure to {path}; use .png, .pdf, .svg or .jpg")
        load_matplotlib()
        self.outputs[name] = output = FigureOutput(self.claims.claim(path))
        return output

    def _image(
        self, name: str, path: Path, like: Picture, convert: Callable[..., list[Page]]
    ) -> ImageOutput:
        check_format(path, like)
        self.outputs[name] = output = ImageOutput(self.claims.claim(path), like, convert)
        return output

    def _path(self, where: str, name: str, like: Picture | None) -> Path:
        if not is_folder(where, self.many):
            return Path(where)
        suffix = ".png"
        if like is not None:
            own = ending(self.path)
            kept = like is self.picture or own.lower() in _HOLD_ANYTHING
            choices = [own] * (kept and not _is_lossy(self.path)) + [".png", ".tif"]
            suffix = next((each for each in choices if not format_fault(each, like)), ".npy")
        return Path(where) / (self.stem + ("" if name == "output" else f"_{name}") + suffix)

    def _blank(self, dtype: DTypeLike, channels: int = 1, colour: bool = True) -> Picture:
        last = (channels,) if channels > 1 else ()
        shapes = (page.pixels.shape[:2] + last for page in self.picture.pages)
        pages = (Page(_stand_in(shape, dtype), colour) for shape in shapes)
        return replace(self.picture, pages=tuple(pages))


def _stand_in(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An answer to check formats against before there is one. It takes no memory."""
    return np.broadcast_to(np.ones((), dtype), shape)


def _is_lossy(path: Path) -> bool:
    return path.suffix.lower() in WRITABLE and WRITABLE[path.suffix.lower()].lossy


def _two_valued(pixels: Array) -> bool:
    low, high = pixels.min(), pixels.max()
    return np.count_nonzero(pixels == low) + np.count_nonzero(pixels == high) == pixels.size
