"""A square root of a tall table's scatter matrix, at the speed of one Gram product.

A Gram product squares the condition number, so it blurs the directions in which the table hardly
varies: collinear columns, and the residual of a close fit. Those directions alone are measured
again in a second pass, which makes the factor about as accurate as a QR decomposition's.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrf.plumbing.blas import one_blas_thread
from regression.checks import EPS, Array
from regression.threads import SMALL_SIDE, share

#: Directions with less than this share of the largest variance have lost five digits in the
#: product, and are measured again.
_WEAK = 1e-5
#: A block of this many numbers stays in a core's cache.
_BLOCK_CELLS = 1 << 16


def _sum_blocks(
    X: NDArray[Any], y: Array, weights: Array | None, shift: Array, term: Callable[[Array], Array]
) -> Array:
    """Sum `term` over cache-sized float64 blocks of √weights · [X − shift, y − shift, 1]."""
    rows, columns = X.shape
    height = max(256, min(max(_BLOCK_CELLS // (columns + 2), 1024, columns), rows // 16))
    by_column = X.strides[0] < X.strides[1] or columns < 8

    def partial_sum(starts: range) -> Array:
        buffer = np.ones((height, columns + 2), order="F" if by_column else "C")
        total: Any = 0.0
        with np.errstate(all="ignore"):  # the caller names a cell that is not finite
            for start in starts:
                part = slice(start, start + height)
                block = buffer[: min(height, rows - start)]
                if by_column:
                    np.subtract(X[part].T, shift[:-1, None], out=block.T[:-2], order="C")
                else:
                    np.subtract(X[part], shift[:-1], out=block[:, :-2])
                np.subtract(y[part], shift[-1], out=block[:, -2])
                if weights is not None:
                    block[:, -1] = 1.0
                    block *= np.sqrt(weights[part, None])
                total += term(block)
        return total

    # Each thread takes whole blocks, if its buffers are small beside its share of the table.
    affordable = min(rows // (8 * (height + 2 * columns)), X.size // (8 * _BLOCK_CELLS))
    return functools.reduce(np.add, share(partial_sum, range(0, rows, height), affordable))


def _centred_scatter(X: NDArray[Any], y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The mean and the scatter matrix of [X, y], summed about a point near that mean."""
    step = max(1, len(X) // 64)
    sample = np.column_stack([X[::step], y[::step]]).astype(np.float64)
    mean = sample[0] + (sample - sample[0]).mean(axis=0)  # exact in a constant column
    for _ in range(3):
        gram = _sum_blocks(X, y, weights, mean, lambda block: block.T @ block)
        sums, raw = gram[-1, :-1], gram[:-1, :-1]
        offset = sums / gram[-1, -1]
        mean, scatter = mean + offset, raw - np.outer(offset, sums)
        if not (raw.diagonal() > 16 * scatter.diagonal()).any():  # else digits have cancelled
            break
    return mean, scatter


def scatter_root(X: NDArray[Any], y: Array, weights: Array | None) -> tuple[Array, Array] | None:
    """The mean of [X, y] and a factor F such that FᵀF is the scatter about it.

    None if the squares leave the range of float64, as they do when a cell is not finite.
    """
    mean, scatter = _centred_scatter(X, y, weights)
    if not np.isfinite(scatter).all():
        return None
    live = scatter.diagonal() > 1e-280
    for column in np.flatnonzero(~live & (np.abs(mean) < 1e-100)):
        values = y if column == X.shape[1] else X[:, column]
        if 0 < max(float(values.max()), -float(values.min())) < 1e-100:
            return None
    factor = np.zeros((np.count_nonzero(live), len(mean)))
    if not live.any():
        return mean, factor
    norms = np.sqrt(scatter.diagonal()[live])
    correlation = (scatter if live.all() else scatter[np.ix_(live, live)]) / norms / norms[:, None]

    def measure(directions: Array) -> Array:
        """Zᵀ[table, Z] for Z = table · directions, with the table's columns of unit length."""
        lift = np.zeros((len(mean) + 1, directions.shape[1] + 1))
        lift[:-1, :-1][live] = directions / norms[:, None]
        lift[-1, -1] = 1.0  # carries the column of ones along

        def term(block: Array) -> Array:
            projected = block @ lift
            return np.hstack([projected.T @ block, projected.T @ projected])

        # The mean is rounded, which shows in a column of small variance, so centre the sums again.
        sums = _sum_blocks(X, y, weights, mean, term)
        sums = sums[:-1, :-1] - np.outer(sums[:-1, -1], sums[-1, :-1] / sums[-1, -1])
        return np.hstack([sums[:, : len(mean)][:, live] / norms, sums[:, len(mean) + 1 :]])

    with one_blas_thread(len(norms) < SMALL_SIDE):
        factor[:, live] = _refined_root(correlation, measure) * norms
    return mean, factor


def _refined_root(correlation: Array, measure: Callable[[Array], Array]) -> Array:
    """Factor a correlation matrix, with its weak directions measured again from the table."""
    size = len(correlation)
    try:
        # This succeeds only if no direction is weak, and costs a tenth of the eigenvalues.
        np.linalg.cholesky(correlation - _WEAK * np.linalg.norm(correlation) * np.eye(size))
        return np.asarray(np.linalg.cholesky(correlation).T, np.float64)
    except np.linalg.LinAlgError:
        variances, directions = np.linalg.eigh(correlation)
    weak = max(1, np.count_nonzero(variances < _WEAK * variances[-1]))
    across, within = np.split(measure(directions[:, :weak]), [size], axis=1)
    rotated = np.diag(variances)
    rotated[:weak] = across @ directions
    rotated[:, :weak] = rotated[:weak].T
    rotated[:weak, :weak] = within
    # On a unit diagonal, rounding is small beside every direction, however weak.
    scale = np.sqrt(np.maximum(rotated.diagonal(), EPS * variances[-1]))
    values, vectors = np.linalg.eigh(rotated / scale / scale[:, None])
    return (np.sqrt(values.clip(0))[:, None] * vectors.T * scale) @ directions.T
