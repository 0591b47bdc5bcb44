"""Recognise totals, subtotals and means among the rows: by their labels, and by their numbers.

"Total" and "Average" can be ordinary labels, and a small number can be a sum by chance. A row is
therefore left out for a label that can mean nothing else, for numbers that chance hardly explains,
or for a likely label whose numbers agree.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.columns import ColumnReader
from regression.tables.layout import JUDGED_COLUMNS
from regression.tables.table import Block, Table
from regression.tables.values import is_text
from regression.tables.wording import counted, quoted

_LIKELY = r"(?i)\b((sub)?totals?|sum|mean|average|avg)\b"
_CERTAIN = ("subtotal", "sub-total", "sub total", "grand total")
_TOTALS, _MEANS = {"total", "totals", "sum"}, {"mean", "average", "avg"}
_FEWEST_SUMMED = 4  # with fewer rows, a sum can be chance
_ROUNDING, _LABELLED_ROUNDING = 1e-3, 1e-2  # of cells shown to three or four digits, or to two
_EXACT = 1e-9  # what floating point alone can lose in a sum
_ODDS = 100  # against chance, for a row with no label
_PROPORTIONAL = 0.02  # of the target's variance: the most that a line through 0 then leaves
_MOST_DOUBTS = 20  # a label whose numbers disagree this often is an ordinary one


class _Run:
    """Rows that a total may cover: their number, and each column's sums and extremes."""

    def __init__(self, values: np.ndarray, target: int) -> None:
        self.count, self.target = values.shape[1], target
        self.low = np.fmin.reduce(values, axis=1, initial=np.inf)
        self.high = np.fmax.reduce(values, axis=1, initial=-np.inf)
        values = np.where(gaps, 0, values) if (gaps := np.isnan(values)).any() else values
        self.sums, self.squares = values.sum(axis=1), np.einsum("ij,ij->i", values, values)
        self.products = np.einsum("ij,j->i", values, values[target])

    def add(self, other: "_Run") -> None:
        self.count += other.count
        self.sums += other.sums
        self.squares += other.squares
        self.products += other.products
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)

    def explains(self, row: np.ndarray, label: str) -> bool:
        """Whether a row with this likely label, or none, sums these rows up."""
        row = np.where((row == 0) & (self.sums == 0), np.nan, row)  # such a column says nothing
        filled = np.count_nonzero(~np.isnan(row))
        if _is_mean(label):
            means = _close(row, self.sums / max(self.count, 1), _LABELLED_ROUNDING)
            return bool(self.count > 1 and 2 * means.sum() > filled and (row[means] % 1).any())
        sums = _close(row, self.sums, _LABELLED_ROUNDING if label else _ROUNDING)
        beyond = (sums & ((row > self.high) | (row < self.low))).any()  # not just 0, 0, 1, 0, 1
        beyond &= self.count >= _FEWEST_SUMMED
        if label:
            return bool(sums.sum() == filled > 0 or (beyond and 2 * sums.sum() >= min(filled, 4)))
        exact = filled > 1 or _close(row, self.sums, _EXACT).any()
        most = sums.sum() >= min(filled, max(3, filled / 2))
        # A whole number n is some run's sum about once in n times, and a fraction far more rarely.
        odds = np.where(row[sums] % 1, _ODDS, np.abs(row[sums])).prod()
        return bool(beyond and most and exact and odds >= _ODDS) and not self._scales(row, sums)

    def _scales(self, row: np.ndarray, summed: np.ndarray) -> bool:
        """Whether a row is a sum only as the next step of a dilution or calibration series is.

        If columns are proportional to the target, it is a sum wherever they are, though not to the
        last digit of a noisy measurement.
        """
        at, squares = self.target, self.squares[self.target]
        variation = squares - self.sums[at] ** 2 / self.count
        left = (squares - self.products[summed] ** 2 / self.squares[summed]).max() / variation
        exact = left > _EXACT and row[at] % 1 and _close(row, self.sums, _EXACT)[at]
        return bool(summed.sum() > 1 and left < _PROPORTIONAL and not exact)


