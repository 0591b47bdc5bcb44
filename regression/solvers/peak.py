"""The most probable precisions of many terms, by Newton's method, and their uncertainty.

It does for many α what `curve` does for one. A precision matrix RRᵀ moves to R exp(Δ) Rᵀ, so that
the coordinates are the entries of each symmetric Δ and, last, ln β. For one number, Δ is the change
in ln α. The curvature is the average information of Gilmour, Thompson and Cullis (1995), raised
within each block towards the exact second derivative.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regression.checks import Array
from regression.posterior.conditional import Conditional, matrix_function
from regression.reduction.equations import Equations
from regression.solvers.iteration import TermPrecisions, TermSolution
from regression.solvers.priors import TermPrior

#: No precision changes by more than this in one step, in logs.
_LONGEST_STEP = 4.0
#: The least curvature that the uncertainty of the precisions assumes. A log precision that the
#: data leave open then has a standard deviation of 3, about that of its prior.
_LEAST_CURVATURE = 1 / 9


class Derivatives(NamedTuple):
    """The gradient and the curvature of the objective, and the derivatives of the weights' mean."""

    gradient: Array
    curvature: Array
    mean: Array

    def covariance_root(self) -> Array:
        """A square root of the covariance of the coordinates, by Laplace's approximation."""
        values, vectors = np.linalg.eigh(self.curvature)
        return vectors / np.sqrt(values.clip(_LEAST_CURVATURE))


@functools.cache
def directions(size: int) -> Array:
    """A basis of the symmetric matrices of this size."""
    rows, columns = np.triu_indices(size)
    basis = np.zeros((len(rows), size, size))
    basis[range(len(rows)), rows, columns] = basis[range(len(rows)), columns, rows] = 1
    return basis


def _changes(at: Conditional, weights: Array) -> Array:
    """The derivative of A along each coordinate, times a vector; for ln β, minus A times it."""
    columns = np.zeros((sum(len(directions(len(root))) for root in at.roots) + 1, len(weights)))
    stop = 0
    for block, root in zip(at.equations.blocks, at.roots, strict=True):
        changed = block.of(weights) @ (root @ directions(block.size) @ root.T)
        columns[stop : (stop := stop + len(changed)), block.span] = changed.reshape(
            len(changed), -1
        )
    if at.equations.known_noise:
        return columns[:-1].T
    columns[-1] = -at.prior_times(weights)
    return columns.T


