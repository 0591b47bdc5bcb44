"""Decide what each column holds, and read its cells as float64. A label is read as its code."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.layout import JUDGED_COLUMNS
from regression.tables.spelling import (
    MISSING_LABELS,
    OTHER_MARK,
    Notation,
    decimal_evidence,
    is_date,
    is_missing,
    is_value,
    name_key,
    tidy,
)
from regression.tables.table import Block, Table
from regression.tables.values import (
    CellError,
    compact_days,
    find_notation,
    is_temporal,
    is_text,
    shown,
    to_days,
    to_numbers,
)
from regression.tables.wording import quoted

Kind = Literal["number", "date", "category"]

MAX_CATEGORIES = 1000
_SAMPLE = 300  # cells from which a column is judged
_NEARLY_ALL = 0.9  # names of samples repeat now and then


class ColumnReader:
    """Reads one column block after block. The first block with a filled cell fixes its kind."""

    def __init__(self, table: Table, place: int, kind: Kind | None = None) -> None:
        self.table, self.place, self.name = table, place, table.names[place]
        self.kind, self.stated = kind, kind is not None
        self.notation: Notation | None = None
        self._thousands = ""  # the mark that may separate them, until a cell with it is noted
        self.codes: dict[str, int] = {}
        self.first_rows: list[int] = []  # of each code
        self.filled = 0  # cells that held a label
        self.identifies = False  # too many labels to keep, and nearly all of them different

    def read(self, block: Block, nearby: Callable[[], str | None]) -> np.ndarray:
        """``nearby`` gives the decimal mark of the other columns."""
        cells, is_new = block.cells[self.place], self.kind is None
        try:
            if is_new or (self.kind == "number" and self.notation is None):
                self._decide(cells, nearby)
            if self.kind == "category":
                return self._read_labels(cells, block.rows)
            if self.kind == "date":
                return to_days(cells)
            numbers = to_numbers(cells, self.notation or Notation())
        except CellError as error:
            raise self.table.error(block.rows[error.index], self.name, str(error)) from None
        self._note_thousands(cells, numbers)
        if is_new and self.kind and _are_compact_dates(numbers):
            self.kind = "date"
            return compact_days(numbers)
        return numbers

    def _decide(self, cells: pa.Array, nearby: Callable[[], str | None]) -> None:
        if not is_text(cells):
            if cells.null_count < len(cells):
                self.kind = self.kind or ("date" if is_temporal(cells) else "number")
            return
        if not (sample := sample_of(cells)):
            return
        self.kind = self.kind or (
            "number" if self.place in self.table.numbers else _kind_of(sample)
        )
        if self.kind != "number":
            return
        try:
            self.notation = find_notation(
                sample, self.table.stated.decimal, nearby, self.table.delimiter
            )
        except CellError as error:
            spelled = [cell and cell.strip() for cell in cells.to_pylist()]
            raise CellError(spelled.index(sample[error.index]), str(error)) from None
        self._thousands = OTHER_MARK[self.notation.decimal] * self.notation.grouped

    def _note_thousands(self, cells: pa.Array, numbers: np.ndarray) -> None:
        if self._thousands and is_text(cells):
            large = cells.filter(np.abs(numbers) >= 1000)
            if (index := pc.index(pc.match_substring(large, self._thousands), True).as_py()) >= 0:
                mark, cell, self._thousands = self._thousands, shown(large, index), ""
                self.table.note(f"in {self.name!r}, the {mark!r} of {cell} separates thousands")

    def _read_labels(self, cells: pa.Array, rows: np.ndarray) -> np.ndarray:
        if self.identifies:
            return np.zeros(len(cells))
        coded = cells.cast(pa.string()).dictionary_encode()
        distinct, filled = len(coded.dictionary), len(cells) - cells.null_count
        if not self.stated and distinct > MAX_CATEGORIES and distinct > _NEARLY_ALL * filled:
            self.identifies = True
            return np.zeros(len(cells))
        indices = coded.indices.fill_null(distinct).to_numpy()
        first_rows = np.empty(distinct + 1, np.int64)
        first_rows[indices[::-1]] = rows[::-1]
        codes = np.full(distinct + 1, np.nan)
        for index, label in enumerate(map(_label, coded.dictionary.to_pylist())):
            if label.lower() not in MISSING_LABELS:
                if label not in self.codes:
                    self.codes[label] = len(self.codes)
                    self.first_rows.append(int(first_rows[index]))
                codes[index] = self.codes[label]
        values = codes[indices]
        self.filled += int(np.count_nonzero(~np.isnan(values)))
        if not self.stated and len(self.codes) > max(MAX_CATEGORIES, _NEARLY_ALL * self.filled):
            self.identifies = True
        return values

    def tally(self) -> tuple[int, int, bool]:
        return len(self.codes), self.filled, self.identifies

    def rewind(self, labels: int, filled: int, identifies: bool) -> None:
        """Forget the labels that were read since that `tally`."""
        self.codes = dict(islice(self.codes.items(), labels))
        self.first_rows, self.filled, self.identifies = self.first_rows[:labels], filled, identifies

    def require(self, valid: np.ndarray, rows: np.ndarray, rule: str) -> None:
        if not valid.all():
            raise self.table.error(rows[valid.argmin()], self.name, rule)

    def check_count(self) -> None:
        if len(self.codes) > MAX_CATEGORIES and not self.identifies:
            raise self.table.error(
                self.first_rows[MAX_CATEGORIES],
                self.name,
                f"more labels than the limit of {MAX_CATEGORIES:,}; name the column in --exclude",
            )

    def check_spelling(self) -> None:
        """Refuse North beside north: they may be one category or, like Aa and AA, two."""
        seen: dict[str, str] = {}
        for label, code in self.codes.items():
            earlier = seen.setdefault(name_key(label).rstrip("."), label)
            if earlier != label and not self.stated:
                raise self.table.error(
                    self.first_rows[code],
                    self.name,
                    f"{quoted(label)} is nearly the {quoted(earlier)} of row "
                    f"{self.first_rows[self.codes[earlier]]}; spell them alike, or name the "
                    "column in --categorical to keep them apart",
                )


def read_block(readers: Sequence[ColumnReader], block: Block) -> np.ndarray:
    """The values of a block, one row for each reader."""

    @cache
    def nearby() -> str | None:
        # The whole table votes, so that choosing columns cannot change how one of them is read.
        texts = (cells[:100] for cells in block.cells[:JUDGED_COLUMNS] if is_text(cells))
        return readers[0].table.decimal or decimal_evidence(chain(*map(sample_of, texts)))

    values = np.array([reader.read(block, nearby) for reader in readers])
    if (infinite := np.isinf(values)).any():
        at, index = np.argwhere(infinite)[0]
        cell = shown(block.cells[readers[at].place], index)
        readers[at].require(~infinite[at], block.rows, f"{cell} is not a finite number")
    return values


def sample_of(cells: pa.Array) -> list[str]:
    """Filled cells from all along a column."""
    cells = cells.drop_null()
    spread = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1)).to_pylist()
    for candidates in (spread, cells):
        stripped = (str(cell).strip() for cell in candidates)
        if sample := [cell for cell in stripped if not is_missing(cell)][: 2 * _SAMPLE]:
            return sample
    return []


def _kind_of(sample: list[str]) -> Kind:
    """A column in which half of the cells, or of the different cells, are values holds values."""
    values = [cell for cell in sample if is_value(cell)]
    if 2 * len(values) < len(sample) and 2 * len(set(values)) <= len(set(sample)):
        return "category"
    return "date" if 2 * sum(map(is_date, values)) > len(values) else "number"


def _are_compact_dates(numbers: np.ndarray) -> bool:
    """Whether all are like 20240131, as one in 27 numbers of that size is by chance."""
    if numbers[0] < 1e7:  # settles nearly every column at once
        return False
    filled = numbers[~np.isnan(numbers)]
    return len(filled) > 0 and not np.isnan(compact_days(filled)).any()


def _label(cell: str) -> str:
    """One spelling for what spreadsheets and data frames each write in their own way."""
    label = tidy(cell)
    if label.lower() in ("true", "false"):
        return label.lower()
    return label[:-2] if re.fullmatch(r"-?\d+\.0", label) else label
