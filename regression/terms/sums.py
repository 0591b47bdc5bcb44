"""The sums over the rows that a fit needs. Those of two blocks of rows add."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regression.checks import Array
from regression.posterior.conditional import Gaussian
from regression.reduction.equations import ROUNDING, Equations
from regression.terms.design import Design
from regression.terms.process import Process
from regression.terms.table import Indices
from regression.terms.variables import Data, rows_of

#: The most cells of the dense functions that are kept between passes. Only a kernel's functions
#: are slow enough to deserve the larger number, which is 480 MB.
_KEPT_CELLS = 4_000_000
_KEPT_KERNEL_CELLS = 60_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Sums:
    """Weighted sums of products of F, the dense functions and last the target, and Z, the groups'.

    `functions` is FᵀWF and `cross` is ZᵀWF. ZᵀWZ has `values` at `places`.
    """

    functions: Array
    cross: Array
    places: Indices
    values: Array
    count: float

    def _groups(self) -> sparse.csr_array:
        return sparse.csr_array((self.values, tuple(self.places)), shape=(len(self.cross),) * 2)

    def __add__(self, other: "Sums") -> "Sums":
        groups = (self._groups() + other._groups()).tocoo()
        parts = self.functions + other.functions, self.cross + other.cross
        return Sums(*parts, np.array(groups.coords), groups.data, self.count + other.count)

    def moved(self, design: Design, moves: Indices) -> "Sums":
        """The same sums in a design that has grown."""
        width = design.n_functions + 1
        dense, grouped = np.split(moves, [len(self.functions) - 1])
        dense, grouped = np.append(dense, width - 1), grouped - design.n_functions
        functions = np.zeros((width, width))
        cross = np.zeros((sum(group.size for group in design.groups), width))
        functions[np.ix_(dense, dense)] = self.functions
        cross[np.ix_(grouped, dense)] = self.cross
        return Sums(functions, cross, grouped[self.places], self.values, self.count)

    def means(self) -> Array:
        """The mean of each dense function. The first function is the intercept's 1."""
        return self.functions[0, :-1] / self.functions[0, 0]

    def equations(self, design: Design, fixed: Array, known_noise: bool = False) -> Equations:
        """The normal equations, given the prior precisions of the slopes."""
        functions = self.functions + ROUNDING * np.diag(self.functions.diagonal())
        gram = design.rotate(design.rotate(functions[:-1, :-1]).T)
        projections = np.append(design.rotate(functions[:-1, -1]), self.cross[:, -1])
        diagonal, cross = np.empty((0, 1, 1)), np.empty((0, len(gram)))
        if design.groups:
            groups, mixed = self._groups(), design.rotate(self.cross[:, :-1].T).T
            groups = groups + ROUNDING * sparse.diags_array(groups.diagonal())
            kept = len(mixed) - design.n_eliminated
            gram = np.block(
                [[gram, mixed[:kept].T], [mixed[:kept], groups[:kept, :kept].toarray()]]
            )
            cross = np.hstack([mixed[kept:], groups[kept:, :kept].toarray()])
            if design.n_eliminated:
                diagonal = groups[kept:, kept:].tobsr((design.groups[-1].effects.size,) * 2).data
            if np.count_nonzero(cross) < cross.size / 20:
                cross = sparse.csr_array(cross)
        total = float(functions[-1, -1]) + self.count * ROUNDING**2
        parts = gram, projections, total, self.count, fixed, design.blocks, diagonal, cross
        return Equations(*parts, known_noise)


class Matrix:
    """The design at some rows. It is formed block by block, and kept only if it is small enough."""

    def __init__(self, design: Design, data: Data, rows: int) -> None:
        self.design = design
        self.data = data
        self.rows = rows
        self._groups = design.group_columns(data, rows)
        self._kept: list[Array] = []
        kernel = any(isinstance(curve, Process) for curve in design.curves)
        if rows * design.n_functions <= (_KEPT_KERNEL_CELLS if kernel else _KEPT_CELLS):
            self._kept = [block for _, block in self._blocks()]

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """The dense functions of each block of rows, above a spare row for the target."""
        for number, part in enumerate(self.design.parts(self.rows)):
            if self._kept:
                yield part, self._kept[number]
                continue
            block = np.empty((self.design.n_functions + 1, part.stop - part.start))
            self.design.fill(rows_of(self.data, part), block)
            yield part, block

    def sums(self, target: Array, weights: Array | None = None) -> Sums:
        width, grouped = self.design.n_functions + 1, self._groups
        functions, cross = np.zeros((width, width)), np.zeros((grouped.shape[0], width))
        if weights is not None:
            grouped = grouped * np.sqrt(weights)
        grouped = grouped.tocsc()
        for part, block in self._blocks():
            block[-1] = target[part]
            weighted = block if weights is None else block * np.sqrt(weights[part])
            functions += weighted @ weighted.T
            if self.design.groups:
                cross += grouped[:, part] @ weighted.T
        pairs = (grouped @ grouped.T).tocoo()
        return Sums(functions, cross, np.array(pairs.coords), pairs.data, self.rows)

    def times(self, weights: Array) -> Array:
        """Φw."""
        if not self._kept:
            return self.design.function(self.data, self.rows, weights)
        dense, grouped = np.split(weights, [len(weights) - self._groups.shape[0]])
        parts = [dense[: self.design.linear.size]]
        for curve, block in zip(self.design.curves, self.design.blocks, strict=False):
            rotation = curve.rotation()
            parts.append(dense[block.span] if rotation is None else rotation @ dense[block.span])
        coefficients = np.concatenate(parts)
        return np.concatenate([coefficients @ b[:-1] for b in self._kept]) + grouped @ self._groups

    def transposed_times(self, values: Array) -> Array:
        """Φᵀ times a value for each row."""
        dense = np.sum([block[:-1] @ values[part] for part, block in self._blocks()], axis=0)
        return np.append(self.design.rotate(dense), self._groups @ values)

    def variances(self, gaussian: Gaussian) -> Array:
        """The variance of the function at each row."""
        found = np.empty(self.rows)
        for part, block in self._blocks():
            columns = self.design.columns(rows_of(self.data, part), block.shape[1], block[:-1])
            found[part] = gaussian.variances(*columns)
        return found
