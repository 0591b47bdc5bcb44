"""Where a scene's objects lie. Each function gives a `Layout`."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mrf.checks import Array
from training.draws import (
    Shape,
    coordinates,
    depth,
    fractal_noise,
    log_uniform,
    ramp,
    smooth_noise,
    warped,
)
from training.writing import printed

_SUBPIXEL_BITS = 4
_MOST_OBJECTS = 900


class Layout(NamedTuple):
    objects: Array
    """0 on the background, and each object's number elsewhere."""
    radius: float
    """Half the width of a typical object."""


def particles(rng: Generator, shape: Shape) -> Layout:
    """Ellipses, polygons, rods or lobed cells: scattered, apart, or in heaps."""
    side = float(np.sqrt(np.prod(shape)))
    radius = log_uniform(rng, 1.5 if rng.random() < 0.4 else min(7, side / 8), 0.42 * side)
    if rng.random() < 0.15:
        radius = side * rng.uniform(0.15, 0.45)
    cover = log_uniform(rng, 0.0005, 0.1) if rng.random() < 0.3 else rng.uniform(0.05, 0.9)
    count = int(np.clip(cover * side**2 / (np.pi * radius**2), 1, _MOST_OBJECTS))
    radii = radius * np.exp(rng.normal(0, log_uniform(rng, 0.04, 0.5), count))
    centres = rng.random((count, 2)) * shape[::-1]
    if rng.random() < 0.2:
        heaps = centres[rng.integers(min(count, rng.integers(1, 8)), size=count)]
        centres = heaps + rng.normal(0, 0.5 * radius * np.sqrt(count / 3), (count, 2))
    if rng.random() < 0.6:
        gaps = np.abs((points := centres @ [1, 1j])[:, None] - points)
        crowded = np.tril(gaps < rng.uniform(0.7, 1.15) * (radii[:, None] + radii), -1)
        kept: list[int] = []
        for index in range(count):
            kept += [] if crowded[index, kept].any() else [index]
        centres, radii = centres[kept], radii[kept]
    objects = np.zeros(shape, np.uint16)
    corners = (centres[:, None] + radii[:, None, None] * _outlines(rng, len(radii))).clip(-2e3, 2e3)
    for number, outline in enumerate(np.rint(corners * 2**_SUBPIXEL_BITS).astype(np.int32), 1):
        cv2.fillPoly(objects, [outline], number, shift=_SUBPIXEL_BITS)
    if rng.random() < 0.25:
        length = max(radius * log_uniform(rng, 0.2, 2), 3)
        objects = warped(rng, objects, length, length * rng.uniform(0.05, 0.35))
    return Layout(objects, radius)


def _outlines(rng: Generator, count: int) -> Array:
    """The corners of shapes of about unit radius, all of one family."""
    corners = 48 if rng.random() < 0.75 else rng.choice([3, 4, 4, 4, 5, 6, 6, 8])
    angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners
    lengths = np.ones((count, corners))
    lobes = log_uniform(rng, 0.01, 0.45)
    for order in range(2, 9):
        phases = rng.uniform(0, 2 * np.pi, (count, 1))
        lengths += rng.normal(0, lobes / order, (count, 1)) * np.cos(order * angles + phases)
    longest = rng.choice([0, 0.15, 0.35, 0.35, 1.0])
    stretch = np.exp(rng.uniform(0.3, 1, (count, 1)) * longest)
    points = lengths.clip(0.15) * (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch)
    points *= np.exp(2j * np.pi * rng.random((count, 1)) * (rng.random() < 0.9))
    return np.stack([points.real, points.imag], axis=-1)


def phases(rng: Generator, shape: Shape) -> Layout:
    """A random field above a threshold: pores, alloys, land and water."""
    length = log_uniform(rng, 5, max(shape) * 1.2)
    field = fractal_noise(rng, shape, length, rng.uniform(0, 0.5))
    return _numbered(field > rng.uniform(-0.4, 1.5), length / 2)


def walls(rng: Generator, shape: Shape) -> Layout:
    """The walls between packed cells or grains."""
    size = log_uniform(rng, 12, min(shape) / 3)
    distance = _distance_from_walls(rng, shape, size)
    width = log_uniform(rng, max(0.8, size / 40), size / 9)
    uneven = np.exp(rng.uniform(0, 0.45) * smooth_noise(rng, shape, size / 2))
    return Layout((distance < width * uneven).astype(np.uint16), width)


