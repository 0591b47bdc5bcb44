"""Random effects: an intercept, and any slopes, for each level of a grouping."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from regression.checks import Array
from regression.terms.linear import Linear
from regression.terms.variables import Data


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """Each of `levels` groups has its own weights for `effects`, from one shared Gaussian."""

    name: str
    variable: str
    levels: int
    effects: Linear

    @property
    def size(self) -> int:
        return self.levels * self.effects.size

    @property
    def variables(self) -> list[str]:
        named = (name for product in self.effects.products for name in product)
        return list(dict.fromkeys([self.variable, *named]))

    def columns(self, data: Data) -> Any:
        """A sparse matrix with a row for each weight. A row of a new group touches no weight."""
        codes, width = data[self.variable], self.effects.size
        values = self.effects.values(data, len(codes)) * (codes >= 0)
        places = codes.clip(0)[:, None] * width + np.arange(width)
        parts = values.T.ravel(), places.ravel(), np.arange(len(codes) + 1) * width
        return sparse.csc_array(parts, shape=(self.size, len(codes)))

    def new_group_variance(self, data: Data, covariance: Array) -> Array:
        """The prior variance of the effect in rows of new groups, and zero in the others."""
        codes = data[self.variable]
        values = self.effects.values(data, len(codes))
        return (codes < 0) * (values * (covariance @ values)).sum(axis=0)
