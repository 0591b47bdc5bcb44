"""Running an inference method on a job's field, in overlapping tiles if the image is large."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from mrf.arrays import Shape, Window, dimensions, tiles, whole
from mrf.checks import Array, Seed, children, finite_number, generator, whole_number
from mrf.imaging.tiling import Answers, over_tiles
from mrf.inference.methods import method_named, solve
from mrf.models import Model
from mrf.result import Progress, Result

MARGIN = 12
"""Pixels of overlap. A pixel this far off has no noticeable say in a label."""

_TILE = {1: 1 << 18, 2: 1 << 18, 3: 1 << 21}  # a volume's margins would outweigh a smaller tile
_LARGEST_CUT = 1 << 22  # pixels that are cut in one piece; a round value, not tuned
_TILES_AT_ONCE = 8  # which bounds the memory, however many cores there are
_NEED_NO_START = ("belief_propagation", "perturb_and_map")
_EFFORT: dict[str, dict[str, float]] = {
    "gibbs": {"sweeps": 60, "burn_in": 20},
    "swendsen_wang": {"sweeps": 60, "burn_in": 20},
    "mean_field": {"sweeps": 200, "tol": 1e-3, "log_z": False},
    "belief_propagation": {"sweeps": 200, "tol": 1e-3, "damping": 0.0},
}


class Field(Protocol):
    """What a job has learned of an image."""

    @property
    def shape(self) -> Shape: ...

    def model(self, window: Window) -> Model:
        """The posterior over a window's labels."""

    def start(self, window: Window) -> Array | None:
        """Labels for a method to start from, or None for the method's own start."""


@dataclass(frozen=True)
class Inference:
    """The caller's choice of how to solve a field."""

    method: str
    sweeps: int | None
    rng: np.random.Generator
    progress: Progress | None
    options: Mapping[str, Any] = field(default_factory=dict)
    keeps_defaults: bool = False
    """Whether the method runs with its own defaults, and not with the jobs' cheaper ones."""

    @classmethod
    def checked(
        cls,
        method: str,
        choices: tuple[str, ...],
        sweeps: int | None,
        rng: Seed,
        progress: Progress | None,
    ) -> "Inference":
        method_named(method, choices)
        sweeps = None if sweeps is None else whole_number(sweeps, "sweeps", 1)
        return cls(method, sweeps, generator(rng), progress)

    def run(self, posterior: Field, most_pixels: int = 0) -> Result:
        """Solve the field in one piece if it has at most ``most_pixels``, or fills few tiles.

        Of several tiles, ``sweeps`` is the most that any took, and ``converged`` holds for all.
        """
        shape, size = posterior.shape, math.prod(posterior.shape)
        volume = _TILE[dimensions(shape)]
        if most_pixels:
            volume = min(volume, most_pixels // _TILES_AT_ONCE)
        if self.method == "graph_cut":  # which is exact only in one piece
            most_pixels = max(most_pixels, _LARGEST_CUT)
        if size <= max(most_pixels, 2 * volume):
            return self._solved(posterior, whole(shape), self.rng, self.progress)
        pieces = tiles(shape, volume, MARGIN)
        rngs = children(self.rng, len(pieces))
        ends: list[tuple[int, bool | None]] = []
        lock = threading.Lock()

        def answer(number: int, window: Window) -> Answers:
            result = self._solved(posterior, window, rngs[number], None)
            with lock:
                ends.append((result.sweeps, result.converged))
                if self.progress is not None:
                    self.progress(self.method, len(ends), len(pieces))
            return result.labels, result.marginals

        labels, marginals = over_tiles(answer, shape, pieces, _TILES_AT_ONCE)
        sweeps, converged = zip(*ends, strict=True)
        return Result(
            labels=labels,
            marginals=marginals,
            sweeps=max(sweeps),
            converged=None if None in converged else all(converged),
        )

    def _solved(
        self, posterior: Field, window: Window, rng: np.random.Generator, progress: Progress | None
    ) -> Result:
        effort = {} if self.keeps_defaults else _EFFORT.get(self.method, {})
        options = {**effort, **self.options}
        if self.sweeps is not None:
            options["sweeps"] = self.sweeps
        if self.method not in _NEED_NO_START:
            options["init"] = posterior.start(window)
        return solve(posterior.model(window), self.method, progress, rng=rng, **options)


def checked_coupling(coupling: float | None) -> float | None:
    return None if coupling is None else finite_number(coupling, "coupling", 0, 1e6)
