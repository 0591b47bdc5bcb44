"""Which Gaussian component each patch belongs to.

Components are compared along a few principal axes, where a log density is linear in the products
of a patch's coordinates. Scoring all of them is then one matrix product.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.photo.kernels.cliques import Cliques, gather
from mrf.photo.kernels.matrices import AS_IS, ROWS, multiply
from mrf.runtime.jit import kernel, reducing_kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vectors import LANES, aligned_copy, aligned_zeros, load, store, whole_lanes

AXES = 24  # the cost grows with their square, and further axes hold mostly noise

# Coordinate i times coordinate i + shift, wrapping round, covers every pair in whole vectors.
_SHIFTS = AXES // 2 + 1
_FIRST = np.tile(np.arange(AXES), _SHIFTS)
_SECOND = (_FIRST + np.repeat(np.arange(_SHIFTS), AXES)) % AXES


class Scores(NamedTuple):
    """The axes, wrapped round, and each component's log density as weights and an offset."""

    axes: Array
    weights: Array
    offsets: Array


def scores_of(axes: Array, counts: Array, moments: Array) -> Scores:
    """Scores for components with these counts of patches, and covariances along the axes."""
    # A square counts half in −xᵀPx/2, and the last shift lists each pair twice.
    halves = np.where((_SECOND - _FIRST) % (AXES // 2) == 0, 0.5, 1)
    weights = aligned_zeros(whole_lanes(len(_FIRST)), whole_lanes(len(counts)))
    weights[: len(_FIRST), : len(counts)] = -(halves * np.linalg.inv(moments)[:, _FIRST, _SECOND]).T
    offsets = (np.log(counts) - np.linalg.slogdet(moments)[1] / 2).astype(np.float32)
    return Scores(
        aligned_copy(axes[:, np.arange(whole_lanes(AXES + _SHIFTS)) % AXES]), weights, offsets
    )


def classify(planes: Array, corners: Array, cliques: Cliques, scores: Scores) -> Array:
    """The most probable component of the patch at each corner."""
    labels = np.empty(len(corners), np.uint8)
    widths = (*scores.axes.shape, *scores.weights.shape)

    def label(start: int, stop: int) -> None:
        scratch = tuple(aligned_zeros(2 * ROWS, width) for width in widths)
        _classify(planes, corners[start:stop], cliques, *scores, scratch, labels[start:stop])

    parallel_spans(label, len(corners), 4096)
    return labels


def sort_by_label(items: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """The items sorted by label, and the ``count + 1`` places where the labels' runs meet."""
    ends = np.append(0, np.cumsum(np.bincount(labels, minlength=count)))
    return items.take(np.argsort(labels, kind="stable"), axis=0), ends


@reducing_kernel
def gather_centred(planes: Array, corners: Array, cliques: Cliques, out: Array) -> None:
    """`gather`, and take each channel's mean from each patch."""
    gather(planes, corners, cliques, out)
    area = len(cliques.starts) * cliques.run
    for row in range(len(corners)):
        for channel in range(len(planes)):
            values = out[row, channel * area : (channel + 1) * area]
            total = np.float32(0)
            for index in range(area):
                total += values[index]
            mean = total / np.float32(area)
            for index in range(area):
                values[index] -= mean


@kernel
def _classify(
    planes: Array,
    corners: Array,
    cliques: Cliques,
    axes: Array,
    weights: Array,
    offsets: Array,
    scratch: tuple[Array, ...],
    labels: Array,
) -> None:
    patches, points, products, scores = scratch
    for start in range(0, len(corners), len(patches)):
        batch = corners[start : start + len(patches)]
        gather_centred(planes, batch, cliques, patches)
        multiply(patches, AS_IS, axes, points)
        for row in range(len(batch)):
            for shift in range(_SHIFTS):
                for lane in (0, AXES - LANES):
                    here = row * points.shape[1] + lane
                    product = load(points, here) * load(points, here + shift)
                    store(products, row * products.shape[1] + shift * AXES + lane, product)
        multiply(products, AS_IS, weights, scores)
        for row in range(len(batch)):
            best, highest = 0, np.float32(-np.inf)
            for component in range(len(offsets)):
                score = scores[row, component] + offsets[component]
                if score > highest:
                    best, highest = component, score
            labels[start + row] = best
