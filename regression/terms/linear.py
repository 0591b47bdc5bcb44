"""Slopes, categories and their interactions: columns that are products of simple factors."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from regression.checks import MAX_SIDE, Array
from regression.terms.variables import Data, Variable


@dataclass(frozen=True)
class Factor:
    """(variable − centre) / scale; or, if `level` is not −1, whether the row has that level."""

    variable: str
    level: int = -1
    centre: float = 0.0
    scale: float = 1.0


def _identity(column: tuple[Factor, ...]) -> frozenset[tuple[str, int]]:
    return frozenset((factor.variable, factor.level) for factor in column)


@dataclass(frozen=True, eq=False, repr=False)
class Linear:
    """The columns of some products of variables. The empty product is the intercept."""

    products: list[tuple[str, ...]]
    columns: list[tuple[Factor, ...]]

    @classmethod
    def of(cls, products: list[tuple[str, ...]], variables: dict[str, Variable]) -> "Linear":
        """Where the model also has a product without one of its factors, that factor is measured
        from a baseline: a category from its first level, and a number from its centre."""
        distinct: dict[frozenset[str], tuple[str, ...]] = {}
        for product in products:
            distinct.setdefault(frozenset(product), product)
        columns: list[tuple[Factor, ...]] = []
        for names, product in distinct.items():
            lower = (itertools.combinations(product, size) for size in range(len(product)))
            complete = all(frozenset(each) in distinct for each in itertools.chain(*lower))
            choices = []
            for name in product:
                variable = variables[name]
                if variable.kind == "category":
                    first = int(names - {name} in distinct)
                    choices.append([Factor(name, k) for k in range(first, len(variable.levels))])
                else:
                    centre = variable.centre if complete else 0.0
                    scale = math.hypot(variable.scale, variable.centre - centre)
                    choices.append([Factor(name, -1, centre, scale)])
            if (count := math.prod(map(len, choices))) > MAX_SIDE:
                raise ValueError(
                    f"{':'.join(product)} has {count:,} coefficients, more than the limit of "
                    f"{MAX_SIDE:,}; write a category with many levels as (1|name)"
                )
            columns += itertools.product(*choices)
        return cls(list(distinct.values()), columns)

    @classmethod
    def without_intercept(cls, names: list[str], variables: dict[str, Variable]) -> "Linear":
        whole = cls.of([(), *((name,) for name in names)], variables)
        return cls(whole.products[1:], whole.columns[1:])

    @property
    def size(self) -> int:
        return len(self.columns)

    def fill(self, data: Data, out: Array) -> None:
        """Write each column into a row of `out`."""
        for row, column in zip(out, self.columns, strict=True):
            if len(column) == 1 and column[0].level < 0:  # a plain slope needs no temporary
                np.subtract(data[column[0].variable], column[0].centre, out=row)
                row *= 1 / column[0].scale
                continue
            row[:] = 1.0
            for factor in column:
                values = data[factor.variable]
                if factor.level < 0:
                    row *= (values - factor.centre) / factor.scale
                else:
                    row *= values == factor.level

    def values(self, data: Data, rows: int) -> Array:
        out = np.empty((self.size, rows))
        self.fill(data, out)
        return out

    def slope_of(self, variable: str) -> tuple[int, Factor]:
        """The place and the only factor of the column that holds a number by itself."""
        place = [_identity(column) for column in self.columns].index(frozenset({(variable, -1)}))
        return place, self.columns[place][0]

    def labels(self, variables: dict[str, Variable]) -> list[str]:
        def label(factor: Factor) -> str:
            variable = variables[factor.variable]
            return variable.label + (
                "" if factor.level < 0 else f"={variable.levels[factor.level]}"
            )

        names = [":".join(map(label, column)) for column in self.columns]
        return [{"": "intercept", "intercept": "`intercept`"}.get(name, name) for name in names]

    def to_user_units(self) -> Array:
        """The matrix that turns the weights into coefficients in the user's own units."""
        places = {_identity(column): place for place, column in enumerate(self.columns)}
        matrix = np.zeros((self.size, self.size))
        for place, column in enumerate(self.columns):
            scale = math.prod(factor.scale for factor in column)
            # Multiplying out takes from each centred factor either its variable or its centre.
            for kept in itertools.product(*([True, False] if f.centre else [True] for f in column)):
                pairs = list(zip(column, kept, strict=True))
                row = places[_identity(tuple(factor for factor, keep in pairs if keep))]
                matrix[row, place] += math.prod(-f.centre for f, keep in pairs if not keep) / scale
        return matrix


@dataclass(frozen=True, eq=False, repr=False)
class Ridge:
    """Slopes that share one learned precision, as in `EvidenceRegression`."""

    name: str
    inputs: Linear

    @property
    def size(self) -> int:
        return self.inputs.size

    @property
    def variables(self) -> list[str]:
        return [name for (name,) in self.inputs.products]

    def fill(self, data: Data, out: Array) -> None:
        self.inputs.fill(data, out)

    def rotation(self) -> None:
        """The weights are independent as they stand."""

    def unexplained(self, data: Data, columns: Array) -> float:
        return 0.0
