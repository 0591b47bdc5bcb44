"""One pass over a table's chosen columns, without its empty rows and its closing totals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from regression.tables.columns import ColumnReader, read_block
from regression.tables.table import Block, Table, looking_ahead
from regression.tables.values import is_text

SUMMARY_LABELS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_FEWEST_SUMMED = 4  # with fewer rows, a sum can be chance


class Chunk(NamedTuple):
    rows: np.ndarray
    values: np.ndarray  # one row for each reader
    progress: float


def scan(table: Table, readers: Sequence[ColumnReader], decimal: str | None) -> Iterator[Chunk]:
    sums, summed = np.zeros(len(readers)), 0
    for block, last in looking_ahead(table.blocks()):
        block = _without_empty_rows(block)
        if last:
            block = _without_labelled_totals(table, block)
        rows, values = block.rows, read_block(readers, block, decimal)
        for reader in readers:
            reader.check_count()
        sums += _sums(values)
        summed += len(rows)
        if last and len(rows) and summed > _FEWEST_SUMMED:
            numbers = [reader.kind == "number" for reader in readers]
            if _ends_in_sums(values[numbers], sums[numbers]):
                table.note(f"left out row {rows[-1]}, which holds the sums of the rows above it")
                rows, values = rows[:-1], values[:, :-1]
        yield Chunk(rows, values, block.progress)


def _sums(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        sums = values.sum(axis=1)
        gaps = np.isnan(sums)
        sums[gaps] = np.nansum(values[gaps], axis=1)
    return sums


def _without_empty_rows(block: Block) -> Block:
    if not all(cells.null_count for cells in block.cells):
        return block
    filled = [cells.is_valid().to_numpy(zero_copy_only=False) for cells in block.cells]
    return block.where(np.logical_or.reduce(filled))


def _without_labelled_totals(table: Table, block: Block) -> Block:
    """A closing row is a summary if it says so, in a word that its column uses nowhere else."""
    keep = np.ones(len(block.rows), bool)
    for index in range(len(keep) - 1, _FEWEST_SUMMED - 1, -1):
        labels = [
            cells[index].as_py()
            for cells in block.cells[:50]
            if is_text(cells)
            and (cells[index].as_py() or "").strip(" :").lower() in SUMMARY_LABELS
            and pc.index(cells, cells[index]).as_py() == index
        ]
        if not labels:
            break
        keep[index] = False
        table.note(f"left out row {block.rows[index]}, which is labelled {labels[0]!r}")
    return block if keep.all() else block.where(keep)


def _ends_in_sums(values: np.ndarray, sums: np.ndarray) -> bool:
    """Whether each number of the last row is, to rounding, the sum of the others in its column."""
    filled = ~np.isnan(values[:, -1])
    last, above = values[filled, -1], values[filled, :-1]
    rounding = 1e-3 if len(last) > 1 else 1e-9
    unlike_the_rest = (above != last[:, None]).all(axis=1).any()  # not just 0, 0, 1, 0, 1
    return bool(unlike_the_rest and np.allclose(last, sums[filled] - last, rtol=rounding, atol=0))
