"""Whether several chains agree: R-hat and the effective sample size (Vehtari et al. 2021).

arviz-stats judges two sums over the whole image: of the labels, and of unlike neighbours. A small
stuck region is lost in those, so each site gets a split R-hat too. That needs no stored draws,
because the variance of a label's indicator follows from its mean.
"""

import numpy as np

from mrf.checks import Array
from mrf.lattice import edge_ends
from mrf.models import Model

FEWEST_SWEEPS = 8
MOST_R_HAT = 1.1


class Diagnostics:
    """Give it each chain in turn, as two halves: `record` the draws, then `add_half`."""

    def __init__(self, model: Model, chains: int) -> None:
        self._shape = model.shape
        self._chains = chains
        self._is_binary = model.n_labels == 2
        self._ends = [edge_ends(offset, model.shape) for offset in model.offsets[:3]]
        self._records: list[tuple[int, int]] = []
        self._draws = 0
        self._halves = 0
        self._mean: Array = np.zeros((), np.float32)
        self._scatter: Array = np.zeros((), np.float32)

    def record(self, labels: Array) -> None:
        unlike = sum(np.count_nonzero(labels[one] != labels[other]) for one, other in self._ends)
        total = np.count_nonzero(labels > 0) if self._is_binary else labels.sum()
        self._records.append((int(total), int(unlike)))

    def add_half(self, marginals: Array, draws: int) -> None:
        """Welford's update of the mean and scatter of the halves' marginals."""
        self._halves = self._halves + 1
        self._draws = draws
        step = marginals - self._mean
        self._mean = self._mean + step / self._halves
        self._scatter = self._scatter + step * (marginals - self._mean)

    def conclude(self) -> tuple[float, float, Array]:
        """The largest R-hat, the least effective sample size, and each site's R-hat."""
        from arviz_stats.base import array_stats

        sums = np.array(self._records, float).T.reshape(2, self._chains, -1)
        sites = self._site_r_hat()
        with np.errstate(divide="ignore", invalid="ignore"):  # a sum may never change
            r_hat = np.nanmax([sites.max(), *array_stats.rhat(sums, method="split")])
            return float(r_hat), float(array_stats.ess(sums).min()), sites

    def _site_r_hat(self) -> Array:
        mean, scatter = (each.reshape(*self._shape, -1) for each in (self._mean, self._scatter))
        between = scatter.sum(axis=-1) / (self._halves - 1)
        within = (mean * (1 - mean) - scatter / self._halves).sum(axis=-1).clip(0)
        # Adding 1/n, the variance if one draw differed, avoids 0/0 where a site never changes.
        return np.sqrt(1 + between / (within + 1 / self._draws))
