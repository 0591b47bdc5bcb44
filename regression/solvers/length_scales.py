"""A Gaussian process's length scales and noise at the maximum of the evidence (PRML 6.4.3).

A scan on a few hundred rows finds the highest maximum roughly. Newton steps with the average
information matrix then refine it on all the rows, at one Cholesky factorisation and one
inverse a step.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from mrf.plumbing.blas import one_blas_thread
from regression.checks import Array
from regression.kernels.kernel import Kernel, squared_distances
from regression.kernels.rows import Rows
from regression.solvers.kernel_evidence import Point, along_ratios
from regression.threads import SMALL_SIDE

#: The scan costs the cube of this, and finds a wave of up to a quarter as many periods.
_SCAN_ROWS = 200
#: The scan's step in the logs. A peak of the evidence is wider than this factor of about two.
_SCAN_STEP = 0.6
#: How far a log length may go from its start. By then its column has no effect left.
_MAX_LOG_FACTOR = 12.0


class Ascent(NamedTuple):
    """The best point; (α, β, objective) at each step; and whether the top was reached."""

    top: Point
    history: Array
    converged: bool


def climb(point: Point, base: Kernel, max_iter: int, tol: float) -> Ascent:
    """Take damped Newton steps until the next one is predicted to gain less than `tol` nats."""
    rows, radius = point.rows, 1.5
    low, high = _bounds(rows, len(point.x))
    history = [(point.ratio * point.beta, point.beta, point.objective)]
    visited = []
    while len(history) <= max_iter:
        gradient, information = point.derivatives()
        visited.append((point.x, gradient))
        for (x0, g0), (x1, g1) in itertools.pairwise(visited[-6:]):
            information = _corrected(information, x1 - x0, g0 - g1)
        free = np.where(gradient > 0, point.x < high, point.x > low)
        while True:
            step = np.zeros(len(free))
            step[free] = _damped_step(gradient[free], information[np.ix_(free, free)], radius)
            predicted_gain = gradient @ step - step @ information @ step / 2
            if predicted_gain < tol:
                return Ascent(point, np.array(history), True)
            trial = Point(rows, base, (point.x + step).clip(low, high))
            gain = trial.objective - point.objective
            radius = np.abs(step).max() / 2 if gain < predicted_gain / 4 else min(2 * radius, 3.0)
            if gain > 0:
                break
        point = trial
        history.append((point.ratio * point.beta, point.beta, point.objective))
        if gain < tol and predicted_gain < 10 * tol:
            return Ascent(point, np.array(history), True)
    return Ascent(point, np.array(history), False)


def _corrected(information: Array, step: Array, change: Array) -> Array:
    """The BFGS update. The average information is the curvature only if the kernel is right."""
    expected = information @ step
    if min(step @ change, step @ expected) <= 1e-12:
        return information
    seen = np.outer(change, change) / (step @ change)
    return information + seen - np.outer(expected, expected) / (step @ expected)


def _bounds(rows: Rows, size: int) -> tuple[Array, Array]:
    """r stays where C can be factorised, and short of where the signal is lost in rounding."""
    limit = np.full(size - 1, _MAX_LOG_FACTOR)
    middle = math.log(rows.weight)
    return np.append(middle - 28, -limit), np.append(middle + 14, limit)


def _damped_step(gradient: Array, information: Array, radius: float) -> Array:
    """The least damped of a range of Levenberg steps that moves nothing further than `radius`."""
    if not gradient.any():
        return gradient
    values, vectors = np.linalg.eigh(information)
    dampings = np.linalg.norm(gradient) / radius * np.geomspace(1e-6, 1.001, 41)
    steps = (gradient @ vectors) / (values.clip(0) + dampings[:, None]) @ vectors.T
    return steps[np.argmax(np.abs(steps).max(axis=1) <= radius)]


def _scan(rows: Rows, base: Kernel) -> Array:
    """The best x on a grid, with lengths from the spacing of the rows to their extent."""
    squares = squared_distances(*[base.scaled(rows.inputs)] * 2)
    longest = squares.max() or 1.0
    nearest = np.median(np.where(squares > 0, squares, longest).min(axis=1))
    low, high = (np.log([nearest / 4, 4 * longest]) / 2).clip(-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR)
    lengths = np.linspace(high, low, 2 + int((high - low) / _SCAN_STEP))
    (least,), (most,) = _bounds(rows, 1)
    ratios = np.arange(least, most, _SCAN_STEP)
    kernels = (base.profile(squares * math.exp(-2 * x)) for x in lengths)
    heights = np.array([along_ratios(rows, each, np.exp(ratios)) for each in kernels])
    # Of fits that explain the data equally well, the smoothest and noisiest wins.
    heights += 1e-3 * np.add.outer(lengths, ratios)
    length, ratio = np.unravel_index(heights.argmax(), heights.shape)
    return np.array([ratios[ratio], lengths[length]])


def _start(rows: Rows, base: Kernel, x: Array) -> Point:
    return Point(rows, base, x.clip(*_bounds(rows, len(x))))


def _rough_fit(rows: Rows, base: Kernel, per_input: bool) -> Point:
    """The top of the evidence on a few rows."""
    x = _scan(rows, base)
    starts = [x]
    varying = np.count_nonzero(np.isfinite(base.lengths))
    if per_input and varying > 1:  # one length can miss a signal along a few inputs
        neutral = math.log(rows.weight / len(rows.inputs))
        starts = [np.append(r, np.full(varying, f)) for r, f in (x, (neutral, 0.0))]
    tops = [climb(_start(rows, base, each), base, 30, 1e-2).top for each in starts]
    return max(tops, key=lambda top: top.objective)


def _starts(rows: Rows, base: Kernel, per_input: bool) -> list[Array]:
    x = _rough_fit(rows.sample(_SCAN_ROWS), base, per_input).x
    if len(rows.inputs) <= _SCAN_ROWS:
        return [x]
    ratio, fine = _scan(rows.neighbourhood(base, min(_SCAN_ROWS, len(rows.inputs) // 4)), base)
    return [x, np.append(ratio, np.full(len(x) - 1, fine))] if fine < x[1:].max() - 1 else [x]


def solve(rows: Rows, base: Kernel, per_input: bool, max_iter: int, tol: float) -> Ascent:
    """Learn a factor on the lengths of `base`, or one for each input, and the noise."""
    with one_blas_thread():
        starts = _starts(rows, base, per_input)
    with one_blas_thread(len(rows.inputs) < SMALL_SIDE):
        best = max((_start(rows, base, x) for x in starts), key=lambda at: at.objective)
        return climb(best, base, max_iter, tol)
