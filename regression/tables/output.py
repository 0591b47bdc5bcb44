"""Write rows as CSV that a spreadsheet shows as it stands."""

from collections.abc import Container, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regression.tables.arrays import from_texts, is_text
from regression.tables.numbers import plain_numbers

_FORMULA_STARTS = ["=", "+", "-", "@", "\t", "\r"]
_SIGNED_NUMBER = r"^[-+][0-9.,]+([eE][-+]?[0-9]+)?$"


def csv_rows(columns: Sequence[pa.Array], delimiter: str, numbers: Container[int] = ()) -> bytes:
    """Rows of UTF-8 text, with quotation marks only if some cell needs them.

    ``numbers`` holds the columns that have been read as numbers, and so hold no formula.
    """
    cells = [
        _as_text(column) if is_text(column) and place not in numbers else _in_full(column)
        for place, column in enumerate(columns)
    ]
    table = pa.table(cells, names=[str(place) for place in range(len(cells))])

    def written(quoting: str) -> bytes:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style=quoting
        )
        pyarrow.csv.write_csv(table, sink, options)
        return sink.getvalue().to_pybytes()

    try:
        return written("none")
    except pa.ArrowInvalid:
        return written("needed")


def csv_header(names: Sequence[str], delimiter: str) -> bytes:
    return csv_rows([from_texts([name]) for name in names], delimiter)


def _in_full(cells: pa.Array) -> pa.Array:
    """Whole numbers as integers. As floats, a sheet's long identifiers would get an exponent."""
    try:
        return cells.cast(pa.int64()) if pa.types.is_float64(cells.type) else cells
    except pa.ArrowInvalid:
        return cells


def _as_text(cells: pa.Array) -> pa.Array:
    """With an apostrophe before each cell that a spreadsheet would run as a formula."""
    if plain_numbers(cells, ".") is not None:  # much quicker than a pattern, and the usual case
        return cells
    trimmed = pc.utf8_trim(cells, " ")
    formula = pc.and_not(
        pc.is_in(pc.utf8_slice_codeunits(trimmed, 0, 1), from_texts(_FORMULA_STARTS)),
        pc.match_substring_regex(trimmed, _SIGNED_NUMBER),
    )
    return pc.if_else(formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
