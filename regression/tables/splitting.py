"""Split delimited text into cells.

Arrow splits every piece in which each line is one row, on several threads. The `csv` module, which
is slower but can say on which line it is, takes the file's head and any irregular piece.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regression.tables.spelling import USUAL_GAPS, decimal_marks
from regression.tables.table import empty_rows
from regression.tables.wording import counted

WHITESPACE = " "


def csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == WHITESPACE:
        lines = (" ".join(line.split()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def split_regular(
    piece: str, delimiter: str, width: int, numbers: Collection[int], decimal: str
) -> list[pa.Array] | None:
    """The columns of a piece in which every line is one full row, or else None.

    The columns in ``numbers`` come as floats if all of their cells allow it, and otherwise as text.
    """
    if '"' in piece and (piece.count('"') % 2 or (delimiter != WHITESPACE and ' "' in piece)):
        return None
    data = _squeezed(piece) if delimiter == WHITESPACE else np.frombuffer(piece.encode(), np.uint8)
    lines = np.count_nonzero(data[:-1] == ord("\n")) + 1
    names = [str(place) for place in range(width)]
    text, floats = pa.string(), pa.float64()

    def columns(numbers: Collection[int], gaps: Collection[str]) -> list[pa.Array] | None:
        types = {name: floats if place in numbers else text for place, name in enumerate(names)}
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    null_values=gaps,
                    strings_can_be_null=True,
                    decimal_point=decimal,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return table.combine_chunks().to_batches()[0].columns if len(table) == lines else None

    cells = columns(numbers, USUAL_GAPS) if numbers else None
    # Only the text tells an empty row, which is skipped, from a row of gaps, which is counted.
    return cells if cells and not empty_rows(cells).any() else columns((), [""])


def _squeezed(piece: str) -> np.ndarray:
    """The bytes of a piece with one space between its cells, as `csv_reader` sees each line."""
    piece = piece.replace("\t", " ") if piece.isascii() else re.sub(r"[^\S\n]", " ", piece)
    data = np.frombuffer("\n".join(["", piece.removesuffix("\n"), ""]).encode(), np.uint8)
    data = data[1:].compress((data[1:] != ord(" ")) | (data[:-1] > ord(" ")))
    trailing = (data[:-1] == ord(" ")) & (data[1:] == ord("\n"))
    return data.compress(np.append(~trailing, True)) if trailing.any() else data


def split_any(
    path: Path, piece: str, later: Iterator[str], first_row: int, delimiter: str, width: int
) -> tuple[np.ndarray, list[pa.Array], int]:
    """Row numbers, columns and the next row's number. A quoted cell may run on into ``later``."""
    count = 0

    def lines_of(text: str) -> list[str]:
        nonlocal count
        count += len(lines := io.StringIO(text).readlines())
        return lines

    reader = csv_reader(
        chain(lines_of(piece), chain.from_iterable(map(lines_of, later))), delimiter
    )
    rows, records = [], []
    while reader.line_num < count:
        row = first_row + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            raise ValueError(
                f"{path}: row {row}: a quotation mark is unmatched ({error})"
            ) from None
        if len(cells) < width or any(cell.strip() for cell in islice(cells, width, None)):
            blank = not "".join(cells).strip()
            if (blank and width > 1) or f"{cells[0] if cells else ''} ".startswith("# "):
                continue
            if not blank:
                raise ValueError(f"{path}: row {row} {_why_ragged(len(cells), width)}")
            cells = [""]  # in a table of one column, a blank line is an empty cell
        if first_row + reader.line_num > row + 1 and _swallows_rows(cells, delimiter, width):
            raise ValueError(f"{path}: row {row}: a quotation mark encloses the rows below it")
        rows.append(row)
        records.append(cells)
    columns = [
        pa.array([cells[at] or None for cells in records], pa.string()) for at in range(width)
    ]
    return np.array(rows, dtype=np.int64), columns, first_row + reader.line_num


def _why_ragged(cells: int, width: int) -> str:
    counts = f"has {counted(cells, 'cell')} where the table has {counted(width, 'column')}"
    if cells < width:
        return f"{counts}, so column {cells + 1} is cut off; is it a footnote or a truncated row?"
    return f"{counts}, so column {width + 1} has no name; does a cell hold the separator?"


def _swallows_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a cell of several lines is really rows of numbers after a stray mark or a ditto."""
    for cell in cells:
        rows = [line.split(delimiter) for line in cell.split("\n") if line.strip()]
        numbers = any(decimal_marks(part.strip()) for row in rows for part in row)
        if (
            "\n" in cell
            and numbers
            and cell.count(delimiter) >= max(1, len(rows) - 1) * (width - 1)
        ):
            return True
    return False
