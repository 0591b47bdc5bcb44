"""What `segment` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.models import Model
from mrf.result import brief_repr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Segmentation:
    """An image's labels, how sure each is, and what was learned on the way.

    Attributes
    ----------
    labels : array of signed integers
        A value of ``classes`` at each pixel, and -1 outside the mask.
    marginals : array of float32
        Each class's probability, along a last axis in the order of ``classes``; 0 outside the mask.
    classes : array
        0..K-1 from dark to bright; the strokes' values; or 0 outside and 1 inside a box's object.
    means : array
        Each class's value on the image's scale, with a last axis for any channels. It is NaN for
        a class that the image has too few distinct values to fill.
    noise : array or None
        Unsupervised: the standard deviation about each of ``means``.
    background : array or None
        Unsupervised, under uneven light: the value that the largest class has at each pixel.
    coupling : float
        The Ising J between nearest neighbours. For strokes and boxes, that within a flat area.
    method : str
    model : Ising or Potts
        The field that was solved. Its label k stands for ``classes[k]``.
    """

    labels: Array
    marginals: Array
    classes: Array
    means: Array
    noise: Array | None = None
    background: Array | None = None
    coupling: float
    method: str
    model: Model = field(repr=False)

    @property
    def indices(self) -> Array:
        """The labels as places in ``classes``, as the model numbers them; -1 outside the mask."""
        places = np.full(self.labels.shape, -1, np.int8)
        for place, value in enumerate(self.classes.tolist()):
            np.copyto(places, place, where=self.labels == value)
        return places

    def summary(self) -> dict[str, Any]:
        """The classes and what was learned, in types that JSON can hold."""
        counts, sure = [], 0.0
        for place, value in enumerate(self.classes.tolist()):
            counts.append(np.count_nonzero(own := self.labels == value))
            sure += float(self.marginals[..., place].sum(where=own, dtype=np.float64))
        total = int(sum(counts))
        return {
            "classes": self.classes.tolist(),
            "shares": [float(count / total) for count in counts],
            "means": _listed(self.means),
            "noise": None if self.noise is None else _listed(self.noise),
            "uneven_light": None if self.noise is None else self.background is not None,
            "coupling": self.coupling,
            "method": self.method,
            "expected_error": max(1 - sure / total, 0.0),
        }

    def __repr__(self) -> str:
        return brief_repr(self)


def _listed(values: Array) -> list[Any]:
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
