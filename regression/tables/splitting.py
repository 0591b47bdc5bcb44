"""Split pieces of delimited text into cells, with Arrow.

Arrow cannot say on which line a row starts, and takes only rows of one width. So a piece with a
blank line, a comment, a ragged row or a cell of several lines is first put in order by `mend`.
"""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regression.tables.arrays import is_among, is_text, to_mask
from regression.tables.spelling import GAPS, is_number
from regression.tables.table import Floats, empty_rows
from regression.tables.wording import counted

Cells = tuple[list[pa.Array], dict[int, np.ndarray]]  # as in a Block
_NO_MARK = "\x01"  # a decimal mark under which only whole numbers are floats
_EMPTY = [""], '""'  # a row's cells and its text
_IN_QUOTES = '"(?:[^"]|"")*+'


def records(text: str, delimiter: str) -> Iterator[tuple[int, list[str], str]]:
    """Each row's first line, counted from 0, its cells and its text."""
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield start, cells, "".join(lines[start : reader.line_num])[:-1]
        start = reader.line_num


def ends_in_quotes(text: str, delimiter: str) -> bool:
    if '"' not in text or text.count('"') % 2 == 0:
        return False
    closings = re.findall(f'(?m)(?:^|{re.escape(delimiter)}) *{_IN_QUOTES}("?)', text)
    return closings[-1:] == [""]


def unpadded(text: str, delimiter: str) -> str:
    """Without the spaces that Arrow would misread: runs between cells, or those before a quote."""
    if delimiter == " ":
        text = text.replace("\t", " ") if text.isascii() else re.sub(r"[^\S\n]", " ", text)
        # On the bytes, which is some ten times quicker than a pattern.
        data = np.frombuffer("\n".join(["", text.removesuffix("\n"), ""]).encode(), np.uint8)
        data = data[1:].compress((data[1:] != ord(" ")) | (data[:-1] > ord(" ")))
        trailing = (data[:-1] == ord(" ")) & (data[1:] == ord("\n"))
        data = data.compress(np.append(~trailing, True)) if trailing.any() else data
        return str(data.data, "utf-8")
    if '"' in text and ' "' in text:
        return re.sub(f'(?m)(^|{re.escape(delimiter)}) *({_IN_QUOTES}")', r"\1\2", text)
    return text


@dataclass(frozen=True)
class Splitter:
    delimiter: str
    width: int  # of the header
    usual: int  # of most rows, which may stop short of the last names
    floats: Floats

    def regular(self, piece: str) -> Cells | None:
        """The cells of a piece in which every line is a row of the usual width, or else None."""
        data = piece.encode()
        lines = np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
        with suppress(pa.ArrowInvalid):
            cells, typed = self.split(data, self.usual)
            last = piece[piece.rfind("\n", 0, -1) + 1 :]
            if len(cells[0]) == lines and not ends_in_quotes(last, self.delimiter):
                return cells + [pa.nulls(lines, pa.string())] * (self.width - self.usual), typed
        return None

    def split(self, data: bytes, width: int) -> Cells:
        floats, mark = self.floats()
        cells = None
        if floats:
            with suppress(pa.ArrowInvalid):
                gaps = {"null_values": ["", *GAPS], "decimal_point": mark or _NO_MARK}
                cells = self._parse(data, width, floats, **gaps)
        # Only the text tells an empty row, which is skipped, from a row of gaps, which is counted.
        if cells is None or empty_rows([cells[place] for place in floats]).any():
            cells = self._parse(data, width, (), null_values=[""], strings_can_be_null=True)
        texts = [at for at, column in enumerate(cells) if is_text(column)] if b'"' in data else []
        words = {at: is_among(cells[at], GAPS) for at in texts}
        if not any(mask.any() for mask in words.values()):
            return cells, {}
        # Read again so that only the words without quotation marks become null.
        nulls = {"strings_can_be_null": True, "quoted_strings_can_be_null": False}
        quoted = self._parse(data, width, (), null_values=GAPS, **nulls)
        return cells, {at: mask & to_mask(quoted[at].is_valid()) for at, mask in words.items()}

    def _parse(
        self, data: bytes, width: int, floats: Collection[int], **rules: Any
    ) -> list[pa.Array]:
        types = {str(at): pa.float64() if at in floats else pa.string() for at in range(width)}
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=[*types], block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False, **rules),
        )
        return [
            each.chunk(0) if each.num_chunks == 1 else each.combine_chunks()
            for each in table.columns
        ]

    def mend(self, piece: str, first_row: int, skip: Collection[int]) -> tuple[list[int], bytes]:
        """The numbers of a piece's rows, and those rows with as many cells as the header has."""
        rows: list[int] = []
        texts = []
        row = after = first_row
        try:
            for line, cells, text in records(piece, self.delimiter):
                row = first_row + line
                after = row + 1 + text.count("\n")
                if "\n" in text and self._swallows_rows(cells):
                    raise ValueError(f"row {row}: a quotation mark encloses the rows below it")
                if row in skip:
                    cells, text = _EMPTY
                elif len(cells) < self.usual or "".join(cells[self.width :]).strip():
                    blank = not "".join(cells).strip()
                    if (blank and self.width > 1) or f"{text} ".startswith("# "):
                        continue
                    if not blank:
                        raise ValueError(self._why_ragged(row, len(cells)))
                    cells, text = _EMPTY  # in a table of one column, a blank line is a cell
                if (spare := len(cells) - self.width) > 0:
                    text = text.rsplit(self.delimiter, spare)[0] or '""'
                rows.append(row)
                texts.append(text + self.delimiter * -spare + "\n")
        except csv.Error as error:
            raise ValueError(f"row {after}: a quotation mark is unmatched ({error})") from None
        if ends_in_quotes(piece, self.delimiter):
            raise ValueError(f"row {row}: a quotation mark is unmatched")
        return rows, "".join(texts).encode()

    def _why_ragged(self, row: int, count: int) -> str:
        cause = "a footnote or a truncated row" if count < self.width else "the delimiter in a cell"
        return (
            f"row {row} has {counted(count, 'cell')} where the table has "
            f"{counted(self.width, 'column')}; is it {cause}? Correct it, or pass --skip-rows {row}"
        )

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a cell of several lines is really rows of numbers, after a stray mark."""
        for cell in (cell for cell in cells if "\n" in cell):
            rows = [line.split(self.delimiter) for line in cell.split("\n") if line.strip()]
            numbers = any(is_number(part.strip()) for row in rows for part in row)
            if numbers and cell.count(self.delimiter) >= max(1, len(rows) - 1) * (self.usual - 1):
                return True
        return False
