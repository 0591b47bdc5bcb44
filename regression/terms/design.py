"""All the terms of a model, and the order of their columns: slopes, curves, then groups."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from mrf.runtime.memory import memory_shortfall
from regression.checks import MAX_SIDE, Array
from regression.reduction.equations import Block
from regression.terms.groups import Group
from regression.terms.linear import Linear, Ridge
from regression.terms.parser import Formula, Product
from regression.terms.process import Process
from regression.terms.spline import Spline
from regression.terms.table import Indices, Table
from regression.terms.variables import Data, TooLittleData, Variable, rows_of

Curve = Spline | Process | Ridge
#: The largest grouping is eliminated first if it has more weights than this.
_FEW_WEIGHTS = 100


def _keys(products: list[Product]) -> list[tuple[str, ...]]:
    return [tuple(map(str, product)) for product in products]


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The terms. `implied` names the variables whose slope is there only as part of a smooth.

    The functions of `linear` and `curves` are dense. `rotate` turns them into the columns whose
    weights are independent in the prior.
    """

    variables: dict[str, Variable]
    linear: Linear
    implied: list[str]
    curves: list[Curve]
    groups: list[Group]

    @classmethod
    def of(
        cls, formula: Formula, variables: dict[str, Variable], data: Data, sample: Indices
    ) -> "Design":
        """Every term but the Gaussian processes, which must see the target."""
        for variable in variables.values():
            if len(variable.levels) < 2 and variable.low == variable.high:
                raise TooLittleData(f"{variable.label!r} is the same in every row; leave it out")
        curves: list[Curve] = []
        for call in formula.calls:
            names = [str(source) for source in call.sources]
            if call.function == "s":
                curves.append(Spline.of(call, variables[names[0]], data[names[0]], sample))
            elif call.function == "ridge":
                curves.append(Ridge(call.name, Linear.without_intercept(names, variables)))
        named = _keys(formula.products)
        trends = (c.variable for c in curves if isinstance(c, Spline) and not c.periodic)
        implied = [name for name in trends if (name,) not in named]
        linear = Linear.of([(), *named, *((name,) for name in implied)], variables)
        groups = []
        for name, effects, source in formula.groupings:
            levels = len(variables[str(source)].levels)
            if levels == len(data[str(source)]):
                raise TooLittleData(f"{name} has a group for every row, so it is the same as noise")
            groups.append(Group(name, str(source), levels, Linear.of(_keys(effects), variables)))
        return cls(variables, linear, implied, curves, sorted(groups, key=lambda g: g.size))

    def __post_init__(self) -> None:
        side = self.n_functions + sum(group.size for group in self.groups[:-1])
        if side > MAX_SIDE:
            raise ValueError(
                f"the terms have {side:,} weights beside those of the largest grouping, "
                f"which is more than the limit of {MAX_SIDE:,}"
            )
        if shortfall := memory_shortfall(32 * side * (side + sum(g.size for g in self.groups))):
            raise ValueError(f"these terms need about {shortfall}")

    @property
    def terms(self) -> list[Curve | Group]:
        """Those that have a learned precision, in the order of `blocks`."""
        return [*self.curves, *self.groups]

    @property
    def inputs(self) -> dict[str, Variable]:
        """The variables that are not groupings."""
        groupings = {group.variable for group in self.groups}
        return {name: each for name, each in self.variables.items() if name not in groupings}

    @property
    def spans(self) -> list[slice]:
        """Where the functions of `linear`, and then of each curve, lie."""
        ends = itertools.accumulate((term.size for term in (self.linear, *self.curves)), initial=0)
        return [slice(*pair) for pair in itertools.pairwise(ends)]

    @property
    def n_functions(self) -> int:
        return self.spans[-1].stop

    @property
    def n_eliminated(self) -> int:
        size = self.groups[-1].size if self.groups else 0
        return size if size > _FEW_WEIGHTS else 0

    @property
    def blocks(self) -> list[Block]:
        found, start = [], self.linear.size
        for term in self.terms:
            if isinstance(term, Group):
                found.append(Block(start, term.levels, term.effects.size))
            else:
                rotation = term.rotation()
                found.append(Block(start, term.size if rotation is None else rotation.shape[1]))
            start = found[-1].span.stop
        return found

    def encode(self, table: Table, names: list[str] | None = None) -> Data:
        """The variables of new rows, or those named. Only a grouping may have new levels."""
        data = {name: self.variables[name].encode(table) for name in names or self.variables}
        linears = [self.linear, *(group.effects for group in self.groups)]
        linears += [curve.inputs for curve in self.curves if not isinstance(curve, Spline)]
        for name in {name for each in linears for product in each.products for name in product}:
            if name in data and self.variables[name].kind == "category":
                self.variables[name].refuse_new_levels(table, data[name])
        return data

    def fill(self, data: Data, out: Array) -> None:
        """Write each dense function into a row of `out`."""
        for term, span in zip((self.linear, *self.curves), self.spans, strict=True):
            term.fill(data, out[span])

    def rotate(self, functions: Array) -> Array:
        """From a row for each dense function to a row for each of their weights."""
        parts = [functions[: self.linear.size]]
        for curve, span in zip(self.curves, self.spans[1:], strict=True):
            rotation = curve.rotation()
            parts.append(functions[span] if rotation is None else rotation.T @ functions[span])
        return np.concatenate(parts)

    def group_columns(self, data: Data, rows: int) -> Any:
        """A sparse matrix with a row for each of the groups' weights."""
        parts = [group.columns(data) for group in self.groups]
        return sparse.vstack(parts, format="csr") if parts else sparse.csr_array((0, rows))

    def columns(self, data: Data, rows: int, functions: Array | None = None) -> tuple[Array, Any]:
        """Φᵀ, as its dense rows and the sparse rows of the eliminated grouping, if there is one."""
        if functions is None:
            self.fill(data, functions := np.empty((self.n_functions, rows)))
        if not self.groups:
            return self.rotate(functions), None
        groups = self.group_columns(data, rows)
        kept = groups.shape[0] - self.n_eliminated
        return np.concatenate([self.rotate(functions), groups[:kept].toarray()]), groups[kept:]

    def contribution(self, term: Curve | Group, data: Data, rows: int, weights: Array) -> Array:
        """One term's part of the function, given its own weights."""
        if isinstance(term, Group):
            return weights @ term.columns(data)
        if isinstance(term, Spline):
            return term.curve(data, term.rotation() @ weights)
        term.fill(data, functions := np.empty((term.size, rows)))
        return weights @ functions

    def function(self, data: Data, rows: int, weights: Array) -> Array:
        """Φw, without forming Φ."""
        total, blocks = np.empty(rows), self.blocks
        for part in self.parts(rows, 4):
            some, count = rows_of(data, part), part.stop - part.start
            total[part] = weights[: self.linear.size] @ self.linear.values(some, count)
            for term, block in zip(self.terms, blocks, strict=True):
                total[part] += self.contribution(term, some, count, weights[block.span])
        return total

    def parts(self, rows: int, times: int = 1) -> list[slice]:
        """Blocks of rows, long enough for fast products and short enough for the cache."""
        height = times * (4096 if self.n_functions < 300 else 2048)
        return [slice(start, min(start + height, rows)) for start in range(0, rows, height)]

    def grown(self, table: Table) -> tuple["Design", Indices]:
        """The design for these rows too, and where each present function and group weight goes.

        The functions that it gains are zero in all the earlier rows.
        """
        variables = {name: variable.grown(table) for name, variable in self.variables.items()}
        linear = Linear.of(self.linear.products, variables)
        curves = [
            c.grown(variables[c.variable].encode(table)) if isinstance(c, Spline) else c
            for c in self.curves
        ]
        groups = [replace(g, levels=len(variables[g.variable].levels)) for g in self.groups]
        new = Design(variables, linear, self.implied, curves, groups)
        places = {column: place for place, column in enumerate(linear.columns)}
        moves, start = [[places[column] for column in self.linear.columns]], linear.size
        for old, term in zip(self.terms, new.terms, strict=True):
            shift = getattr(old, "first", 0) - getattr(term, "first", 0)
            moves.append(list(range(start + shift, start + shift + old.size)))
            start += term.size
        return new, np.concatenate(moves)
