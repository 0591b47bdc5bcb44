"""The clique potential: a mixture of zero-mean Gaussians over patches, less their mean level.

The noise has unit variance, so a component of the noisy patches is the clean one plus I. EM finds
the components among the leading principal axes, where a patch's log density is linear in the
products of its coordinates. Each component then takes its full covariance from its own patches.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.patches.algebra import ROWS, multiply
from mrf.patches.cliques import (
    Cliques,
    Shape,
    cliques_of,
    corner_axes,
    flat,
    flat_grid,
    gather,
    subtract_overlaps,
    scatter,
)
from mrf.patches.lanes import LANES, aligned, aligned_zeros, load, store, whole_lanes
from mrf.runtime.jit import kernel, reducing_kernel
from mrf.runtime.threads import parallel_map, parallel_spans

_COMPONENTS = 32
_PATCHES_PER_COMPONENT = 200  # at least; a small image gets fewer components
_AXES = 24
_EM_PATCHES = 1 << 14
_EM_STEPS = 3
_SPIKE = 0.5
_POWER = 1.0
_STEP = 2
_BATCH = 64

# Coordinate i times coordinate i + shift, wrapping round, covers every pair in whole vectors.
_SHIFTS = _AXES // 2 + 1
_FIRST = np.tile(np.arange(_AXES), _SHIFTS)
_SECOND = (_FIRST + np.repeat(np.arange(_SHIFTS), _AXES)) % _AXES


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussian components over patches of one shape, with all channels together.

    Attributes
    ----------
    axes : array (pixels, 24)
        The principal axes among which a patch's component is chosen.
    counts, moments : arrays (K,) and (K, 24, 24)
        Each component's number of noisy patches, and their covariance along those axes.
    variances, directions : arrays (K, pixels) and (K, pixels, pixels)
        The eigenvalues and eigenvectors of each component without the noise.
    """

    patch: Shape
    axes: Array
    counts: Array
    moments: Array
    variances: Array
    directions: Array

    def filter(self, noisy: Array, noise: float = 1.0) -> Array:
        """The weighted mean of the overlapping Wiener estimates, at a noise variance of 1 or more."""
        shape = noisy.shape[1:]
        cliques = cliques_of(self.patch, shape)
        corners = flat_grid(corner_axes(self.patch, shape, (_STEP,) * len(shape)), shape)
        scores = _score_terms(self.axes, self.counts, self.moments + (noise - 1) * np.eye(_AXES))
        kept = self.variances / (self.variances + noise)
        weights = (len(noisy) + (kept**2).sum(axis=1)) ** -_POWER
        filters = aligned_zeros(*self.directions.shape)
        for directions, share, out in zip(self.directions, kept, filters, strict=True):
            multiply(aligned(directions * (1 - share)), False, aligned(directions.T), out)

        def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
            labels = _labels(flat(noisy), corners[items], cliques, scores)
            ordered, ends = _by_label(corners[items], labels, len(filters))
            scratch = tuple(aligned_zeros(_BATCH, len(self.axes)) for _ in range(2))
            _add_noise(
                flat(noisy),
                ordered,
                ordered - origin,
                ends,
                cliques,
                filters,
                weights,
                scratch,
                sums,
                totals,
            )

        extent = int(cliques.starts[-1]) + cliques.run
        return subtract_overlaps(noisy, corners, extent, max(4096, len(corners) // 32), add)


def learn_mixture(noisy: Array, corners: Array, patch: Shape, rng: np.random.Generator) -> Mixture:
    """Fit the mixture to the patches at these corners of an image of unit noise."""
    planes, cliques = flat(noisy), cliques_of(patch, noisy.shape[1:])
    size = len(noisy) * math.prod(patch)
    width = whole_lanes(size)
    few = np.sort(rng.choice(corners, min(len(corners), _EM_PATCHES), replace=False))
    rows = _centred_patches(planes, few, cliques, width)
    axes = np.zeros((width, _AXES), np.float32)
    axes[:, :width] = np.linalg.eigh(_scatter_matrix(rows[::4]))[1][:, : -_AXES - 1 : -1]
    points = aligned_zeros(len(rows), whole_lanes(_AXES))
    multiply(rows, False, _widened(axes, points.shape[1]), points)
    points = points[: len(few)]

    components = int(np.clip(len(corners) // _PATCHES_PER_COMPONENT, 1, _COMPONENTS))
    labels = _first_labels(points, components, rng)
    for step in range(_EM_STEPS + 1):
        counts, moments = _moments(points, labels)
        chosen = corners if step == _EM_STEPS else few
        labels = _all_labels(planes, chosen, cliques, _score_terms(axes, counts, moments))

    def spectrum(members: Array) -> tuple[Array, Array]:
        moment = sum(
            _scatter_matrix(_centred_patches(planes, members[start : start + 1024], cliques, width))
            for start in range(0, len(members), 1024)
        )
        values, vectors = np.linalg.eigh(moment / len(members))
        return _signal_variances(values, _SPIKE * size / len(members)), vectors

    used = np.bincount(labels, minlength=len(counts)) > 0
    ordered, ends = _by_label(corners, labels, len(counts))
    spectra = parallel_map(spectrum, filter(len, np.split(ordered, ends[1:-1])))
    variances, directions = (np.array(each, np.float32) for each in zip(*spectra, strict=True))
    return Mixture(patch, axes, counts[used], moments[used], variances, directions)


def _signal_variances(values: Array, aspect: float) -> Array:
    """What sample eigenvalues say of the signal, with ``aspect`` dimensions per sample.

    Pure noise reaches (1 + √aspect)². Above that, invert the bias of a spiked covariance.
    """
    excess = np.maximum(values - 1 - aspect, 2 * math.sqrt(aspect))
    return np.sqrt(np.maximum(excess**2 - 4 * aspect, 0))


def _first_labels(points: Array, components: int, rng: np.random.Generator) -> Array:
    """Start from the flattest patches, and three bands of contrast that are split by direction."""
    labels = np.zeros(len(points), np.intp)
    order = np.argsort(np.einsum("ij,ij->i", points, points))
    bands = np.array_split(order[len(order) * 3 // 10 :], 3)
    for band, names in zip(bands, np.array_split(np.arange(1, components), 3), strict=True):
        if len(names):
            seeds = points[rng.choice(band, len(names))]
            seeds /= np.linalg.norm(seeds, axis=1, keepdims=True) + 1e-9
            labels[band] = names[np.abs(points[band] @ seeds.T).argmax(axis=1)]
    return labels


def _moments(points: Array, labels: Array) -> tuple[Array, Array]:
    """The M step. A few imagined patches of pure noise keep a small component's moment regular."""
    ordered, ends = _by_label(points, labels, labels.max() + 1)
    parts = list(filter(len, np.split(ordered, ends[1:-1])))
    counts = np.array([len(part) for part in parts])
    sums = np.array([_scatter_matrix(part)[:_AXES, :_AXES] for part in parts])
    ridge = _AXES + 1e-6 * np.trace(sums, axis1=1, axis2=2)  # the second term outweighs rounding
    return counts, (sums + ridge[:, None, None] * np.eye(_AXES)) / (counts + _AXES)[:, None, None]


def _score_terms(axes: Array, counts: Array, moments: Array) -> tuple[Array, Array, Array]:
    """What `_classify` needs: the axes wrapped round, and log densities as weights and offsets."""
    times_listed = np.where((_SECOND - _FIRST) % (_AXES // 2) == 0, 2, 1)
    weights = aligned_zeros(whole_lanes(len(_FIRST)), whole_lanes(len(counts)))
    weights[: len(_FIRST), : len(counts)] = -(
        np.linalg.inv(moments)[:, _FIRST, _SECOND] / times_listed
    ).T
    offsets = (np.log(counts) - np.linalg.slogdet(moments)[1] / 2).astype(np.float32)
    return aligned(axes[:, np.arange(whole_lanes(_AXES + _SHIFTS)) % _AXES]), weights, offsets


def _widened(axes: Array, width: int) -> Array:
    return aligned(np.pad(axes, ((0, 0), (0, width - axes.shape[1]))))


def _by_label(items: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """The items sorted by label, and where each label's run starts and ends."""
    ends = np.append(0, np.cumsum(np.bincount(labels, minlength=count)))
    return items[np.argsort(labels.astype(np.uint8), kind="stable")], ends


def _scatter_matrix(rows: Array) -> Array:
    rows, out = np.ascontiguousarray(rows), aligned_zeros(rows.shape[1], rows.shape[1])
    multiply(rows, True, rows, out)
    return out.astype(np.float64)


def _centred_patches(planes: Array, corners: Array, cliques: Cliques, width: int) -> Array:
    rows = aligned_zeros(-(-len(corners) // ROWS) * ROWS, width)
    _gather_centred(planes, corners, cliques, rows)
    return rows


def _all_labels(
    planes: Array, corners: Array, cliques: Cliques, scores: tuple[Array, ...]
) -> Array:
    spans = parallel_spans(
        lambda a, b: _labels(planes, corners[a:b], cliques, scores), len(corners), 4096
    )
    return np.concatenate(spans)


def _labels(planes: Array, corners: Array, cliques: Cliques, scores: tuple[Array, ...]) -> Array:
    axes, weights, offsets = scores
    labels = np.empty(len(corners), np.uint8)
    scratch = tuple(aligned_zeros(2 * ROWS, width) for width in (*axes.shape, *weights.shape))
    _classify(planes, corners, cliques, axes, weights, offsets, scratch, labels)
    return labels


@reducing_kernel
def _gather_centred(planes: Array, corners: Array, cliques: Cliques, out: Array) -> None:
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
    """The E step: each patch's most probable component."""
    patches, points, products, scores = scratch
    for start in range(0, len(corners), len(patches)):
        batch = corners[start : start + len(patches)]
        _gather_centred(planes, batch, cliques, patches)
        multiply(patches, False, axes, points)
        for row in range(len(batch)):
            for shift in range(_SHIFTS):
                for lane in (0, _AXES - LANES):
                    here = row * points.shape[1] + lane
                    product = load(points, here) * load(points, here + shift)
                    store(products, row * products.shape[1] + shift * _AXES + lane, product)
        multiply(products, False, weights, scores)
        for row in range(len(batch)):
            best, highest = 0, np.float32(-np.inf)
            for component in range(len(offsets)):
                score = scores[row, component] + offsets[component]
                if score > highest:
                    best, highest = component, score
            labels[start + row] = best


@kernel
def _add_noise(
    planes: Array,
    corners: Array,
    places: Array,
    ends: Array,
    cliques: Cliques,
    filters: Array,
    weights: Array,
    scratch: tuple[Array, ...],
    sums: Array,
    totals: Array,
) -> None:
    """Scatter the estimated noise of patches that are sorted by component, at ``places``."""
    patches, noise = scratch
    for component in range(len(filters)):
        for start in range(ends[component], ends[component + 1], len(patches)):
            stop = min(start + len(patches), ends[component + 1])
            _gather_centred(planes, corners[start:stop], cliques, patches)
            multiply(
                patches,
                False,
                filters[component],
                noise[: (stop - start + ROWS - 1) // ROWS * ROWS],
            )
            scatter(
                noise, np.float64(weights[component]), places[start:stop], cliques, sums, totals
            )
