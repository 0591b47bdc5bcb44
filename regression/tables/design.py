"""The columns that a model was fitted to, as a matrix of features or as a table."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regression.tables.columns import ColumnState, Kind
from regression.tables.reader import Notation, Reader
from regression.tables.spelling import name_key
from regression.tables.table import Block, Table, block_rows, no_floats
from regression.tables.wording import listing, shown
from regression.terms import table as terms


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    labels: tuple[str, ...] = ()  # of a category
    baseline: bool = False  # whether the first label goes without a feature

    @property
    def features(self) -> list[str]:
        if self.kind == "category":
            return [f"{self.name}={label}" for label in self.labels[self.baseline :]]
        return [self.name]

    @property
    def marked(self) -> np.ndarray:
        """The places in `labels` of those that have a feature."""
        return np.arange(int(self.baseline), len(self.labels))

    def typed(self, values: np.ndarray) -> terms.Column:
        """Its values as an additive model takes them. The place after the last label is new."""
        if self.kind == "category":
            return terms.Column(self.kind, values.astype(np.intp), (*self.labels, ""))
        return terms.Column(self.kind, np.ascontiguousarray(values))


class NewRows(NamedTuple):
    """A block of rows to predict, of which `values` and `sigma` hold only the usable ones."""

    block: Block
    usable: np.ndarray
    values: np.ndarray  # columns by rows
    sigma: np.ndarray | None
    problem: str  # why the first unusable row is so


@dataclass(frozen=True)
class Design:
    """A number or a date gives one feature, and a category one for each label but a baseline."""

    columns: tuple[Column, ...]

    @cached_property
    def names(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @cached_property
    def continuous(self) -> np.ndarray:
        """Which features are numbers or dates."""
        return np.array([each.kind != "category" for each in self.columns for _ in each.features])

    def numbers_named(self, entries: Sequence[str]) -> list[str]:
        """The numbers and dates that --expand lists, or all of them, in the table's order."""
        names = [column.name for column in self.columns if column.kind != "category"]
        by_key = {name_key(name): name for name in names}
        chosen = set()
        for entry in entries:
            for name in [entry] if name_key(entry) in by_key else entry.split(","):
                if name_key(name) not in by_key:
                    raise ValueError(f"--expand: {name!r} is not among {listing(names)}")
                chosen.add(name if name in names else by_key[name_key(name)])
        return [name for name in names if name in chosen or not entries]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Rows by features, from columns by rows. A category's values are places in `labels`."""
        if all(column.kind != "category" for column in self.columns):
            return values.T
        parts = [
            row == column.marked[:, None] if column.labels else row[None]
            for column, row in zip(self.columns, values, strict=True)
        ]
        return np.concatenate(parts, dtype=np.float64).T

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """The inverse of `matrix`."""
        ends = np.cumsum([len(column.features) for column in self.columns])
        parts = zip(self.columns, np.split(matrix, ends[:-1], axis=1), strict=True)
        return np.array(
            [part @ column.marked if column.labels else part[:, 0] for column, part in parts]
        )

    def table(self, values: Sequence[np.ndarray] | np.ndarray) -> dict[str, Any]:
        """The named columns that an additive model takes, from columns by rows."""
        return {each.name: each.typed(row) for each, row in zip(self.columns, values, strict=True)}

    def read(
        self, table: Table, sigma: str | None, fitted: Notation, groupings: Container[str] = ()
    ) -> Iterator[NewRows]:
        """Another table's rows, matching its columns by name. Groupings may have new labels."""
        states = [
            ColumnState(table, table.find(name, positions=False), kind, name in fitted.categorical)
            for name, kind in ((column.name, column.kind) for column in self.columns)
        ]
        states += [ColumnState(table, table.find(sigma), "number")] if sigma else []
        reader = Reader(table, states, fitted)
        step = block_rows(len(self.columns))
        parts = (part for block in reader.blocks(no_floats) for part in block.split(step))
        return (self._new_rows(reader, groupings, *each) for each in reader.scan(parts))

    def _new_rows(
        self, reader: Reader, groupings: Container[str], block: Block, values: np.ndarray
    ) -> NewRows:
        states = reader.columns
        empty = np.isnan(values)
        for row, state, column in zip(values, states, self.columns, strict=False):
            if column.kind == "category":
                places = places_among(column.labels, state, row)
                if column.name in groupings:
                    places[np.isnan(places) & ~np.isnan(row)] = len(column.labels)
                row[:] = places
        gaps = np.isnan(values)
        usable, problem = ~gaps.any(axis=0), ""
        if not usable.all():
            index = int(usable.argmin())
            at = int(gaps[:, index].argmax())
            cell = shown(block.cells[states[at].place], index)
            cause = "no value" if empty[at, index] else f"the model has not seen {cell}"
            problem = f"row {block.rows[index]}, column {states[at].name!r}: {cause}"
        inputs = len(self.columns)
        sigma = None
        if len(states) > inputs:
            reader.table.require(
                ~(values[-1] <= 0), block.rows, states[-1].name, "an error bar must be above 0"
            )
            sigma = values[-1, usable]
        return NewRows(block, usable, values[:inputs, usable], sigma, problem)

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> "Design":
        return cls(tuple(Column(**{**each, "labels": tuple(each["labels"])}) for each in columns))


def places_among(labels: tuple[str, ...], state: ColumnState, codes: np.ndarray) -> np.ndarray:
    """A column's codes as places in ``labels``; NaN for a gap or a label that is not there."""
    place = {label: index for index, label in enumerate(labels)}
    lookup = np.array([*(place.get(label, np.nan) for label in state.codes), np.nan])
    return lookup[np.nan_to_num(codes, nan=-1).astype(np.intp)]
