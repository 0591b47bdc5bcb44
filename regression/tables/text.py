"""Delimited text: find its delimiter, and read it in pieces of about a megabyte."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from regression.tables.layout import Head, Record
from regression.tables.parallel import in_threads
from regression.tables.splitting import Cells, Splitter, ends_in_quotes, records, unpadded
from regression.tables.table import HEAD_ROWS, Block, Floats, Format, Table, block_rows, check_width

DELIMITERS = "\t;|, "
MAX_LINE = 10_000_000
_CELL_CHARACTERS = 8  # a usual number and its delimiter, to turn a block's cells into a length


def open_text(path: Path, stated: Format, expected: Sequence[str]) -> Table:
    with _decoded(path, stated.encoding) as (stream, _):
        head = _best_split(path, "".join(_first_lines(path, stream)), stated, expected)
    check_width(path, head.width)
    header, first_row, notes, top, unfilled = head.layout(path)
    delimiter = head.delimiter
    width = len(header)
    # Between spaces, there is no telling which cell a short row lacks.
    usual = width if delimiter == " " else min(head.width, width)
    skip = frozenset(stated.skip_rows)

    def blocks(floats: Floats) -> Iterator[Block]:
        splitter = Splitter(delimiter, width, usual, floats)

        def work(text: tuple[str, float]) -> tuple[str, float, Cells | None]:
            piece = unpadded(text[0], delimiter)
            return piece, text[1], splitter.regular(piece)

        with _decoded(path, stated.encoding) as (stream, progress):
            for _ in range(first_row - 1):
                stream.readline()
            size = _CELL_CHARACTERS * width * block_rows(width)
            row = first_row
            pieces = ((piece, progress()) for piece in _pieces(stream, size, delimiter))
            for piece, share, cells in in_threads(work, pieces):
                if cells:
                    rows = np.arange(row, row + len(cells[0][0]))
                    yield Block(rows, *cells, share)
                    row += len(rows)
                    continue
                try:
                    kept, data = splitter.mend(piece, row, skip)
                    if kept:
                        yield Block(np.array(kept), *splitter.split(data, width), share)
                except ValueError as error:
                    raise ValueError(f"{path}: {error}") from None
                row += piece.count("\n")

    return Table(
        path, header, blocks, stated, notes, unfilled, delimiter=delimiter, top=top[:width]
    )


def _best_split(path: Path, text: str, stated: Format, expected: Sequence[str]) -> Head:
    marks = stated.delimiter or [mark for mark in DELIMITERS if mark == "\t" or mark in text]
    heads = [Head(_head_records(text, mark), expected, stated, mark) for mark in marks]
    best, *others = sorted(heads, key=_rank, reverse=True)
    for other in others:
        if _rank(other) == _rank(best) and best.width > 1 and other.values != best.values:
            raise ValueError(
                f"{path}: {best.delimiter!r} and {other.delimiter!r} split the rows equally well; "
                "pass --delimiter"
            )
    return best


def _rank(head: Head) -> tuple[int, ...]:
    # Spaces also stand within names and labels, and with no header a comma may be a decimal mark.
    distinct = head.delimiter not in (" " if head.has_header else " ,")
    values = "".join([cell for row in head.values for cell in row if cell[-1] != ","])
    digits = sum(map(values.count, "0123456789"))
    return head.names_found, head.width > 1, len(head.values), head.has_header, distinct, digits


def _head_records(text: str, delimiter: str) -> list[Record]:
    found = []
    with suppress(csv.Error):  # an overlong cell: the wrong delimiter, or reading will name its row
        for line, cells, _ in records(unpadded(text, delimiter), delimiter):
            commented = delimiter == " " and cells[:1] == ["#"]  # as NumPy writes a header
            found.append(Record(line + 1, cells[commented:]))
    return found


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


def _pieces(stream: TextIO, size: int, delimiter: str) -> Iterator[str]:
    """Runs of whole rows, of which the last is not blank."""
    while True:
        parts = [stream.read(size) + stream.readline(MAX_LINE)]
        line = parts[0][parts[0].rfind("\n", 0, -1) + 1 :]
        is_open = ends_in_quotes(parts[0], delimiter)
        extra = 0
        while line and (is_open or line.isspace()) and extra < MAX_LINE:
            parts.append(line := stream.readline(MAX_LINE))
            is_open ^= bool(line.count('"') % 2)
            extra += len(line)
        piece = "".join(parts)
        if not line.endswith("\n"):
            break
        yield piece
    if piece.strip():
        yield piece.rstrip("\n")
