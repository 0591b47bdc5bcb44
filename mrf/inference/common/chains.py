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
from mrf.runtime.philox import new_key

_SWEEPS_PER_TOTAL = 256  # single-precision totals move to double precision this often
_MOST_RECORDS = 2048  # of each half of a chain; a longer one is thinned


class Chain(ABC):
    """A state and a way to move it. Restarted, it goes on to fresh random numbers."""

    def __init__(self, sweeper: Sweeper, rng: np.random.Generator) -> None:
        self.sweeper, self.rng, self.key = sweeper, rng, new_key(rng)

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
    chains, burn_in = whole_number(chains, "chains", 1), whole_number(burn_in, "burn_in")
    sweeps = whole_number(sweeps, "sweeps", 1 if chains == 1 else FEWEST_SWEEPS)
    sweeper, model = chain.sweeper, chain.sweeper.model
    given = None if init is None else model.checked_labels(init, "init")
    total = chains * (burn_in + sweeps)
    watcher = Watcher(
        total, sweeper.labels, lambda: model.energy(sweeper.labels()), trace, callback
    )
    stretch = _Stretch(chain, watcher, first_traced=total - sweeps)
    verdict = {}
    if chains == 1:
        sweeper.start_from_labels(given)
        totals = stretch.run(burn_in, sweeps)
    else:
        diagnostics, totals = Diagnostics(model, chains), np.zeros(sweeper.graph.field.shape)
        for start in itertools.islice(_starts(model, given, chain.rng), chains):
            sweeper.start_from_labels(start)
            for skipped, kept in ((burn_in, sweeps // 2), (0, sweeps - sweeps // 2)):
                half = stretch.run(skipped, kept, diagnostics, -(-sweeps // (2 * _MOST_RECORDS)))
                diagnostics.add_half(sweeper.marginals(half, 1 / kept), kept)
                totals += half
        r_hat, ess, site_r_hat = diagnostics.conclude()
        verdict = {"r_hat": r_hat, "ess": ess, "site_r_hat": site_r_hat}
        verdict["converged"] = r_hat < MOST_R_HAT
    return SamplerResult(
        labels=sweeper.labels(totals, middle=chains * sweeps / 2),
        marginals=sweeper.marginals(totals, 1 / (chains * sweeps)),
        sweeps=sweeps,
        trace=watcher.trace,
        sample=sweeper.labels(),
        **verdict,  # type: ignore[arg-type]
    )


def _starts(model: Model, init: Array | None, rng: np.random.Generator) -> Iterator[Array | None]:
    """As far apart as can be: a region that cannot change sides keeps the side it was given."""
    if init is not None:
        yield init
    for label in (0, model.n_labels - 1):
        yield np.full(model.shape, label, np.int8)
    yield None
    for label in range(1, model.n_labels - 1):
        yield np.full(model.shape, label, np.int8)
    while True:
        yield rng.integers(model.n_labels, size=model.shape, dtype=np.int8)


class _Stretch:
    """Runs as many sweeps in one go as the watcher and the diagnostics allow."""

    def __init__(self, chain: Chain, watcher: Watcher, first_traced: int) -> None:
        self._chain, self._watcher, self._first_traced = chain, watcher, first_traced

    def run(
        self, skipped: int, kept: int, diagnostics: Diagnostics | None = None, every: int = 1
    ) -> Array:
        """The probabilities summed over the kept sweeps, in storage order."""
        sweeper, watcher = self._chain.sweeper, self._watcher
        first = sweeper.sweeps_done + skipped
        sums: Array | None = None
        for begin in range(first, first + kept, _SWEEPS_PER_TOTAL):
            totals, end = sweeper.new_totals(), min(begin + _SWEEPS_PER_TOTAL, first + kept)
            while (now := sweeper.sweeps_done) < end:
                count = 1 if watcher.is_watching else end - now
                if diagnostics is not None:
                    count = min(count, max(first - now, 0) + every - max(now - first, 0) % every)
                self._chain.advance(count, totals, first)
                watcher.after_sweep(traced=now >= self._first_traced)
                done = now + count - first
                if diagnostics is not None and done > 0 and done % every == 0:
                    diagnostics.record(sweeper.labels())
            sums = totals if sums is None else np.add(sums, totals, dtype=np.float64)
        assert sums is not None
        return sums
