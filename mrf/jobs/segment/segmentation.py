"""What `segment` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.fields.bias import BiasField
from mrf.imaging.prepare import PreparedImage
from mrf.jobs.result import JobResult

_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Segmentation(JobResult):
    """An image's labels, how sure each is, and what its classes look like. A `JobResult`.

    Attributes
    ----------
    labels : array of signed integers
        A value of ``classes`` at each pixel, and -1 where a pixel takes no part.
    marginals : array of float32, or None
        Each class's probability, along a last axis in the order of ``classes``; 0 where a pixel
        takes no part. The model's label k stands for ``classes[k]``.
    classes : array
        0..K-1 from dark to bright; the strokes' values; or 0 outside and 1 inside a box's object.
    likelihood : str
        "trained", "gaussian", or "marks" for strokes and boxes.
    means : array
        Each class's value on the image's scale, with a last axis for any channels. It is NaN for
        a class with no pixels.
    noise : array or None
        Without marks: the standard deviation about each of ``means``.
    background : array or None
        Without marks, under a bias field: the value that the largest class has at each pixel.
    coupling : float
        The Ising J between nearest neighbours, within a flat area. Of a trained field, the largest.
    """

    classes: Array
    likelihood: str
    means: Array
    noise: Array | None
    coupling: float
    _image: PreparedImage = field(repr=False)
    _bias: BiasField | None = field(repr=False)
    _channel_axis: int | None = field(repr=False)

    @property
    def indices(self) -> Array:
        """The labels as places in ``classes``, as the model numbers them; -1 outside the mask."""
        places = np.full(self.labels.shape, -1, np.int8)
        for place, value in enumerate(self.classes.tolist()):
            np.copyto(places, place, where=self.labels == value)
        return places

    @cached_property
    def background(self) -> Array | None:
        if self._bias is None:
            return None
        image, across = self._image, (slice(None), *(None,) * self.labels.ndim)
        medians, ranges = image.units
        level = (self.means[np.argmax(self._counts)] - medians) / ranges
        bias = self._bias.on_grid(tuple(map(np.arange, image.shape))).astype(image.precision)
        bias *= (ranges * (1 + self._bias.gains * level))[across]
        bias += (medians + ranges * level)[across]
        axis = self._channel_axis
        return bias[0] if axis is None else np.moveaxis(bias, 0, axis)

    def summary(self) -> dict[str, Any]:
        total = sum(self._counts)
        return {
            "classes": self.classes.tolist(),
            "classes_found": int(np.count_nonzero(self._counts)),
            "shares": [count / total for count in self._counts],
            "means": _listed(self.means),
            "noise": None if self.noise is None else _listed(self.noise),
            "uneven_light": None if self.noise is None else self._bias is not None,
            "padding_share": self._image.padding_share or None,
            "likelihood": self.likelihood,
            "coupling": self.coupling,
            **super().summary(),
            "expected_error": self._expected_error(total),
        }

    @cached_property
    def _counts(self) -> list[int]:
        return [int(np.count_nonzero(self.labels == value)) for value in self.classes.tolist()]

    def _expected_error(self, total: int) -> float | None:
        if self.marginals is None:
            return None
        rows, right = self.marginals.reshape(-1, len(self.classes)), 0.0
        for first in range(0, len(rows), _BLOCK):
            best = np.maximum.reduce(list(rows[first : first + _BLOCK].T))
            right += float(best.sum(dtype=np.float64))
        return max(1 - right / total, 0.0)


def _listed(values: Array) -> list[Any]:
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
