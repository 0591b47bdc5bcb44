"""Learning the mixture from the noisy patches, by EM with hard assignments.

Patches are whitened by the noise's covariance, so a noisy component is the clean one plus I. EM
runs along the leading principal axes of a few patches. Each component then takes its full
covariance from many more.
"""

import math

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.filters.classify import AXES, classify, gather_centred, scores_of, sort_by_label
from mrf.photo.filters.mixture import Mixture
from mrf.photo.kernels.cliques import cliques_of, flat
from mrf.photo.kernels.matrices import AS_IS, TRANSPOSED, multiply, whole_rows
from mrf.photo.noise.spectra import covariance
from mrf.runtime.threads import parallel_map
from mrf.runtime.vectors import aligned_zeros, whole_lanes

_COMPONENTS = 16  # one vector of scores; twice as many gain 0.03 dB
_PATCHES_PER_COMPONENT = 200  # at least; a small image gets fewer components
_EM_PATCHES = 1 << 14  # 1,000 to a component, along 24 axes
_EM_STEPS = 2  # more raise the likelihood, but hardly the quality of the picture
_BATCH = 1024  # patches summed in float32, before rounding would matter


def learn_mixture(
    noisy: Array, spectra: Array, corners: Array, patch: Shape, rng: np.random.Generator
) -> Mixture:
    """Fit the mixture to the patches at these corners of channels with these noise spectra."""
    planes, cliques = flat(noisy), cliques_of(patch, noisy.shape[1:])
    size = len(noisy) * math.prod(patch)
    width = whole_lanes(size)
    whiten = _noise_power(spectra, patch, -0.5)

    def patches_at(chosen: Array) -> Array:
        rows = aligned_zeros(whole_rows(len(chosen)), width)
        gather_centred(planes, chosen, cliques, rows)
        return rows

    def spectrum(members: Array) -> tuple[Array, Array]:
        batches = (members[start : start + _BATCH] for start in range(0, len(members), _BATCH))
        moment = np.sum([_gram(patches_at(batch)) for batch in batches], axis=0) / len(members)
        values, vectors = np.linalg.eigh(whiten @ moment @ whiten)
        return _signal_variances(values, size / len(members) / 2), vectors

    few = np.sort(rng.choice(corners, min(len(corners), _EM_PATCHES), replace=False))
    axes = aligned_zeros(width, whole_lanes(AXES))
    axes[:, : min(width, AXES)] = whiten @ spectrum(few[::4].copy())[1][:, ::-1][:, :AXES]
    points = aligned_zeros(whole_rows(len(few)), axes.shape[1])
    multiply(patches_at(few), AS_IS, axes, points)
    points, axes = points[: len(few)], axes[:, :AXES]

    components = min(max(len(corners) // _PATCHES_PER_COMPONENT, 1), _COMPONENTS)
    counts, moments = _moments(points, _first_labels(points, components, rng))
    for _ in range(_EM_STEPS):
        labels = classify(planes, few, cliques, scores_of(axes, counts, moments))
        counts, moments = _moments(points, labels)

    labels = classify(planes, corners, cliques, scores_of(axes, counts, moments))
    found = parallel_map(spectrum, _split(corners, labels))
    variances, directions = (np.array(each, np.float32) for each in zip(*found, strict=True))
    used = np.flatnonzero(np.bincount(labels))
    colour = _noise_power(spectra, patch, 0.5)
    return Mixture(patch, axes, counts[used], moments[used], variances, directions, whiten, colour)


def _noise_power(spectra: Array, patch: Shape, power: float) -> Array:
    """A power of the noise's covariance over a patch of all channels, padded to whole vectors."""
    area = math.prod(patch)
    matrix = np.eye(whole_lanes(len(spectra) * area))
    for channel, spectrum in enumerate(spectra):
        own = slice(channel * area, (channel + 1) * area)
        matrix[own, own] = covariance(spectrum, patch, power)
    return matrix


def _signal_variances(values: Array, aspect: float) -> Array:
    """What sample eigenvalues say of the signal, with ``aspect`` dimensions per sample.

    Pure noise reaches (1 + √aspect)². Above that, this undoes most of a spiked covariance's bias.
    Callers halve the aspect, because later passes can remove noise but cannot bring detail back.
    """
    excess = np.maximum(values - 1 - aspect, 2 * math.sqrt(aspect))
    return np.sqrt(np.maximum(excess**2 - 4 * aspect, 0))


def _first_labels(points: Array, components: int, rng: np.random.Generator) -> Array:
    """Start from the flattest patches, and three bands of contrast that are split by direction."""
    labels = np.zeros(len(points), np.uint8)
    order = np.argsort(np.einsum("ij,ij->i", points, points))
    bands = np.array_split(order[len(order) * 3 // 10 :], 3)
    for band, names in zip(bands, np.array_split(np.arange(1, components), 3), strict=True):
        if len(names):
            seeds = points[rng.choice(band, len(names))]
            seeds /= np.linalg.norm(seeds, axis=1, keepdims=True) + 1e-9
            labels[band] = names[np.abs(points[band] @ seeds.T).argmax(axis=1)]
    return labels


def _moments(points: Array, labels: Array) -> tuple[Array, Array]:
    """The M step. A prior worth a few patches of pure noise keeps small components regular."""
    parts = _split(points, labels)
    counts = np.array([len(part) for part in parts])
    sums = np.array([_gram(part)[:AXES, :AXES] for part in parts])
    ridge = AXES + 1e-5 * np.trace(sums, axis1=1, axis2=2)  # the second term outweighs rounding
    return counts, (sums + ridge[:, None, None] * np.eye(AXES)) / (counts + AXES)[:, None, None]


def _split(items: Array, labels: Array) -> list[Array]:
    """The items of each label that has any."""
    ordered, ends = sort_by_label(items, labels, 0)
    return [part for part in np.split(ordered, ends[1:-1]) if len(part)]


def _gram(rows: Array) -> Array:
    out = aligned_zeros(rows.shape[1], rows.shape[1])
    multiply(rows, TRANSPOSED, rows, out)
    return out.astype(np.float64)
