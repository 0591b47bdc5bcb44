"""All that a linear model needs from a table, in a form that adds up over blocks of rows."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import lapack

from mrf.plumbing.blas import one_blas_thread
from regression.checks import Array, check_finite, check_size, check_unmasked, per_row
from regression.reduction.duplicates import Duplicates
from regression.reduction.scatter import scatter_root
from regression.threads import SMALL_SIDE

#: Up to this many cells, a QR decomposition of the whole table is quicker than a pass in blocks.
_SMALL = 8192
OUT_OF_RANGE = (
    "a column's standard deviation is outside 1e-100 to 1e100, where squares fail; change its units"
)


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """The count, the means and a square root of the scatter of a table [X, y].

    Summaries add: the sum is the summary of both tables' rows. Its size is at most
    (M + 1)² for M columns, whatever the number of rows.

    Attributes
    ----------
    count : float
        N, the sum of the sample weights.
    weight : float
        The sum of ``sample_weight / y_std²``.
    mean : ndarray of shape (M + 1,)
        The weighted means of the columns, the target last.
    factor : ndarray of shape (at most M + 1, M + 1)
        F, such that FᵀF is the weighted scatter about the means.
    log_std_sum, variance_sum : float
        The sums of ``ln y_std`` and of ``y_std²`` over the rows.
    duplicates : Duplicates
        How often rows repeat exactly, within each block that was summarised.

    Examples
    --------
    >>> from regression import EvidenceRegression, Summary
    >>> total = Summary.of([[0], [1], [2]], [0.1, 0.9, 2.2]) + Summary.of([[3], [4]], [2.8, 4.1])
    >>> total
    Summary(5 rows, 1 columns)
    >>> EvidenceRegression().fit_summary(total).coef_.round(2)
    array([0.99])
    """

    count: float
    weight: float
    mean: Array
    factor: Array
    log_std_sum: float
    variance_sum: float
    duplicates: Duplicates = field(default_factory=Duplicates)

    @property
    def n_columns(self) -> int:
        return len(self.mean) - 1

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
        *,
        collinear: bool = False,
    ) -> "Summary":
        """Summarise a block of rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
        sample_weight, y_std : array-like of shape (rows,), optional
            How many times each row was observed, and its error bar.
        collinear : bool
            This changes only the cost. If most columns nearly depend on the others, a QR
            decomposition of a copy of the table is quicker than two passes over it.

        Returns
        -------
        Summary

        Examples
        --------
        >>> from regression import Summary
        >>> Summary.of([[0], [1], [2]], [1, 2, 6]).mean
        array([1., 3.])
        """
        table, target = _numbers("X", X), _numbers("y", y)
        if table.ndim != 2 or target.shape != table.shape[:1]:
            raise ValueError(
                f"X must be 2-D with one y a row, but their shapes are {table.shape} "
                f"and {target.shape}"
            )
        rows, columns = table.shape
        check_size(rows, columns)
        weights, count, log_std_sum, variance_sum = row_weights(rows, sample_weight, y_std)
        if count == 0:
            return cls(0.0, 0.0, np.zeros(columns + 1), np.zeros((0, columns + 1)), 0.0, 0.0)
        weight = count if weights is None else float(weights.sum())
        by_qr = collinear or rows <= columns + 2 or table.size <= _SMALL
        reduce = _centred_rows if by_qr else scatter_root
        with np.errstate(all="ignore"):
            reduced = reduce(table, target, weights)
        if reduced is None:
            check_finite("X", table)
            check_finite("y", target)
            raise ValueError(OUT_OF_RANGE)
        counts = weights if y_std is None else row_weights(rows, sample_weight, None)[0]
        duplicates = Duplicates.of(table, target, counts)
        return cls(count, weight, *reduced, log_std_sum, variance_sum, duplicates)

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if other.n_columns != self.n_columns:
            raise ValueError(f"cannot add {other.n_columns} columns to {self.n_columns} columns")
        if self.count == 0 or other.count == 0:
            return other if self.count == 0 else self
        if other.weight > self.weight:  # a step from the heavier mean loses the fewest digits
            return other + self
        check_size(len(self.factor) + len(other.factor) + 2, self.n_columns)
        weight = self.weight + other.weight
        step, share = other.mean - self.mean, other.weight / weight
        between = math.sqrt(self.weight * share) * step
        return Summary(
            self.count + other.count,
            weight,
            self.mean + share * step,
            _compress(np.vstack([self.factor, other.factor, between])),
            self.log_std_sum + other.log_std_sum,
            self.variance_sum + other.variance_sum,
            self.duplicates + other.duplicates,
        )

    def with_count(self, count: float) -> "Summary":
        """With every sample weight multiplied by one factor, so that they add up to `count`."""
        share = count / self.count
        if share == 1:
            return self
        return Summary(
            count,
            self.weight * share,
            self.mean,
            self.factor * math.sqrt(share),
            self.log_std_sum * share,
            self.variance_sum * share,
        )

    def select(self, columns: NDArray[np.intp]) -> "Summary":
        """The summary of these columns alone, with the target."""
        kept = np.append(columns, self.n_columns)
        return replace(self, mean=self.mean[kept], factor=_compress(self.factor[:, kept]))

    def __repr__(self) -> str:
        return f"Summary({self.count:.12g} rows, {self.n_columns} columns)"


def row_weights(
    rows: int, sample_weight: ArrayLike | None, y_std: ArrayLike | None
) -> tuple[Array | None, float, float, float]:
    """Each row's weight in sums of squares (None for all ones); N; Σ ln y_std; and Σ y_std²."""
    counts = None
    if sample_weight is not None:
        counts = per_row("sample_weight", sample_weight, rows, allow_zero=True)
    count = float(rows if counts is None else counts.sum())
    if y_std is None:
        return counts, count, 0.0, count
    std = per_row("y_std", y_std, rows, allow_zero=False)
    if rows and not 1e-100 < std.min() <= std.max() < 1e100:
        raise ValueError("y_std is outside 1e-100 to 1e100, where squares fail; change its units")
    times = 1.0 if counts is None else counts
    log_std_sum, variance_sum = float(np.sum(times * np.log(std))), float(np.sum(times * std**2))
    return times / std**2, count, log_std_sum, variance_sum


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """An array of real numbers, in its own dtype so that a large one is not copied."""
    check_unmasked(name, values)
    array = np.asarray(values)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    keep = array.dtype.kind in "biuf" and array.itemsize <= 8
    return array if keep else array.astype(np.float64)


