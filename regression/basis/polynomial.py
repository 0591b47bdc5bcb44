"""Polynomials, as Legendre's on the training range or as raw powers."""

import itertools
import math

import numpy as np

from regression.basis.base import Basis
from regression.checks import MAX_SIDE, Array, whole


class PolynomialBasis(Basis):
    """Polynomials up to a total degree, with the products of different columns.

    Parameters
    ----------
    degree : int
        Degree zero gives the constant alone.
    monomials : bool
        Use the raw powers x, x², … in place of Legendre polynomials on the training range. They
        span the same functions, but one shared α is a poor prior for their weights.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, sections 1.1 and 3.1.

    Examples
    --------
    >>> from regression import PolynomialBasis
    >>> PolynomialBasis(2).fit_transform([[10], [20], [30]]).tolist()
    [[-1.0, 1.0], [0.0, -0.5], [1.0, 1.0]]
    """

    def __init__(self, degree: int = 3, *, monomials: bool = False, include_bias: bool = False):
        self.degree = degree
        self.monomials = monomials
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        degree, columns = whole("degree", self.degree, 0), X.shape[1]
        count = math.comb(columns + degree, degree) - 1
        if count <= MAX_SIDE:
            # A term is a few factors, each a (column, power); power zero pads the short ones.
            self._terms = np.zeros((count, max(1, min(degree, columns)), 2), dtype=np.int64)
            choices = itertools.chain.from_iterable(
                itertools.combinations_with_replacement(range(columns), total)
                for total in range(1, degree + 1)
            )
            for term, choice in zip(self._terms, choices, strict=True):
                factors = [(column, choice.count(column)) for column in sorted(set(choice))]
                term[: len(factors)] = factors
        return count

    def _evaluate(self, X: Array) -> Array:
        if self.monomials:
            single = np.polynomial.polynomial.polyvander(X, self.degree)
        else:
            single = np.polynomial.legendre.legvander(2 * self._unit(X) - 1, self.degree)
        product = np.ones((len(self._terms), len(X)))
        for columns, powers in self._terms.transpose(1, 2, 0):
            product *= single.T[powers, columns]
        return product.T

    def _names(self, inputs: list[str]) -> list[str]:
        def factor(name: str, power: int) -> str:
            if not self.monomials:
                return f"P{power}({name})"
            return name if power == 1 else f"{name}^{power}"

        return [" ".join(factor(inputs[i], k) for i, k in term if k) for term in self._terms]
