"""Refuse what may not be data until the user has said: summary rows, and codes such as -999."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.arrays import from_numpy, is_among, is_text, raw_text, to_mask
from regression.tables.columns import ColumnState
from regression.tables.table import HEAD_ROWS, Block, Table, no_floats
from regression.tables.wording import quoted

Label = tuple[int, int, str]  # a row's number, a column's place and the cell

_SUMMARY = re.compile(
    r"(grand|sub|overall)?(totals?|sums?|means?|averages?)|avg|median|min(imum)?|max(imum)?|count|n"
    r"|r?sd|se|sem|std(dev|err)?|stdev|standard(deviation|error)|var(iance)?|cv|all|overall|world"
    r"|summe|(ins)?gesamt|mittelwert|somme|moyenne|totale|totaal|suma|promedio|итого|合计|合計"
)
_KEPT = "is data unless --skip-rows names it"
_NINES = [10.0**digits - 1 for digits in range(2, 10)]
CODES = [*(-n for n in _NINES), *_NINES[2:], -99.9, -999.9, -9999.9, -99.99, -999.99, 9999.9]


def without_summaries(table: Table, blocks: Iterator[Block]) -> Iterator[Block]:
    """The same blocks, unless one has a subtotal or the table has Total or Mean at either end."""
    for number, (block, following) in enumerate(pairwise(chain(blocks, [None]))):
        assert block is not None
        texts = {place: cells for place, cells in enumerate(block.cells) if is_text(cells)}
        indices = range(len(block.rows))
        ends = [indices] * (number == 0) + [indices[::-1]] * (following is None)
        found = [cell for end in ends for cell in _summaries(table, block, texts, end)]
        found += _subtotals(table, block, texts)
        if found:
            rows = ",".join(map(str, sorted({row for row, _, _ in found})))
            row, place, label = min(found)
            raise table.error(
                row,
                table.names[place],
                f"{quoted(label)} may mark a summary of other rows; pass --skip-rows {rows} to "
                f"leave out such rows, or --keep-rows {rows} if they are data",
            )
        yield block


def _summaries(
    table: Table, block: Block, texts: dict[int, pa.Array], indices: range
) -> Iterator[Label]:
    """Those from one end of the table up to the first row of data, past any footnotes."""
    for index in indices[:HEAD_ROWS]:
        row = int(block.rows[index])
        labels = {place: (cells[index].as_py() or "").strip() for place, cells in texts.items()}
        found = [
            (row, place, label)
            for place, label in labels.items()
            if _SUMMARY.fullmatch(_letters(label)) and _is_alone(table, place, label)
        ]
        filled = (labels.get(at, cells[index].is_valid) for at, cells in enumerate(block.cells))
        footnote = len([*islice(filter(None, filled), 2)]) < 2
        if row in table.stated.keep_rows or not (found or footnote):
            return
        yield from found


def _subtotals(table: Table, block: Block, texts: dict[int, pa.Array]) -> Iterator[Label]:
    """Labels that can mean nothing else. Any other total is data, and the first is pointed out."""
    for place, cells in texts.items():
        if b"total" not in raw_text(cells).lower():  # much quicker than a pattern
            continue
        totals = to_mask(pc.match_substring_regex(cells, r"(?i)\b(sub)?totals?\b"))
        for row, label in zip(
            block.rows[totals].tolist(), cells.filter(from_numpy(totals)).to_pylist(), strict=True
        ):
            if row in table.stated.keep_rows:
                continue
            if re.fullmatch("(sub|grand)totals?", _letters(label)):
                yield row, place, label
            elif not any(note.endswith(_KEPT) for note in table.notes):
                table.note(f"kept row {row}: {quoted(label)} {_KEPT}")


def _letters(label: str) -> str:
    return re.sub(r"[\s.:*_-]", "", label.lower())


def _is_alone(table: Table, place: int, label: str) -> bool:
    columns = (block.cells[place] for block in table.blocks(no_floats))
    keys = (pc.utf8_lower(pc.utf8_trim_whitespace(cells)) for cells in columns if is_text(cells))
    counts = (is_among(cells, [label.lower()]).sum() for cells in keys)
    return all(count <= 1 for count in accumulate(counts))


class CodeWatch:
    """Counts the likely codes for a missing value, and the range of each column's other values."""

    def __init__(self, table: Table, columns: Sequence[ColumnState]) -> None:
        self.table = table
        self.columns = columns
        self.codes = np.setdiff1d(CODES, table.stated.keep_values)
        self.low = np.full(len(columns), np.inf)
        self.high = np.full(len(columns), -np.inf)
        self.counts: Counter[tuple[int, float]] = Counter()
        self.first_rows: dict[tuple[int, float], int] = {}

    def add(self, values: np.ndarray, rows: np.ndarray) -> None:
        low = np.fmin.reduce(values, axis=1)
        high = np.fmax.reduce(values, axis=1)
        for at in np.flatnonzero(np.isin(low, self.codes) | np.isin(high, self.codes)).tolist():
            coded = np.isin(values[at], self.codes)
            low[at] = np.fmin.reduce(values[at], where=~coded, initial=np.inf)
            high[at] = np.fmax.reduce(values[at], where=~coded, initial=-np.inf)
            coded &= ~np.isin(rows, [*self.table.stated.keep_rows])
            found = np.unique(values[at, coded], return_index=True, return_counts=True)
            for code, index, count in zip(*found, strict=True):
                self.counts[at, code] += count
                self.first_rows.setdefault((at, code), rows[coded][index])
        self.low = np.fmin(self.low, low)
        self.high = np.fmax(self.high, high)

    def check(self) -> None:
        """Far outside is by half of the others' range, or below zero where none of them is."""
        for (at, code), count in self.counts.items():
            low, high = self.low[at], self.high[at]
            far = code < 0 <= low or max(low - code, code - high) > (high - low) / 2
            if not far or self.columns[at].kind != "number":
                continue
            row, name = self.first_rows[at, code], self.columns[at].name
            remedy = f"pass --missing {code:.10g} if it marks a missing value"
            if count > 1:
                raise self.table.error(
                    row,
                    name,
                    f"{code:.10g} stands in {count:,} rows, far outside the other values; "
                    f"{remedy}, or --keep-value {code:.10g} if it is data",
                )
            if low <= high:
                self.table.note(f"kept the {code:.10g} of row {row} in {name!r}; {remedy}")
