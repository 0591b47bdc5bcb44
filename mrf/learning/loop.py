"""The one learning loop: EM, with a few warm-started sweeps for each E step."""

from typing import Protocol, Self, TypeVar

import numpy as np

from mrf.checks import Array
from mrf.inference.methods import solve
from mrf.models import Model
from mrf.result import Progress, Result, SamplerResult


class Terms(Protocol):
    """What a job supplies: its data term and edge weights, at their current parameters."""

    def model(self) -> Model:
        """The posterior over the labels."""

    def refit(self, result: Result) -> Self | None:
        """The M step: terms fitted to a posterior, or None when nothing is left to learn."""


JobTerms = TypeVar("JobTerms", bound=Terms)


def learn(
    terms: JobTerms,
    *,
    rounds: int,
    sweeps: int = 5,
    by: str = "gibbs",
    init: Array | None = None,
    rng: np.random.Generator | None = None,
    progress: Progress | None = None,
) -> tuple[JobTerms, Result]:
    """Alternate inference and refitting; return the last terms and the last posterior.

    By Gibbs this is stochastic EM, and ``refit`` gets a `SamplerResult`, whose ``sample`` is what
    pseudo-likelihood needs. By mean field it is variational EM.
    """
    for done in range(rounds):
        result = solve(terms.model(), by, sweeps=sweeps, burn_in=0, rng=rng, init=init)
        if progress is not None:
            progress("learning", done + 1, rounds)
        if (refitted := terms.refit(result)) is None:
            break
        terms, init = refitted, _resume_from(result)
    return terms, result


def _resume_from(result: Result) -> Array:
    if isinstance(result, SamplerResult):
        return result.sample
    return result.labels if result.marginals is None else result.marginals
