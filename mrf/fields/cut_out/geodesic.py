"""Steps between neighbouring pixels, and shortest paths over them."""

import numpy as np

from mrf.checks import Array
from mrf.grids import as_volumes
from mrf.imaging.crop import Crop
from mrf.lattice import edge_ends
from mrf.runtime.jit import at, kernel

_MOST_PASSES = 6  # each follows one more turn of a winding path


def squared_steps(crop: Crop) -> Array:
    """For each offset, the squared difference along every edge; 0 where there is no edge."""
    steps = np.zeros((len(crop.offsets), *crop.shape), np.float32)
    _square_differences(as_volumes(crop.values), _moves(crop), as_volumes(steps))
    if crop.mask is not None:
        steps *= edge_exists(crop)
    return steps


def edge_exists(crop: Crop) -> Array:
    """For each offset, True at the sites whose edge stays within the grid and the mask."""
    exists, inside = np.zeros((len(crop.offsets), *crop.shape), bool), crop.inside
    for plane, offset in zip(exists, crop.offsets, strict=True):
        source, target = edge_ends(offset, crop.shape)
        plane[source] = inside[source] & inside[target]
    return exists


def distance(crop: Crop, costs: Array, seeds: Array) -> Array:
    """The cheapest path to a seed, by raster scans (Toivanen 1996); infinite where there is none.

    ``costs`` has a plane for each offset, and must be infinite where there is no edge.
    """
    # Infinite costs stop a scan of the flat array from wrapping round a row's end.
    strides = np.cumprod((1, *crop.shape[:0:-1]))[::-1]
    jumps = np.maximum(np.array(crop.offsets) @ strides, 0)
    far = np.where(seeds, np.float32(0), np.float32(np.inf))
    edges = np.ascontiguousarray(costs, np.float32).reshape(len(costs), -1)
    for _ in range(_MOST_PASSES):
        if not _scan(edges, jumps, crop.shape[-1], far.reshape(-1)):
            break
    return far


def _moves(crop: Crop) -> Array:
    return np.array([(0,) * (3 - len(offset)) + offset for offset in crop.offsets])


@kernel
def _square_differences(volumes: Array, moves: Array, steps: Array) -> None:
    _, depth, height, width = volumes.shape
    for index in range(len(moves)):
        deep, down, across = moves[index, 0], moves[index, 1], moves[index, 2]
        first = max(0, -across)
        for z in range(depth - deep):
            for y in range(height - down):
                row = steps[index, z, y]
                for channel in range(len(volumes)):
                    here, there = volumes[channel, z, y], volumes[channel, z + deep, y + down]
                    for x in range(width - abs(across)):
                        step = there[at(first + x + across)] - here[at(first + x)]
                        row[at(first + x)] += step * step


@kernel
def _scan(costs: Array, jumps: Array, width: int, far: Array) -> bool:
    """Relax every edge, down the rows and then up. True if a path grew over 1% shorter."""
    size, shortened, margin = len(far), False, np.float32(0.99)
    for turn in range(2 * size // width):
        forward = turn * width < size
        row = turn * width if forward else 2 * size - (turn + 1) * width
        for index in range(len(jumps)):
            jump, cost = jumps[index], costs[index]
            if jump <= 1:
                continue
            first = max(row, jump) if forward else row
            count = (row + width if forward else min(row + width, size - jump)) - first
            other, edge = (first - jump, first - jump) if forward else (first + jump, first)
            for i in range(count):
                known, path = far[at(first + i)], far[at(other + i)] + cost[at(edge + i)]
                shortened |= path < margin * known
                far[at(first + i)] = min(known, path)
        for index in range(len(jumps)):
            if jumps[index] != 1:
                continue
            cost, first, last = costs[index], max(row - 1, 0), min(row + width, size - 1)
            path = far[first]
            for i in range(first, last):
                far[at(i + 1)] = path = min(far[at(i + 1)], path + cost[at(i)])
            for i in range(last - 1, first - 1, -1):
                far[at(i)] = path = min(far[at(i)], path + cost[at(i)])
    return shortened
