"""One pass over a table's chosen columns, without its empty rows and its totals."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from regression.tables.columns import ColumnReader, read_block
from regression.tables.table import Table, empty_rows
from regression.tables.totals import Totals


class Chunk(NamedTuple):
    rows: np.ndarray
    values: np.ndarray  # one row for each reader
    progress: float


def scan(table: Table, readers: Sequence[ColumnReader], target: int) -> Iterator[Chunk]:
    """``target`` is the place of the target's reader."""
    totals = Totals(table, readers, target)
    blocks = table.blocks([reader.place for reader in readers if reader.kind == "category"])
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        if (empty := empty_rows(block.cells)).any():
            block = block.where(~empty)
        block = totals.without_named(block, last=following is None)
        before = [reader.tally() for reader in readers]
        values = read_block(readers, block)
        if len(summed := totals.find_sums(block, values)):
            # Their labels must not count towards what a column holds.
            for reader, tally in zip(readers, before, strict=True):
                reader.rewind(*tally)
            block = block.where(~np.isin(block.rows, summed))
            values = read_block(readers, block)
        for reader in readers:
            reader.check_count()
        yield Chunk(block.rows, values, block.progress)
    totals.report()
