"""Read the chosen columns of a table as float64, in one notation. No other column has a say."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables import dates, numbers
from regression.tables.arrays import from_numpy, is_text, raw_text, to_floats, to_mask, with_nulls
from regression.tables.checks import CodeWatch
from regression.tables.columns import ColumnState, kind_of
from regression.tables.spelling import NUMBER, OTHER_MARK, TWO_WAY
from regression.tables.table import Block, CellError, Floats, Table
from regression.tables.wording import shown


class Notation(NamedTuple):
    """How a table was read. A model file keeps it, for what a new table leaves open."""

    decimal: str | None = None
    thousands: bool = False  # whether the other mark is known to stand between thousands
    dates: str | None = None
    missing: Sequence[str] = ()
    keep_values: Sequence[float] = ()
    categorical: Sequence[str] = ()


class Reader:
    """Turns blocks into one row of values for each column: numbers, days or the codes of labels."""

    def __init__(
        self, table: Table, columns: Sequence[ColumnState], fitted: Notation | None = None
    ) -> None:
        self.table = table
        self.columns = columns
        self.fitted = fitted or Notation()
        self.mark = table.stated.decimal
        self.order = None if table.stated.dates == "none" else table.stated.dates
        self._usual = "," if table.delimiter == ";" else "."
        self._codes = table.stated.codes
        spelled = (code.replace(",", ".").replace("−", "-") for code in self._codes)
        self._coded = [float(code) for code in spelled if numbers.is_plain(code)]
        self._plain: dict[str | None, set[int]] = {None: set(), ".": set(), ",": set()}
        self._find_plain_columns()
        self.skipped: set[int] = set()

    @property
    def notation(self) -> Notation:
        stated = self.table.stated
        return Notation(
            self.mark,
            bool(stated.decimal) or any(column.grouped for column in self.columns),
            self.order,
            sorted(self._codes),
            [*map(float, stated.keep_values)],
            [column.name for column in self.columns if column.categorical],
        )

    def floats(self) -> tuple[Collection[int], str | None]:
        """The columns that Arrow may parse by itself, and under which mark."""
        mark = self.mark  # read once, for other threads call this
        return self._plain[mark], mark

    def _find_plain_columns(self) -> None:
        proven = set()
        for column in self.columns:
            if column.kind in (None, "number") and column.place < len(self.table.top):
                top = self.table.top[column.place]
                if self._codes:
                    top = [cell for cell in top if cell.lower() not in self._codes]
                marks, proves = numbers.plain_marks(top)
                proven.update(marks * proves)
                for mark in marks:
                    self._plain[mark].add(column.place)
        if len(proven) == 1:
            self.mark = self.mark or proven.pop()

    def blocks(self, floats: Floats) -> Iterator[Block]:
        """The table without the rows that the caller skips."""
        skip = np.array([*self.table.stated.skip_rows])
        for block in self.table.blocks(floats):
            skipped = np.isin(block.rows, skip)
            self.skipped.update(block.rows[skipped].tolist())
            yield from block.without(skipped)

    def scan(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        watch = CodeWatch(self.table, self.columns)
        for block in blocks:
            values = self._read(block)
            watch.add(values, block.rows)
            yield block, values
        watch.check()

    def _read(self, block: Block) -> np.ndarray:
        new = {column for column in self.columns if column.kind is None}
        for column in new:
            plain = column.place in self._plain["."] or column.place in self._plain[","]
            column.kind = "number" if plain else kind_of(block.cells[column.place], self._codes)
            if column.is_target and column.kind != "category":
                column.kind = "number"
        if self.mark is None:
            self.mark = self._find_mark(block)
        if self.order is None:
            self.order = self._find_order(block)
        values = np.empty((len(self.columns), len(block.rows)))
        for row, column in zip(values, self.columns, strict=True):
            try:
                row[:] = self._read_column(block, column, is_new=column in new)
            except CellError as error:
                raise self._located(error, block, column) from None
        if (infinite := np.isinf(values)).any():
            at, index = np.argwhere(infinite)[0]
            cell = shown(block.cells[self.columns[at].place], index)
            cause = f"{cell} is not a finite number"
            raise self.table.error(block.rows[index], self.columns[at].name, cause)
        return values

    def _located(self, error: CellError, block: Block, column: ColumnState) -> ValueError:
        index, cause = error.args
        return self.table.error(block.rows[index], column.name, cause)

    def _written(self, block: Block, column: ColumnState) -> pa.Array:
        """The text of a column, less its gaps and the numbers that a sheet stores as such."""
        cells = numbers.without_gaps(block.cells[column.place], self._codes)
        typed = block.typed.get(column.place)
        return cells if typed is None else with_nulls(cells, typed)

    def _texts(self, block: Block, kind: str) -> list[ColumnState]:
        return [c for c in self.columns if c.kind == kind and is_text(block.cells[c.place])]

    def _find_mark(self, block: Block) -> str | None:
        texts = {
            column: self._written(block, column)
            for column in self._texts(block, "number")
            if any(mark in raw_text(block.cells[column.place]) for mark in b".,")
        }
        two_way = {column: numbers.fitting(cells, TWO_WAY) for column, cells in texts.items()}
        others = [
            cells.filter(from_numpy(~two_way[column])).drop_null()
            for column, cells in texts.items()
        ]
        if others and (proven := numbers.proven_mark(others)):
            return proven
        mark = None
        for (column, cells), rest in zip(texts.items(), others, strict=True):
            if two_way[column].any():
                mark = self.fitted.decimal or self._usual
                # Three decimals throughout are a fixed format, but 950 beside 1.250 may be counts.
                whole = numbers.fitting(rest, NUMBER[mark]).any()
                unusual = pc.match_substring(cells, OTHER_MARK[mark]).true_count
                if (whole or unusual) and not self.fitted.decimal:
                    error = numbers.two_way_error(cells, two_way[column])
                    raise self._located(error, block, column)
        return mark

    def _find_order(self, block: Block) -> str | None:
        for column in self._texts(block, "date"):
            if order := dates.proven_order(block.cells[column.place]):
                return order
        return None

    def _read_column(self, block: Block, column: ColumnState, is_new: bool) -> np.ndarray:
        cells = block.cells[column.place]
        if column.kind == "category":
            return column.read_labels(cells, block.rows, block.typed.get(column.place), self._codes)
        if column.kind == "date" and (is_text(cells) or pa.types.is_temporal(cells.type)):
            return self._read_dates(cells)
        values = self._read_text(block, column) if is_text(cells) else numbers.stored_numbers(cells)
        if self._coded:
            codes = np.array(self._coded, np.float32 if cells.type == pa.float32() else float)
            values = np.where(np.isin(values, codes), np.nan, values)
        may_be_dates = is_new and not column.is_target and self.table.stated.dates != "none"
        if may_be_dates and dates.are_compact_dates(values):
            column.kind = "date"
        return dates.to_days(from_numpy(values), None) if column.kind == "date" else values

    def _read_dates(self, cells: pa.Array) -> np.ndarray:
        if is_text(cells) or self._codes:
            cells = numbers.without_gaps(cells.cast(pa.string()), self._codes)
        days = dates.to_days(cells, self.order or self.fitted.dates)
        if (unknown := np.isin(np.floor(days), dates.PLACEHOLDERS)).any():
            cell = shown(cells, index := int(unknown.argmax()))
            raise CellError(index, f"{cell} stands for an unknown date; pass --missing {cell}")
        return days

    def _read_text(self, block: Block, column: ColumnState) -> np.ndarray:
        mark = self.mark or "."
        typed = block.typed.get(column.place)
        values = numbers.plain_numbers(block.cells[column.place], mark) if typed is None else None
        if values is not None:
            return values
        cells = self._written(block, column)
        if (values := numbers.plain_numbers(cells, mark)) is None:
            values = numbers.spelled_numbers(cells, mark)
            if not column.grouped:
                self._check_thousands(column, cells, values, mark)
        if typed is None:
            return values
        stored = with_nulls(numbers.without_gaps(block.cells[column.place], ()), ~typed)
        return np.where(typed, to_floats(stored), values)

    def _check_thousands(
        self, column: ColumnState, cells: pa.Array, values: np.ndarray, mark: str
    ) -> None:
        """Under decimal commas, 1.250 may be a thousand or a slip. A thousand needs more proof."""
        grouped = to_mask(pc.match_substring(cells, OTHER_MARK[mark]))
        if not grouped.any():
            return
        known = self.table.stated.decimal or (self.fitted.thousands and self.fitted.decimal == mark)
        proven = (grouped & ~numbers.fitting(cells, TWO_WAY)).any()
        counts = mark == self._usual and not (values % 1 > 0).any()
        if not (known or proven or counts):
            raise numbers.two_way_error(cells, grouped)
        column.grouped = True
        cell = shown(cells, int(grouped.argmax()))
        self.table.note(
            f"in {column.name!r}, the {OTHER_MARK[mark]!r} of {cell} separates thousands"
        )
