"""Find the table among a file's first rows: its width, its header and where its data start."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from regression.tables.spelling import is_unit, is_value, is_word, name_key, tidy
from regression.tables.table import is_position
from regression.tables.wording import counted, listing

HEAD_ROWS = 200
JUDGED_COLUMNS = 50  # enough to tell names from data, however wide the table


class Record(NamedTuple):
    row: int
    cells: list[str]


class Layout(NamedTuple):
    header: list[str]
    first_row: int  # of the data
    notes: list[str]


class Head:
    """The first rows of a file, and what they show of the table in it.

    ``expected`` holds the column names that the caller will ask for. They settle what the cells
    alone cannot, such as a header of years.
    """

    def __init__(self, records: Sequence[Record], expected: Sequence[str]) -> None:
        stripped = (Record(row, [cell.strip() for cell in cells]) for row, cells in records)
        self.records = [record for record in stripped if any(record.cells)]
        self._rows = [record.row for record in records]
        votes: Counter[int] = Counter()
        for _, cells in self.records:
            values = sum(map(is_value, cells[:JUDGED_COLUMNS]))
            votes[len(cells)] += 1 + HEAD_ROWS * values  # numbers outvote a long preamble
        self.width = votes.most_common(1)[0][0] if votes else 0
        self.expected = {name_key(name) for name in expected if not is_position(name, self.width)}
        self.full = [record for record in self.records if len(record.cells) == self.width]
        self._used = max((_filled_width(cells) for _, cells in self.full), default=0)
        self.measured = self._columns_of_values()
        self.above = self._rows_above_data()

    def plausibility(self) -> tuple[int, int, int]:
        """A rank among several ways to split the same text, or among the sheets of a workbook."""
        start = self.records[: len(self.above) + 1]
        named = (self._names_in(record) for record in start if self._fits(record))
        rows = len(self.full) if self.width > 1 else 0
        return max(named, default=0), rows * bool(self.measured), rows

    def layout(self, path: Path, header_row: int | None) -> Layout:
        if not self.records:
            raise ValueError(f"{path}: the table is empty")
        header = self._header(path) if header_row is None else self._stated(path, header_row)
        if header is None:
            top = self.records[len(self.above) if header_row is None else 0]
            notes = [*self._skipped(top), "the table has no header, so its columns are numbered"]
            return Layout([""] * self.width, top.row, notes)
        names = [tidy(cell) for cell in header.cells[: _filled_width(header.cells)]]
        names += [""] * (self.width - len(names) if self._fits(header) else 0)
        notes, last = self._skipped(header), header.row
        below = next((record for record in self.records if record.row > last), None)
        if below and self._holds_words(below) > 1:
            notes.append(f"skipped row {below.row}, which holds units and no data: {_shown(below)}")
            last = below.row
        return Layout(names, next((row for row in self._rows if row > last), last + 1), notes)

    def _columns_of_values(self) -> list[int]:
        lower = self.full[len(self.full) // 2 :][-30:]
        places = sorted({*range(self.width)[:JUDGED_COLUMNS], *range(self.width)[-3:]})
        columns = {place: [cells[place] for _, cells in lower] for place in places}
        return [
            place
            for place, cells in columns.items()
            if sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
        ]

    def _kinds(self, record: Record) -> tuple[int, int]:
        """How many words and how many values a row has in the columns that hold values."""
        cells = [record.cells[place] for place in self.measured if place < len(record.cells)]
        return sum(map(is_word, cells)), sum(map(is_value, cells))

    def _rows_above_data(self) -> list[Record]:
        for count, record in enumerate(self.records):
            words, values = self._kinds(record)
            if len(record.cells) == self.width and values and not words:
                return self.records[:count]
        return self.records

    def _fits(self, record: Record) -> bool:
        """Whether a row could be the header of a table this wide."""
        return len(record.cells) >= self._used and not any(record.cells[self.width :])

    def _names_in(self, record: Record) -> int:
        return len(self.expected.intersection(map(name_key, record.cells))) if self.expected else 0

    def _header(self, path: Path) -> Record | None:
        def rank(record: Record) -> tuple[int, bool, int]:
            words = sum(map(is_word, set(record.cells[:JUDGED_COLUMNS])))
            return self._names_in(record), self._fits(record), words

        # Export details such as "Temperature,20" pass for data, so the header may lie below them.
        named = [
            record
            for count, record in enumerate(self.records)
            if self._names_in(record) and (count <= len(self.above) or not self._kinds(record)[1])
        ]
        if named:
            return self._below_titles(max(named, key=rank))
        if not self.above:
            # A data frame with unnamed columns is saved under the header 0, 1, 2...
            cells = [cell for cell in self.records[0].cells if cell]
            numbered = len(cells) > 2 and cells == [str(place) for place in range(len(cells))]
            return self.records[0] if numbered else None
        lines = [record for record in self.above if not record.cells[0].startswith("# ")]
        adjoining = list(takewhile(self._fits, reversed(lines or self.above)))[::-1]
        if not adjoining:
            return None
        best = self._below_titles(max(adjoining, key=rank))
        words, values = self._kinds(best)
        if not self.measured:
            return best
        if 2 * (words + values) <= len(self.measured):
            return None
        if values:
            raise ValueError(
                f"{path}: row {best.row} mixes words and numbers, so it may be the header or data; "
                f"pass --header-row {best.row}, or --header-row 0 if there is no header"
            )
        return best

    def _stated(self, path: Path, header_row: int) -> Record | None:
        found = [record for record in self.records if record.row == header_row]
        if header_row and not found:
            raise ValueError(f"{path}: row {header_row} is empty or past row {HEAD_ROWS}")
        return found[0] if found else None

    def _holds_words(self, record: Record) -> int:
        """How many columns of values a full row has words in, if it has no value among them."""
        words, values = self._kinds(record)
        return words if self._fits(record) and not values else 0

    def _below_titles(self, header: Record) -> Record:
        """A title can have as many cells as the header. Rows of words go title, names, units."""
        for record in self.records[self.records.index(header) + 1 :]:
            words = [cell for cell in record.cells[:JUDGED_COLUMNS] if is_word(cell)]
            if not self._holds_words(record) or self._names_in(record) < self._names_in(header):
                break
            units = len(set(words)) < len(words) or 2 * sum(map(is_unit, words)) >= len(words)
            if units and not self._names_in(record):
                break
            header = record
        return header

    def _skipped(self, top: Record) -> list[str]:
        count = self.records.index(top)
        if not count:
            return []
        last = _shown(self.records[count - 1])
        return [f"skipped {counted(count, 'row')} above the table, down to {last}"]


def _shown(record: Record) -> str:
    return listing([cell for cell in record.cells if cell], most=3)


def _filled_width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)
