"""What `binarize` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.models import Ising
from mrf.result import brief_repr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Binarized:
    """A page as ink and paper.

    Attributes
    ----------
    labels : array of int8
        0 for ink and 1 for paper.
    marginals : array or None
        P(paper), from the methods that give probabilities. Unlike the model's own marginals, they
        allow for doubt about its edges and pins.
    kind : str
        "scan"; "blank" if it holds no ink; "two-level" if it came back as it was.
    stroke_width, blur : float or None
        Of the typical stroke, in pixels; the blur is the standard deviation of its edges. Like
        ``contrast``, they are None where there is too little writing to measure.
    contrast : float or None
        The share of the paper's brightness that the typical stroke takes away.
    method : str
    coupling : float
        The Ising J between neighbours that no edge parts.
    model : Ising
        The posterior over the whole page. It is built when it is first read, which takes about
        as long again as the call.
    """

    labels: Array
    marginals: Array | None = None
    kind: str
    stroke_width: float | None = None
    contrast: float | None = None
    blur: float | None = None
    method: str
    coupling: float
    _build_model: Callable[[], Ising] = field(repr=False)

    @cached_property
    def model(self) -> Ising:
        return self._build_model()

    def summary(self) -> dict[str, Any]:
        """Everything but the arrays, ready for JSON, and the share of the page that is ink."""
        names = ("kind", "stroke_width", "contrast", "blur", "method", "coupling")
        ink = 1 - int(np.count_nonzero(self.labels)) / self.labels.size
        return {name: getattr(self, name) for name in names} | {"ink_share": ink}

    def __repr__(self) -> str:
        return brief_repr(self)
