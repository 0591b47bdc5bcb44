"""Products and inverses of small float32 matrices, whose rows are whole vectors long.

BLAS would bring a second thread pool, and spends as long on setting up as on sizes like these.
"""

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import inline, kernel
from mrf.runtime.vectors import LANES, aligned_copy, aligned_zeros, load, splat, spread, store

ROWS = 4
"""Rows computed at a time. Their sums fill half of AVX2's registers; eight rows would spill."""

# For each of Python's own True and False, Numba would compile `multiply` again.
AS_IS, TRANSPOSED = np.False_, np.True_


@inline
def whole_rows(count: int) -> int:
    return (count + ROWS - 1) // ROWS * ROWS


@kernel
def multiply(left: Array, transposed: np.bool_, right: Array, out: Array) -> None:
    """``out = left @ right``, or ``left.T @ right``. ``out`` has a multiple of `ROWS` rows."""
    depth, width = right.shape
    down, along = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    for row in range(0, len(out), ROWS):
        for column in range(0, width, LANES):
            s0 = s1 = s2 = s3 = splat(0.0)
            for step in range(depth):
                values = load(right, step * width + column)
                first = row * down + step * along
                s0 = s0 + values * spread(left, first)
                s1 = s1 + values * spread(left, first + down)
                s2 = s2 + values * spread(left, first + 2 * down)
                s3 = s3 + values * spread(left, first + 3 * down)
            first = row * width + column
            store(out, first, s0)
            store(out, first + width, s1)
            store(out, first + 2 * width, s2)
            store(out, first + 3 * width, s3)


def product(left: Array, right: Array) -> Array:
    """`multiply` for callers in Python, with matrices of any layout and type."""
    out = aligned_zeros(len(left), right.shape[1])
    multiply(aligned_copy(left), AS_IS, aligned_copy(right), out)
    return out


@inline
def invert(matrix: Array, size: int, holes: Array) -> None:
    """Invert a positive definite matrix in place, by Gauss-Jordan steps on `ROWS` pivots at once.

    The loops unroll where ``size`` is a constant.
    ``holes`` comes from `holes_for`. Multiplying by it clears pivot columns, where writing single
    zeros would stall the vector loads that follow.
    """
    for top in range(0, size, ROWS):
        for pivot in range(top, top + ROWS):
            scale = splat(np.float32(1) / matrix[pivot, pivot])
            for column in range(0, size, LANES):
                here, keep = pivot * size + column, load(holes, pivot * size + column)
                store(matrix, here, (load(matrix, here) * keep + (splat(1.0) - keep)) * scale)
            for row in range(top, top + ROWS):
                if row != pivot:
                    factor = spread(matrix, row * size + pivot)
                    for column in range(0, size, LANES):
                        here, there = row * size + column, pivot * size + column
                        kept = load(matrix, here) * load(holes, there)
                        store(matrix, here, kept - factor * load(matrix, there))
        # The vector with the pivot columns goes last: the others read their factors there.
        for turn in range(size // LANES):
            column = (top // LANES + 1 + turn) * LANES % size
            first = top * size + column
            p0, p1 = load(matrix, first), load(matrix, first + size)
            p2, p3 = load(matrix, first + 2 * size), load(matrix, first + 3 * size)
            keep = load(holes, (size + top // ROWS) * size + column)
            for row in range(size):
                if not top <= row < top + ROWS:
                    first = row * size + top
                    rest = load(matrix, row * size + column) * keep
                    rest = rest - p0 * spread(matrix, first) - p1 * spread(matrix, first + 1)
                    rest = rest - p2 * spread(matrix, first + 2) - p3 * spread(matrix, first + 3)
                    store(matrix, row * size + column, rest)


def holes_for(size: int) -> Array:
    """Rows of ones: first with a zero at each pivot in turn, then at each block of pivots."""
    pivots = np.eye(size)
    return aligned_copy(1 - np.vstack([pivots, pivots.reshape(-1, ROWS, size).sum(axis=1)]))
