"""The ``trace`` and ``callback`` options that every iterative method takes."""

import weakref
from collections.abc import Callable

import numpy as np

from mrf.checks import Array
from mrf.result import Callback, Sweep


class Watcher:
    """Call `start` before the first sweep and `after_sweep` after each.

    ``labels``, ``objective`` and ``marginals`` read the method's current state into new objects.
    They are called only if a caller wants what they return.
    """

    def __init__(
        self,
        total: int,
        labels: Callable[[], Array],
        objective: Callable[[], float],
        trace: bool,
        callback: Callback | None,
        marginals: Callable[[], Array] | None = None,
    ) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of one Sweep, not {callback!r}")
        self.is_watching = trace or callback is not None
        self._total = total
        self._readers = labels, marginals
        self._objective = objective
        self._is_traced = trace
        self._callback = callback
        self._values: list[float] = []
        self._number = 0

    def start(self) -> None:
        """Begin the trace at the current state."""
        if self._is_traced:
            self._values = [self._objective()]

    def after_sweep(self) -> None:
        self._number += 1
        if self._values:
            self._values.append(self._objective())
        if self._callback is not None:
            sweep = Sweep(self._number, self._total, *self._readers)
            self._callback(sweep)
            # Reading the state costs as much as a sweep, so it is done only if the callback kept
            # a reference, and must be done now, before the next sweep overwrites the state.
            reference = weakref.ref(sweep)
            del sweep
            if (kept := reference()) is not None:
                _ = kept.labels, kept.marginals

    @property
    def trace(self) -> Array | None:
        return np.array(self._values) if self._is_traced else None
