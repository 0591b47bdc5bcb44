"""The marginal likelihood of a noisy image, p(y) = Σₓ p(y|x)·p(x)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import mrf
from mrf.arrays import UNSTATED
from mrf.checks import Seed, generator
from mrf.learning.noise import Noise
from mrf.models import Model, Potts
from mrf.result import brief_repr
from mrf.studies.subject import channels_last, learn_two_levels, refuse_options
from mrf.summation.answers import IntractableError


@dataclass(frozen=True, repr=False, kw_only=True)
class MarginalLikelihood:
    """What `marginal_likelihood` returns.

    Attributes
    ----------
    log_p : float
        ln p(y). Under Gaussian noise it is a density, in the image's units.
    standard_error : float
        0 if the sum was exact.
    method : "exact" or "annealed_importance"
    converged : bool
        False if an estimate rests on very uneven weights. Its standard error allows for that.
    noise, levels, coupling
        As given or learned; None for a model.

    Examples
    --------
    >>> import mrf
    >>> found = mrf.marginal_likelihood([1, 1], noise=mrf.Flip(0.1), levels=(0, 1), coupling=0.5)
    >>> round(found.log_p, 3), found.standard_error
    (-1.127, 0.0)
    """

    log_p: float
    standard_error: float
    method: str
    converged: bool
    noise: Noise | None = None
    levels: tuple[object, object] | None = None
    coupling: tuple[float, ...] | None = None

    def __repr__(self) -> str:
        return brief_repr(self)


def marginal_likelihood(
    image: ArrayLike | Potts,
    *,
    noise: Noise | None = None,
    levels: ArrayLike | None = None,
    coupling: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = UNSTATED,
    sweeps: int | None = None,
    rng: Seed = 0,
) -> MarginalLikelihood:
    """ln p(y) of a noisy two-level image, under a nearest-neighbour Ising prior.

    It is the probability of the image with the clean image summed out, Σₓ p(y | x)·p(x), which is
    the ratio of the posterior's normaliser Z to the prior's.

    It is exact where `exact` can sum the lattice, and comes from `annealed_importance` elsewhere.

    Parameters
    ----------
    image : array or Potts
        For any other likelihood, prior or number of labels, pass the `Potts` posterior whose
        ``log_likelihood`` is ln p(pixel | label).
    noise, levels, coupling, mask, channel_axis
        As for `denoise`, which learns those that are not given.
    sweeps : int, optional
        For `annealed_importance`. More lower the standard error.
    rng : int or numpy.random.Generator
        The seed or the source of the random numbers.

    Returns
    -------
    MarginalLikelihood

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, sections 3.4 and 11.6.

    Examples
    --------
    Two bright pixels, whose clean values agree with probability 1 / (1 + exp(-2J)):

    >>> import math, mrf
    >>> found = mrf.marginal_likelihood([1, 1], noise=mrf.Flip(0.1), levels=(0, 1), coupling=0.5)
    >>> found.method, round(math.exp(found.log_p), 4)
    ('exact', 0.3239)
    """
    random = generator(rng)
    if isinstance(image, Model):
        if not isinstance(image, Potts):
            raise TypeError(
                "an Ising model holds only ratios of likelihoods; pass the image, or a Potts model "
                "of the log-likelihoods with twice the coupling"
            )
        refuse_options(noise=noise, levels=levels, coupling=coupling, mask=mask)
        return _summed(image, sweeps, random)
    pixels = channels_last(image, channel_axis)
    learned = learn_two_levels(pixels, noise, levels, coupling, mask, random)
    doubled = [2 * each for each in learned.couplings]
    posterior = Potts(learned.log_likelihoods(pixels), doubled, offsets=learned.offsets, mask=mask)
    found = _summed(posterior, sweeps, random)
    noise = noise or learned.noise
    return replace(found, noise=noise, levels=learned.levels, coupling=learned.couplings)


def prior_of(posterior: Potts) -> Potts:
    """The same field with no data. Then ln p(y) = ln Z(posterior) − ln Z(prior)."""
    blank = np.zeros_like(posterior.log_likelihood)
    return Potts(blank, posterior.coupling, offsets=posterior.offsets, mask=posterior.mask)


def _summed(posterior: Potts, sweeps: int | None, rng: np.random.Generator) -> MarginalLikelihood:
    results: list[Any] = []
    for model in (posterior, prior_of(posterior)):
        try:
            results.append(mrf.exact(model))
        except IntractableError:
            results.append(mrf.annealed_importance(model, sweeps=sweeps, rng=rng))
    estimates = [each for each in results if isinstance(each, mrf.AnnealedResult)]
    return MarginalLikelihood(
        log_p=results[0].log_z - results[1].log_z,
        standard_error=math.hypot(*(each.standard_error for each in estimates)),
        method="annealed_importance" if estimates else "exact",
        converged=all(each.converged for each in estimates),
    )
