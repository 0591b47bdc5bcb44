"""A sparse Gaussian process: a Matérn 5/2 kernel, seen through some inducing rows.

With K = LLᵀ the kernel among those rows, the columns L⁻¹k(x) have independent weights in the prior
(Quiñonero-Candela and Rasmussen 2005). The cost of a fit is then linear in the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from regression.checks import Array
from regression.kernels.kernel import Kernel
from regression.kernels.rows import Rows
from regression.solvers import length_scales
from regression.terms.linear import Linear
from regression.terms.table import evenly
from regression.terms.variables import Data

#: An inducing row is left out if the others explain all but this share of its variance.
_REDUNDANT = 1e-11
#: The least and the most rows on which the lengths are learned.
_EXACT_ROWS = (500, 1200)


@dataclass(frozen=True, eq=False, repr=False)
class Process:
    """`whitener` is L⁻¹, and `typical` the training rows' mean share of unexplained variance."""

    name: str
    inputs: Linear
    kernel: Kernel
    inducing: Array
    whitener: Array
    typical: float

    @classmethod
    def of(cls, name: str, inputs: Linear, kernel: Kernel, points: Array, size: int) -> "Process":
        """Take at most `size` inducing rows from `points`, which come in a fair order."""
        distinct = np.sort(np.unique(points, axis=0, return_index=True)[1])
        candidates = points[evenly(distinct, size)]
        lower, pivots, rank, _ = lapack.dpstrf(kernel(candidates, candidates), _REDUNDANT, lower=1)
        whitener = lapack.dtrtri(np.tril(lower[:rank, :rank]), lower=True)[0]
        inducing = candidates[pivots[:rank] - 1]
        columns = whitener @ kernel(inducing, points[evenly(np.arange(len(points)), 997)])
        typical = 1 - float((columns**2).sum(axis=0).mean())
        return cls(name, inputs, kernel, inducing, whitener, max(typical, 0.0))

    @property
    def size(self) -> int:
        return len(self.inducing)

    @property
    def variables(self) -> list[str]:
        return [name for (name,) in self.inputs.products]

    def fill(self, data: Data, out: Array) -> None:
        values = self.kernel(self.inducing, self.inputs.values(data, out.shape[1]).T)
        out[:] = blas.dtrmm(
            1.0, self.whitener, values.T, side=1, lower=1, trans_a=1, overwrite_b=1
        ).T

    def rotation(self) -> None:
        """The weights are independent as they stand."""

    def unexplained(self, data: Data, columns: Array) -> Array:
        """The prior variance that the columns leave out, less what the noise already holds."""
        return (1 - self.typical - np.einsum("ij,ij->j", columns, columns)).clip(0)


def learn_kernel(points: Array, target: Array, size: int) -> tuple[Kernel, float]:
    """The kernel and the prior standard deviation of an exact process on some of the rows."""
    most = max(size, int(np.clip(12 * len(target) ** 0.5, *_EXACT_ROWS)))
    some = evenly(np.arange(len(target)), most)
    inputs, width = points[some], points.shape[1]
    centred, ones = target[some] - target[some].mean(), np.ones(len(some))
    unit = centred.std() or 1.0
    rows = Rows(inputs, centred / unit, ones, ones, 0.0, True, 0.0, 1e-12 * len(some))
    base = Kernel("matern", np.zeros(width), np.full(width, np.sqrt(width)), 2.5)
    top = length_scales.solve(rows, base, per_input=True, max_iter=30, tol=0.1).top
    return top.kernel, float(unit / np.sqrt(top.ratio * top.beta))
