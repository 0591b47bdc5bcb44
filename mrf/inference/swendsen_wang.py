"""Cluster sampling (Swendsen and Wang 1987), with a field (Edwards and Sokal 1988)."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, generator
from mrf.engine.clusters import ClusterMove
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.chains import sample
from mrf.inference.common.dispatch import any_model
from mrf.inference.gibbs import GibbsChain
from mrf.inference.graph_cut import graph_cut
from mrf.models import Model
from mrf.result import Callback, SamplerResult
from mrf.runtime.random import new_key

NEVER = 1 << 62  # given as the first sweep to keep, it keeps none


@any_model
def swendsen_wang(
    model: Model,
    *,
    sweeps: int = 200,
    burn_in: int = 50,
    chains: int = 1,
    rng: Seed = None,
    init: ArrayLike | None = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> SamplerResult:
    r"""Bond like neighbours at random, and draw a new label for each bonded cluster as a whole.

    For spins, each edge whose ends agree is bonded with probability :math:`1 - e^{-2J}`. A cluster
    :math:`C` of bonded sites then becomes +1 with probability :math:`\sigma(2 \sum_{i \in C} f_i)`,
    where :math:`f` is the field and :math:`\sigma` the logistic function.

    It crosses in one sweep between images that Gibbs sampling, at strong coupling and with a weak
    field, would never connect. Clusters are slow to move a border that the data hold in place, so
    each sweep begins with a Gibbs sweep, which adds little to its cost.

    Parameters
    ----------
    model : Ising or Potts
        With couplings of at least 0.
    sweeps, burn_in, chains, rng, init, trace, callback
        As for `gibbs`, but a lone chain starts by default from the image that `graph_cut` finds,
        since strong data and strong couplings together can trap it anywhere else.

    Returns
    -------
    SamplerResult
        As for `gibbs`.

    References
    ----------
    Swendsen and Wang (1987), Nonuniversal critical dynamics in Monte Carlo simulations. *Physical
    Review Letters* 58.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> frozen = mrf.Ising(np.full((16, 16), 0.002), 1.0)
    >>> result = mrf.swendsen_wang(frozen, chains=4, rng=0)
    >>> result.converged, round(float(result.marginals.mean()), 1)
    (True, 0.7)
    """
    if not model.lattice.is_attractive:
        raise ValueError(
            "swendsen_wang needs couplings of at least 0, and this model has a negative one; "
            "use gibbs"
        )
    if init is None and chains == 1:
        init = graph_cut(model).labels
    chain = ClusterChain(Sweeper(model), generator(rng))
    return sample(chain, sweeps, burn_in, chains, init, trace, callback)


class ClusterChain(GibbsChain):
    def __init__(self, sweeper: Sweeper, rng: np.random.Generator) -> None:
        super().__init__(sweeper, rng)
        self._move = ClusterMove(sweeper, new_key(rng))

    def advance(self, count: int, totals: Array, first_kept: int) -> None:
        for _ in range(count):
            kept = self.sweeper.sweeps_done >= first_kept
            # Gibbs goes first, since it corrects a starting label that a pin forbids.
            super().advance(1, totals, NEVER)
            self._move.draw(totals, kept)
