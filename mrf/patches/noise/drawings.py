"""Telling print and line drawings from noise.

They fill every patch that is not blank, and their spectrum is nearly white. But noise is as strong
in one part of a patch as in another, whereas print leaves quiet lines and runs of equal pixels.
"""

import math
from statistics import NormalDist

import numpy as np

from mrf.checks import Array

_QUIET_SHARE, _LEAST_LINE = 0.1, 8  # of the lines through patches, and their least length
_UNEVEN, _UNEVEN_IF_WHITE = 3.0, 10.0  # the most that noise's variance is, over its quiet lines'
_MOSTLY_CLIPPED = 0.7  # from this share on, clipping alone leaves quiet lines
_STRAY_REPEATS = 0.05  # the share of equal neighbours that needs no explaining
_FAINT, _FINE = 1.5, 0.1  # a deviation in quanta, and a quantum as a share of the range


def noise_ceiling(
    patches: Array, variance: float, quantum: float, clipped: float, is_white: bool
) -> float:
    """The most noise that patches with this high-frequency ``variance`` can hold, or infinity.

    ``clipped`` is the share of their pixels at a bound, and ``is_white`` says that their low
    frequencies are hardly stronger than their high ones.
    """
    if quantum < _FINE and variance < (_FAINT * quantum) ** 2:
        return math.inf
    quiet = max(quiet_variance(patches), quantum**2)
    is_blank = is_white and (clipped > _MOSTLY_CLIPPED or variance < _UNEVEN_IF_WHITE * quiet)
    # Noise leaves neighbours equal only by rounding, or by clipping where it is all there is.
    rounded = quantum / math.sqrt(2 * math.pi * variance) if is_white or quantum < _FINE else 0
    explained = _STRAY_REPEATS + rounded + is_blank * clipped
    if repeats(patches.reshape(len(patches), -1)).mean() > explained:
        return 0.0
    return math.inf if is_blank or variance < _UNEVEN * quiet else quiet


def quiet_variance(patches: Array) -> float:
    """The variance of a white noise whose quietest rows or columns are as quiet as these are."""
    found = [math.inf]
    for axis, side in enumerate(patches.shape[1:], 1):
        if side >= _LEAST_LINE:
            spread = 2 / (9 * (side - 1))  # Wilson and Hilferty's quantile of a chi-square
            usual = (1 - spread + NormalDist().inv_cdf(_QUIET_SHARE) * math.sqrt(spread)) ** 3
            lines = np.sort(patches.var(axis, ddof=1), axis=None)
            found.append(float(lines[int(_QUIET_SHARE * len(lines))]) / usual)
    return min(found)


def repeats(rows: Array) -> Array:
    """For each row, the share of its values that equal the one before."""
    return np.count_nonzero(rows[:, 1:] == rows[:, :-1], axis=1) / (rows.shape[1] - 1)


def quantum_of(plane: Array) -> float:
    """The usual step between a plane's distinct values, to which they were rounded."""
    some = plane.ravel()[:: 1 + plane.size // 30_000]
    steps = np.diff(np.unique(some[~np.isnan(some)]))
    return float(np.median(steps)) if len(steps) else 0.0