def derivatives(at: Conditional, prior: TermPrior) -> Derivatives:
    """The derivatives of ln p(t | A, β) + ln p(A)."""
    equations, changes = at.equations, _changes(at, at.mean)
    moves = -at.solve(changes)
    curvature = changes.T @ moves / 2
    gradient = np.zeros(len(curvature))
    sizes = np.array([block.size for block in equations.blocks], np.intp)
    owners = np.repeat(sizes, sizes * (sizes + 1) // 2)
    for size in set(sizes.tolist()):
        own = np.flatnonzero(owners == size).reshape(-1, len(directions(size)))
        within = own[:, :, None], own[:, None, :]
        blocks = np.flatnonzero(sizes == size).tolist()
        gradient[own], curvature[within] = _within_blocks(at, prior, blocks, curvature[within])
    if not equations.known_noise:
        gradient[-1] = (equations.count - at.gamma - at.beta * at.misfit) / 2
        curvature[-1, -1] += at.beta * at.misfit / 2
    if equations.tilt is not None:
        gradient -= equations.tilt @ moves
    return Derivatives(gradient, curvature, moves)


def _within_blocks(
    at: Conditional, prior: TermPrior, blocks: list[int], shared: Array
) -> tuple[Array, Array]:
    """The gradient and curvature of some blocks of one size, given the part that S contributes."""

    def stacked(values: list[Any]) -> Array:
        return np.array([values[j] for j in blocks])

    def traces(matrices: Array) -> Array:
        return np.einsum("aij,njk,bki->nab", basis, matrices, basis)

    roots, gamma = stacked(at.roots), stacked(at.determined)
    size = roots.shape[-1]
    basis, identity = directions(size), np.eye(size)
    levels = stacked([block.levels for block in at.equations.blocks])[:, None, None]
    squares = roots.mT @ stacked(at.block_squares(at.mean)) @ roots
    average = shared + traces(squares) / 2
    # The exact curvature is twice the average information, less the expected information, plus a
    # term in the gradient. With C the whitened S, the expected is ½ tr (I − C)E(I − C)E′.
    changes = roots[:, None] @ basis @ roots.mT[:, None]
    fourth = stacked(at.covariance_squares).reshape(-1, *(size,) * 4)
    expected = traces(2 * gamma - levels * identity)
    expected += np.einsum("najk,nbli,nijlk->nab", changes, changes, fourth)
    excess = average + (traces(gamma - squares) - expected) / 2
    share = roots.mT @ prior.rate(roots @ roots.mT) @ roots
    slopes = gamma - squares + prior.dof(size) * identity - share
    curvature = average + matrix_function(lambda x: np.maximum(x, 0), excess)
    curvature += traces(share - share @ share / (2 * size)) / 2
    return np.einsum("aij,nij->na", basis, slopes) / 2, curvature


def moved(at: Conditional, step: Array) -> Conditional:
    """The posterior at the precisions that lie a step away."""
    roots, stop = [], 0
    for root in at.roots:
        basis = directions(len(root))
        change = basis.T @ step[stop : (stop := stop + len(basis))]
        roots.append(root @ matrix_function(np.exp, change / 2))
    beta = at.beta if at.equations.known_noise else at.beta * math.exp(step[-1])
    return Conditional(at.equations, roots, beta)


def _neutral(equations: Equations) -> TermPrecisions:
    """A start at which the noise is a quarter of the target's variance, and so is each term."""
    beta = 1.0 if equations.known_noise else 4 * equations.count / equations.total
    return [math.sqrt(max(beta, 4)) * np.eye(block.size) for block in equations.blocks], beta


def peak(
    equations: Equations, prior: TermPrior, start: TermPrecisions | None = None, tol: float = 1e-6
) -> TermSolution:
    """Take Newton steps until the next one promises less than `tol` nats."""
    first = Conditional(equations, *(start or _neutral(equations)))
    return climb(first, prior, lambda at: (at, prior.objective(at)), tol)


def climb(
    first: Conditional,
    prior: TermPrior,
    judge: Callable[[Conditional], tuple[Conditional, float]],
    tol: float,
) -> TermSolution:
    """`judge` gives the objective at a posterior's precisions, and may first refit its weights."""
    at, height = judge(first)
    trace = [height]
    for _ in range(200):
        gradient, curvature, _ = derivatives(at, prior)
        values, vectors = np.linalg.eigh(curvature)
        step = vectors @ (gradient @ vectors / values.clip(1e-9))
        if gradient @ step < 2 * tol:
            return TermSolution(at, np.array(trace), True)
        for share in 0.4 ** np.arange(8):
            # Towards a higher precision the objective falls as −exp(step), whence the logarithm.
            tried = share * step / max(1, -step.min() / _LONGEST_STEP)
            tried = np.where(tried > 0, np.log1p(np.abs(tried)), tried).clip(max=_LONGEST_STEP)
            trial, height = judge(moved(at, tried))
            if height > trace[-1]:
                break
        else:  # what is left to gain is lost in rounding
            return TermSolution(at, np.array(trace), True)
        at = trial
        trace.append(height)
    return TermSolution(at, np.array(trace), False)


def degrees_of_freedom(at: Conditional, root: Array, contrasts: Array) -> Array:
    """Satterthwaite's 2v²/Var(v) for the variance v of each column's product with the weights.

    `root` is a square root of the covariance of the coordinates.
    """
    found = []
    for contrast, solved in zip(contrasts.T, at.solve(contrasts).T, strict=True):
        slopes = -(solved @ _changes(at, solved)) / (contrast @ solved)
        if not at.equations.known_noise:
            slopes[-1] -= 1
        found.append(2 / max(((slopes @ root) ** 2).sum(), 1e-12))
    return np.maximum(found, 1.0)
