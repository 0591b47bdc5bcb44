"""A conditional random field whose potentials a network reads off the image.

    p(x | image) ∝ exp(Σ h[i]·x[i] + Σ_edges J[i, j]·x[i]·x[j]),   x = +1 on an object

The network takes objects to be brighter than their ground, so it reads either the image or its
negative. A volume is read slice by slice, and its slices are coupled as its pixels are.
"""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Window
from mrf.fields.trained.inputs import Scaling
from mrf.fields.trained.network import MAX_COUPLING, Context
from mrf.fields.trained.reader import Plane, Reader
from mrf.imaging.colour import grey_direction
from mrf.imaging.crop import Crop
from mrf.imaging.prepare import PreparedImage
from mrf.models import Ising
from mrf.runtime.threads import parallel_map

_PRIOR_LOG_ODDS_OF_DARK_WRITING = 2.0  # a round value, which was not tuned
# Most training images hold objects, which makes the network too ready to see some in noise. This
# is taken off its log odds that there are any. The value for pages was chosen on blank crops of
# real scans, and the benchmark topic `segment_ablations` measures both.
_EXCESS_LOG_ODDS = {"scenes": 0.8, "pages": 1.5}


@dataclass(frozen=True, eq=False)
class TrainedField:
    reader: Reader
    contexts: dict[Plane, Context]
    coupling: float | None
    """One J in place of the network's."""
    object_label: int
    pins_missing_pixels: bool = False
    """To label 1, in place of masking them out."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reader.image.shape

    @property
    def largest_coupling(self) -> float:
        return MAX_COUPLING if self.coupling is None else self.coupling

    def model(self, window: Window) -> Ising:
        axes, image = self.reader.axes, self.reader.image
        field, down, across = self.reader.potentials(self.contexts, window)
        if self.object_label == 0:
            np.negative(field, out=field)
        by_axis: list = [down, across] if self.coupling is None else [self.coupling] * 2
        if len(axes) == 3:
            by_axis.insert(0, sum(by_axis) / 2 / image.spacing[axes[0]])
        couplings = [by_axis[axes.index(axis)] for axis in range(len(axes))]
        mask = None if image.mask is None else image.mask[window]
        if self.pins_missing_pixels and mask is not None:
            return Ising(np.where(mask, field, np.float32(np.inf)), couplings)
        return Ising(field, couplings, mask=mask)

    def start(self, window: Window) -> None:
        """The couplings are weak, so every method's own start will do."""


def scene_field(image: PreparedImage, coupling: float | None) -> TrainedField:
    """Label 1 is the brighter class."""
    points = image.sample().crop.points
    direction = grey_direction(points)
    scaling = Scaling.of_scene(direction @ points)
    reader = Reader(image, "scenes", direction, scaling)
    is_bright = reader.log_odds_against(reader.negated()) > 0
    reader = reader if is_bright else reader.negated()
    return TrainedField(reader, _contexts(reader), coupling, object_label=int(is_bright))


def page_field(
    image: PreparedImage, sample: Crop, black: float, coupling: float | None
) -> TrainedField:
    """Label 0 is the writing, which is taken to be dark unless the page shows otherwise."""
    grid = np.where(sample.inside, sample.values[0], np.nan)
    dark, light = (
        Reader(image, "pages", np.ones(1), Scaling.of_page(grid, black, is_light=is_light))
        for is_light in (False, True)
    )
    reader = light if light.log_odds_against(dark) > _PRIOR_LOG_ODDS_OF_DARK_WRITING else dark
    return TrainedField(reader, _contexts(reader), coupling, 0, pins_missing_pixels=True)


def black_level(image: PreparedImage, sample: Crop) -> float:
    """On the normalised scale: the value 0, or the least value if that is negative."""
    (median,), (scale,) = image.units
    return min(-float(median) / float(scale), float(sample.points.min()))


def _contexts(reader: Reader) -> dict[Plane, Context]:
    planes = list(np.ndindex(reader.shape[:-2]))
    contexts = zip(planes, parallel_map(reader.context, planes), strict=True)
    excess = _EXCESS_LOG_ODDS[reader.weights]
    return {at: own._replace(presence=own.presence - excess) for at, own in contexts}
