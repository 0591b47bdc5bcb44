"""Dask arrays: read only the marked regions to train, and label overlapping blocks on demand."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import getitem
from typing import Any

import numpy as np

from mrf.arrays import Shape, Window, tiles
from mrf.checks import Array, real_array
from mrf.fields.taught.exposure import Exposure
from mrf.fields.taught.features import LEVELS, cell_factors
from mrf.imaging.prepare import PreparedImage, prepare
from mrf.imaging.solve import Inference
from mrf.inference.methods import WITHOUT_MARGINALS
from mrf.jobs.segment.segmentation import Segmentation, class_values
from mrf.jobs.train.taught import Taught
from mrf.models import Model
from mrf.result import label_probabilities

Lazy = Any
"""A Dask array. Dask is optional, so its type is not named."""

_OVERLAP = 6  # cells of the pyramid's last level; a pixel farther off has next to no say
_REGION = 1 << 22  # pixels
_MOST_REGIONS = 16
_PIECES = 4  # along each axis, of the sample of a larger array from which its exposure is found


def marked_regions(
    image: Lazy,
    strokes: Any,
    mask: Any,
    axis: int | None,
    steps: tuple[float, ...],
    unmarked: int | None,
) -> list[tuple[Array, Array, Array]]:
    """The pixels, the strokes and the mask of some tiles that hold strokes, with their margins."""
    import dask

    image, mask = _checked(image, mask, axis)
    pieces = tiles(strokes.shape, _REGION, _depths(steps))
    values = dask.compute(*(np.unique(strokes[each.core]) for each in pieces))
    own_tiles: dict[int, list[int]] = {}
    for number, found in enumerate(values):
        for value in set(found.tolist()) - {unmarked}:
            own_tiles.setdefault(value, []).append(number)
    # Every class gets its part of the regions, from all over the array.
    most = max(_MOST_REGIONS // max(len(own_tiles), 1), 1)
    chosen = {number for own in own_tiles.values() for number in own[:: math.ceil(len(own) / most)]}
    regions = []
    for number in sorted(chosen):
        outer = pieces[number].outer
        pixels, marks, inside = dask.compute(image[:, *outer], strokes[outer], mask[outer])
        pixels = real_array(pixels, "image")
        regions.append((pixels[0] if axis is None else np.moveaxis(pixels, 0, axis), marks, inside))
    return regions


def segment_lazily(
    taught: Taught,
    image: Lazy,
    axis: int | None,
    mask: Any,
    steps: tuple[float, ...],
    coupling: float,
    inference: Inference,
    spacing: tuple[float, ...] | None,
) -> Segmentation:
    import dask
    import dask.array as da

    image, mask = _checked(image, mask, axis)
    # Blocks start on cells of the pyramid, so that each sees the pyramid of the whole array.
    depths, cells = _depths(steps), cell_factors(LEVELS, steps)
    chunks = tuple(map(_aligned, mask.chunks, cells, depths))
    depths = tuple(depth * (len(own) > 1) for depth, own in zip(depths, chunks, strict=True))
    job = _Job(
        taught,
        steps,
        coupling,
        replace(inference, progress=None),
        int(inference.rng.integers(2**63)),
        chunks,
        depths,
    )
    exposure = dask.delayed(job.exposure)(_sample(image), _sample(mask[None]))
    answers = da.map_blocks(
        job.solved,
        da.overlap.overlap(image.rechunk((-1, *chunks)), (0, *depths), "none"),
        da.overlap.overlap(mask.rechunk(chunks), depths, "none"),
        exposure,
        chunks=((1,), *chunks),
        meta=np.empty((0,) * image.ndim, object),
    )
    dtype, count = class_values(taught.classes).dtype, len(taught.classes)
    labels = answers.map_blocks(getitem, 0, meta=np.empty((0,) * image.ndim, dtype))[0]
    by_class = answers.map_blocks(
        getitem, 1, chunks=((count,), *chunks), meta=np.empty((0,) * image.ndim, np.float32)
    )
    return _LazySegmentation(
        labels=labels,
        marginals=None if inference.method in WITHOUT_MARGINALS else da.moveaxis(by_class, 0, -1),
        method=inference.method,
        sweeps=0,
        converged=None,
        classes=taught.classes,
        object_classes=tuple(taught.classes.tolist()),
        likelihood="taught",
        means=np.full(count if axis is None else (count, len(image)), np.nan),
        noise=None,
        coupling=coupling,
        _field=_LazyField(job, image, mask, exposure),
        _image=None,
        _bias=None,
        _channel_axis=axis,
        _spacing=spacing,
    )


@dataclass(frozen=True, eq=False)
class _Job:
    taught: Taught
    steps: tuple[float, ...]
    coupling: float
    inference: Inference
    seed: int
    chunks: tuple[Shape, ...]
    depths: Shape

    def prepared(self, pixels: Array, mask: Array) -> PreparedImage | None:
        """None if no pixel takes part."""
        pixels = real_array(pixels, "image")
        is_present = mask & ~np.isnan(pixels).any(axis=0)
        return prepare(pixels, 0, is_present, self.steps) if is_present.any() else None

    def exposure(self, pixels: Array, mask: Array) -> Exposure:
        sample = self.prepared(pixels, mask[0])
        if sample is None:
            return self.taught.histograms[0].to_own_units.inverse()
        return self.taught.exposure(sample)

    def solved(
        self, pixels: Array, mask: Array, exposure: Exposure, block_id: Shape = ()
    ) -> list[Any]:
        """A block's labels and marginals, less the overlap, each with a first axis of its own."""
        core = tuple(
            slice(depth * (index > 0), depth * (index > 0) + sizes[index])
            for index, sizes, depth in zip(block_id[1:], self.chunks, self.depths, strict=True)
        )
        values = class_values(self.taught.classes)
        if (image := self.prepared(pixels, mask)) is None:
            shape = mask[core].shape
            return [
                np.full((1, *shape), values[-1]),
                np.zeros((len(values) - 1, *shape), np.float32),
            ]
        field = self.taught.field(image, exposure, self.steps, self.coupling)
        result = replace(self.inference, rng=np.random.default_rng([self.seed, *block_id])).run(
            field
        )
        if result.marginals is None:
            return [values[result.labels[core]][None], None]
        return [
            values[result.labels[core]][None],
            np.moveaxis(label_probabilities(result)[core], -1, 0),
        ]


