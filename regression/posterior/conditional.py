"""The Gaussian over the weights, given a precision for each term (PRML 3.3 and 3.5).

With A the block diagonal prior precision, S⁻¹ = A + βΦᵀWΦ and m = βSΦᵀWt. One factorisation gives
m, the evidence, and the moments from which every solver builds its update.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from regression.checks import Array
from regression.reduction.equations import Equations, by_level, dense


def matrix_function(function: Callable[[Array], Array], matrix: Array) -> Array:
    """A function applied to the eigenvalues of a symmetric matrix, or of each in a stack."""
    if matrix.shape[-1] == 1:
        return function(matrix)
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def log_determinant(matrix: Array) -> float:
    """Of a positive definite matrix. Most are of size one, for which LAPACK is slow."""
    return math.log(matrix.item()) if matrix.size == 1 else np.linalg.slogdet(matrix)[1]


@dataclass(frozen=True, eq=False, repr=False)
class Gaussian:
    """A distribution over the weights, in the form that predictions need.

    Attributes
    ----------
    mean : ndarray
    root : ndarray
        Lower triangular. ``root.T @ root`` is the covariance of the weights not eliminated.
    coupling, level_covariances : ndarray
        Given those weights w, the eliminated ones move by ``-coupling @ (w - mean)`` and have
        these covariances, level by level.
    shifts : ndarray
        ``shifts @ shifts.T`` is the covariance that the uncertain precisions add.
    """

    mean: Array
    root: Array
    coupling: Array
    level_covariances: Array
    shifts: Array

    def variances(self, columns: Array, eliminated: Any = None) -> Array:
        """The variance of each linear function, given as a column over the weights.

        `eliminated` is sparse and holds the functions' entries for the eliminated weights.
        """
        size = len(self.root)
        shifted = self.shifts[:size].T @ columns
        own = 0.0
        if eliminated is not None and eliminated.nnz:
            shifted += (eliminated.T @ self.shifts[size:]).T
            own = (by_level(self.level_covariances, eliminated) * eliminated).sum(axis=0)
            columns = columns - (eliminated.T @ self.coupling).T
        whitened = blas.dtrmm(1.0, self.root, columns.T, side=1, lower=1, trans_a=1)
        return own + np.einsum("ij,ij->i", whitened, whitened) + (shifted**2).sum(axis=0)


class Conditional:
    """p(w | t, A, β). Block j has the prior precision ``roots[j] @ roots[j].T``."""

    def __init__(self, equations: Equations, roots: list[Array], beta: float) -> None:
        self.equations = equations
        self.roots = roots
        self.beta = beta
        self.precisions = [root @ root.T for root in roots]
        log_volume = self._factorise()
        self.mean = self.solve(beta * equations.projections)
        #: ‖t − Φm‖², weighted.
        self.misfit = self.misfit_of(self.mean)
        log_prior_determinant = np.log(equations.fixed).sum() + sum(
            block.levels * log_determinant(precision)
            for block, precision in zip(equations.blocks, self.precisions, strict=True)
        )
        penalty = self.mean @ self.prior_times(self.mean)
        #: What the weights cost: minus the log of the Occam factor, PRML (4.137).
        self.complexity = float(penalty + log_volume - log_prior_determinant) / 2
        normaliser = equations.count * math.log(beta / (2 * math.pi))
        self.log_evidence = (normaliser - beta * self.misfit) / 2 - self.complexity

    def _factorise(self) -> float:
        """Eliminate the last block if it is kept apart, factorise the rest, and return ln|S⁻¹|."""
        equations = self.equations
        matrix = self.beta * equations.gram
        rows, columns = equations.prior_places
        entries = [
            np.repeat(each[None], b.levels, 0).ravel()
            for b, each in zip(equations.blocks, self.precisions, strict=True)
        ]
        matrix[rows, columns] += np.concatenate([equations.fixed, *entries])[: len(rows)]
        log_volume = 0.0
        self._level_covariances: Any = equations.diagonal
        self._coupling = equations.cross
        if len(equations.diagonal):
            level_precisions = self.beta * equations.diagonal + self.precisions[-1]
            log_volume = np.linalg.slogdet(level_precisions)[1].sum()
            self._level_covariances = np.linalg.inv(level_precisions)
            self._coupling = by_level(self.beta * self._level_covariances, equations.cross)
            matrix -= self.beta * dense(equations.cross.T @ self._coupling)
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the posterior precision is not positive definite")
        return log_volume + 2 * np.log(self._lower.diagonal()).sum()

    def misfit_of(self, weights: Array) -> float:
        equations = self.equations
        kept, eliminated = np.split(weights, [len(equations.gram)])
        fitted = kept @ equations.gram @ kept
        fitted += eliminated @ (
            by_level(equations.diagonal, eliminated) + 2 * (equations.cross @ kept)
        )
        return max(float(equations.total - 2 * weights @ equations.projections + fitted), 1e-300)

    def solve(self, columns: Array) -> Array:
        """S times a vector, or times the columns of a matrix."""
        kept, eliminated = np.split(columns, [len(self._lower)])
        first = lapack.dpotrs(self._lower, kept - self._coupling.T @ eliminated, lower=True)[0]
        second = by_level(self._level_covariances, eliminated) - self._coupling @ first
        return np.concatenate([first, second])

    def prior_times(self, weights: Array) -> Array:
        """A times a vector."""
        fixed = self.equations.fixed
        pairs = zip(self.equations.blocks, self.precisions, strict=True)
        parts = [(block.of(weights) @ precision).ravel() for block, precision in pairs]
        return np.concatenate([fixed * weights[: len(fixed)], *parts])

    @cached_property
    def _root(self) -> Array:
        return lapack.dtrtri(self._lower, lower=True)[0]

    @cached_property
    def _moments(self) -> list[tuple[Array, Array]]:
        found = []
        for block in self.equations.blocks:
            levels, size = block.levels, block.size
            if block.start < len(self._root):
                part = self._root[block.start :, block.span]
                square = (part.T @ part).reshape(levels, size, levels, size)
                pairs = square.transpose(0, 2, 1, 3).reshape(-1, size * size)
                own = pairs[:: levels + 1]
            else:
                moved = (self._coupling @ self._root.T).reshape(levels, size, -1)
                own = pairs = (self._level_covariances + moved @ moved.mT).reshape(levels, -1)
            found.append((own.sum(axis=0).reshape(size, size), pairs.T @ pairs))
        return found

    @property
    def covariances(self) -> list[Array]:
        """For each block, the sum of its levels' covariances."""
        return [first for first, _ in self._moments]

    @property
    def covariance_squares(self) -> list[Array]:
        """For each block, Σ ccᵀ, where c is the flattened covariance of one level with another.

        In an eliminated block, only each level with itself is counted.
        """
        return [second for _, second in self._moments]

    @cached_property
    def determined(self) -> list[Array]:
        """γ of each block, PRML (3.91): a matrix, in the units in which its prior is white."""
        parts = zip(self.equations.blocks, self.roots, self.covariances, strict=True)
        return [b.levels * np.eye(b.size) - root.T @ each @ root for b, root, each in parts]

    @cached_property
    def fixed_variances(self) -> Array:
        """The posterior variance of each weight whose prior precision is known."""
        return (self._root[:, : len(self.equations.fixed)] ** 2).sum(axis=0)

    @cached_property
    def gamma(self) -> float:
        """The number of weights that the data determine."""
        fixed = (1 - self.equations.fixed * self.fixed_variances).sum()
        return float(fixed + sum(each.trace() for each in self.determined))

    def block_squares(self, weights: Array) -> list[Array]:
        """Σ wwᵀ over each block's levels."""
        parts = (block.of(weights) for block in self.equations.blocks)
        return [part.T @ part for part in parts]

    def expected_squares(self) -> tuple[list[Array], float]:
        """The expectations of `block_squares` and of ‖t − Φw‖²."""
        pairs = zip(self.block_squares(self.mean), self.covariances, strict=True)
        return [square + each for square, each in pairs], self.misfit + self.gamma / self.beta

    def draw(self, rng: np.random.Generator) -> Array:
        white, own = np.split(rng.standard_normal(len(self.mean)), [len(self._lower)])
        first = lapack.dtrtrs(self._lower, white, lower=True, trans=1)[0]
        level_roots: Any = np.linalg.cholesky(self._level_covariances)
        second = by_level(level_roots, own) - self._coupling @ first
        return self.mean + np.concatenate([first, second])

    def gaussian(self) -> Gaussian:
        """This distribution, with the precisions taken as known."""
        shifts = np.empty((len(self.mean), 0))
        coupling = dense(self._coupling)
        return Gaussian(self.mean, self._root, coupling, self._level_covariances, shifts)
