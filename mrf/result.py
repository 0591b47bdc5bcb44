"""What inference returns, and what a callback sees on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields

import numpy as np

from mrf.checks import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The answer of an inference method. Methods with more to say return a subclass.

    Attributes
    ----------
    labels : array of int8
        0..K-1, and -1 outside the mask. Where there are marginals, the most probable per site.
    marginals : array or None
        Ising: P(label 1), in the lattice's shape. Potts: one more axis of length K. They are 0
        outside the mask.
    log_z : float or None
        Exact, a bound or an estimate, as the method documents.
    sweeps : int
        Sweeps done; for a sampler, the kept ones.
    converged : bool or None
        Whether the stopping rule was met; None where the method cannot know.
    trace : array or None
        If asked for, the objective after each sweep: log Z's bound or estimate where the method
        has one, and otherwise the energy.
    """

    labels: Array
    marginals: Array | None = None
    log_z: float | None = None
    sweeps: int = 0
    converged: bool | None = None
    trace: Array | None = None

    def __repr__(self) -> str:
        return brief_repr(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SamplerResult(Result):
    """A sampler's `Result`.

    Attributes
    ----------
    sample : array of int8
        The last draw. Pass it as ``init`` to go on from there.
    r_hat : float or None
        With several chains: the largest split R-hat, of any one site and of two sums over the image
        (the labels, and the unlike neighbours). ``converged`` says whether it is below 1.1.
    ess : float or None
        How many independent draws the chains are worth together, for the slower of those sums.
    site_r_hat : array or None
        Each site's R-hat, which shows where the chains disagree.
    """

    sample: Array
    r_hat: float | None = None
    ess: float | None = None
    site_r_hat: Array | None = None


@dataclass(frozen=True)
class Sweep:
    """What a ``callback`` receives after each sweep. Read ``labels`` during the call or not at all.

    Attributes
    ----------
    number, total : int
        This sweep, counted from 1 with any burn-in, and the most that will be run.
    """

    number: int
    total: int
    read_labels: Callable[[], Array] = field(repr=False)

    @property
    def labels(self) -> Array:
        """A copy of the current image. It costs nothing unless it is read."""
        return self.read_labels()


Callback = Callable[[Sweep], object]

Progress = Callable[[str, int, int], object]
"""What a job tells of a long run: the stage's name, the steps done and the steps in all."""


def label_probabilities(result: Result) -> Array:
    """The marginals with a last axis of labels, for an Ising model too."""
    marginals = result.marginals
    assert marginals is not None
    if marginals.ndim > result.labels.ndim:
        return marginals
    both = np.empty((*marginals.shape, 2), np.float32)
    both[..., 1] = marginals
    np.subtract(result.labels >= 0, marginals, out=both[..., 0])
    return both


def brief_repr(result: object) -> str:
    """A dataclass on one line, with arrays by their shapes and absent fields left out."""

    def brief(value: object) -> str:
        if isinstance(value, tuple | list) and len(value) > 6:
            return f"<{len(value)} values>"
        if isinstance(value, float):
            return f"{value:.6g}"
        if hasattr(value, "shape") and hasattr(value, "dtype") and np.prod(value.shape) > 6:
            return f"<{'×'.join(map(str, value.shape))} {value.dtype}>"
        return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)

    shown = ((each.name, getattr(result, each.name)) for each in fields(result) if each.repr)  # type: ignore[arg-type]
    body = ", ".join(f"{name}={brief(value)}" for name, value in shown if value is not None)
    return f"{type(result).__name__}({body})"