@dataclass(frozen=True, eq=False)
class _LazyField:
    """Reads the whole array, if a result's ``model`` is asked for."""

    job: _Job
    image: Lazy
    mask: Lazy
    exposure: Any

    @property
    def shape(self) -> Shape:
        return self.mask.shape

    def model(self, window: Window) -> Model:
        image = prepare(real_array(self.image, "image"), 0, self.mask, self.job.steps)
        field = self.job.taught.field(
            image, self.exposure.compute(), self.job.steps, self.job.coupling
        )
        return field.model(window)

    def start(self, window: Window) -> None:
        """As for the field in memory."""


class _LazySegmentation(Segmentation):
    @cached_property
    def _totals(self) -> tuple[list[int], float | None]:
        import dask

        counts = [(self.labels == value).sum() for value in self.classes.tolist()]
        right = None if self.marginals is None else self.marginals.max(axis=-1).sum(dtype=float)
        counts, right = dask.compute(counts, right)
        return list(map(int, counts)), None if right is None else float(right)


def _checked(image: Lazy, mask: Any, axis: int | None) -> tuple[Lazy, Lazy]:
    """The image with its channels first, and a mask of booleans."""
    import dask.array as da

    if not math.prod(image.shape) > 0:
        raise ValueError(f"image must have a known shape and not be empty, but has {image.shape}")
    real_array(np.zeros(1, image.dtype), "image")
    image = image[None] if axis is None else da.moveaxis(image, axis, 0)
    if mask is None:
        return image, da.ones(image.shape[1:], dtype=bool, chunks=image.chunks[1:])
    mask = da.asarray(mask)
    if mask.shape != image.shape[1:]:
        raise ValueError(f"mask has shape {mask.shape}, but the image has {image.shape[1:]}")
    return image, mask.astype(bool).rechunk(image.chunks[1:])


def _depths(steps: tuple[float, ...]) -> Shape:
    return tuple(_OVERLAP * cell for cell in cell_factors(LEVELS, steps))


def _aligned(sizes: Shape, cell: int, depth: int) -> Shape:
    """Blocks about as large as the caller's, but whole cells, and wide beside their overlap."""
    side, length = max(round(max(sizes) / cell) * cell, 2 * depth), sum(sizes)
    count = max(1, (length - depth) // side + 1)
    return (side,) * (count - 1) + (length - side * (count - 1),)


def _sample(planes: Lazy) -> Lazy:
    """All of a small array, or some evenly spread pieces of a large one, side by side."""
    import dask.array as da

    if math.prod(planes.shape[1:]) <= _REGION:
        return planes
    side = int(_REGION ** (1 / (planes.ndim - 1))) // _PIECES
    for axis, length in enumerate(planes.shape[1:], start=1):
        if length > side * _PIECES:
            starts = (length * (2 * np.arange(_PIECES) + 1) // _PIECES - side) // 2
            pieces = [planes[(slice(None),) * axis + (slice(at, at + side),)] for at in starts]
            planes = da.concatenate(pieces, axis)
    return planes
