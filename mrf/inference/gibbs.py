"""Gibbs sampling (Geman and Geman 1984; PRML 11.3)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, generator
from mrf.engine.label_rules import exponentiate
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.engine.site_rules import drawn_spin, leading_bits, up_probability
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.chains import Chain, sample
from mrf.inference.common.dispatch import any_model
from mrf.models import Ising, Model
from mrf.result import Callback, SamplerResult
from mrf.runtime.jit import at, inline
from mrf.runtime.loops import wide_loop
from mrf.runtime.random import fill_quarters, fill_uniforms, splitmix


@any_model
def gibbs(
    model: Model,
    *,
    sweeps: int = 500,
    burn_in: int = 100,
    chains: int = 1,
    rng: Seed = None,
    init: ArrayLike | None = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> SamplerResult:
    r"""Draw each site from its distribution given its neighbours, over and over.

    For spins with field :math:`f`, and with :math:`\sigma` the logistic function,

    .. math::
        p(x_i = +1 \mid \text{the rest}) = \sigma(2 a_i), \qquad a_i = f_i + \sum_{j \sim i} J x_j,

    summed over the neighbours of :math:`i`. The marginals average these conditional probabilities,
    which is less noisy than averaging the draws. A seed gives the same result on any number of
    threads. `mrf.textbook.gibbs` is the same method as a plain loop.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        Sweeps that are kept, after the burn-in.
    burn_in : int
        Sweeps that are run first and left out.
    chains : int
        How many chains to run and pool, each for ``burn_in + sweeps``. Several start far apart
        (all dark, all bright, from the data, at random), so that a stuck one shows.
    rng : int or numpy.random.Generator, optional
        The seed or the source of the random numbers.
    init : array, optional
        Labels or spins for the first chain to start from. A lone chain's default is each site's
        best label on its own.
    trace : bool
        Keep the last chain's energy at its start and after each sweep, burn-in included.
    callback : function, optional
        Called with a `Sweep` after each sweep, burn-in included.

    Returns
    -------
    SamplerResult
        With several chains: ``r_hat``, ``ess`` and ``converged``. One chain cannot know, and
        leaves them None.

    References
    ----------
    Geman and Geman (1984), Stochastic relaxation, Gibbs distributions, and the Bayesian
    restoration of images. *IEEE Transactions on Pattern Analysis and Machine Intelligence* 6.

    Bishop (2006), *Pattern Recognition and Machine Learning*, section 11.3.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> mrf.gibbs(mrf.Ising([1.0, -0.2, 1.0], 0.4), rng=0).marginals.round(1)
    array([0.9, 0.7, 0.9], dtype=float32)
    >>> mrf.gibbs(mrf.Ising(np.zeros((16, 16)), 1.0), chains=4, rng=0).converged
    False
    """
    chain = GibbsChain(Sweeper(model), generator(rng))
    return sample(chain, sweeps, burn_in, chains, init, trace, callback)


class GibbsChain(Chain):
    def advance(self, count: int, totals: Array, first_kept: int) -> None:
        rule = _spin_kernel if isinstance(self.sweeper.model, Ising) else _label_kernel
        self.sweeper.sweep(rule, Draws(self.key, totals, first_kept), count)


class Draws(NamedTuple):
    key: np.uint64
    totals: Array
    """Sums of the conditional probabilities over the kept sweeps."""
    first_kept: int


@inline
def _to_probability(i: int, unused: np.int32, local: Array) -> np.int32:
    local[at(i)] = up_probability(local[at(i)])
    return unused


@inline
def _draw_spin(
    i: int, ties: np.int16, up: Array, bits: Array, spins: Array, totals: Array, kept: np.float32
) -> np.int16:
    i = at(i)
    threshold = leading_bits(up[i])
    spins[i] = drawn_spin(bits[i] < threshold, spins[i])
    totals[i] += kept * up[i]
    return np.int16(ties + (bits[i] == threshold))


@inline
def draw_spins(tile: Tile, draws: Draws) -> bool:
    """A spin is up if a uniform number is below its probability. 16 bits nearly always decide."""
    up, bits, start, count = tile.workspace.local, tile.workspace.bits, tile.start, tile.count
    spins = tile.state[0, start:]
    kept = np.float32(tile.sweep >= draws.first_kept)
    wide_loop(_to_probability, count, np.int32(0), (up,))
    fill_quarters(bits, draws.key, 2 * tile.sweep, start, count)
    arguments = up, bits.quarters, spins, draws.totals[0, start:], kept
    ties = wide_loop(_draw_spin, count, np.int16(0), arguments)
    for i in range(count if ties else 0):  # one tile in 64
        if bits.quarters[i] == leading_bits(up[i]):
            trailing = splitmix(splitmix(draws.key, 2 * tile.sweep + 1), start + i) >> np.uint64(32)
            uniform = (bits.quarters[i] + 2**15 + trailing * 2.0**-32) * 2.0**-16
            spins[i] = drawn_spin(uniform < up[i], spins[i])
    return True


@inline
def draw_labels(tile: Tile, draws: Draws) -> bool:
    local, chosen, start, count = tile.workspace.local, tile.state, tile.start, tile.count
    totals = draws.totals
    kept = tile.sweep >= draws.first_kept
    total, below, target = tile.workspace.scratch
    exponentiate(local, len(chosen), count, total, below)
    fill_uniforms(target, draws.key, tile.workspace.bits, tile.sweep, start, count)
    for i in range(count):
        # The running sum below repeats the total's additions, so it always reaches the target.
        target[i] = (np.float32(0.5) + np.float32(0.5) * target[i]) * total[i]
        total[i] = np.float32(kept) / max(total[i], np.float32(1))
        below[i] = 0
    for label in range(len(chosen)):
        for i in range(count):
            odds = local[at(label * TILE + i)]
            above = below[i] + odds
            chosen[at(label), at(start + i)] = (below[i] < target[i]) & (target[i] <= above)
            totals[at(label), at(start + i)] += odds * total[i]
            below[i] = above
    return True


_spin_kernel = sweep_kernel(draw_spins)
_label_kernel = sweep_kernel(draw_labels)
