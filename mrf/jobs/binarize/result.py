"""What `binarize` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.jobs.binarize.page import brightness
from mrf.jobs.result import JobResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Binarized(JobResult):
    """A page as ink and paper. A `JobResult`.

    Attributes
    ----------
    labels : array of int8
        0 for ink and 1 for paper. Missing pixels and padding are paper.
    marginals : array or None
        P(paper).
    kind : str
        "scan"; "blank" if it holds no ink; "two-level" if it came back as it was.
    inverted : bool
        Whether the writing was lighter than its ground.
    stroke_width, blur : float or None
        Of the typical stroke, in pixels; the blur is the standard deviation of its edges. Like
        ``contrast``, they are None where there is too little writing to measure.
    contrast : float or None
        The share of the paper's brightness that the typical stroke takes away.
    coupling : float
        The largest Ising J between neighbours.

    Examples
    --------
    >>> import mrf, numpy as np
    >>> result = mrf.binarize(np.full((64, 64), 200))
    >>> result.kind, result.summary()["ink_share"]
    ('blank', 0.0)
    """

    kind: str
    inverted: bool
    stroke_width: float | None
    contrast: float | None
    blur: float | None
    coupling: float
    _grey: Array = field(repr=False)

    def summary(self) -> dict[str, Any]:
        names = ("kind", "inverted", "stroke_width", "contrast", "blur", "coupling")
        ink = 1 - int(np.count_nonzero(self.labels)) / self.labels.size
        return (
            {name: getattr(self, name) for name in names} | super().summary() | {"ink_share": ink}
        )

    def score(self, truth: ArrayLike) -> dict[str, float]:
        """The F-measure of the ink, from 0 to 100, beside that of Otsu's threshold.

        Parameters
        ----------
        truth : array
            The same page with black ink on white paper.

        Returns
        -------
        dict
            ``f_measure`` and ``otsu_f_measure``.

        Examples
        --------
        >>> import mrf
        >>> page, truth = (mrf.read_image(mrf.sample(name)) for name in ("page", "page_truth"))
        >>> mrf.binarize(page).score(truth)["f_measure"] > 85
        True
        """
        from mrf.jobs.scores import f_measure, otsu_labels

        true, _ = brightness(real_array(truth, "truth"))
        if true.shape != self.labels.shape:
            raise ValueError(f"truth has shape {true.shape}, but the page has {self.labels.shape}")
        ink = true <= np.nanmax(true) / 2
        return {
            "f_measure": f_measure(self.labels == 0, ink),
            "otsu_f_measure": f_measure(otsu_labels(self._grey, 2) == 0, ink),
        }
