"""The clique potential, a mixture of zero-mean Gaussians, and the first pass of denoising.

A patch, less its mean level, takes the Wiener estimate of its most probable component. A pixel
takes the mean of its patches' estimates, weighted by how little noise each lets through.
"""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.filters.classify import AXES, classify, gather_centred, scores_of, sort_by_label
from mrf.photo.kernels.cliques import (
    Cliques,
    average_overlaps,
    cliques_of,
    corner_axes,
    flat,
    flat_grid,
    scatter,
)
from mrf.photo.kernels.matrices import AS_IS, multiply, product, whole_rows
from mrf.runtime.jit import kernel
from mrf.runtime.vectors import aligned_zeros

_BATCH = 64  # patches, which with their filter fit the fastest cache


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
        The eigenvalues and eigenvectors of each component without the noise, once whitened.
    whiten, colour : arrays (pixels, pixels)
        N^(−1/2) and N^(1/2), where N is the noise's covariance over a patch.
    """

    patch: Shape
    axes: Array
    counts: Array
    moments: Array
    variances: Array
    directions: Array
    whiten: Array
    colour: Array

    def filter(self, noisy: Array, step: int, noise: float = 1.0) -> Array:
        """Denoise with patches ``step`` apart, under noise of covariance ``noise`` × N."""
        planes, shape = flat(noisy), noisy.shape[1:]
        cliques = cliques_of(self.patch, shape)
        corners = flat_grid(corner_axes(self.patch, shape, (step,) * len(shape)), shape)
        scores = scores_of(self.axes, self.counts, self.moments + (noise - 1) * np.eye(AXES))
        kept = self.variances / (self.variances + np.float32(noise))
        weights = 1 / (len(noisy) + np.square(kept).sum(axis=1, dtype=np.float64))
        filters = aligned_zeros(*self.directions.shape)
        for directions, share, out in zip(self.directions, kept, filters, strict=True):
            there = product(self.whiten, directions * (1 - share))
            multiply(there, AS_IS, product(directions.T, self.colour), out)

        def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
            labels = classify(planes, corners[items], cliques, scores)
            ordered, ends = sort_by_label(corners[items], labels, len(filters))
            scratch = tuple(aligned_zeros(_BATCH, len(self.axes)) for _ in range(2))
            _add_noise(
                planes, ordered, ends, cliques, filters, weights, scratch, origin, sums, totals
            )

        extent = int(cliques.starts[-1]) + cliques.run
        removed = average_overlaps(noisy.shape, corners, extent, 4096, add)
        return np.subtract(noisy, removed, out=removed)


@kernel
def _add_noise(
    planes: Array,
    corners: Array,
    ends: Array,
    cliques: Cliques,
    filters: Array,
    weights: Array,
    scratch: tuple[Array, ...],
    origin: int,
    sums: Array,
    totals: Array,
) -> None:
    """Scatter the estimated noise of patches that are sorted by component."""
    patches, noise = scratch
    for component in range(len(filters)):
        for start in range(ends[component], ends[component + 1], len(patches)):
            batch = corners[start : min(start + len(patches), ends[component + 1])]
            gather_centred(planes, batch, cliques, patches)
            multiply(patches, AS_IS, filters[component], noise[: whole_rows(len(batch))])
            scatter(noise, weights[component], batch, cliques, origin, sums, totals)
