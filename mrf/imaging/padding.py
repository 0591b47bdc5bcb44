"""Finding padding: an exactly constant area round an image that is noisy.

A flat background is constant too. Padding differs from it in its geometry: what it leaves is
convex, large, and noisy right up to the outline.
"""

import itertools

import numpy as np

from mrf.arrays import Window, box_sum, dimensions, sides, whole
from mrf.checks import Array

_SHORTEST_SIDE = 16  # a shorter line can be constant by chance
_LEAST_FRAMED = 0.1  # of the image, for a rectangle; anything smaller is an object on its ground
_LEAST_FIELD_OF_VIEW = 1 / 3  # of the image; a round value, not tuned
_LEAST_CHANGES = 0.2  # the share of neighbours that differ in a noisy line
_COARSE_PIXELS = 1 << 16  # a round value, not tuned
_LEAST_SIDE = 32  # of what margins leave; in less, fine print cannot be told from flips


def without_padding(planes: Array) -> Array | None:
    """True where an image, channels first, holds data; None if it has no padding."""
    shape = planes.shape[1:]
    if sum(side >= _SHORTEST_SIDE for side in shape) < 2:
        return None
    window = _within_frame(planes)
    framed = planes[:, *window]
    view = _field_of_view(framed)
    if view is None and framed.shape == planes.shape:
        return None
    inside = np.zeros(shape, bool)
    inside[window] = True if view is None else view
    return inside


def within_margins(planes: Array) -> Array | None:
    """True on what is left once no side is a constant line; None if that is all, or too little.

    Rare flips are too quiet to mark a margin as padding, but it must not dilute their rate.
    """
    shape = planes.shape[1:]
    if dimensions(shape) < 2:
        return None
    inside = left = np.zeros(shape, bool)
    while (cut := _within_constant_lines(planes)) != whole(left.shape):
        if any(side < min(n, _LEAST_SIDE) for side, n in zip(sides(cut), shape, strict=True)):
            return None
        planes = planes[:, *cut]
        left = left[cut]
    if left is inside or left.size < _LEAST_SIDE**2:
        return None
    left[...] = True
    return inside


def _within_constant_lines(planes: Array) -> Window:
    """What is left of an image, channels first, when each side's constant lines are cut off."""
    window = []
    for axis, side in enumerate(planes.shape[1:]):
        lines = np.moveaxis(planes, axis + 1, 0)
        window.append(slice(_constant_width(lines), side - _constant_width(lines[::-1])))
    return tuple(window)


def _constant_width(lines: Array) -> int:
    value = _corner(lines[0])
    return next((index for index, line in enumerate(lines) if (line != value).any()), len(lines))


def _within_frame(planes: Array) -> Window:
    """What is left when the constant lines that border on noisy data are cut off."""
    cut = _within_constant_lines(planes)
    data, window = planes[:, *cut], [slice(0, side) for side in planes.shape[1:]]
    if any(side.start >= side.stop for side in cut) or data.size < _LEAST_FRAMED * planes.size:
        return tuple(window)
    for axis, step in itertools.product(range(len(cut)), (1, -1)):
        value = _corner(np.moveaxis(planes, axis + 1, 0)[::step][0])
        if _is_data(np.moveaxis(data, axis + 1, 0)[::step][0], value):
            first, last = (cut, window)[::step]
            window[axis] = slice(first[axis].start, last[axis].stop)
    return tuple(window)


def _corner(planes: Array) -> Array:
    return planes[:, *(slice(0, 1),) * (planes.ndim - 1)]


def _is_data(line: Array, value: Array) -> bool:
    """Whether the pixels next to a constant area are noisy, and are not more of the same."""
    values = line.reshape(len(line), -1)
    if values.shape[1] < _SHORTEST_SIDE:
        return False
    changes = (values[:, 1:] != values[:, :-1]).any(axis=0).mean()
    return bool(changes > _LEAST_CHANGES and (line == value).all(axis=0).mean() < 0.5)


def _field_of_view(planes: Array) -> Array | None:
    """The convex region that constant corners leave: a disc, or a turned rectangle."""
    shape = planes.shape[1:]
    corners = _on_grid(planes, [np.array([0, -1])] * len(shape)).reshape(len(planes), -1)
    matches = (corners[:, :, None] == corners[:, None]).all(axis=0).sum(axis=0)
    if 2 * matches.max() < max(corners.shape[1], 4):
        return None
    value = corners[:, matches.argmax()].reshape(-1, *(1,) * len(shape))
    # The decision is made on a coarse grid, since most images with equal corners have no padding.
    count = int(_COARSE_PIXELS ** (1 / len(shape)))
    grid = [np.linspace(0, side - 1, min(side, count)).astype(int) for side in shape]
    coarse = _on_grid(planes, grid)
    view = _between_ends((coarse != value).any(axis=0))
    rim = view & (box_sum(~view, (3,) * view.ndim) > 0)
    if view.mean() < _LEAST_FIELD_OF_VIEW or np.count_nonzero(~view) < _SHORTEST_SIDE:
        return None
    if not (_is_cut_off(coarse, value, view, rim) and _is_convex(view, rim)):
        return None
    return _between_ends((planes != value).any(axis=0))


def _is_cut_off(planes: Array, value: Array, view: Array, rim: Array) -> bool:
    """Whether noisy data ends abruptly at the rim.

    A soft outline fades to the value, and noise that is clipped there has it on both sides.
    """
    near = view & (box_sum(~view, (9,) * view.ndim) > 0)
    band = near & ~rim
    pairs = band[..., 1:] & band[..., :-1]
    if not pairs.any() or (planes == value).all(axis=0)[near].mean() > 0.02:
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.abs(np.diff(planes.astype(float))[:, pairs]).sum(axis=0)
        jumps = np.abs(planes.astype(float) - value)[:, rim].sum(axis=0)
        return bool(np.mean(steps > 0) > _LEAST_CHANGES and np.median(jumps) > np.median(steps) / 2)


def _on_grid(planes: Array, places: list[Array]) -> Array:
    return planes[np.ix_(np.arange(len(planes)), *places)]


def _between_ends(data: Array) -> Array:
    """The pixels that have data at or before them, and at or after them, along every axis."""
    inside = np.ones(data.shape, bool)
    for axis in range(data.ndim):
        inside &= np.logical_or.accumulate(data, axis)
        inside &= np.flip(np.logical_or.accumulate(np.flip(data, axis), axis), axis)
    return inside


def _is_convex(region: Array, rim: Array) -> bool:
    """Whether the midpoints of pairs of points on the rim all lie in the region, or beside it."""
    points = np.argwhere(rim)
    points = points[:: 1 + len(points) // 300]
    middles = (points[:, None] + points) // 2
    return bool(box_sum(region, (3,) * region.ndim)[*np.moveaxis(middles, -1, 0)].all())
