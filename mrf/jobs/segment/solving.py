"""Running the caller's method on a segmentation's final field, in tiles if the image is large."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mrf.arrays import Tile, Window, tiles
from mrf.checks import Array, children
from mrf.inference.methods import solve
from mrf.jobs.segment.scene import Scene
from mrf.models import Ising, Model
from mrf.result import Progress, Result
from mrf.runtime.threads import parallel_map, thread_count

_SAMPLERS = ("gibbs", "swendsen_wang")
_MARGIN = 12  # a pixel this far off has no noticeable say in a label
_TILES_AT_ONCE = 8  # between them they take no more memory than the largest untiled image


class Solution(NamedTuple):
    model: Model
    labels: Array
    marginals: Array
    background: Array | None = None


Solver = Callable[[Window, np.random.Generator, Progress | None], Solution]


@dataclass(frozen=True)
class Plan:
    """How a field is to be solved."""

    method: str
    rng: np.random.Generator
    progress: Progress | None
    most_pixels: int
    """That are worked on in one piece."""

    def tiles(self, scene: Scene) -> list[Tile]:
        size = math.prod(scene.shape)
        volume = size if size <= self.most_pixels else self.most_pixels // _TILES_AT_ONCE
        return tiles(scene.shape, volume, _MARGIN)

    def run(self, scene: Scene, solver: Solver) -> Solution:
        """The solution for the whole scene, from those for overlapping windows."""
        pieces = self.tiles(scene)
        if len(pieces) == 1:
            return solver(pieces[0].outer, self.rng, self.progress)
        work = list(zip(pieces, children(self.rng, len(pieces)), strict=True))
        whole: list[Any] = []
        at_once = min(thread_count(), _TILES_AT_ONCE)
        for done in range(0, len(work), at_once):
            batch = work[done : done + at_once]
            found = parallel_map(lambda each: solver(each[0].outer, each[1], None), batch)
            for (tile, _), part in zip(batch, found, strict=True):
                arrays = _parts(part)
                whole = whole or [_like(each, scene.shape) for each in arrays]
                for target, each in zip(whole, arrays, strict=True):
                    if isinstance(each, np.ndarray):
                        target[tile.core] = each[tile.inner]
            if self.progress is not None:
                self.progress(self.method, done + len(batch), len(work))
        labels, marginals, background, scores, *couplings = whole
        model = type(part.model)(scores, couplings, offsets=scene.offsets, mask=scene.mask)
        return Solution(model, labels, marginals, background)


def _parts(solution: Solution) -> list[Any]:
    model = solution.model
    scores = model.field if isinstance(model, Ising) else model.log_likelihood
    return [*solution[1:], scores, *model.coupling]


def _like(part: Any, shape: tuple[int, ...]) -> Any:
    """Room for a tile's array at the full shape. What is no array is the same for all tiles."""
    if not isinstance(part, np.ndarray):
        return part
    return np.empty(shape + part.shape[len(shape) :], part.dtype)


def solved(
    model: Model, method: str, init: Array, rng: np.random.Generator, progress: Progress | None
) -> tuple[Array, Array | None]:
    """Labels and, where the method has them, probabilities with a last axis of labels."""
    # The chain starts from learned labels, so a short one will do.
    length = {"sweeps": 60, "burn_in": 10} if method in _SAMPLERS else {}
    result = solve(model, method, progress, init=init, rng=rng, **length)
    return result.labels, None if result.marginals is None else label_chances(result)


def label_chances(result: Result) -> Array:
    """The marginals with a last axis of labels, for two labels too."""
    chances = result.marginals
    assert chances is not None
    if chances.ndim == result.labels.ndim:
        chances = np.stack([(result.labels >= 0) - chances, chances], axis=-1)
    return chances.astype(np.float32, copy=False)
