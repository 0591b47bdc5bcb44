"""One pass over a table's chosen columns, without its empty rows and its totals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regression.tables.columns import ColumnReader, read_block
from regression.tables.table import Block, Table, looking_ahead
from regression.tables.totals import Totals


class Chunk(NamedTuple):
    rows: np.ndarray
    values: np.ndarray  # one row for each reader
    progress: float


def scan(table: Table, readers: Sequence[ColumnReader], decimal: str | None) -> Iterator[Chunk]:
    totals = Totals(table, readers)
    for block, last in looking_ahead(table.blocks()):
        block = totals.without_named(_without_empty_rows(block), last)
        before = [reader.tally() for reader in readers]
        values = read_block(readers, block, decimal)
        if len(summed := totals.find_sums(block, values)):
            # Their labels must not count towards what a column holds.
            for reader, tally in zip(readers, before, strict=True):
                reader.rewind(*tally)
            block = block.where(~np.isin(block.rows, summed))
            values = read_block(readers, block, decimal)
        for reader in readers:
            reader.check_count()
        yield Chunk(block.rows, values, block.progress)
    totals.report()


def _without_empty_rows(block: Block) -> Block:
    if not all(cells.null_count for cells in block.cells):
        return block
    filled = [cells.is_valid().to_numpy(zero_copy_only=False) for cells in block.cells]
    return block.where(np.logical_or.reduce(filled))
