"""The sweep loop. A method supplies only the rule that turns a tile's local fields into states."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.engine.graph import Graph, local_fields
from mrf.engine.layout import TILE
from mrf.runtime.jit import Jitted, at, borrowing_kernel, inline, kernel
from mrf.runtime.random import Bits, bits_buffer

_STAGGER = 80  # places between two buffers, so that they do not share sets of the cache


class Workspace(NamedTuple):
    """One thread's working memory. A kernel that made it would be slower to compile and to run."""

    local: Array
    """Local fields, ``[channel * TILE + i]``. The rule may overwrite them."""
    spare: Array
    """As large as ``local``."""
    scratch: tuple[Array, Array, Array]
    """A tile each."""
    bits: Bits

    @classmethod
    def of(cls, graph: Graph) -> "Workspace":
        wide = len(graph.field) * TILE + _STAGGER
        narrow = TILE + _STAGGER
        block = aligned(2 * wide + 3 * narrow, graph.field.dtype)
        one, two, three = block[2 * wide :].reshape(3, narrow)
        return cls(block[:wide], block[wide : 2 * wide], (one, two, three), bits_buffer(TILE))


class Batch(NamedTuple):
    """The work of one kernel call."""

    graph: Graph
    state: Array
    tiles: Array
    """A column for each: its sweep, counted from ``first_sweep``, colour, start and count."""
    changed_at: Array
    """For each tile, the pass that last changed it. A sweep has one pass for each colour."""
    skip_settled: bool
    first_sweep: int
    repeats: int
    """How often to run through the tiles. Above 1, they must be one whole sweep."""


class Tile(NamedTuple):
    """What a rule is handed: sites ``start`` to ``start + count``, which do not touch."""

    workspace: Workspace
    state: Array
    start: int
    count: int  # type: ignore[assignment]
    sweep: int


def sweep_kernel(rule: Callable[[Tile, Any], bool], makes_arrays: bool = False) -> Jitted:
    """Compile the loop around ``rule(tile, settings)``, which says whether it changed the tile.

    The rule is an `inline` function that keeps its name in its module: Numba's cache knows it by
    that. A kernel that called the loop would have LLVM optimise everything once more.
    """

    def sweep_tiles(batch: Batch, workspace: Workspace, settings: Any) -> None:
        graph, state, tiles, changed_at, skip_settled, first_sweep, repeats = batch
        period = len(graph.shifts)
        for repeat in range(repeats):
            for index in range(tiles.shape[1]):
                sweep = first_sweep + repeat + tiles[0, index]
                colour = tiles[1, index]
                start = tiles[2, index]
                count = tiles[3, index]
                now = sweep * period + colour
                if skip_settled and _settled(graph.shifts, changed_at, colour, start, now - period):
                    continue
                local_fields(graph, state, colour, start, count, workspace.local)
                if rule(Tile(workspace, state, start, count, sweep), settings):
                    changed_at[at(start) // at(TILE)] = now

    # The cache is keyed on this name, and on the sources that this module reaches.
    sweep_tiles.__module__ = rule.__module__
    sweep_tiles.__qualname__ = rule.__name__
    return (kernel if makes_arrays else borrowing_kernel)(sweep_tiles)


@inline
def _settled(shifts: Array, changed_at: Array, colour: int, start: int, last_visit: int) -> bool:
    """Whether a tile has been visited, and none of its neighbours has changed since."""
    for edge in range(shifts.shape[1]):
        for side in range(2):
            first = at(start + shifts[colour, edge, side])
            last = first + at(TILE - 1)
            if max(changed_at[first // at(TILE)], changed_at[last // at(TILE)]) > last_visit:
                return False
    return last_visit >= 0
