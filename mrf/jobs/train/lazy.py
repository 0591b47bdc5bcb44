"""Dask arrays: read only the marked regions to train, and label overlapping blocks on demand."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrf.arrays import Shape, Window, tiles
from mrf.checks import Array, real_array
from mrf.fields.taught.exposure import Exposure
from mrf.fields.taught.features import LEVELS, cell_factors
from mrf.imaging.lazy import first_regions, prepare_lazily
from mrf.imaging.prepare import PreparedImage, prepare
from mrf.imaging.sample import Piece, stacked
from mrf.imaging.solve import Inference
from mrf.imaging.tiling import Answers, Lazy, over_blocks
from mrf.inference.methods import WITHOUT_MARGINALS
from mrf.jobs.segment.segmentation import Segmentation, class_values
from mrf.jobs.train.taught import Taught
from mrf.models import Model
from mrf.result import label_probabilities

_OVERLAP = 6  # cells of the pyramid's last level; a pixel farther off has next to no say
_REGION = 1 << 22  # pixels
_MOST_REGIONS = 16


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

    lazy = prepare_lazily(image, axis, mask)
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
        pixels, inside, marks = dask.compute(*lazy.cut(outer), strokes[outer])
        pixels = real_array(pixels, "image")
        inside = np.ones(marks.shape, bool) if inside is None else inside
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

    lazy = prepare_lazily(image, axis, mask)
    job = _Job(taught, steps, coupling, replace(inference, progress=None))
    exposure = dask.delayed(job.exposure)([tuple(each) for each in first_regions(lazy)])
    count = len(taught.classes)
    labels, marginals = over_blocks(
        job.solved,
        lazy,
        exposure,
        outputs=[(class_values(taught.classes).dtype, ()), (np.float32, (count,))],
        margins=_depths(steps),
        cells=cell_factors(LEVELS, steps),  # so that each block sees the whole array's pyramid
        rng=inference.rng,
    )
    return _LazySegmentation(
        labels=labels,
        marginals=None if inference.method in WITHOUT_MARGINALS else marginals,
        method=inference.method,
        sweeps=0,
        converged=None,
        classes=taught.classes,
        object_classes=tuple(taught.classes.tolist()),
        likelihood="taught",
        means=np.full(count if axis is None else (count, len(lazy.planes)), np.nan),
        noise=None,
        coupling=coupling,
        _field=_LazyField(job, lazy, exposure),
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

    def prepared(self, piece: Piece) -> PreparedImage | None:
        """None if no pixel takes part."""
        present = piece.present
        planes = real_array(piece.planes, "image")
        return prepare(planes, 0, present, self.steps) if present.any() else None

    def exposure(self, regions: list[tuple[Array, Array | None]]) -> Exposure:
        sample = self.prepared(stacked([Piece(*each) for each in regions]))
        if sample is None:
            return self.taught.histograms[0].to_own_units.inverse()
        return self.taught.exposure(sample)

    def solved(
        self, block: Piece, _: Window, rng: np.random.Generator, exposure: Exposure
    ) -> Answers:
        """A block's labels and marginals."""
        values = class_values(self.taught.classes)
        if (image := self.prepared(block)) is None:
            nothing = np.zeros((*block.shape, len(values) - 1), np.float32)
            return np.full(block.shape, values[-1]), nothing
        field = self.taught.field(image, exposure, self.steps, self.coupling)
        result = replace(self.inference, rng=rng).run(field)
        marginals = None if result.marginals is None else label_probabilities(result)
        return values[result.labels], marginals


@dataclass(frozen=True, eq=False)
class _LazyField:
    """Reads the whole array, if a result's ``model`` is asked for."""

    job: _Job
    image: Piece
    exposure: Any

    @property
    def shape(self) -> Shape:
        return self.image.shape

    def model(self, window: Window) -> Model:
        planes, mask = self.image
        inside = np.ones(self.shape, bool) if mask is None else mask
        image = prepare(real_array(planes, "image"), 0, inside, self.job.steps)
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


def _depths(steps: tuple[float, ...]) -> Shape:
    return tuple(_OVERLAP * cell for cell in cell_factors(LEVELS, steps))
