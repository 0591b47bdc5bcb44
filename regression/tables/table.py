"""What every file format is reduced to: column names, and blocks of cells with row numbers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regression.tables.spelling import name_key, tidy
from regression.tables.wording import listing

MAX_COLUMNS = 100_000
BLOCK_CELLS = 200_000  # as text or as floats they stay in a core's own cache


@dataclass(frozen=True)
class Format:
    """What a caller may state about a file. Only the encoding is never worked out from the file.

    Parameters
    ----------
    encoding : str
        Of a text file.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The row that holds the column names, counted from 1; 0 if none does.
    sheet : str, optional
        The name of a workbook's sheet.

    Examples
    --------
    >>> from regression.tables import Format
    >>> Format(decimal=",").encoding
    'utf-8-sig'
    """

    encoding: str = "utf-8-sig"
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None


class Block(NamedTuple):
    """Consecutive rows, a column at a time. An empty cell is null."""

    rows: np.ndarray  # numbered as an editor or a spreadsheet shows them
    cells: Sequence[pa.Array]
    progress: float  # the share of the file that lies behind

    def where(self, keep: np.ndarray) -> "Block":
        return Block(self.rows[keep], [cells.filter(keep) for cells in self.cells], self.progress)

    def split(self, step: int) -> Iterator["Block"]:
        for start in range(0, len(self.rows), step):
            part = slice(start, start + step)
            yield Block(self.rows[part], [cells[part] for cells in self.cells], self.progress)


@dataclass(frozen=True)
class Table:
    """An opened file.

    Each call of `blocks` reads it from the top. Its argument holds the columns whose cells are
    wanted as they are written, where text might otherwise come as floats.
    """

    path: Path
    header: list[str]  # "" where a column has no name
    blocks: Callable[[Collection[int]], Iterator[Block]]
    stated: Format
    notes: list[str] = field(default_factory=list)
    index: Collection[int] = ()  # the columns of a data frame's index, which Parquet stores last
    # What the first rows of a text file show:
    delimiter: str = ""
    decimal: str | None = None
    numbers: Collection[int] = ()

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

    def error(self, row: int, column: str, cause: str) -> ValueError:
        return ValueError(f"{self.path}: row {row}, column {column!r}: {cause}")


def empty_rows(columns: Sequence[pa.Array]) -> np.ndarray:
    if not all(cells.null_count for cells in columns):
        return np.zeros(len(columns[0]), bool)
    return np.all([cells.is_null().to_numpy(zero_copy_only=False) for cells in columns], axis=0)


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"{path}: {width:,} columns are more than the limit of {MAX_COLUMNS:,}")


def block_rows(width: int) -> int:
    """Rows to a block: enough that the cost per column is paid rarely, however wide the table."""
    return max(BLOCK_CELLS // width, min(250, 25 * BLOCK_CELLS // width))


def is_position(name: str, width: int) -> bool:
    return name.isdecimal() and 1 <= int(name) <= width
