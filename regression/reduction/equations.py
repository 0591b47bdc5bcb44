"""The normal equations of a model whose weights fall into blocks, each with its own precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regression.checks import Array

#: Sums of squares are raised by this share, which is above their rounding error. Collinear columns
#: can then be factorised, and an exact fit is left with a millionth of the target as its noise.
ROUNDING = 1e-12


class Block(NamedTuple):
    """`levels` independent vectors of `size` weights, which share one precision matrix.

    A smooth has vectors of size one. So has a random intercept; with a random slope they have two.
    """

    start: int
    levels: int
    size: int = 1

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.levels * self.size)

    def of(self, weights: Array) -> Array:
        """This block's part of the weights, with a row for each level."""
        return weights[self.span].reshape(self.levels, self.size)


@dataclass(frozen=True, eq=False, repr=False)
class Equations:
    """ΦᵀWΦ, ΦᵀWt and tᵀWt, where W holds the rows' weights.

    No row belongs to two levels of a grouping, so a grouping's own part of ΦᵀWΦ is block diagonal.
    The last block may be kept in that form, apart from `gram`, and is then eliminated first.

    Attributes
    ----------
    gram : ndarray
        ΦᵀWΦ of the columns that are not eliminated.
    projections : ndarray
        ΦᵀWt of all the columns.
    total, count : float
        tᵀWt, and the number of rows.
    fixed : ndarray
        The known prior precisions of the first columns.
    blocks : list of Block
        The other columns, whose precisions are learned.
    diagonal : ndarray of shape (levels, size, size)
        The eliminated block's own part of ΦᵀWΦ. It has no levels if nothing is eliminated.
    cross : ndarray or sparse array
        The eliminated columns against the others.
    known_noise : bool
        Whether W holds the rows' precisions themselves, so that β is 1.
    tilt : ndarray, optional
        Where W depends on the weights, the gradient of ½ ln|ΦᵀWΦ + A| with respect to them.
    """

    gram: Array
    projections: Array
    total: float
    count: float
    fixed: Array
    blocks: list[Block]
    diagonal: Array
    cross: Any
    known_noise: bool = False
    tilt: Array | None = None

    @cached_property
    def prior_places(self) -> Any:
        """The rows and the columns of `gram` to which the prior adds, block by block."""
        places = [np.tile(np.arange(len(self.fixed)), (2, 1))]
        for block in self.blocks:
            if block.start < len(self.gram):
                level, *within = np.indices((block.levels, block.size, block.size)).reshape(3, -1)
                places.append(block.start + level * block.size + within)
        return np.hstack(places)


def by_level(matrices: Array, columns: Any) -> Any:
    """The product of a block diagonal matrix, given as (levels, size, size), with columns."""
    levels, size, _ = matrices.shape
    if sparse.issparse(columns):
        places = np.arange(levels + 1)
        return sparse.bsr_array((matrices, places[:-1], places)).tocsr() @ columns
    width = columns.shape[1] if columns.ndim == 2 else 1
    return (matrices @ columns.reshape(levels, size, width)).reshape(columns.shape)


def dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
