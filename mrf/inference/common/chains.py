"""What the samplers share: burn-in, running totals, and several chains from different starts."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, whole_number
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.diagnostics import FEWEST_SWEEPS, MOST_R_HAT, Diagnostics
from mrf.inference.common.watching import Watcher
from mrf.models import Model
from mrf.result import Callback, SamplerResult
from mrf.runtime.random import new_key

_SWEEPS_PER_TOTAL = 256  # single-precision totals move to double precision this often
_MOST_RECORDS = 2048  # of each half of a chain; a longer one is thinned


class Chain(ABC):
    """A Markov chain. After a restart it continues its stream of random numbers."""

    def __init__(self, sweeper: Sweeper, rng: np.random.Generator) -> None:
        self.sweeper = sweeper
        self.rng = rng
        self.key = new_key(rng)

    @abstractmethod
    def advance(self, count: int, totals: Array, first_kept: int) -> None:
        """Run sweeps. Those numbered from ``first_kept`` add their probabilities to ``totals``."""


def sample(
    chain: Chain,
    sweeps: int,
    burn_in: int,
    chains: int,
    init: ArrayLike | None,
    trace: bool,
    callback: Callback | None,
) -> SamplerResult:
    chains = whole_number(chains, "chains", 1)
    burn_in = whole_number(burn_in, "burn_in")
    sweeps = whole_number(sweeps, "sweeps", 1 if chains == 1 else FEWEST_SWEEPS)
    sweeper = chain.sweeper
    model = chain.sweeper.model
    given = None if init is None else model.checked_labels(init, "init")
    total = chains * (burn_in + sweeps)
    watcher = Watcher(
        total, sweeper.labels, lambda: model.energy(sweeper.labels()), trace, callback
    )
    runner = _Runner(chain, watcher)
    diagnosed = {}
    if chains == 1:
        sweeper.start_from_labels(given)
        watcher.start()
        totals = runner.run(burn_in, sweeps)
    else:
        diagnostics = Diagnostics(model, chains)
        totals = np.zeros(sweeper.graph.field.shape)
        for number, start in enumerate(itertools.islice(_starts(model, given, chain.rng), chains)):
            sweeper.start_from_labels(start)
            if number == chains - 1:
                watcher.start()
            for skipped, kept in ((burn_in, sweeps // 2), (0, sweeps - sweeps // 2)):
                half = runner.run(skipped, kept, diagnostics, -(-sweeps // (2 * _MOST_RECORDS)))
                diagnostics.add_half(sweeper.marginals(half, 1 / kept), kept)
                totals += half
        r_hat, ess, site_r_hat = diagnostics.conclude()
        diagnosed = {"r_hat": r_hat, "ess": ess, "site_r_hat": site_r_hat}
        diagnosed["converged"] = r_hat < MOST_R_HAT
    return SamplerResult(
        labels=sweeper.labels(totals, middle=chains * sweeps / 2),
        marginals=sweeper.marginals(totals, 1 / (chains * sweeps)),
        sweeps=sweeps,
        trace=watcher.trace,
        sample=sweeper.labels(),
        **diagnosed,  # type: ignore[arg-type]
    )


def _starts(model: Model, init: Array | None, rng: np.random.Generator) -> Iterator[Array | None]:
    """Overdispersed starting points, so that chains stuck in different modes disagree."""
    if init is not None:
        yield init
    for label in (0, model.n_labels - 1):
        yield np.full(model.shape, label, np.int8)
    yield None
    for label in range(1, model.n_labels - 1):
        yield np.full(model.shape, label, np.int8)
    while True:
        yield rng.integers(model.n_labels, size=model.shape, dtype=np.int8)


class _Runner:
    """Runs as many sweeps in one go as the watcher and the diagnostics allow."""

    def __init__(self, chain: Chain, watcher: Watcher) -> None:
        self._chain = chain
        self._watcher = watcher

    def run(
        self, skipped: int, kept: int, diagnostics: Diagnostics | None = None, every: int = 1
    ) -> Array:
        """The probabilities summed over the kept sweeps, in storage order."""
        sweeper = self._chain.sweeper
        watcher = self._watcher
        first = sweeper.sweeps_done + skipped
        sums: Array | None = None
        for begin in range(first, first + kept, _SWEEPS_PER_TOTAL):
            totals = sweeper.new_totals()
            end = min(begin + _SWEEPS_PER_TOTAL, first + kept)
            while (now := sweeper.sweeps_done) < end:
                count = 1 if watcher.is_watching else end - now
                if diagnostics is not None:
                    count = min(count, max(first - now, 0) + every - max(now - first, 0) % every)
                self._chain.advance(count, totals, first)
                watcher.after_sweep()
                done = now + count - first
                if diagnostics is not None and done > 0 and done % every == 0:
                    diagnostics.record(sweeper.labels())
            sums = totals if sums is None else np.add(sums, totals, dtype=np.float64)
        assert sums is not None
        return sums
