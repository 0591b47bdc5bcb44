"""Decide what each column holds, and read its cells as float64. A label is read as its code."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa

from regression.tables.spelling import (
    MISSING_LABELS,
    OTHER_MARK,
    Notation,
    decimal_marks,
    is_date,
    is_missing,
    is_value,
)
from regression.tables.table import Block, Table, name_key, quoted, tidy
from regression.tables.values import (
    CellError,
    decimal_evidence,
    find_notation,
    is_temporal,
    is_text,
    plain_numbers,
    to_days,
    to_numbers,
)

Kind = Literal["number", "date", "category"]

MAX_CATEGORIES = 1000
_SAMPLE = 300


class ColumnReader:
    """Reads one column block after block. The first block with a filled cell fixes its kind."""

    def __init__(self, table: Table, place: int, kind: Kind | None = None) -> None:
        self.table, self.place, self.name = table, place, table.names[place]
        self.kind, self.stated = kind, kind is not None
        self.notation: Notation | None = None
        self.codes: dict[str, int] = {}
        self.first_rows: list[int] = []  # of each code
        self.filled = 0  # cells that held a label
        self.identifies = False  # too many labels to keep, and nearly all of them different

    def read(self, block: Block, decimal: str | None, nearby: str | None) -> np.ndarray:
        cells = block.cells[self.place]
        try:
            if self.kind is None or (self.kind == "number" and self.notation is None):
                self._decide(cells, decimal, nearby)
            if self.kind == "category":
                return self._read_labels(cells, block.rows)
            if self.kind == "date":
                return to_days(cells)
            return to_numbers(cells, self.notation or Notation())
        except CellError as error:
            raise self.table.error(block.rows[error.index], self.name, str(error)) from None

    def _decide(self, cells: pa.Array, decimal: str | None, nearby: str | None) -> None:
        if not is_text(cells):
            if cells.null_count < len(cells):
                self.kind = self.kind or ("date" if is_temporal(cells) else "number")
            return
        if decimal != "," and _plainly_numbers(cells):  # spares a wide table most of its time
            self.kind, self.notation = "number", Notation(".", grouped=bool(decimal))
            return
        sample = sample_of(cells)
        if not sample:
            return
        self.kind = self.kind or _kind_of(sample)
        if self.kind == "number":
            try:
                self.notation = find_notation(sample, decimal, nearby, self.table.delimiter)
            except CellError as error:
                spelled = [cell and cell.strip() for cell in cells.to_pylist()]
                raise CellError(spelled.index(sample[error.index]), str(error)) from None
            other = OTHER_MARK[self.notation.decimal]
            if grouped := [cell for cell in sample if other in cell and self.notation.grouped]:
                self.table.note(
                    f"in {self.name!r}, the {other!r} of {quoted(grouped[0])} separates thousands"
                )

    def _read_labels(self, cells: pa.Array, rows: np.ndarray) -> np.ndarray:
        if self.identifies:
            return np.zeros(len(cells))
        coded = cells.cast(pa.string()).dictionary_encode()
        distinct, filled = len(coded.dictionary), len(cells) - cells.null_count
        if not self.stated and distinct > MAX_CATEGORIES and distinct > 0.9 * filled:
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
        if not self.stated and len(self.codes) > max(MAX_CATEGORIES, 0.9 * self.filled):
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


def read_block(readers: Sequence[ColumnReader], block: Block, decimal: str | None) -> np.ndarray:
    """The values of a block, one row for each reader."""
    nearby = None
    if any(reader.kind in (None, "number") and not reader.notation for reader in readers):
        # The whole table votes, so that choosing columns cannot change how one of them is read.
        texts = [cells for cells in block.cells[:50] if is_text(cells)]
        nearby = decimal_evidence(cell for cells in texts for cell in sample_of(cells[:100]))
    values = np.empty((len(readers), len(block.rows)))
    for into, reader in zip(values, readers, strict=True):
        into[:] = reader.read(block, decimal, nearby)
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


def _plainly_numbers(cells: pa.Array) -> bool:
    """Whether Arrow reads every cell as it stands, and an early one proves the decimal point."""
    early = (decimal_marks(cell or "") for cell in cells[:10].to_pylist())
    return "." in early and plain_numbers(cells, ".") is not None


def _label(cell: str) -> str:
    """One spelling for what spreadsheets and data frames each write in their own way."""
    label = tidy(cell)
    if label.lower() in ("true", "false"):
        return label.lower()
    return label[:-2] if re.fullmatch(r"-?\d+\.0", label) else label