def grains(rng: Generator, shape: Shape) -> Layout:
    """Packed cells or grains, with gaps between them."""
    size = log_uniform(rng, 10, min(shape) / 2.5)
    distance = cv2.blur(_distance_from_walls(rng, shape, size), (1 + int(size / 5),) * 2)
    return _numbered(distance > size * rng.uniform(0.07, 0.2), size / 3)


def _distance_from_walls(rng: Generator, shape: Shape, size: float) -> Array:
    """From the edges of a warped Voronoi tessellation, whose cells vary in size."""
    density = np.exp(rng.uniform(0, 1.3) * smooth_noise(rng, shape, 2.5 * size))
    seeds = rng.random(shape, np.float32) < density / (density.mean() * size**2)
    seeds.flat[rng.integers(seeds.size, size=2)] = True
    _, cells = cv2.distanceTransformWithLabels((~seeds).astype(np.uint8), cv2.DIST_L2, 5)
    cells = warped(rng, cells.astype(np.uint16), size * 0.7, size * rng.uniform(0, 0.17))
    return depth(interior(cells))


def interior(objects: Array) -> Array:
    """False where a pixel's number differs from that of the next one down or across."""
    same = np.ones(objects.shape, bool)
    same[:-1] = objects[:-1] == objects[1:]
    same[:, :-1] &= objects[:, :-1] == objects[:, 1:]
    return same


def fibres(rng: Generator, shape: Shape) -> Layout:
    """Curved or straight strands: vessels, cracks, roots, wires."""
    radius = log_uniform(rng, 0.5, min(shape) / (25 if rng.random() < 0.8 else 5))
    objects, bend = np.zeros(shape, np.uint16), log_uniform(rng, 0.01, 0.5)
    step = max(shape) * log_uniform(rng, 0.2, 2) / 30
    count = log_uniform(rng, 0.02, 0.45) * np.prod(shape) / (60 * radius * step)
    for number in range(1, 2 + min(int(count), 150)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, bend, 30))
        path = np.cumsum(step * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
        path += rng.random(2) * shape[::-1] - path[15]
        width = max(round(2 * radius * np.exp(rng.normal(0, 0.3))), 1)
        cv2.polylines(objects, [path.astype(np.int32)], False, number, width)
    return Layout(objects, radius)


def rings(rng: Generator, shape: Shape) -> Layout:
    """Hollow objects with thick walls: myelin, tubes, glands."""
    objects, radius = particles(rng, shape)
    width = max(radius * rng.uniform(0.15, 0.45), 2)
    return Layout(objects * (depth(interior(objects) & (objects > 0)) <= width), width / 2)


def pattern(rng: Generator, shape: Shape) -> Layout:
    """What people draw to try a program: halves, stripes, chequers and grids of discs."""
    period = log_uniform(rng, 8, max(shape))
    rows, columns = ((each / period + rng.random()) % 1 for each in coordinates(shape))
    kind, share = rng.integers(5), log_uniform(rng, max(0.06, 1 / period), 0.6)
    if kind == 0:
        return _numbered(ramp(rng, shape) > 0, min(shape) / 2)
    if kind == 1:
        return _numbered(ramp(rng, shape) / period % 1 < share, period * share / 2)
    if kind == 2:
        return Layout(((rows < 0.5) ^ (columns < 0.5)).astype(np.uint16), period / 4)
    distance = np.hypot if kind == 3 else np.maximum
    radius = max(share * 0.7, 1.5 / period)
    return _numbered(distance(abs(rows - 0.5), abs(columns - 0.5)) < radius, period * radius)


def lettering(rng: Generator, shape: Shape) -> Layout:
    """Thin, crowded shapes with holes and corners."""
    size = log_uniform(rng, 20, 150)
    return Layout((printed(rng, shape, size) > 0.5).astype(np.uint16), size / 14)


def nothing(rng: Generator, shape: Shape) -> Layout:
    return Layout(np.zeros(shape, np.uint16), log_uniform(rng, 3, 40))


def _numbered(region: Array, radius: float) -> Layout:
    return Layout(cv2.connectedComponents(region.astype(np.uint8))[1].astype(np.uint16), radius)
