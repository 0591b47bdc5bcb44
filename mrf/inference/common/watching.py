"""The ``trace`` and ``callback`` options that every iterative method takes."""

from collections.abc import Callable

import numpy as np

from mrf.checks import Array
from mrf.result import Callback, Sweep


class Watcher:
    """Call `after_sweep` after each sweep. Nothing is computed that nobody asked for."""

    def __init__(
        self,
        total: int,
        labels: Callable[[], Array],
        objective: Callable[[], float],
        trace: bool,
        callback: Callback | None,
    ) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of one Sweep, not {callback!r}")
        self.is_watching = trace or callback is not None
        self._total, self._labels, self._objective = total, labels, objective
        self._callback = callback
        self._values: list[float] | None = [] if trace else None
        self._seen = 0

    def after_sweep(self, traced: bool = True) -> None:
        self._seen += 1
        if traced and self._values is not None:
            self._values.append(self._objective())
        if self._callback is not None:
            self._callback(Sweep(self._seen, self._total, self._labels))

    @property
    def trace(self) -> Array | None:
        return None if self._values is None else np.array(self._values)
