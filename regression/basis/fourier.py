"""Sines and cosines."""

import itertools

import numpy as np

from regression.basis.base import Basis
from regression.checks import Array, positive, whole


class FourierBasis(Basis):
    """The sine and the cosine of the first `n` harmonics along each column.

    Parameters
    ----------
    n : int
        The number of harmonics, which gives 2n functions for each column.
    period : float, optional
        In the inputs' units. The default is one and a half times each column's range, so that the
        two ends of the data are not forced to meet.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 3.1.

    Examples
    --------
    >>> from regression import FourierBasis
    >>> FourierBasis(1, period=24).fit([[0], [23]]).transform([[6]]).round(2)
    array([[1., 0.]])
    """

    def __init__(self, n: int = 4, *, period: float | None = None, include_bias: bool = False):
        self.n = n
        self.period = period
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        if self.period is not None:
            positive("period", self.period)
        self._rounded = True  # weights in a file of format 1 were fitted to unrounded values
        return 2 * whole("n", self.n, 1) * X.shape[1]

    def _evaluate(self, X: Array) -> Array:
        turns = self._unit(X) / 1.5 if self.period is None else X % self.period / self.period
        first = np.exp(2j * np.pi * turns)[:, :, None]
        waves = np.cumprod(np.broadcast_to(first, (*X.shape, self.n)), axis=-1)
        values = np.stack([waves.imag, waves.real], axis=-1).reshape(len(X), -1)
        # On evenly spaced inputs a wave can be constant but for rounding, as sin πx is on whole
        # numbers. It must be exactly so, or standardising would blow the rounding up.
        return values.round(10, out=values) if self._rounded else values

    def _names(self, inputs: list[str]) -> list[str]:
        harmonics = itertools.product(inputs, range(1, self.n + 1), ("sin", "cos"))
        return [f"{wave}{k}({name})" for name, k, wave in harmonics]
