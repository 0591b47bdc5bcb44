"""A Gaussian process's length scales and noise at the maximum of the evidence (PRML 6.4.3).

With C = K + rI, β and the intercept have closed forms, which leaves ln r and the log lengths. A
scan on a few hundred rows finds the right hill. Newton steps with the average information matrix
then climb it on all the rows, at one Cholesky factorisation and one inverse a step.
"""

import dataclasses
import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from regression.checks import Array
from regression.kernel_axes import KernelAxes, Rows
from regression.kernels import Kernel
from regression.solvers.curve import Curve

_SCAN_ROWS = 200
_BLOCK = 64
#: How far a log length may go from its start.
_REACH = 12.0


class Point:
    """The evidence at x = (ln r, the logs of the factors on the kernel's lengths)."""

    def __init__(self, rows: Rows, base: Kernel, x: Array) -> None:
        self.rows, self.x, self.ratio = rows, x, math.exp(x[0])
        self.kernel = dataclasses.replace(base, lengths=base.lengths * np.exp(x[1:]))
        self._z = z = self.kernel.scaled(rows.inputs)
        size, roots = len(z), rows.roots
        matrix = np.zeros((size, size))
        for start in range(0, size, _BLOCK):  # LAPACK reads only this triangle
            part, rest = slice(start, start + _BLOCK), slice(start, None)
            block = self.kernel.profile(cdist(z[part], z[rest], "sqeuclidean"))
            block *= roots[rest]
            np.multiply(block, roots[part, None], out=matrix[part, rest])
        matrix.flat[:: size + 1] += self.ratio
        self._factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        self.log_evidence = -math.inf
        if failed:
            return
        log_determinant = 2 * np.log(self._factor.diagonal()).sum() - size * x[0]
        self._level = np.zeros(size)  # P = C⁻¹ − level·levelᵀ integrates the intercept out
        self.intercept = rows.level
        if rows.has_intercept:
            solved = lapack.dpotrs(self._factor, roots, lower=True)[0]
            precision = float(roots @ solved)
            self._level = solved / math.sqrt(precision)
            self.intercept += float(solved @ rows.targets) / precision
            log_determinant += math.log(self.ratio * precision / rows.weight)
        self._a = self._apply(rows.targets)
        self.coefficients = self._a * roots
        n = rows.n_observations
        self.beta = n / max(self.ratio * float(self._a @ rows.targets), rows.rounding)
        self.log_evidence = rows.log_jacobian + 0.5 * float(
            n * (math.log(self.beta / (2 * math.pi)) - 1) - log_determinant
        )

    def _apply(self, vectors: Array) -> Array:
        solved = lapack.dpotrs(self._factor, vectors, lower=True)[0]
        return solved - np.multiply.outer(self._level, self._level @ vectors)

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient in x and the average information. This uses up the factor."""
        rows, z, a, roots = self.rows, self._z, self._a, self.rows.roots
        size, n, alpha = len(z), rows.n_observations, self.ratio * self.beta
        inverse = lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0].T
        del self._factor
        # With G the kernel's slope, ∂C/∂xⱼ is G times (zⱼ − zⱼ′)². Expanding that square turns
        # each sum over pairs into products with the columns 1, z and z².
        powers = np.hstack([np.ones((size, 1)), z, z**2]) * roots[:, None]
        pulled, traced = np.zeros((2, *powers.shape))
        for start in range(0, size, _BLOCK):
            part, rest = slice(start, start + _BLOCK), slice(start, None)
            slope = self.kernel.slope(cdist(z[part], z[rest], "sqeuclidean"))
            slope[:, :_BLOCK] = np.triu(slope[:, :_BLOCK], 1)
            pulled[part] += _product(slope, powers[rest] * a[rest, None])
            pulled[rest] += _product(slope.T, powers[part] * a[part, None])
            slope *= inverse[part, rest] - np.outer(self._level[part], self._level[rest])
            traced[part] += _product(slope, powers[rest])
        moves, traces = (self._expand(each) for each in (pulled, traced))
        if len(self.x) == 2:
            moves, traces = moves.sum(axis=1, keepdims=True), traces.sum(axis=1, keepdims=True)
        # Rows that were observed several times add to N but not to the size of C.
        repeats = n - (size - rows.has_intercept)
        noise_trace = self.ratio * (inverse.trace() - self._level @ self._level) + repeats
        moves = np.column_stack([self.ratio * a, moves])
        fits = alpha * (a @ moves)
        gradient = (fits - np.append(noise_trace, 2 * traces.sum(axis=0))) / 2
        applied = blas.dsymm(1.0, inverse.T, moves, lower=True)
        applied -= np.outer(self._level, self._level @ moves)
        return gradient, (alpha * moves.T @ applied - np.outer(fits, fits) / n) / 2

    def _expand(self, sums: Array) -> Array:
        ones, firsts, seconds = np.split(sums, [1, 1 + self._z.shape[1]], axis=1)
        return (self._z**2 * ones - 2 * self._z * firsts + seconds) * self.rows.roots[:, None]


def _product(left: Array, right: Array) -> Array:
    """A product on SciPy's BLAS, whose threads would otherwise compete with NumPy's."""
    if left.flags.f_contiguous:
        return blas.dgemm(1.0, left, right.T, trans_b=True)
    return blas.dgemm(1.0, left.T, right.T, trans_a=True, trans_b=True)


class Ascent(NamedTuple):
    """The best point; (α, β, log evidence) at each step; and whether the top was reached."""

    top: Point
    history: Array
    converged: bool


def climb(point: Point, base: Kernel, max_iter: int, tol: float) -> Ascent:
    """Take damped Newton steps until the next one promises less than `tol` nats."""
    rows, radius = point.rows, 1.5
    low, high = _bounds(rows, len(point.x))
    history = [(point.ratio * point.beta, point.beta, point.log_evidence)]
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
            promised = gradient @ step - step @ information @ step / 2
            if promised < tol:
                return Ascent(point, np.array(history), True)
            trial = Point(rows, base, (point.x + step).clip(low, high))
            gain = trial.log_evidence - point.log_evidence
            radius = np.abs(step).max() / 2 if gain < promised / 4 else min(2 * radius, 3.0)
            if gain > 0:
                break
        point = trial
        history.append((point.ratio * point.beta, point.beta, point.log_evidence))
        if gain < tol and promised < 10 * tol:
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
    reach, middle = np.full(size - 1, _REACH), math.log(rows.weight)
    return np.append(middle - 28, -reach), np.append(middle + 14, reach)


def _damped_step(gradient: Array, information: Array, radius: float) -> Array:
    """The least damped of a range of Levenberg steps that moves nothing further than `radius`."""
    if not gradient.any():
        return gradient
    values, vectors = np.linalg.eigh(information)
    dampings = np.linalg.norm(gradient) / radius * np.geomspace(1e-6, 1.001, 41)
    steps = (gradient @ vectors) / (values.clip(0) + dampings[:, None]) @ vectors.T
    return steps[np.argmax(np.abs(steps).max(axis=1) <= radius)]


def _scan(rows: Rows, base: Kernel) -> Array:
    """The best x among lengths from the spacing of the rows to their extent, at the best r each."""
    distances = cdist(*[base.scaled(rows.inputs)] * 2)
    longest = distances.max() or 1.0
    shortest = np.median(np.where(distances > 0, distances, longest).min(axis=1)) / 2
    low, high = np.log([shortest, 2 * longest]).clip(-_REACH, _REACH)
    found = []
    for x in np.linspace(high, low, 2 + int((high - low) / 0.6)):
        kernel = dataclasses.replace(base, lengths=base.lengths * math.exp(x))
        spectrum = KernelAxes(kernel, rows).spectrum
        alpha, beta = Curve(spectrum).peak()
        # Of lengths that explain the data equally well, the longest wins.
        found.append((spectrum.log_evidence(alpha, beta) + 1e-6 * x, math.log(alpha / beta), x))
    return np.array(max(found)[1:])


def _start(rows: Rows, base: Kernel, x: Array) -> Point:
    return Point(rows, base, x.clip(*_bounds(rows, len(x))))


def _rough_fit(rows: Rows, base: Kernel, per_input: bool) -> Point:
    """The top of the evidence on a few rows."""
    x = _scan(rows, base)
    starts = [x]
    if per_input:  # one length can miss a signal that lies along a few of many inputs
        neutral = math.log(rows.weight / len(rows.inputs))
        starts = [np.append(r, np.full(len(base.lengths), f)) for r, f in (x, (neutral, 0.0))]
    tops = [climb(_start(rows, base, each), base, 30, 1e-2).top for each in starts]
    return max(tops, key=lambda top: top.log_evidence)


def sample_rows(rows: Rows, size: int) -> Rows:
    """At most `size` of the rows, the same ones every time."""
    if len(rows.inputs) <= size:
        return rows
    return rows.subset(np.random.default_rng(0).permutation(len(rows.inputs))[:size])


def solve(rows: Rows, base: Kernel, per_input: bool, max_iter: int, tol: float) -> Ascent:
    """Learn a factor on the lengths of `base`, or one for each input, and the noise."""
    x = _rough_fit(sample_rows(rows, _SCAN_ROWS), base, per_input).x
    starts = [x]
    if len(rows.inputs) > _SCAN_ROWS:
        # Scattered rows cannot show detail finer than their spacing; a patch of neighbours can.
        z = base.scaled(rows.inputs)
        nearest = np.argsort(((z - np.median(z, axis=0)) ** 2).sum(axis=1).round(9), kind="stable")
        ratio, fine = _scan(rows.subset(nearest[:_SCAN_ROWS]), base)
        if fine < x[1:].max() - 1:
            starts.append(np.append(ratio, np.full(len(x) - 1, fine)))
    best = max((_start(rows, base, each) for each in starts), key=lambda at: at.log_evidence)
    return climb(best, base, max_iter, tol)
