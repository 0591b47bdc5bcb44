"""Delimited text: find its delimiter, and read it in pieces of about a megabyte."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from regression.tables.layout import HEAD_ROWS, JUDGED_COLUMNS, Head, Record
from regression.tables.parallel import in_threads
from regression.tables.spelling import are_plain, decimal_evidence, decimal_marks
from regression.tables.splitting import WHITESPACE, csv_reader, split_any, split_regular
from regression.tables.table import Block, Format, Table, block_rows, check_width

DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)  # of two that fit equally well, the earlier wins
MAX_LINE = 10_000_000
_CELL_CHARACTERS = 8  # a usual number and its delimiter, to turn a block's cells into a length


def open_text(path: Path, stated: Format, expected: Sequence[str]) -> Table:
    with _decoded(path, stated.encoding) as (stream, _):
        lines = _first_lines(path, stream)
    delimiter, head = _best_split(lines, expected)
    check_width(path, head.width)
    header, first_row, notes = head.layout(path, stated.header_row)
    width, top = len(header), [cells for row, cells in head.full if row >= first_row]
    shown = decimal_evidence(cell for cells in top for cell in cells[:JUDGED_COLUMNS])
    decimal = stated.decimal or shown or ("." if delimiter == "," else "")
    columns = enumerate(zip(*top, strict=True)) if decimal else ()
    numbers = {place for place, cells in columns if are_plain(cells, decimal)}

    def blocks(verbatim: Collection[int]) -> Iterator[Block]:
        floats = numbers.difference(verbatim)
        with _decoded(path, stated.encoding) as (stream, progress):
            for _ in range(first_row - 1):
                stream.readline()
            pieces = in_threads(
                lambda piece: (
                    piece,
                    split_regular(piece, delimiter, width, floats, decimal or "."),
                ),
                _pieces(stream, _CELL_CHARACTERS * width * block_rows(width)),
            )
            row = first_row
            for piece, cells in pieces:
                if cells:
                    rows, row = np.arange(row, row + len(cells[0])), row + len(cells[0])
                else:
                    later = (text for text, _ in pieces)
                    rows, cells, row = split_any(path, piece, later, row, delimiter, width)
                yield Block(rows, cells, progress())

    return Table(
        path, header, blocks, stated, notes, delimiter=delimiter, decimal=shown, numbers=numbers
    )


def _best_split(lines: list[str], expected: Sequence[str]) -> tuple[str, Head]:
    present = [mark for mark in DELIMITERS if mark == "\t" or any(mark in line for line in lines)]
    heads = {mark: Head(_head_records(lines, mark), expected) for mark in present}
    delimiter = max(heads, key=lambda mark: heads[mark].plausibility())
    if delimiter == "," and WHITESPACE in heads and _commas_are_decimal(heads[WHITESPACE]):
        delimiter = max(WHITESPACE, ",", key=lambda mark: heads[mark].plausibility()[0])
    return delimiter, heads[delimiter]


def _commas_are_decimal(spaced: Head) -> bool:
    """Whether rows are like ``1,5 2,5``, which commas would split just as evenly."""
    rows = spaced.records[len(spaced.above) :]
    cells = [cell for record in rows for cell in record.cells[:JUDGED_COLUMNS]]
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
    """The head of the file: fewer lines of a wide one, whose cells take long to judge."""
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


def _head_records(lines: list[str], delimiter: str) -> list[Record]:
    reader, row = csv_reader(lines, delimiter), 1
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


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """Runs of whole lines, of which the last is not blank."""
    while True:
        parts = [stream.read(size), stream.readline(MAX_LINE)]
        while parts[-1].isspace():
            parts.append(stream.readline(MAX_LINE))
        if not parts[-1]:
            break
        yield "".join(parts)
    if (last := "".join(parts)).strip():
        yield last.rstrip("\n")
