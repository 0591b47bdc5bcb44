"""Delimited text, read in pieces of a few megabytes.

Arrow splits every piece in which each line is one row. The `csv` module, which is slower but can
say on which line it is, takes the file's head and any irregular piece.
"""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regression.tables.layout import HEAD_ROWS, Head, Record
from regression.tables.spelling import decimal_marks
from regression.tables.table import Block, Format, Table, block_rows, check_width, counted

WHITESPACE = " "
DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)  # of two that fit equally well, the earlier wins
MAX_LINE = 10_000_000
CELL_CHARACTERS = 8  # sizes a piece


def open_text(path: Path, stated: Format, expected: Sequence[str]) -> Table:
    with _decoded(path, stated.encoding) as (stream, _):
        lines = _first_lines(path, stream)
    present = [mark for mark in DELIMITERS if mark == "\t" or any(mark in line for line in lines)]
    heads = {mark: Head(_head_records(lines, mark), expected) for mark in present}
    delimiter = max(heads, key=lambda mark: heads[mark].plausibility())
    if delimiter == "," and WHITESPACE in heads and _commas_are_decimal(heads[WHITESPACE]):
        delimiter = max(WHITESPACE, ",", key=lambda mark: heads[mark].plausibility()[0])
    check_width(path, heads[delimiter].width)
    header, first_row, notes = heads[delimiter].layout(path, stated.header_row)

    def blocks() -> Iterator[Block]:
        with _decoded(path, stated.encoding) as (stream, progress):
            for _ in range(first_row - 1):
                stream.readline()
            row, size = first_row, CELL_CHARACTERS * len(header) * block_rows(len(header))
            while piece := _next_piece(stream, size):
                if regular := _split_regular(piece, delimiter, len(header)):
                    rows, cells = np.arange(row, row + len(regular[0])), regular
                    row += len(rows)
                else:
                    rows, cells, row = _split_any(path, piece, stream, row, delimiter, len(header))
                yield Block(rows, cells, progress())

    return Table(path, header, blocks, delimiter, notes)


def _commas_are_decimal(spaced: Head) -> bool:
    """Whether rows are like ``1,5 2,5``, which commas would split just as evenly."""
    cells = [cell for record in spaced.records[len(spaced.above) :] for cell in record.cells[:50]]
    numbers = all("," in decimal_marks(cell) and cell.strip(",") == cell for cell in cells)
    return spaced.width > 1 and bool(cells) and numbers


@contextmanager
def _decoded(path: Path, encoding: str) -> Iterator[tuple[TextIO, Callable[[], float]]]:
    """The file as text, and a function that tells what share of it has been read."""
    size = path.stat().st_size
    with path.open("rb") as raw:
        source = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        try:
            with io.TextIOWrapper(source, encoding=encoding) as stream:
                yield stream, lambda: raw.tell() / size
        except UnicodeError:
            raise ValueError(
                f"{path}: not {encoding.removesuffix('-sig')} text; if it is a table, save it as "
                "UTF-8 or name its encoding, as in --encoding cp1252 or --encoding utf-16"
            ) from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}: damaged gzip file ({error})") from None


def _first_lines(path: Path, stream: TextIO) -> list[str]:
    lines: list[str] = []
    length = 0
    while len(lines) < HEAD_ROWS and (length < 200_000 or len(lines) < 10):
        line = stream.readline(MAX_LINE)
        if not line:
            break
        if len(line) == MAX_LINE:
            raise ValueError(f"{path}: a line is longer than the limit of {MAX_LINE:,} characters")
        lines.append(line)
        length += len(line)
    if lines and "\0" in lines[0]:
        raise ValueError(f"{path}: not a text table, for its first line holds zero bytes")
    return lines


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == WHITESPACE:
        lines = (_squeezed(line) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _head_records(lines: list[str], delimiter: str) -> list[Record]:
    reader, row = _reader(lines, delimiter), 1
    records = []
    try:
        for cells in reader:
            commented = delimiter == WHITESPACE and cells[:1] == ["#"]  # as NumPy writes a header
            records.append(Record(row, cells[commented:]))
            row = reader.line_num + 1
    except csv.Error:
        pass  # an overlong cell: the wrong delimiter, or else the full read will name its row
    # R's write.table numbers the rows, in quotation marks, and gives that column no header cell.
    widths = [len(record.cells) for record in records[:2]]
    if len(widths) == 2 and widths[0] + 1 == widths[1] and lines[1].startswith(f'"1"{delimiter}'):
        records[0].cells.insert(0, "")
    return records


def _next_piece(stream: TextIO, size: int) -> str:
    """Whole lines, of which the last is not blank."""
    parts = [stream.read(size), stream.readline(MAX_LINE)]
    while parts[-1].isspace():
        parts.append(stream.readline(MAX_LINE))
    piece = "".join(parts)
    return piece if parts[-1] else piece.rstrip("\n") * (not piece.isspace())


def _split_regular(piece: str, delimiter: str, width: int) -> list[pa.Array] | None:
    """The columns of a piece in which every line is one full row, or else None."""
    if delimiter == WHITESPACE:
        piece = "\n".join(map(_squeezed, piece.split("\n")))
    if '"' in piece and (piece.count('"') % 2 or (delimiter != WHITESPACE and ' "' in piece)):
        return None
    data = piece.encode()
    lines = np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns] if len(table) == lines else None


def _split_any(
    path: Path, piece: str, rest: TextIO, first_row: int, delimiter: str, width: int
) -> tuple[np.ndarray, list[pa.Array], int]:
    """Row numbers, columns and the next row's number. A quoted cell may run on into ``rest``."""
    lines = io.StringIO(piece).readlines()
    reader = _reader(chain(lines, iter(rest.readline, "")), delimiter)
    rows, records = [], []
    while reader.line_num < len(lines):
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
                raise ValueError(
                    f"{path}: row {row} has {counted(len(cells), 'cell')} where the table has "
                    f"{counted(width, 'column')}, so "
                    + (
                        f"column {len(cells) + 1} is cut off; is it a footnote or a truncated row?"
                        if len(cells) < width
                        else f"column {width + 1} has no name; does a cell hold the separator?"
                    )
                )
            cells = [""]  # in a table of one column, a blank line is an empty cell
        if first_row + reader.line_num > row + 1 and _swallows_rows(cells, delimiter, width):
            raise ValueError(f"{path}: row {row}: a quotation mark encloses the rows below it")
        rows.append(row)
        records.append(cells)
    columns = [
        pa.array([cells[at] or None for cells in records], pa.string()) for at in range(width)
    ]
    return np.array(rows, dtype=np.int64), columns, first_row + reader.line_num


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
