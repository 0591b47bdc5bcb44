"""Read cells as days since 1970-01-01, in UTC where a time names its zone."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.arrays import from_numpy, is_text, to_floats
from regression.tables.spelling import DATE
from regression.tables.table import CellError
from regression.tables.wording import quoted

SECONDS_A_DAY = 86_400
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# For `strptime`, once each separator has become a space.
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %m", "%b %Y", "%B %Y")
_CLOCKS = ("%I:%M %p", "%I:%M:%S %p")
#: The last and first days that a database can store, with which it marks a date as unknown.
PLACEHOLDERS = np.array(["9999-12-31", "0001-01-01"], "datetime64[D]").astype(float)
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{4}")


def proven_order(cells: pa.Array) -> str | None:
    """The order of most dates, such as 31.03.2025, in which day and month cannot swap."""
    starts = pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(cells), 0, len("31. 03. 2025"))
    matches = [*filter(None, map(_DAY_AND_MONTH.match, starts.unique().drop_null().to_pylist()))]
    lead = sum((int(match[1]) > 12) - (int(match[2]) > 12) for match in matches)
    if not lead:
        return None
    return "dmy" if lead > 0 else "mdy"


def to_days(cells: pa.Array, order: str | None) -> np.ndarray:
    """Text must have no surrounding spaces, and be null where it is missing."""
    if is_text(cells):
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.timestamp("us"))  # a long cast is slow to fail
            return to_days(cells.cast(pa.timestamp("us")), order)
        coded = cells.dictionary_encode()  # a date is often repeated
        days = []
        for cell in coded.dictionary.to_pylist():
            try:
                days.append(_moment(cell, order).timestamp() / SECONDS_A_DAY)
            except ValueError as error:
                raise CellError(pc.index(cells, cell).as_py(), f"{quoted(cell)} {error}") from None
        return to_floats(from_numpy(np.array(days, np.float64)).take(coded.indices))
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    elif not pa.types.is_timestamp(cells.type):
        days_or_nan = compact_days(numbers := to_floats(cells))
        if (wrong := np.isnan(days_or_nan) & ~np.isnan(numbers)).any():
            index = int(wrong.argmax())
            raise CellError(index, f"'{numbers[index]:.15g}' {_not_a_date(order)}")
        return days_or_nan
    return to_floats(cells.cast(pa.int64())) / (SECONDS_A_DAY * _TICKS_A_SECOND[cells.type.unit])


def compact_days(numbers: np.ndarray) -> np.ndarray:
    """Days since 1970 of dates written as 20240131, from 1800 to 2199. NaN for other numbers."""
    valid = (numbers >= 1800_00_00) & (numbers < 2200_00_00) & (numbers == np.floor(numbers))
    digits = np.where(valid, numbers, 0).astype(np.int64)
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    dates = months + (day - 1).astype("timedelta64[D]")
    valid &= (month >= 1) & (month <= 12) & (dates.astype(months.dtype) == months)
    return np.where(valid, dates.astype(np.int64), np.nan)


def are_compact_dates(numbers: np.ndarray) -> bool:
    """Whether most different numbers are like 20240131, as one in 27 of that size is by chance."""
    if not (numbers >= 1800_00_00).any():  # settles nearly every column at once
        return False
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return bool(np.isnan(compact_days(distinct)).mean() < 0.5)


def _moment(cell: str, order: str | None) -> datetime:
    if not (match := DATE.fullmatch(cell)):
        raise ValueError(_not_a_date(order))
    day = _day(match["day"], order)
    text = (match["time"] or "00:00").replace(" UTC", "Z")
    try:
        clock = time.fromisoformat("0" + text if text[1:2] == ":" else text)
    except ValueError:
        clock = _parsed(text, _CLOCKS, order).time()
    return datetime.combine(day, clock, clock.tzinfo or UTC)


@lru_cache(maxsize=1)  # the times of one day mostly follow each other
def _day(text: str, order: str | None) -> datetime:
    if text.isdigit():
        return _parsed(text, ["%Y%m%d"], order)
    parts = re.findall(
        r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", text.lower())
    )
    if not any(len(part) == 4 and part.isdigit() for part in parts):
        raise ValueError("has no century; write the year in full")
    if not _DAY_AND_MONTH.match(text):
        return _parsed(" ".join(parts), _DAYS, order)
    if order not in _ORDERS and int(parts[0]) != int(parts[1]):
        raise ValueError("may have the day or the month first; pass --dates dmy or --dates mdy")
    return _parsed(" ".join(parts), [_ORDERS.get(order or "", _ORDERS["dmy"])], order)


def _parsed(text: str, formats: Iterable[str], order: str | None) -> datetime:
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(text, each)
    raise ValueError(_not_a_date(order))


def _not_a_date(order: str | None) -> str:
    return (
        f"is not a date{f' in the order {order}' * (order in _ORDERS)}; write it like 2024-01-31 "
        "14:30, or pass --missing, --dates or --categorical"
    )
