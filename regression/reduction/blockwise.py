"""Dask arrays, one task a block of rows: a tree of summaries to fit, lazy arrays to predict."""

import math
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from regression.checks import MAX_SIDE, check_size
from regression.reduction.summary import Summary

#: Summaries added in one task: few tasks, and yet no worker holds many summaries at once.
_FAN_IN = 8


def summarise_blocks(X: Any, y: Any, sample_weight: Any, y_std: Any) -> Summary:
    """Compute on the current scheduler. Only summaries travel, and the rows are read once."""
    blocks = row_blocks(X, y, sample_weight=sample_weight, y_std=y_std)
    check_size(MAX_SIDE + 1 if math.isnan(X.shape[0]) else X.shape[0], X.shape[1])
    return tree_sum([dask.delayed(_summarise)(start, *block) for *block, start in blocks]).compute()


def row_blocks(X: Any, y: Any, **others: Any) -> list[tuple[Any, ...]]:
    """Each block of whole rows: its X, its y, its part of the other columns, and its first row."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    X = _whole_rows(X)
    aligned = [_aligned(name, values, X) for name, values in ({"y": y} | others).items()]
    starts = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
    return list(zip(_blocks(X), *aligned, starts, strict=True))


def tree_sum(parts: list[Any]) -> Any:
    """The delayed sum of delayed parts."""
    while len(parts) > 1:
        groups = (parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(sum)(group[1:], group[0]) for group in groups]
    return parts[0]


def predict_blocks(method: Callable[..., Any], X: Any, y_std: Any, outputs: int) -> tuple[Any, ...]:
    """The `outputs` arrays that ``method(block, y_std=...)`` returns, for all of X and lazily."""
    X, shared = _whole_rows(X), dask.delayed(method)
    parts = []
    for height, block, std in zip(
        X.chunks[0], _blocks(X), _aligned("y_std", y_std, X), strict=True
    ):
        task = dask.delayed(_predict)(shared, block, std, outputs)
        parts.append(da.from_delayed(task, (height, outputs), dtype=np.float64))
    stacked = da.concatenate(parts)
    return tuple(stacked[:, column] for column in range(outputs))


def _predict(method: Callable[..., Any], block: Any, y_std: Any, outputs: int) -> Any:
    if not len(block):
        return np.empty((0, outputs))
    return np.reshape(method(block, y_std=y_std), (outputs, -1)).T


def _whole_rows(X: Any) -> Any:
    if X.ndim != 2 or not X.shape[1] > 0:
        raise ValueError(f"X must be 2-D with a known number of columns, not of shape {X.shape}")
    if X.numblocks[1] == 1:
        return X
    # Joining the pieces of each row must not make the blocks larger.
    return X.rechunk({1: -1} if math.isnan(X.shape[0]) else {0: "auto", 1: -1})


def _blocks(array: Any) -> list[Any]:
    """Optimising X and y apart would copy their common source into each, and read it twice."""
    return list(array.to_delayed(optimize_graph=False).ravel())


def _aligned(name: str, values: Any, X: Any) -> list[Any]:
    """The part of a column that goes with each block of X."""
    if np.ndim(values) == 0:
        return [values] * X.numblocks[0]
    column = values if isinstance(values, da.Array) else da.from_array(np.asanyarray(values))
    if column.shape[1:] == (1,):
        column = column[:, 0]
    if column.ndim == 1 and math.isnan(X.shape[0] + column.shape[0]):
        if column.numblocks[0] != X.numblocks[0]:
            raise ValueError(f"cannot match the rows of X and {name}; call compute_chunk_sizes()")
    elif column.shape == X.shape[:1]:
        column = column.rechunk((X.chunks[0],))
    else:
        raise ValueError(f"{name} has shape {column.shape}, but X has {X.shape[0]} rows")
    return _blocks(column)


def _summarise(start: float, *block: Any) -> Summary:
    try:
        return Summary.of(*block)
    except ValueError as error:
        where = "a block" if math.isnan(start) else f"the block that starts at row {start:.0f}"
        raise ValueError(f"{error}, in {where}") from None
