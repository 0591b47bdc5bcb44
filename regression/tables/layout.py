"""Find the table among a file's first rows: its width, its header and where its data start."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from regression.tables.spelling import MISSING, is_quantity, is_unit, is_value, name_key, tidy
from regression.tables.table import HEAD_ROWS, Format, is_position
from regression.tables.wording import counted, listing

_JUDGED = 50  # columns: enough to tell names from data, however wide the table


class Record(NamedTuple):
    row: int
    cells: list[str]


class Layout(NamedTuple):
    header: list[str]
    first_row: int  # of the data
    notes: list[str]
    top: list[tuple[str, ...]]  # the first cells of each column
    unfilled: set[int]


class Head:
    """The first rows of a file, and what they show of the table in it.

    ``expected`` holds the column names that the caller will ask for. They settle what the cells
    alone cannot, such as a header of years.
    """

    def __init__(
        self,
        records: Sequence[Record],
        expected: Sequence[str],
        stated: Format,
        delimiter: str = "",
    ) -> None:
        self.stated = stated
        self.delimiter = delimiter
        self._gaps = MISSING | stated.codes
        self._rows = [record.row for record in records]
        stripped = (Record(row, [cell.strip() for cell in cells]) for row, cells in records)
        self.records = [r for r in stripped if any(r.cells) and r.row not in stated.skip_rows]
        values = {row: [*filter(is_value, cells[:_JUDGED])] for row, cells in self.records}
        votes: Counter[int] = Counter()
        for row, cells in self.records:
            votes[len(cells)] += 1 + HEAD_ROWS * len(values[row])  # they outvote a long preamble
        self.width = votes.most_common(1)[0][0] if votes else 0
        self.full = [record for record in self.records if len(record.cells) == self.width]
        #: The numbers and dates of each full row that has some.
        self.values = [values[row] for row, _ in self.full if values[row]]
        self.expected = {name_key(name) for name in expected if not is_position(name, self.width)}
        self._lower = [cells for _, cells in self.full[len(self.full) // 2 :][-30:]]
        self._used = max(map(_filled_width, self._lower), default=0)
        places = sorted({*range(self.width)[:_JUDGED], *range(self.width)[-3:]})
        counts = {place: self._count([cells[place] for cells in self._lower]) for place in places}
        self._measured = [at for at, (words, values) in counts.items() if values >= max(words, 1)]
        self._above = list(takewhile(lambda record: not self._is_data(record), self.records))
        self.header = header = max(self._candidates(), key=self._rank, default=None)
        self.has_header = header is not None and self._fits(header)
        self.names_found = self._names_in(header) if header and self.has_header else 0

    def layout(self, path: Path) -> Layout:
        if not self.records:
            raise ValueError(f"{path}: the table is empty")
        header = self._header(path)
        start = header or self._first_of_no_header(path)
        notes = []
        if count := self.records.index(start):
            above = _shown(self.records[count - 1])
            notes.append(f"skipped {counted(count, 'row')} above the table, down to {above}")
        if header is None:
            notes.append("the table has no header, so its columns are numbered")
            return self._laid_out([""] * self.width, start.row, notes)
        names = [tidy(cell) for cell in header.cells[: _filled_width(header.cells)]]
        if self._names_rows(header):
            names.insert(0, "")
        if self._fits(header):  # if not, reading will name the first row that disagrees
            names += [""] * (self.width - len(names))
        last = header.row
        for units in takewhile(self._holds_units, self.records[count + 1 :]):
            notes.append(f"skipped row {units.row}, which holds units and no data: {_shown(units)}")
            last = units.row
        first_row = next((row for row in self._rows if row > last), last + 1)
        return self._laid_out(names, first_row, notes)

    def _laid_out(self, names: list[str], first_row: int, notes: list[str]) -> Layout:
        top = list(zip(*(cells for row, cells in self.full if row >= first_row), strict=True))
        filled = {at for at, cells in enumerate(top) if not all(map(self._is_gap, cells))}
        return Layout(names, first_row, notes, top, set(range(len(names))) - filled)

    def _is_gap(self, cell: str) -> bool:
        return cell.lower() in self._gaps

    def _count(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many cells are words, and how many are numbers or dates."""
        kinds = [is_value(cell) for cell in cells if not self._is_gap(cell)]
        return kinds.count(False), kinds.count(True)

    def _judged(self, record: Record) -> list[str]:
        """A row's cells in the columns of numbers and dates."""
        return [record.cells[place] for place in self._measured if place < len(record.cells)]

    def _is_data(self, record: Record) -> bool:
        words, values = self._count(self._judged(record))
        full = len(record.cells) == self.width
        return full and not words and 2 * values >= max(len(self._measured), 1)

    def _holds_units(self, record: Record) -> bool:
        """Whether a row has units, or several other words, over the numbers and no number."""
        cells = [cell for cell in self._judged(record) if not self._is_gap(cell)]
        words = [cell for cell in cells if cell != "1"]  # the unit of a ratio
        if any(is_value(word) or (is_quantity(word) and not is_unit(word)) for word in words):
            return False
        if self.width == 1 or len(words) <= 1 < len(cells):
            return False
        # A sample's name and then "failed, failed" is a row of data.
        labelled = sum(not self._is_gap(cell) for cell in record.cells[:_JUDGED]) > len(cells)
        return any(map(is_unit, words)) or len(set(words) if labelled else words) > 1

    def _names_in(self, record: Record) -> int:
        return len(self.expected.intersection(map(name_key, record.cells))) if self.expected else 0

    def _names_rows(self, record: Record) -> bool:
        """Whether a header is one cell short, over a first column of row names, as R writes it."""
        if not len(record.cells) + 1 == self.width == self._used:
            return False
        if self.width == 2 and (self.delimiter == "," or not self._names_in(record)):
            return False  # one column with decimal commas, or a title
        below = [each for each in self.full if each.row > record.row]
        names = [cells[0] for _, cells in below]
        fractions = any(is_value(name) and {".", ","} & set(name) for name in names)
        title = any(map(self._holds_units, below[:1]))  # the real header lies below it
        return len(set(names)) == len(names) and not fractions and not title

    def _fits(self, record: Record) -> bool:
        """Whether a row could be the header. Names may go on past the last column with values."""
        if self.delimiter == " " and len(record.cells) > self.width:
            return False  # a name with a space in it would shift the others
        return len(record.cells) >= self._used or self._names_rows(record)

    def _candidates(self) -> list[Record]:
        if not self._measured:
            return [max(self.records, key=lambda r: self._rank(r)[:3])] if self.records else []
        first = len(self._above) + 1
        if named := [*filter(self._names_in, self.records[:first])]:
            return named
        # Export details such as "Temperature,20" pass for data, so the header may lie below them.
        for record in filter(self._names_in, self.records[first:]):
            if not self._count(self._judged(record))[1]:
                return [record]
        above = self._above
        if self.delimiter == " ":  # prose, too, splits into as many cells by chance
            above = list(takewhile(self._fits, reversed(above)))[::-1]
        if worded := [*filter(self._is_worded, above)]:
            return worded
        # A data frame with unnamed columns is saved under the header 0, 1, 2...
        cells = [cell for cell in self.records[0].cells if cell]
        return self.records[:1] * (len(cells) > 2 and cells == [*map(str, range(len(cells)))])

    def _is_worded(self, record: Record) -> bool:
        """Whether a row has words over most columns of numbers, and no number."""
        if len(record.cells) < self._used:
            words, values = self._count(record.cells)
            return words > 1 and not values
        words, values = self._count(self._judged(record))
        unnamed = self._measured[0] == 0 and not record.cells[0]
        return 2 * words > len(self._measured) - unnamed and not values

    def _rank(self, record: Record) -> tuple[int, ...]:
        """The header has the names asked for, fits, is no comment or units, and is the lowest."""
        cells = [cell for cell in record.cells[:_JUDGED] if cell]
        return (
            self._names_in(record),
            self._fits(record),
            not record.cells[0].startswith("# "),
            2 * sum(map(is_unit, cells)) <= len(cells),
            _filled_width(record.cells) <= self.width,
            self._count([*set(record.cells[1:_JUDGED])])[0],  # the first column may lack a name
            record.row,
        )

    def _header(self, path: Path) -> Record | None:
        if (row := self.stated.header_row) is not None:
            header = next((record for record in self.records if record.row == row), None)
            if row and not header:
                raise ValueError(f"{path}: row {row} is empty or past row {HEAD_ROWS}")
            return header
        return self.header

    def _first_of_no_header(self, path: Path) -> Record:
        """Only rows of words alone count as titles, so that no row of data passes for one."""
        if self.stated.header_row == 0:
            return self.records[0]
        data = takewhile(lambda r: self._count(self._judged(r))[1], reversed(self._above))
        first = self.records[len(self._above) - len(list(data))]
        if self._count(self._judged(first))[0]:
            raise ValueError(
                f"{path}: row {first.row} mixes words and numbers, so it may be the header or data;"
                f" pass --header-row {first.row}, or --header-row 0 if there is no header"
            )
        return first


def _shown(record: Record) -> str:
    return listing([cell for cell in record.cells if cell], most=3)


def _filled_width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)
