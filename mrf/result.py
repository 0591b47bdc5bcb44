"""What inference returns, and what a callback sees on the way."""

from collections.abc import Callable
from dataclasses import dataclass, fields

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
        If asked for, the objective at the start and after each sweep: log Z's bound or estimate
        where the method has one, and otherwise the energy.

    Examples
    --------
    A method of your own returns one too, and needs to fill in only ``labels``:

    >>> import mrf
    >>> model = mrf.Ising([1.0, -0.5, 1.0], 0.4)
    >>> mrf.icm(model)
    Result(labels=[1, 1, 1], sweeps=2, converged=True)
    >>> mrf.Result(labels=model.field > 0)
    Result(labels=[True, False, True], sweeps=0)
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

    References
    ----------
    Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Rank-normalization, folding, and
    localization: an improved R-hat for assessing convergence of MCMC. *Bayesian Analysis* 16.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.gibbs(mrf.Ising([1.0, -0.5, 1.0], 0.4), chains=4, rng=0)
    >>> result.sample.shape, result.r_hat < 1.1
    ((3,), True)
    """

    sample: Array
    r_hat: float | None = None
    ess: float | None = None
    site_r_hat: Array | None = None


class Sweep:
    """The state of a method after one sweep, which is what its ``callback`` receives.

    A sweep that you keep holds its own copy of the state, so ``callback=frames.append`` records a
    run for `mrf.plots.animate`. Nothing is copied for a callback that only counts.

    Parameters
    ----------
    number, total : int
        This sweep, counted from 1 with any burn-in, and the most that will be run.
    labels : array
        The current image; for a sampler, its current draw.
    marginals : array, optional
        The current probabilities of mean field or belief propagation, shaped as in a `Result`.
        In place of either array, a function may be given that returns it when it is first read.

    Examples
    --------
    >>> import mrf
    >>> frames = []
    >>> result = mrf.mean_field(mrf.Ising([1.0, -0.5, 1.0], 0.4), callback=frames.append)
    >>> frames[0].means.round(2), frames[-1].means.round(2)
    (array([0.76, 0.11, 0.76], dtype=float32), array([0.78, 0.12, 0.78], dtype=float32))
    """

    def __init__(
        self,
        number: int,
        total: int,
        labels: Array | Callable[[], Array],
        marginals: Array | Callable[[], Array | None] | None = None,
    ) -> None:
        self.number = number
        self.total = total
        self._labels = labels if callable(labels) else np.array(labels)
        is_array = not (marginals is None or callable(marginals))
        self._marginals = np.array(marginals) if is_array else marginals

    @property
    def labels(self) -> Array:
        """The image after this sweep: 0 to K − 1, and −1 outside the mask."""
        if callable(self._labels):
            self._labels = self._labels()
        return self._labels

    @property
    def marginals(self) -> Array | None:
        """The probabilities after this sweep; None for ICM and the samplers."""
        if callable(self._marginals):
            self._marginals = self._marginals()
        return self._marginals

    @property
    def means(self) -> Array | None:
        """The mean spins, m = 2·P(label 1) − 1. For a Potts model they are the `marginals`."""
        marginals = self.marginals
        if marginals is None or marginals.ndim > self.labels.ndim:
            return marginals
        return np.where(self.labels < 0, 0, 2 * marginals - 1)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Sweep, (self.number, self.total, self.labels, self.marginals)

    def __repr__(self) -> str:
        return f"Sweep(number={self.number}, total={self.total})"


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
