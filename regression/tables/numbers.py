"""Read cells as numbers, under the one decimal mark of their table."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.arrays import is_among, raw_text, to_floats, to_mask, with_nulls
from regression.tables.spelling import (
    DATE,
    GAPS,
    MISSING,
    NUMBER,
    OTHER_MARK,
    SPACES,
    TWO_WAY,
    is_number,
    is_quantity,
)
from regression.tables.table import CellError
from regression.tables.wording import quoted, shown

_SWAP_MARKS = bytes.maketrans(b",.", b".,")
#: Lines of numbers as a program writes them, under each mark and under none.
_PLAIN = {
    mark: re.compile(rf"(?:-?[0-9]++{fraction}(?:[eE][-+]?[0-9]++)?+\n)++")
    for mark, fraction in {None: "", ".": r"(?:\.[0-9]*+)?+", ",": "(?:,[0-9]*+)?+"}.items()
}
_ONE_WAY = re.compile(rf"(?m)^(?!{TWO_WAY}$).*[.,]")


def plain_marks(cells: Sequence[str]) -> tuple[list[str | None], bool]:
    """The marks under which Arrow can parse these cells, and whether they prove their mark."""
    lines = "\n".join([cell for cell in cells if cell and cell not in GAPS]) + "\n"
    for mark in ".,":
        if mark in lines:
            return [mark] if _PLAIN[mark].fullmatch(lines) else [], bool(_ONE_WAY.search(lines))
    return [*_PLAIN] if _PLAIN[None].fullmatch(lines) else [], False


def is_plain(cell: str) -> bool:
    return bool(_PLAIN["."].fullmatch(cell + "\n"))


def fitting(cells: pa.Array, pattern: str) -> np.ndarray:
    return to_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def proven_mark(columns: Sequence[pa.Array]) -> str | None:
    """The decimal mark of most cells that can be read in one way only."""
    cells = pa.concat_arrays(columns)
    point, comma = (fitting(cells, NUMBER[mark]) for mark in ".,")
    if (point == comma).all():
        return None
    return "." if point.sum() >= comma.sum() else ","


def two_way_error(cells: pa.Array, ambiguous: np.ndarray) -> CellError:
    index = int(ambiguous.argmax())
    return CellError(
        index,
        f"the mark in {shown(cells, index)} may stand before decimals or between thousands; "
        "pass --decimal point or --decimal comma",
    )


def without_gaps(cells: pa.Array, codes: Collection[str]) -> pa.Array:
    """Text without surrounding spaces, and with every spelling of a missing value made null."""
    cells = pc.utf8_trim_whitespace(cells)
    return with_nulls(cells, is_among(pc.utf8_lower(cells), [*MISSING, *codes]))


def stored_numbers(cells: pa.Array) -> np.ndarray:
    """The values of a column that is not text."""
    if not pa.types.is_temporal(cells.type):
        return to_floats(cells)
    if (index := pc.index(cells.is_valid(), True).as_py()) >= 0:
        raise CellError(
            index, f"{shown(cells, index)} is a date, but the column should hold numbers"
        )
    return np.full(len(cells), np.nan)


def plain_numbers(cells: pa.Array, mark: str) -> np.ndarray | None:
    """The quick way, for cells that hold nothing but digits, a sign, a mark and an exponent."""
    if mark == ",":
        # The marks trade places in the raw bytes, much quicker than cell by cell.
        buffers = [*cells.buffers()[:2], pa.py_buffer(raw_text(cells).translate(_SWAP_MARKS))]
        cells = pa.Array.from_buffers(cells.type, len(cells), buffers, -1, cells.offset)
    try:
        if len(cells) > 1000:
            to_floats(cells[:20])  # a long cast is slow to fail
        return to_floats(cells)
    except pa.ArrowInvalid:
        return None


def spelled_numbers(cells: pa.Array, mark: str) -> np.ndarray:
    """Numbers that may have separators between thousands, or a typographic minus."""
    if (wrong := to_mask(cells.is_valid()) & ~fitting(cells, NUMBER[mark])).any():
        index = int(wrong.argmax())
        raise CellError(index, _why_not_a_number(cells[index].as_py(), mark))
    cells = pc.replace_substring_regex(cells, f"[{SPACES}{OTHER_MARK[mark]}]", "")
    return to_floats(pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", "."))


def _why_not_a_number(cell: str, mark: str) -> str:
    if is_number(cell):
        cause = f"does not go with the table's decimal mark {mark!r}; correct it, or pass --decimal"
    elif DATE.fullmatch(cell):
        cause = "is a date, but the column should hold numbers"
    elif is_quantity(cell) or cell.lstrip("-")[:1].isdigit():
        cause = (
            "is not a plain number; write it like -1234.5, or name the column in --categorical or "
            "--exclude"
        )
    else:
        cause = "is not a number; correct it, or pass --missing or --skip-rows"
    return f"{quoted(cell)} {cause}"