def _centred_rows(X: NDArray[Any], y: Array, weights: Array | None) -> tuple[Array, Array] | None:
    """The mean of [X, y] and a factor made of the rows themselves; None if they are not finite.

    N centred rows span N − 1 dimensions. The Householder reflection that removes the spare one
    amounts to dropping the first row and centring the others on a point a little towards it.
    """
    if weights is None:
        weights = np.ones(len(X))
        roots = None
    elif not (np.isfinite(X).all() and np.isfinite(y).all()):
        return None
    else:
        heaviest_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        X, y, weights = X[heaviest_first], y[heaviest_first], weights[heaviest_first]
        roots = np.sqrt(weights[1:, None])
    total = weights.sum()
    first = np.concatenate([X[0], y[:1]], dtype=np.float64)
    rows = np.empty((len(X) - 1, len(first)))
    np.subtract(X[1:], first[:-1], out=rows[:, :-1])
    np.subtract(y[1:], first[-1], out=rows[:, -1])
    offset = weights[1:] @ rows / total
    mean = first + offset
    if not math.isfinite(mean.sum()):
        return None
    rows -= offset / (1 + math.sqrt(weights[0] / total))
    if roots is not None:
        rows *= roots
    return mean, _compress(rows)


def _compress(rows: Array) -> Array:
    """Rows with the same Gram matrix, and no more of them than columns."""
    height, width = rows.shape
    if height <= width:
        return rows
    if rows.size <= _SMALL:
        packed = lapack.dgeqrf(rows)[0][:width]
    else:
        with one_blas_thread(width < SMALL_SIDE):
            packed = lapack.dgeqrt(min(32, width), rows)[0][:width]
    index = np.arange(width)
    return packed * (index[:, None] <= index)
