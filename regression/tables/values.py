"""Turn a column of cells into float64: numbers as they are, dates as days, gaps as NaN."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.spelling import (
    MISSING,
    OTHER_MARK,
    Notation,
    decimal_evidence,
    decimal_marks,
    is_date,
    is_other_date,
    is_value,
)
from regression.tables.wording import quoted

SECONDS_A_DAY = 86_400
_FLOAT = pa.float64()
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class CellError(ValueError):
    """A cell that cannot be read. The caller knows the file, the row numbers and the column."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type)


def is_temporal(cells: pa.Array) -> bool:
    return pa.types.is_temporal(cells.type)


def shown(cells: pa.Array, index: int) -> str:
    """A cell for a message. Arrow spells it, as Python has no type for a time in nanoseconds."""
    return quoted(str(cells[index].cast(pa.string())))


def find_notation(
    sample: list[str], stated: str | None, nearby: Callable[[], str | None], delimiter: str
) -> Notation:
    """How a column writes numbers, from its own cells, or else from the ``nearby`` columns."""
    decimal = stated or decimal_evidence(sample) or nearby()
    if decimal is None:
        return Notation(_customary_mark(sample, delimiter))
    # A lone 1.234 among numbers like 5,6 is more likely a slip than a thousand.
    numbers = [cell for cell in sample if decimal in decimal_marks(cell)]
    grouped = [cell for cell in numbers if OTHER_MARK[decimal] in cell]
    proven = any(len(decimal_marks(cell)) == 1 for cell in grouped)
    return Notation(decimal, bool(stated) or proven or not any(decimal in cell for cell in numbers))


def _customary_mark(sample: list[str], delimiter: str) -> str:
    """The decimal mark that goes with the delimiter, unless the cells give cause for doubt."""
    decimal = "," if delimiter == ";" else "."
    marked = [cell for cell in sample if decimal_marks(cell) and {".", ","} & set(cell)]
    doubtful = [cell for cell in marked if decimal not in cell]
    # 950 beside many like 1.250: whole numbers, if a European spreadsheet wrote them.
    small = any(cell.lstrip("-").isdigit() and len(cell.lstrip("-")) < 4 for cell in sample)
    if delimiter not in (",", ";") and small and len(marked) > 4:
        doubtful = marked
    if doubtful:
        raise CellError(
            sample.index(doubtful[0]),
            f"the mark in {quoted(doubtful[0])} may stand before decimals or between thousands; "
            "pass --decimal point or --decimal comma",
        )
    return decimal


def to_numbers(cells: pa.Array, notation: Notation) -> np.ndarray:
    if is_text(cells):
        plain = plain_numbers(cells, notation.decimal)
        return _untidy_numbers(_tidied(cells), notation) if plain is None else plain
    if not is_temporal(cells):
        return _floats(cells)
    if (index := pc.index(cells.is_valid(), True).as_py()) >= 0:
        raise CellError(
            index, f"{shown(cells, index)} is a date, but the column should hold numbers"
        )
    return np.full(len(cells), np.nan)


def to_days(cells: pa.Array) -> np.ndarray:
    """Days since 1970-01-01, in UTC where a time names its zone."""
    if is_text(cells):
        coded = cells.dictionary_encode()  # a date is often repeated
        try:
            days = to_days(_tidied(coded.dictionary).cast(pa.timestamp("us")))
        except pa.ArrowInvalid:
            return _other_iso_dates(_tidied(cells))
        return _floats(pa.array(days).take(coded.indices))
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    elif not is_temporal(cells):
        days = compact_days(numbers := _floats(cells))
        if (wrong := np.isnan(days) & ~np.isnan(numbers)).any():
            index = int(wrong.argmax())
            raise CellError(index, _why_not_a_date(f"{numbers[index]:.15g}"))
        return days
    return _floats(cells.cast(pa.int64())) / (SECONDS_A_DAY * _TICKS_A_SECOND[cells.type.unit])


def compact_days(numbers: np.ndarray) -> np.ndarray:
    """Days since 1970 of dates written as 20240131, from 1800 to 2199. NaN for other numbers."""
    valid = (numbers >= 1800_00_00) & (numbers < 2200_00_00) & (numbers == np.floor(numbers))
    digits = np.where(valid, numbers, 0).astype(np.int64)
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    dates = months + (day - 1).astype("timedelta64[D]")
    valid &= (month >= 1) & (month <= 12) & (dates.astype(months.dtype) == months)
    return np.where(valid, dates.astype(np.int64), np.nan)


def _floats(cells: pa.Array) -> np.ndarray:
    if cells.type != _FLOAT:  # not "safe", so that integers past 2**53 are rounded like any number
        cells = cells.cast(_FLOAT, safe=False)
    return cells.to_numpy(zero_copy_only=False)


def _tidied(cells: pa.Array) -> pa.Array:
    """Without surrounding spaces, and with every spelling of a gap made null."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)


def plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """The quick way, for cells that hold nothing but digits, a sign, a mark and an exponent."""
    if decimal == ",":
        # The marks trade places in the raw bytes, much quicker than cell by cell.
        valid, offsets, text = cells.buffers()
        swapped = pa.py_buffer(bytes(text or b"").translate(_SWAP_MARKS))
        cells = pa.Array.from_buffers(
            cells.type, len(cells), [valid, offsets, swapped], -1, cells.offset
        )
    try:
        if len(cells) > 1000:
            _floats(cells[:20])  # a long cast is slow to fail
        return _floats(cells)
    except pa.ArrowInvalid:
        return None


def _untidy_numbers(cells: pa.Array, notation: Notation) -> np.ndarray:
    if (plain := plain_numbers(cells, notation.decimal)) is not None:
        return plain
    if (index := pc.index(pc.match_substring_regex(cells, notation.pattern), False).as_py()) >= 0:
        raise CellError(index, _why_not_a_number(cells[index].as_py(), notation))
    cells = pc.replace_substring_regex(cells, f"[{notation.separators}]", "")
    return _floats(pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", "."))


def _why_not_a_number(cell: str, notation: Notation) -> str:
    if decimal_marks(cell):
        return (
            f"{quoted(cell)} does not go with the decimal mark {notation.decimal!r} of this "
            "column; correct it, or pass --decimal"
        )
    if is_other_date(cell):
        return _why_not_a_date(cell)
    if is_value(cell):
        return (
            f"{quoted(cell)} is not a plain number; write it like -1234.5, or name the column "
            "in --categorical or --exclude"
        )
    return f"{quoted(cell)} is not a number; correct it, or leave the cell empty"


def _why_not_a_date(cell: str) -> str:
    return (
        f"{quoted(cell)} is not an ISO date; write it like 2024-01-31 or 2024-01-31 14:30, or "
        "name the column in --categorical or --exclude"
    )


def _other_iso_dates(cells: pa.Array) -> np.ndarray:
    """Time zones, bare months, slashes and bare digits, which Arrow's one format lacks."""
    coded = cells.dictionary_encode()
    days = []
    for cell in coded.dictionary.to_pylist():
        moment = None
        with suppress(ValueError):
            spelled = cell.replace("/", "-") + ("-01" if len(cell) == len("2024-01") else "")
            compact = len(cell) == len("20240131") and cell.isdigit()
            moment = datetime.fromisoformat(spelled) if is_date(cell) or compact else None
        if moment is None:
            raise CellError(pc.index(cells, cell).as_py(), _why_not_a_date(cell))
        days.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_A_DAY)
    return _floats(pa.array(days, pa.float64()).take(coded.indices))