class Totals:
    """Follows one pass over a table, block after block."""

    def __init__(self, table: Table, readers: Sequence[ColumnReader], target: int) -> None:
        self._table, self._readers, self._target = table, readers, target
        self._group, self._whole = self._no_rows(), self._no_rows()
        self._labels: dict[int, str] = {}  # the block's likely labels, by row
        self._named: list[int] = []  # the block's rows that went for their label alone
        self._left_out: dict[int, str] = {}
        self._doubts: list[tuple[int, str]] = []

    def without_named(self, block: Block, last: bool) -> Block:
        """Leave out rows by their label alone, before their other cells can raise an error."""
        self._labels = {}
        searched = last or len(self._doubts) < _MOST_DOUBTS
        for cells in block.cells[:JUDGED_COLUMNS] if searched else ():
            if is_text(cells) and _may_hold_likely(cells):
                found = pc.indices_nonzero(pc.match_substring_regex(cells, _LIKELY))
                labels = cells.take(found).to_pylist()
                self._labels.update(zip(block.rows[found.to_numpy()].tolist(), labels, strict=True))
        words = {row: label.strip(" :").lower() for row, label in self._labels.items()}
        uses = Counter(words.values())
        closing = (
            _closing(block, {row for row in words if uses[words[row]] == 1}) if last else set()
        )
        opening = set() if self._whole.count else set(block.rows[:1].tolist())
        self._named = sorted(
            row
            for row, word in words.items()
            if any(phrase in word for phrase in _CERTAIN)
            or (word in _TOTALS and uses[word] == 1 and row in opening | closing)
            or (word in _MEANS and row in closing and row not in block.rows[:_FEWEST_SUMMED])
        )
        for row in self._named:
            self._left_out[row] = f"is labelled {quoted(self._labels[row])}"
        return block.where(~np.isin(block.rows, self._named)) if self._named else block

    def find_sums(self, block: Block, values: np.ndarray) -> list[int]:
        """The rows that sum up those since the last total, or all those above."""
        labelled = np.isin(block.rows, list(self._labels))
        found, start = [], 0
        with np.errstate(all="ignore"):
            for stop in [*np.searchsorted(block.rows, self._named), None]:
                while (at := self._next_suspect(values[:, :stop], labelled, start)) is not None:
                    self._add(values[:, start:at])
                    if self._sums_up(row := int(block.rows[at]), values[:, at]):
                        found.append(row)
                    start = at + 1
                self._add(values[:, start:stop])
                if stop is not None:
                    self._group, start = self._no_rows(), stop
        return found

    def report(self) -> None:
        """Note what was left out, and the first row that was kept in spite of its label."""
        if self._left_out:
            (row, cause), *others = sorted(self._left_out.items())
            more = f", and {counted(len(others), 'more row')} of totals" if others else ""
            self._table.note(f"left out row {row}, which {cause}{more}")
        rare = len(self._doubts) < min(_MOST_DOUBTS, self._whole.count / 8)
        if kept := [(row, label) for row, label in self._doubts if rare or not _is_mean(label)]:
            row, label = kept[0]
            self._table.note(f"kept row {row}: its {quoted(label)} does not sum up the rows above")

    def _sums_up(self, row: int, values: np.ndarray) -> bool:
        numbers = np.where([each.kind == "number" for each in self._readers], values, np.nan)
        label = self._labels.get(row, "")
        if self._group.explains(numbers, label) or self._whole.explains(numbers, label):
            self._left_out[row] = "sums up the rows above it"
            self._group = self._no_rows()
            return True
        self._add(values[:, None])
        if label and len(self._doubts) < _MOST_DOUBTS:
            self._doubts.append((row, label))
        return False

    def _no_rows(self) -> _Run:
        return _Run(np.empty((len(self._readers), 0)), self._target)

    def _add(self, values: np.ndarray) -> None:
        self._group.add(run := _Run(values, self._target))
        self._whole.add(run)

    def _next_suspect(self, values: np.ndarray, labelled: np.ndarray, start: int) -> int | None:
        """The next row with a likely label, or whose target is a sum. The search widens."""
        target, reach = values[self._target, start:], 2048
        while True:
            part = np.nan_to_num(target[:reach])
            above = part.cumsum() - part
            suspects = _close(part, above + self._group.sums[self._target])
            suspects |= _close(part, above + self._whole.sums[self._target])
            suspects &= part != 0
            if len(self._doubts) < _MOST_DOUBTS:
                suspects |= labelled[start : start + len(part)]
            if suspects.any():
                return start + int(suspects.argmax())
            if reach >= len(target):
                return None
            reach *= 8


def _closing(block: Block, labelled: set[int]) -> set[int]:
    """The labelled rows that end a table, but for footnotes of one cell."""
    closing: set[int] = set()
    for at in reversed(range(len(block.rows) if labelled else 0)):
        if (row := int(block.rows[at])) in labelled:
            closing.add(row)
        elif sum(cells[at].is_valid for cells in block.cells) > 1:
            break
    return closing


def _close(values: np.ndarray, expected: np.ndarray, rounding: float = _ROUNDING) -> np.ndarray:
    return np.abs(values - expected) <= rounding * np.abs(expected)


def _is_mean(label: str) -> bool:
    return any(word in label.lower() for word in _MEANS)


def _may_hold_likely(cells: pa.Array) -> bool:
    """A look at the raw bytes, which spares most columns the slower pattern."""
    text = bytes(cells.buffers()[2] or b"").lower()
    return any(word.encode() in text for word in _TOTALS | _MEANS)
