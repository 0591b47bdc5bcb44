"""What `denoise` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mrf.arrays import whole
from mrf.checks import Array
from mrf.fields.two_level.posterior import Posterior
from mrf.jobs.result import JobResult
from mrf.lattice import Offset
from mrf.learning.noise import Noise
from mrf.models import Ising

if TYPE_CHECKING:
    from mrf.jobs.denoise.steps import Learned


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Denoised(JobResult):
    """What `denoise` returns. For a Dask array, its arrays are lazy too.

    A photograph has only ``image``, ``std``, ``kind``, ``noise`` and ``learned``. The rest
    are None.

    Attributes
    ----------
    image : array
        The restored image, in the input's shape, dtype and scale. A photograph of small integers,
        such as photon counts, comes back in floats where rounding would cost over 0.5 dB.
    std : array or None
        For a photograph, the posterior standard deviation of each value of ``image``.
    kind : "binary" or "photo"
    noise : Flip or Gaussian
        As learned or given. For a photograph it is the white noise of the same root mean square,
        and ``summary()`` has the whole noise model.
    learned : TwoLevelField or PatchField
        The whole fitted model. For two levels, ``learned.model(image)`` is the `Ising` posterior
        of any image, and ``learned.patterns`` is the prior over 3×3 windows, if there is one.
    labels : array of int8
        0 for dark, 1 for bright, and -1 outside the mask.
    marginals : array of float32, or None
        Each pixel's probability of being bright. ICM and the graph cut give none.
    model : Ising
        The posterior under the pairwise prior. Where ``summary()["prior"]`` is "pairwise",
        ``marginals`` are those of this model under ``method``. Where it is "patterns", they are
        those of ``learned.patterns``, which no `Ising` can hold, and this is the model that those
        patterns were learned from. Reading it loads the whole of a Dask array.
    levels : (dark, bright)
        Numbers, or lists of channels.
    offsets, coupling : tuples
        The edge directions of ``model``, and the coupling J along each.
    method, sweeps, converged
        The inference that ran, and how it ended. A Dask array's blocks are solved later, so it has
        no ``converged``, and only the ``sweeps`` planned for a sampler.

    Examples
    --------
    >>> import mrf, numpy as np
    >>> noisy = mrf.corrupt(np.tri(48, dtype=bool), mrf.Flip(0.1))
    >>> result = mrf.denoise(noisy, method="mean_field")
    >>> result.levels, result.summary()["prior"]
    ((False, True), 'pairwise')
    >>> result.marginals.shape == result.model.shape
    True
    """

    image: Array
    kind: str
    noise: Noise
    learned: "Learned"
    std: Array | None
    # A photograph has none of these.
    labels: Array | None  # type: ignore[assignment]
    method: str | None  # type: ignore[assignment]
    sweeps: int | None  # type: ignore[assignment]
    _field: Posterior | None = field(repr=False)  # type: ignore[assignment]

    @cached_property
    def model(self) -> Ising | None:  # type: ignore[override]
        return None if self._field is None else self._field.model(whole(self._field.shape))

    @property
    def levels(self) -> tuple[Any, Any] | None:
        return getattr(self.learned, "levels", None)

    @property
    def offsets(self) -> tuple[Offset, ...] | None:
        return getattr(self.learned, "offsets", None)

    @property
    def coupling(self) -> tuple[float, ...] | None:
        return getattr(self.learned, "couplings", None)

    def summary(self) -> dict[str, Any]:
        """What was decided and learned, in types that JSON can hold."""
        solved = super().summary() if self.method else {}
        return {"kind": self.kind, **solved, **self.learned.summary(), "noise": repr(self.noise)}
