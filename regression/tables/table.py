"""What every file format is reduced to: column names, and blocks of cells with row numbers."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regression.tables.arrays import from_numpy, to_mask
from regression.tables.spelling import name_key, tidy
from regression.tables.wording import listing

MAX_COLUMNS = 100_000
BLOCK_CELLS = 200_000  # as text or as floats they stay in a core's own cache
HEAD_ROWS = 200
#: Gives the columns that a text file may deliver as floats, and the decimal mark if it is known.
Floats = Callable[[], tuple[Collection[int], str | None]]


@dataclass(frozen=True)
class Format:
    """What a caller may state about a file. Rows are counted from 1, as an editor shows them.

    Parameters
    ----------
    encoding : str
        Of a text file. It is never worked out from the file.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The row that holds the column names; 0 if none does.
    sheet : str, optional
        The name of a workbook's sheet.
    delimiter : str, optional
        The character between cells. A space stands for any run of spaces and tabs.
    dates : {"dmy", "mdy", "none"}, optional
        The order of day and month in 01/02/2024, or that 20240201 is a number.
    missing : sequence of str or float
        Codes for a missing value, such as -999 or "n.d.".
    keep_values : sequence of float
        Numbers that are data although they look like such codes.
    skip_rows, keep_rows : collection of int
        Rows to leave out, and rows that are data although they look like totals.

    Examples
    --------
    >>> from regression.tables import Format
    >>> Format(decimal=",", missing=[-999]).encoding
    'utf-8-sig'
    """

    encoding: str = "utf-8-sig"
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    delimiter: str | None = None
    dates: str | None = None
    missing: Sequence[str | float] = ()
    keep_values: Sequence[float] = ()
    skip_rows: Collection[int] = ()
    keep_rows: Collection[int] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.dates not in (None, "dmy", "mdy", "none"):
            raise ValueError(f"dates must be 'dmy', 'mdy' or 'none', not {self.dates!r}")
        if (mark := self.delimiter) and (len(mark.encode()) > 1 or mark in '"\r\n'):
            raise ValueError(f"the delimiter must be one ASCII character, and cannot be {mark!r}")
        if isinstance(self.missing, str):
            raise TypeError(f"missing takes a list of codes, such as [{self.missing!r}]")

    @cached_property
    def codes(self) -> frozenset[str]:
        """`missing`, as text in lower case."""
        return frozenset(str(code).strip().lower() for code in self.missing)


class Block(NamedTuple):
    """Consecutive rows, a column at a time.

    `typed` marks, in some columns of text, the cells whose type the file states: NA in quotation
    marks, which is text, and a sheet's numbers, which are spelled here with a decimal point.
    """

    rows: np.ndarray  # numbered as an editor or a spreadsheet shows them
    cells: Sequence[pa.Array]
    typed: Mapping[int, np.ndarray]
    progress: float  # the share of the file that lies behind

    def take(self, rows: slice | np.ndarray) -> "Block":
        if isinstance(rows, slice):
            cells = [each[rows] for each in self.cells]
        else:
            cells = [each.filter(from_numpy(rows)) for each in self.cells]
        typed = {place: mask[rows] for place, mask in self.typed.items()}
        return Block(self.rows[rows], cells, typed, self.progress)

    def without(self, rows: np.ndarray) -> list["Block"]:
        """What is left of the block, if anything is."""
        return [] if rows.all() else [self.take(~rows) if rows.any() else self]

    def split(self, step: int) -> Iterator["Block"]:
        return (self.take(slice(start, start + step)) for start in range(0, len(self.rows), step))


class CellError(ValueError):
    """Its arguments are a cell's index and the cause. The caller knows the row and the column."""


@dataclass(frozen=True)
class Table:
    """An opened file. Each call of `blocks` reads it from the top."""

    path: Path
    header: list[str]  # "" where a column has no name
    blocks: Callable[[Floats], Iterator[Block]]
    stated: Format
    notes: list[str] = field(default_factory=list)
    unfilled: Collection[int] = ()  # columns with no value in the first rows
    index: Collection[int] = ()  # the columns of a data frame's index, which Parquet stores last
    delimiter: str = ""
    top: Sequence[Sequence[str]] = ()  # the first cells of each column of a text file

    @cached_property
    def names(self) -> list[str]:
        return [name or f"column{place}" for place, name in enumerate(self.header, 1)]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name_key(name), []).append(place)
        return places

    def find(self, name: str, *, positions: bool = True) -> int:
        """The index of a column, by its name in any letter case or by its position from 1."""
        alike = self._places.get(name_key(name), [])
        found = [place for place in alike if self.names[place] == tidy(name)] or alike
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(
                f"{self.path}: columns {found[0] + 1} and {found[1] + 1} are both named {name!r}; "
                "rename one"
            )
        if positions and is_position(name, len(self.names)):
            return int(name) - 1
        raise ValueError(f"{self.path}: no column {name!r}; the columns are {listing(self.names)}")

    def find_all(self, names: Sequence[str]) -> list[int]:
        """As `find`, where an entry that is no column's name may list several, with commas."""
        lists = ([name] if name_key(name) in self._places else name.split(",") for name in names)
        return [self.find(name.strip()) for several in lists for name in several]

    def note(self, text: str) -> None:
        if text not in self.notes:  # a second pass finds the same again
            self.notes.append(text)

    def require(self, valid: np.ndarray, rows: np.ndarray, column: str, rule: str) -> None:
        if not valid.all():
            raise self.error(rows[valid.argmin()], column, rule)

    def error(self, row: int, column: str, cause: str) -> ValueError:
        return ValueError(f"{self.path}: row {row}, column {column!r}: {cause}")


def no_floats() -> tuple[Collection[int], None]:
    return (), None


def empty_rows(columns: Sequence[pa.Array]) -> np.ndarray:
    if not all(cells.null_count for cells in columns):
        return np.zeros(len(columns[0]), bool)
    return np.all([to_mask(cells.is_null()) for cells in columns], axis=0)


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"{path}: {width:,} columns are more than the limit of {MAX_COLUMNS:,}")


def block_rows(width: int) -> int:
    """Rows to a block: enough that the cost per column is paid rarely, however wide the table."""
    return max(BLOCK_CELLS // width, min(250, 25 * BLOCK_CELLS // width))


def is_position(name: str, width: int) -> bool:
    return name.isdecimal() and 1 <= int(name) <= width
