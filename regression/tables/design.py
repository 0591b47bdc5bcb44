"""The columns that a model was fitted to, and the matrix that they make."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regression.tables.columns import ColumnReader, Kind, read_block
from regression.tables.table import Block, Table, block_rows
from regression.tables.values import shown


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


class NewRows(NamedTuple):
    """A block of rows to predict, of which `X` and `sigma` hold only the usable ones."""

    block: Block
    usable: np.ndarray
    X: np.ndarray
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

    def read(self, table: Table, sigma: str | None) -> Iterator[NewRows]:
        """Another table's rows as these features, matching its columns by name."""
        readers = [
            ColumnReader(table, table.find(column.name, positions=False), column.kind)
            for column in self.columns
        ]
        readers += [ColumnReader(table, table.find(sigma), "number")] if sigma else []
        return (
            self._new_rows(readers, part)
            for block in table.blocks(range(len(table.names)))
            for part in block.split(block_rows(len(self.names)))
        )

    def _new_rows(self, readers: list[ColumnReader], block: Block) -> NewRows:
        values = read_block(readers, block)
        empty = np.isnan(values)
        for row, reader, column in zip(values, readers, self.columns, strict=False):
            if column.kind == "category":
                row[:] = places_among(column.labels, reader, row)
        gaps = np.isnan(values)
        usable, problem = ~gaps.any(axis=0), ""
        if not usable.all():
            index = int(usable.argmin())
            at = int(gaps[:, index].argmax())
            cell = shown(block.cells[readers[at].place], index)
            cause = "no value" if empty[at, index] else f"the model has not seen {cell}"
            problem = f"row {block.rows[index]}, column {readers[at].name!r}: {cause}"
        count, sigma = len(self.columns), None
        if len(readers) > count:
            readers[-1].require(~(values[-1] <= 0), block.rows, "an error bar must be above 0")
            sigma = values[-1, usable]
        return NewRows(block, usable, self.matrix(values[:count, usable]), sigma, problem)

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> "Design":
        return cls(tuple(Column(**{**each, "labels": tuple(each["labels"])}) for each in columns))


def places_among(labels: tuple[str, ...], reader: ColumnReader, codes: np.ndarray) -> np.ndarray:
    """A reader's codes as places in ``labels``; NaN for a gap or a label that is not there."""
    place = {label: index for index, label in enumerate(labels)}
    lookup = np.array([*(place.get(label, np.nan) for label in reader.codes), np.nan])
    return lookup[np.nan_to_num(codes, nan=-1).astype(np.intp)]
