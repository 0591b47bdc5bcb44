"""Parquet, read by Arrow a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from regression.tables.arrays import is_among, is_text
from regression.tables.spelling import GAPS, tidy
from regression.tables.table import HEAD_ROWS, Block, Floats, Format, Table, block_rows, check_width

_BLOCKS_A_BATCH = 4  # with fewer, Arrow's threads mostly wait for each other


def open_parquet(path: Path, stated: Format) -> Table:
    with _opened(path) as file:
        names = file.schema_arrow.names
        check_width(path, len(names))
        if not names or not file.metadata.num_rows:
            raise ValueError(f"{path}: the table is empty")
        indexed = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        index = {place for place, name in enumerate(names) if name in indexed}
        last = (place for place in reversed(range(len(names))) if place not in index)
        unfilled = set(takewhile(lambda place: _starts_empty(file, names[place]), last))

    def blocks(floats: Floats) -> Iterator[Block]:
        with _opened(path) as file:
            done = 0
            step = block_rows(len(names))
            for batch in file.iter_batches(_BLOCKS_A_BATCH * step):
                rows = np.arange(done, done + len(batch)) + 1
                done += len(batch)
                cells = [*map(_plain, batch.columns)]
                # Parquet has a null of its own, so its text NA is a label.
                typed = {
                    place: is_among(column, GAPS)
                    for place, column in enumerate(cells)
                    if is_text(column)
                }
                yield from Block(rows, cells, typed, done / file.metadata.num_rows).split(step)

    # pandas stores an index that has no name under this prefix.
    header = ["" if name.startswith("__index_level_") else tidy(name) for name in names]
    return Table(path, header, blocks, stated, unfilled=unfilled, index=index)


def _starts_empty(file: ParquetFile, name: str) -> bool:
    cells = next(file.iter_batches(HEAD_ROWS, columns=[name])).column(0)
    return pc.all(cells.is_null(nan_is_null=True)).as_py()


@contextmanager
def _opened(path: Path) -> Iterator[ParquetFile]:
    with path.open("rb") as raw:
        try:
            # A buffer, and no reading ahead, so that a huge row group is never held whole.
            yield ParquetFile(
                raw, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path}: cannot be read as Parquet ({error})") from None


def _plain(column: pa.Array) -> pa.Array:
    """Numbers and dates as they are stored, and anything else as text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.dictionary_decode())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column
    if pa.types.is_duration(kind):  # as a bare number, its unit could differ from file to file
        return pc.binary_join_element_wise(column.cast(pa.string()), kind.unit, " ")
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, bytes
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], "str")
