"""The origin and the unit in which a kernel measures each column."""

import math

import numpy as np

from regression.checks import Array
from regression.reduction.design import Design
from regression.reduction.summary import Summary

#: A value is remote if it lies this many interdecile ranges outside the deciles of its column.
#: For Gaussian values that is nine standard deviations from the mean.
_FENCE = 3.0


def column_scales(inputs: Array, weights: Array, *, centred: bool) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, or zero and its root mean square."""
    summary = Summary.of(inputs, np.arange(len(inputs)), weights)
    stds = Design.of(summary, centred).lengths / math.sqrt(summary.weight)
    return summary.mean[:-1] * centred, stds


def robust_scales(inputs: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, leaving out its remote values.

    A stationary kernel does not link a remote row to any other, so that row says nothing about
    the length scale. It would nevertheless dominate the standard deviation.
    """
    means, stds = column_scales(inputs, weights, centred=True)
    # The deciles are those of the distinct values, so a column of mostly zeros keeps the rest.
    ordered = np.sort(inputs, axis=0)
    ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
    trimmed = np.ceil(ranks[-1] / 10)
    columns = np.arange(inputs.shape[1])
    low = ordered[(ranks >= trimmed).argmax(axis=0), columns]
    high = ordered[(ranks >= ranks[-1] - trimmed).argmax(axis=0), columns]
    margin = np.where(high > low, _FENCE * (high - low), np.inf)
    near = (low - margin <= inputs) & (inputs <= high + margin)
    for column in np.flatnonzero(~near.all(axis=0)):
        kept = near[:, column]
        means[column] = np.average(inputs[kept, column], weights=weights[kept])
        squares = (inputs[kept, column] - means[column]) ** 2
        stds[column] = math.sqrt(np.average(squares, weights=weights[kept]))
    return means, stds


def default_lengths(stds: Array) -> Array:
    """Lengths under which typical rows lie about √2 apart. A constant column's is infinite."""
    return np.where(stds > 0, stds, np.inf) * math.sqrt(max(1, int(np.count_nonzero(stds))))
