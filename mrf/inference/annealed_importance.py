"""Annealed importance sampling (Neal 2001)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mrf.checks import Array, Seed, generator, whole_number
from mrf.inference.annealing_path import Path
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.watching import Watcher
from mrf.inference.gibbs import gibbs
from mrf.inference.graph_cut import graph_cut
from mrf.inference.mean_field import mean_field
from mrf.models import Ising, Model
from mrf.result import Callback, Result
from mrf.runtime.threads import parallel_map, thread_count

_BUDGET = 1 << 31  # site updates in all, by default: a few seconds
_SHORT_RUN = 1 << 27  # updates in a run that is short enough to be given a thread of its own
_USUAL_STEPS = 10_000  # steps, unless the trial runs differ widely
_FEWEST_RUNS = 3.0  # with a lower effective sample size, weighted marginals are too noisy
_STRONG = 5.0  # the summed Ising couplings of a site
_AGREEING = 0.3  # runs agree if their log weights have a smaller standard deviation than this
_CLEAR_LEAD = 0.5  # in log weight, by which a path must beat one whose runs agree
_IMPLAUSIBLE = 7.0  # a log weight exceeds log Z by this much in under one run in a thousand


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AnnealedResult(Result):
    """A `Result` whose ``log_z`` is an estimate. ``sweeps`` counts the steps of one run.

    Attributes
    ----------
    standard_error : float
        Of ``log_z``.
    ess : float
        How many equally weighted runs the runs are worth. ``converged`` says whether that is at
        least half of them, and no trial run found far more weight. With fewer, ``log_z`` takes the
        log weights to be Gaussian; and with under three, the marginals weigh all runs alike.
    log_weights : array
        Each run's own estimate of log Z.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.annealed_importance(mrf.Ising([0.5, -0.2], 1.0), runs=8, rng=0)
    >>> result.log_weights.shape, abs(result.log_z - 1.8881) < 4 * result.standard_error
    ((8,), True)
    """

    standard_error: float
    ess: float
    log_weights: Array


@any_model
def annealed_importance(
    model: Model,
    *,
    runs: int | None = None,
    sweeps: int | None = None,
    rng: Seed = None,
    callback: Callback | None = None,
) -> AnnealedResult:
    r"""Estimate log Z by turning independent sites into the model, a little with each Gibbs sweep.

    A run passes through energies :math:`E_0, \dots, E_T`, from independent sites, whose normaliser
    :math:`Z_0` is known, to the model. With :math:`x_t` the image after a sweep under :math:`E_t`,

    .. math:: w = Z_0 \prod_{t=1}^{T} \exp\big(E_{t-1}(x_{t-1}) - E_t(x_{t-1})\big)

    is an unbiased estimate of :math:`Z`, and the runs are averaged.

    Short trials choose the start: the field alone, no field at all, or, with couplings of at least
    0, the mean-field solution.

    Parameters
    ----------
    model : Ising or Potts
    runs : int, optional
        Independent runs, at least 4. The default is 64 for a small model and 16 for a large one.
    sweeps : int, optional
        Steps in each run. The default is 100 to 100,000, by the model's size and difficulty. If the
        result has not converged, raise this rather than ``runs``.
    rng : int or numpy.random.Generator, optional
    callback : function, optional
        Called with a `Sweep` after each run, counting runs.

    Returns
    -------
    AnnealedResult
        ``log_z`` and its ``standard_error``; and marginals, from some Gibbs sweeps after each run.

    References
    ----------
    Neal (2001), Annealed importance sampling. *Statistics and Computing* 11.

    Bishop (2006), *Pattern Recognition and Machine Learning*, section 11.6.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> result = mrf.annealed_importance(mrf.Ising(np.zeros((8, 30)), 0.4), rng=0)
    >>> round(result.log_z, 1), result.standard_error < 0.05
    (206.6, True)
    """
    size = math.prod(model.shape) * (1 if isinstance(model, Ising) else 2 * model.n_labels)
    runs = whole_number((64 if size <= 4096 else 16) if runs is None else runs, "runs", 4)
    most = max(_BUDGET // (runs * size), 100) if sweeps is None else sweeps
    most = whole_number(most, "sweeps", 1)
    random = generator(rng)
    is_strong = model.lattice.coupling_bound > _STRONG * (1 if isinstance(model, Ising) else 2)
    steps = (
        min(most, max(25 * size, 5000 if is_strong else 500), _USUAL_STEPS)
        if sweeps is None
        else most
    )
    averages = _Averages(model)
    watcher = Watcher(runs, lambda: averages.labels(averages.plain), float, False, callback)

    def anneal(path: Path, count: int, length: int) -> Iterator[tuple[float, Array]]:
        seeds = random.integers(2**63, size=count).tolist()
        together = thread_count() if size * length <= _SHORT_RUN else 1
        for first in range(0, count, together):
            yield from parallel_map(partial(path.run, length), seeds[first : first + together])

    def trial(path: Path) -> Array:
        return np.array([weight for weight, _ in anneal(path, max(runs // 8, 3), -(-steps // 2))])

    tried = trial(path := Path.plain(model))
    highest = tried.max()
    for other in _other_paths(model, is_strong, is_easy=tried.std() <= _AGREEING):
        weights = trial(other)
        highest = max(highest, weights.max())
        if _is_better(weights, tried):
            path = other
            tried = weights
    if tried.std() > 1:
        steps = min(most, 10 * steps)
    for weight, end in anneal(path, runs, steps):
        tail = gibbs(model, sweeps=min(-(-steps // 8), 256), burn_in=0, rng=random, init=end)
        averages.add(weight, tail.marginals)
        watcher.after_sweep()
    log_weights = np.array(averages.log_weights)
    log_z, error, ess = _estimate(log_weights, model.lattice.n_sites * math.log(model.n_labels))
    # By Markov's inequality P(weight > Z·e^t) < e^-t, so a far higher trial shows log_z is too low.
    missed = highest - log_z if highest - log_z > _IMPLAUSIBLE + 3 * error else 0.0
    marginals = averages.weighted if ess >= min(runs / 2, _FEWEST_RUNS) else averages.plain
    return AnnealedResult(
        labels=averages.labels(marginals),
        marginals=marginals,
        log_z=float(log_z + missed),
        sweeps=steps,
        converged=ess >= runs / 2 and not missed,
        # On the cold path the variance comes from rare runs, and those under 1 / runs are missed.
        standard_error=math.hypot(error, path.is_cold / runs, missed),
        ess=ess,
        log_weights=log_weights,
    )


def _other_paths(model: Model, is_strong: bool, is_easy: bool) -> Iterator[Path]:
    """The paths worth a trial. At strong coupling, runs may agree by sharing a wrong mode."""
    if model.lattice.is_attractive and (is_strong or not is_easy):
        order = mean_field(model, sweeps=50, init=graph_cut(model).labels).marginals
        assert order is not None
        yield Path.cold(model, order)
    if is_strong:
        yield Path.hot(model)


def _is_better(weights: Array, tried: Array) -> bool:
    """A mean log weight is a lower bound on log Z, so the higher one has the better path.

    If the runs already tried agree, they are replaced only by clearly higher ones.
    """
    if tried.std() > _AGREEING:
        return bool(weights.mean() > tried.mean())
    return bool(np.logaddexp.reduce(weights) - math.log(len(weights)) > tried.mean() + _CLEAR_LEAD)


class _Averages:
    """Running means of the runs' marginals, with their weights and without."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.log_weights: list[float] = []
        self.weighted = self.plain = np.zeros((), np.float32)

    def add(self, log_weight: float, marginals: Any) -> None:
        self.log_weights.append(log_weight)
        share = 1 / float(np.exp(np.minimum(np.subtract(self.log_weights, log_weight), 80)).sum())
        self.weighted = self.weighted + share * (marginals - self.weighted)
        self.plain = self.plain + (marginals - self.plain) / len(self.log_weights)

    def labels(self, marginals: Array) -> Array:
        best = marginals > 0.5 if isinstance(self._model, Ising) else marginals.argmax(axis=-1)
        inside = True if self._model.mask is None else self._model.mask
        return np.where(inside, best, -1).astype(np.int8)


def _estimate(log_weights: Array, entropy: float) -> tuple[float, float, float]:
    """Log Z, its standard error and the effective number of runs. ``entropy`` is ln K^N."""
    runs = len(log_weights)
    top = log_weights.max()
    weights = np.exp(log_weights - top)
    ess = float(weights.sum() ** 2 / np.sum(weights**2))
    plain = float(top + np.log(weights.mean()))
    variance = float(log_weights.var(ddof=1))
    if ess >= runs / 2:
        return plain, math.sqrt(max(runs / ess - 1, variance) / (runs - 1)), ess
    # When a few runs hold all the weight, the sample mean and variance are both too low.
    # A log weight is a sum over many sites and steps, so a Gaussian tail stands in for the rest.
    gaussian = float(log_weights.mean() + variance / 2)
    # A variance that is low by chance would lower the estimate and its error together.
    upper = variance * (1 + 2 * math.sqrt(2 / (runs - 1)))
    error = math.sqrt(upper / runs + upper**2 / (2 * runs - 2))
    if gaussian > plain + entropy:  # impossibly high, so the log weights are not Gaussian
        return plain, math.sqrt(variance), ess
    return gaussian, max(error, abs(gaussian - plain) / 2), ess
