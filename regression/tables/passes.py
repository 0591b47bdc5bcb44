"""Passes over a table's values: from memory if it is small, and otherwise from the file."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from regression.tables.checks import without_summaries
from regression.tables.reader import Reader
from regression.tables.table import empty_rows

HELD_VALUES = 16_000_000  # 128 MB; a larger table is read again rather than kept


class Chunk(NamedTuple):
    rows: np.ndarray
    values: np.ndarray  # one row for each column
    progress: float


class Passes:
    """It first reads until each column's kind and labels are known: to the end, if it has labels.

    Attributes
    ----------
    held : list of Chunk
        The whole table, or nothing if it is too large.
    first : ndarray
        The values of the first chunk.
    rows_read, expected_rows : int
        The rows that have been read so far, and about how many the table has.
    """

    def __init__(self, reader: Reader, most_labels: int, progress: Callable[[float], None]) -> None:
        self._reader = reader
        self._most_labels = most_labels
        self._progress = progress
        self._under_way: Iterator[Chunk] | None = None  # a first pass that is not finished
        self.held: list[Chunk] = []
        self.rows_read = 0
        chunks, start = self._scan(), []
        for chunk in chunks:
            start.append(chunk)
            self.rows_read += len(chunk.rows)
            if self.rows_read * len(reader.columns) > HELD_VALUES * chunk.progress:
                break
        else:
            self.held = start
        if not start:
            raise ValueError(f"{reader.table.path}: the table has a header but no rows")
        self.first = start[0].values
        # Memory that is never written costs nothing, so too many rows is the cheaper mistake.
        self.expected_rows = int(1.1 * self.rows_read / start[-1].progress)
        if self.held:
            return
        if all(each.kind in ("number", "date") or each.identifies for each in reader.columns):
            self._under_way = chain(_draining(start), chunks)
        else:
            start.clear()
            self.rows_read += sum(len(chunk.rows) for chunk in chunks)

    def __iter__(self) -> Iterator[Chunk]:
        chunks, self._under_way = self._under_way, None
        return chunks or (iter(self.held) if self.held else self._scan())

    def _scan(self) -> Iterator[Chunk]:
        reader = self._reader
        blocks = reader.blocks(reader.floats)
        filled = (rest for block in blocks for rest in block.without(empty_rows(block.cells)))
        for block, values in reader.scan(without_summaries(reader.table, filled)):
            for column in reader.columns:
                column.check_count(reader.table, self._most_labels)
            self._progress(block.progress)
            yield Chunk(block.rows, values, block.progress)


def _draining(chunks: list[Chunk]) -> Iterator[Chunk]:
    """The chunks in order, each freed as it goes."""
    while chunks:
        yield chunks.pop(0)
