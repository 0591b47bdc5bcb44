"""Gaussian noise needs only sums over the rows, so they can come in batches or from Dask."""

from typing import Any

import numpy as np

from regression.additive.model import Scale
from regression.checks import Array
from regression.terms.design import Design
from regression.terms.sums import Matrix, Sums
from regression.terms.table import (
    Indices,
    Table,
    canonical_order,
    evenly,
    named_columns,
    read_table,
    read_target,
    stack,
    take,
)
from regression.terms.variables import Variable

#: The terms are chosen on about this many rows, which are held in memory.
HELD_ROWS = 20_000


def add_rows(design: Design, sums: Sums, table: Table, target: Array) -> tuple[Design, Sums]:
    """Widen the design for the new rows' levels and range, and add their sums."""
    design, moves = design.grown(table)
    added = Matrix(design, design.encode(table), len(target)).sums(target)
    return design, sums.moved(design, moves) + added


def _read(X: Any, y: Any, names: list[str], start: float) -> tuple[Table, Array]:
    try:
        return read_table(named_columns(X), names)[0], read_target(y, len(X))
    except ValueError as error:
        where = "a block" if np.isnan(start) else f"the block that starts at row {start:.0f}"
        raise ValueError(f"{error}, in {where}") from None


def _sample_block(
    X: Any, y: Any, start: float, names: list[str], categories: list[tuple[str, ...]], share: float
) -> list[tuple[Table, Array, Indices, int]]:
    """A fair share of a block's rows, with each column's extremes and a row of each level."""
    if not len(X):
        return []
    table, y = _read(X, y, names, start)
    most = int(np.ceil(share * len(y))) if share > 0 else HELD_ROWS // 20
    rows = [evenly(canonical_order(table, y), most)]
    rows += [
        np.array([each.argmin(), each.argmax()])
        for each in (y, *(c.values for c in table.values()))
    ]
    for columns in categories:
        codes = Variable("factor", columns, "category").grown(table).encode(table)
        rows.append(np.unique(codes, return_index=True)[1])
    kept = np.unique(np.concatenate(rows))
    return [(take(table, kept), y[kept], kept, len(y))]


def sample_blocks(
    X: Any, y: Any, names: list[str], categories: list[tuple[str, ...]]
) -> tuple[Table, Array, Indices]:
    """The first pass over a Dask array: rows on which to choose the terms, and their numbers."""
    import dask

    from regression.reduction.blockwise import row_blocks, tree_sum

    share = HELD_ROWS / max(X.shape[0], 1)
    tasks = [
        dask.delayed(_sample_block)(*each, names, categories, share) for each in row_blocks(X, y)
    ]
    if not (parts := tree_sum(tasks).compute()):
        raise ValueError("there is nothing to fit: X has no rows")
    tables, targets, rows, heights = zip(*parts, strict=True)
    starts = np.cumsum([0, *heights[:-1]])
    numbers = np.concatenate([start + each for start, each in zip(starts, rows, strict=True)])
    return stack(list(tables)), np.concatenate(targets), numbers


def _sum_block(
    X: Any, y: Any, start: float, names: list[str], design: Design, scale: Scale
) -> Sums:
    if not len(X):
        return Matrix(design, {name: np.empty(0, np.intp) for name in design.variables}, 0).sums(y)
    table, y = _read(X, y, names, start)
    return Matrix(design, design.encode(table), len(y)).sums(scale.forward(y))


def sum_blocks(X: Any, y: Any, names: list[str], design: Design, scale: Scale) -> Sums:
    """The second pass. Only sums travel between workers."""
    import dask

    from regression.reduction.blockwise import row_blocks, tree_sum

    shared = [dask.delayed(each, traverse=False) for each in (design, scale)]
    tasks = [dask.delayed(_sum_block)(*each, names, *shared) for each in row_blocks(X, y)]
    return tree_sum(tasks).compute()
