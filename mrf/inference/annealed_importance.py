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
_BRIEF = 1 << 27  # updates in a run that is short enough to be given a thread of its own
_ENOUGH = 10_000  # steps, unless the trial runs differ widely
_FEWEST_RUNS = 3.0  # effective ones; with fewer, weights add more noise to marginals than they mend
_STRONG = 5.0  # the summed Ising couplings of a site
_AGREEING, _CLEAR_LEAD, _TOO_LUCKY = 0.3, 0.5, 7.0  # in log weight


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
    """Estimate log Z by turning independent sites into the model, a little with each Gibbs sweep.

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
    most, random = whole_number(most, "sweeps", 1), generator(rng)
    is_strong = model.lattice.strongest_pull > _STRONG * (1 if isinstance(model, Ising) else 2)
    steps = (
        min(most, max(25 * size, 5000 if is_strong else 500), _ENOUGH) if sweeps is None else most
    )
    pool = _Pool(model)
    watcher = Watcher(runs, lambda: pool.labels(pool.plain), float, False, callback)

    def anneal(path: Path, count: int, length: int) -> Iterator[tuple[float, Array]]:
        seeds = random.integers(2**63, size=count).tolist()
        together = thread_count() if size * length <= _BRIEF else 1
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
            path, tried = other, weights
    if tried.std() > 1:
        steps = min(most, 10 * steps)
    for weight, end in anneal(path, runs, steps):
        tail = gibbs(model, sweeps=min(-(-steps // 8), 256), burn_in=0, rng=random, init=end)
        pool.add(weight, tail.marginals)
        watcher.after_sweep()
    log_weights = np.array(pool.log_weights)
    log_z, error, ess = _estimate(log_weights, model.lattice.n_sites * math.log(model.n_labels))
    # A run overshoots Z by a factor e^t with a chance below e^-t, so a trial may prove a shortfall.
    missed = highest - log_z if highest - log_z > _TOO_LUCKY + 3 * error else 0.0
    marginals = pool.weighted if ess >= min(runs / 2, _FEWEST_RUNS) else pool.plain
    return AnnealedResult(
        labels=pool.labels(marginals),
        marginals=marginals,
        log_z=float(log_z + missed),
        sweeps=steps,
        converged=ess >= runs / 2 and not missed,
        # Cold runs look alike but for rare ones, and one rarer than 1 / runs goes unseen.
        standard_error=math.hypot(error, path.is_cold / runs, missed),
        ess=ess,
        log_weights=log_weights,
    )


def _other_paths(model: Model, is_strong: bool, is_easy: bool) -> Iterator[Path]:
    """Runs that agree prove little under strong couplings, where all may fall into one trap."""
    if model.lattice.is_attractive and (is_strong or not is_easy):
        order = mean_field(model, sweeps=50, init=graph_cut(model).labels).marginals
        assert order is not None
        yield Path.cold(model, order)
    if is_strong:
        yield Path.hot(model)


def _is_better(weights: Array, tried: Array) -> bool:
    """A mean log weight is a lower bound on log Z, so the higher one has the better path.

    Runs that agree are either right or all in one trap, and a few clearly higher runs tell which.
    """
    if tried.std() > _AGREEING:
        return bool(weights.mean() > tried.mean())
    return bool(np.logaddexp.reduce(weights) - math.log(len(weights)) > tried.mean() + _CLEAR_LEAD)


class _Pool:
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
    runs, top = len(log_weights), log_weights.max()
    weights = np.exp(log_weights - top)
    ess = float(weights.sum() ** 2 / np.sum(weights**2))
    plain = float(top + np.log(weights.mean()))
    spread = float(log_weights.var(ddof=1))
    if ess >= runs / 2:
        return plain, math.sqrt(max(runs / ess - 1, spread) / (runs - 1)), ess
    # When a few runs hold all the weight, their mean is too low and their spread says too little.
    # A log weight is a sum over many sites and steps, so a Gaussian tail stands in for the rest.
    gaussian = float(log_weights.mean() + spread / 2)
    # A spread that is low by chance would lower the estimate and its error together.
    ample = spread * (1 + 2 * math.sqrt(2 / (runs - 1)))
    error = math.sqrt(ample / runs + ample**2 / (2 * runs - 2))
    if gaussian > plain + entropy:  # more than all images could add: the runs ended in a few traps
        return plain, math.sqrt(spread), ess
    return gaussian, max(error, abs(gaussian - plain) / 2), ess
