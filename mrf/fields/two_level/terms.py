"""One round of EM for the two-level field, under any inference method."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.fields.two_level.field import DataTerm
from mrf.fields.two_level.settings import Settings
from mrf.inference.methods import solve
from mrf.lattice import Offset
from mrf.learning.stencil import StencilPrior
from mrf.models import Ising
from mrf.result import Result, SamplerResult

SWEEPS = 3
"""To a round, which carries on from the last."""


@dataclass(frozen=True, eq=False)
class Terms:
    """The sample and the current estimates, as the learning loop sees them."""

    values: Array
    mask: Array | None
    method: str
    term: DataTerm
    offsets: tuple[Offset, ...]
    history: tuple[Array, ...]
    """The couplings of each round so far."""
    prior: StencilPrior | None
    """None where the couplings are given."""

    @classmethod
    def starting(
        cls, values: Array, mask: Array | None, term: DataTerm, labels: Array, settings: Settings
    ) -> "Terms":
        offsets, prior = settings.stencil(term.field(values))
        if not isinstance(prior, StencilPrior):
            return cls(values, mask, settings.method, term, offsets, (prior,), None)
        start = prior.refit(prior.bounded.mean, np.where(np.isnan(values), -1, labels))
        return cls(values, mask, settings.method, term, offsets, (start,), prior)

    def model(self) -> Ising:
        field, couplings = self.term.field(self.values), list(self.history[-1])
        return Ising(field, couplings, offsets=self.offsets, mask=self.mask)

    def refit(self, result: Result) -> "Terms | None":
        term = self.term.refit(self.values, probabilities(result))
        if self.prior is None:
            return None if term == self.term else replace(self, term=term)
        couplings = self.prior.refit(self.history[-1], self._draw(result))
        return replace(self, term=term, history=(*self.history, couplings))

    def _draw(self, result: Result) -> Array:
        """Labels from the joint posterior, which the pseudo-likelihood needs.

        A mode is too smooth to stand for them, and belief propagation's marginals are too rough,
        so a few Gibbs sweeps lead on from those. A deterministic method gets fixed seeds.
        """
        if isinstance(result, SamplerResult):
            return result.sample
        rng = np.random.default_rng(len(self.history))
        if self.method == "mean_field":  # whose joint posterior is the product of its marginals
            bright = rng.random(result.labels.shape, np.float32) < probabilities(result)
            return np.where(result.labels < 0, result.labels, bright)
        start = result.labels
        return self._draw(
            solve(self.model(), "gibbs", sweeps=SWEEPS, burn_in=0, init=start, rng=rng)
        )


def probabilities(result: Result) -> Array:
    """P(bright). ICM and the graph cut give 0 or 1, which makes the learning hard EM."""
    return (result.labels > 0).astype(np.float32) if result.marginals is None else result.marginals
