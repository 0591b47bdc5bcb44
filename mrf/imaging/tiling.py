"""Applying a function to the overlapping tiles of an image, and joining its answers.

The function returns arrays whose first axes are those of its tile, or None in place of one.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mrf.arrays import Shape, Tile, Window
from mrf.checks import Array
from mrf.imaging.sample import Piece
from mrf.runtime.threads import limit_threads, parallel_map, thread_count

Lazy = Any
"""A Dask array. Dask is optional, so its type is not named."""

Answers = Sequence[Array | None]


def over_tiles(
    function: Callable[[int, Window], Answers], shape: Shape, pieces: list[Tile], at_once: int
) -> list[Any]:
    """``function`` gets each tile's number and window. One tile at once may use every thread."""
    joined: dict[int, Array | None] = {}
    lock = threading.Lock()

    def fill(number: int) -> None:
        core, outer, inner = pieces[number]
        for index, part in enumerate(function(number, outer)):
            with lock:
                if index not in joined:
                    joined[index] = _empty_answer(part, shape)
            if part is not None and (target := joined[index]) is not None:
                target[core] = part[inner]

    if at_once == 1:
        for number in range(len(pieces)):
            fill(number)
    else:
        with limit_threads(min(thread_count(), at_once)):
            parallel_map(fill, range(len(pieces)))
    return [joined[index] for index in sorted(joined)]


def _empty_answer(part: Array | None, shape: Shape) -> Array | None:
    return None if part is None else np.empty(shape + part.shape[len(shape) :], part.dtype)


def over_blocks(
    function: Callable[..., Answers],
    image: Piece,
    *extras: Any,
    outputs: Sequence[tuple[DTypeLike, Shape]],
    margins: int | Shape,
    cells: int | Shape = 1,
    rng: np.random.Generator,
) -> list[Lazy]:
    """The same for a Dask array, lazily, with one task a block for all the answers.

    ``function`` gets a block with its margins, its window, a generator of its own and ``extras``,
    which may be delayed. ``outputs`` has each answer's dtype and the lengths of its further axes.
    Blocks start at multiples of ``cells``.
    """
    import dask.array as da

    planes: Lazy = image.planes
    mask: Lazy = image.mask
    axes = np.broadcast(image.shape, margins, cells)
    layouts = [
        _blocks(max(own), *map(int, axis))
        for own, axis in zip(planes.chunks[1:], axes, strict=True)
    ]
    chunks, depths = zip(*layouts, strict=True)
    answers = da.map_blocks(
        partial(_answer_block, function, chunks, depths, int(rng.integers(2**63))),
        da.overlap.overlap(planes.rechunk((-1, *chunks)), (0, *depths), "none"),
        None if mask is None else da.overlap.overlap(mask.rechunk(chunks), depths, "none"),
        *extras,
        chunks=chunks,
        drop_axis=0,
        meta=np.empty((0,) * len(chunks), object),
    )
    return [
        answers.map_blocks(
            getitem,
            index,
            chunks=(*chunks, *further),
            new_axis=list(range(len(chunks), len(chunks) + len(further))),
            meta=np.empty((0,) * (len(chunks) + len(further)), dtype),
        ).rechunk((*planes.chunks[1:], *further))
        for index, (dtype, further) in enumerate(outputs)
    ]


def _blocks(wanted: int, length: int, margin: int, cell: int) -> tuple[Shape, int]:
    """Along an axis, blocks of whole cells that are wide beside their overlap; and that overlap."""
    side = max(round(wanted / cell) * cell, 2 * margin)
    count = max(1, (length - margin) // side + 1)
    return (side,) * (count - 1) + (length - side * (count - 1),), margin * (count > 1)


def _answer_block(
    function: Callable[..., Answers],
    chunks: tuple[Shape, ...],
    depths: Shape,
    seed: int,
    planes: Array,
    mask: Array | None,
    *extras: Any,
    block_id: Shape = (),
) -> Answers:
    outer = []
    inner = []
    for index, sizes, depth, length in zip(block_id, chunks, depths, planes.shape[1:], strict=True):
        before = depth if index else 0
        start = sum(sizes[:index]) - before
        outer.append(slice(start, start + length))
        inner.append(slice(before, before + sizes[index]))
    # The seed follows the block, so a task that is run again gives the same answer.
    rng = np.random.default_rng([seed, *block_id])
    answers = function(Piece(planes, mask), tuple(outer), rng, *extras)
    return [None if each is None else each[tuple(inner)] for each in answers]
