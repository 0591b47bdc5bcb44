"""Spreadsheets, read by calamine. A sheet is held in memory whole."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from regression.tables.arrays import from_numpy, from_texts, with_nulls
from regression.tables.layout import Head, Record
from regression.tables.spelling import name_key
from regression.tables.table import HEAD_ROWS, Block, Floats, Format, Table, block_rows
from regression.tables.wording import listing

_NUMBERS = (float, int)


def open_workbook(path: Path, stated: Format, expected: Sequence[str]) -> Table:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, head = _choose_sheet(path, book, stated, expected)
            several = len(book.sheet_names) > 1
    except CalamineError as error:
        raise ValueError(f"{path}: cannot be read as a workbook ({error})") from None
    header, first_row, notes, _, unfilled = head.layout(path)
    if several:
        notes.insert(0, f"read the sheet {sheet.name!r}")
    grid = sheet.to_python(preserve_errors=True)[first_row - _top_row(sheet) :]

    def blocks(floats: Floats) -> Iterator[Block]:
        step = block_rows(len(header))
        for start in range(0, len(grid), step):
            part = grid[start : start + step]
            rows = first_row + start + np.arange(len(part))
            columns = []
            typed = {}
            for place, cells in enumerate(zip(*part, strict=True)):
                if all(type(cell) in _NUMBERS or cell == "" for cell in cells):
                    column = from_numpy(np.array([cell or 0 for cell in cells], np.float64))
                else:
                    column = from_texts(map(_text, cells))
                    typed[place] = np.array([type(cell) in _NUMBERS for cell in cells])
                columns.append(with_nulls(column, np.array([cell == "" for cell in cells])))
            yield Block(rows, columns, typed, (start + len(part)) / len(grid))

    return Table(path, header, blocks, stated, notes, unfilled)


def _choose_sheet(
    path: Path, book: CalamineWorkbook, stated: Format, expected: Sequence[str]
) -> tuple[CalamineSheet, Head]:
    """The named sheet, or else the first visible one that holds most of the expected columns."""
    if (name := stated.sheet) is None:
        names = [
            each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        ]
    else:
        names = [each for each in book.sheet_names if name_key(each) == name_key(name)]
    if not names:
        raise ValueError(f"{path}: no sheet {name!r}; the sheets are {listing(book.sheet_names)}")
    best, best_rank = None, (-1, False)
    for each in names:
        sheet = book.get_sheet_by_name(each, load_merged_cells=False)
        top: list[Any] = sheet.to_python(nrows=HEAD_ROWS, preserve_errors=True)
        rows = enumerate(top, _top_row(sheet))
        head = Head([Record(row, [*map(_text, cells)]) for row, cells in rows], expected, stated)
        if (rank := (head.names_found, len(head.values) > 2)) > best_rank:
            best, best_rank = (sheet, head), rank
        if rank == (len(head.expected), True):
            break
    assert best is not None
    return best


def _top_row(sheet: CalamineSheet) -> int:
    return sheet.start[0] + 1 if sheet.start else 1


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.value if isinstance(cell, CellError) else str(cell)
