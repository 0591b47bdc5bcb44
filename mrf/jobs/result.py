"""What the results of the jobs have in common."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mrf.arrays import whole
from mrf.checks import Array
from mrf.imaging.solve import Field
from mrf.models import Model
from mrf.result import brief_repr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JobResult:
    """The answer of a job.

    Attributes
    ----------
    labels : array of signed integers
    marginals : array of float32, or None
        Those of ``model`` under ``method``. ICM and the graph cut have none.
    method : str
    sweeps : int
        The sweeps that the method ran; for a sampler, those that it kept.
    converged : bool or None
        Whether the method's stopping rule was met; None where it has none.
    model : Ising or Potts
        The field that was solved. It is built again when it is first read, to save memory.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.segment(mrf.read_image(mrf.sample("nuclei")), method="icm")
    >>> isinstance(result, mrf.JobResult), result.method, result.marginals is None
    (True, 'icm', True)
    """

    labels: Array
    marginals: Array | None
    method: str
    sweeps: int
    converged: bool | None
    _field: Field = field(repr=False)

    @cached_property
    def model(self) -> Model:
        return self._field.model(whole(self._field.shape))

    def summary(self) -> dict[str, Any]:
        """Everything but the images, in types that JSON can hold."""
        return {"method": self.method, "sweeps": self.sweeps, "converged": self.converged}

    def __repr__(self) -> str:
        return brief_repr(self)
