"""What a term reads from a table, and what the training rows showed of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regression.checks import Array
from regression.terms.parser import Source
from regression.terms.table import Column, Indices, Table

#: The values of each variable, under its `Source` as text: numbers, or places among its levels.
Data = dict[str, NDArray[Any]]
_KINDS = {"number": "numbers", "date": "dates", "category": "text or categories"}
#: A value is remote if it lies this many widths beyond the middle 80% of the distinct values.
_REMOTE = 2.0


class TooLittleData(ValueError):
    """The rows cannot determine a term, although more rows might."""


@dataclass(frozen=True, eq=False, repr=False)
class Variable:
    """A function of a column.

    Attributes
    ----------
    function, columns
        As in `Source`.
    kind : {"number", "date", "category"}
    levels : tuple of str
        Of a category, the baseline first.
    low, high, centre, scale : float
        Of a number or a date: its range, its median, and a standard deviation that ignores the
        farthest tenth of the rows.
    floor : float
        If positive, a logarithm continues along its tangent below this.
    """

    function: str
    columns: tuple[str, ...]
    kind: str
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    floor: float = 0.0

    @property
    def label(self) -> str:
        """The name in a table of coefficients, which needs no backticks."""
        inner = ":".join(self.columns)
        return inner if self.function in ("", "factor") else f"{self.function}({inner})"

    @classmethod
    def learn(cls, source: Source, table: Table, sample: Indices) -> "Variable":
        kind = "category" if source.function == "factor" else table[source.columns[0]].kind
        variable = cls(source.function, source.columns, kind)
        if source.function in ("log", "sqrt") and kind != "number":
            raise ValueError(f"{source} needs numbers, but the column holds {_KINDS[kind]}")
        if kind == "category":
            return variable.grown(table)
        values = variable.encode(table)
        low, high = float(values.min()), float(values.max())
        first, centre, last = np.quantile(values[sample], [0.05, 0.5, 0.95]).tolist()
        scale = (last - first) / 3.29 or high - low
        return replace(variable, low=low, high=high, centre=centre, scale=scale)

    def grown(self, table: Table) -> "Variable":
        """With the levels, or the range, of more rows."""
        if self.kind == "category":
            levels = dict.fromkeys(self.levels + self._categories(table).levels)
            return replace(self, levels=tuple(levels))
        values = self.encode(table)
        return replace(
            self, low=float(values.min(initial=self.low)), high=float(values.max(initial=self.high))
        )

    def _categories(self, table: Table) -> Column:
        column, *others = (table[name].as_category() for name in self.columns)
        for other in others:
            width = len(other.levels)
            pairs, codes = np.unique(column.values * width + other.values, return_inverse=True)
            levels = (f"{column.levels[p // width]}:{other.levels[p % width]}" for p in pairs)
            column = Column("category", codes, tuple(levels))
        return column

    def encode(self, table: Table) -> NDArray[Any]:
        """Numbers; or each row's place among the levels, which is −1 for a new one."""
        if self.kind == "category":
            return self._categories(table).codes_in(self.levels)
        column = table[self.columns[0]]
        if column.kind != self.kind:
            raise ValueError(
                f"column {self.columns[0]!r} held {_KINDS[self.kind]} in training, "
                f"but now holds {_KINDS[column.kind]}"
            )
        values = column.values.astype(np.float64, copy=False)
        if self.floor:
            return np.log(values.clip(self.floor)) + (values / self.floor - 1).clip(max=0)
        if self.function:
            wrong = values <= 0 if self.function == "log" else values < 0
            if wrong.any():
                row = wrong.argmax()
                raise ValueError(
                    f"{self.label} is undefined in row {row}, which holds {values[row]:g}"
                )
            return np.log(values) if self.function == "log" else np.sqrt(values)
        return values

    def refuse_new_levels(self, table: Table, codes: Indices) -> None:
        if (codes < 0).any():
            row, found = codes.argmin(), self._categories(table)
            raise ValueError(
                f"column {self.label!r} holds {found.levels[found.values[row]]!r} in row {row}, "
                f"which training did not see; only (1|{Source('', self.columns)}) allows new levels"
            )

    def outside(self, values: Array) -> NDArray[np.bool_]:
        """Which values lie beyond the training range, or are new levels."""
        return values < 0 if self.kind == "category" else (values < self.low) | (values > self.high)


def usual_range(values: Array, sample: Array) -> tuple[float, float]:
    """The range of the values that are not remote from those in a fair sample of them."""
    low, high = float(values.min()), float(values.max())
    distinct = np.unique(sample)
    if tenth := len(distinct) // 10:
        first, last = distinct[tenth], distinct[-1 - tenth]
        least, most = first - _REMOTE * (last - first), last + _REMOTE * (last - first)
        if low < least or high > most:
            near = values[(least <= values) & (values <= most)]
            low, high = float(near.min()), float(near.max())
    return low, high


def rows_of(data: Data, rows: Any) -> Data:
    return {name: values[rows] for name, values in data.items()}
