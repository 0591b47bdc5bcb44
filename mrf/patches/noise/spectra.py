"""The cosine spectra of patches, in bands. White noise has the same energy in every band."""

import functools
import math

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.patches.kernels.cliques import cliques_of, gather
from mrf.patches.kernels.matrices import AS_IS, multiply, whole_rows
from mrf.runtime.vectors import aligned_copy, aligned_zeros, whole_lanes

MEAN, LOW, MIDDLE, HIGH = range(4)
_HIGH_SHARE, _MIDDLE_SHARE = 0.35, 0.25  # of a patch's frequencies


class Spectra:
    """Some patches of one shape, and their energy at low and at high frequencies."""

    def __init__(self, patch: Shape, shape: Shape, corners: Array) -> None:
        self.area, self.corners, self.cliques = math.prod(patch), corners, cliques_of(patch, shape)
        self.patch, self.basis = patch, _cosine_basis(patch)
        self.first_high = self.area - max(1, round(_HIGH_SHARE * (self.area - 1)))
        self.first_middle = self.first_high - round(_MIDDLE_SHARE * (self.area - 1))

    def pixels(self, plane: Array) -> Array:
        rows = aligned_zeros(whole_rows(len(self.corners)), len(self.basis))
        gather(aligned_copy(plane.reshape(1, -1)), self.corners, self.cliques, rows)
        return rows

    def split(self, pixels: Array) -> list[Array]:
        """Each patch's mean, and its low, middle and high cosine coefficients."""
        terms = aligned_zeros(*pixels.shape)
        multiply(pixels, AS_IS, self.basis, terms)
        cuts = [1, self.first_middle, self.first_high]
        return np.split(terms[: len(self.corners), : self.area], cuts, axis=1)

    def bands(self, plane: Array) -> list[Array]:
        return self.split(self.pixels(plane))


def noise_correlation(planes: Array, spectra: Spectra) -> Array:
    """How the noise of the channels goes together, seen where they are all flat."""
    _, lows, _, highs = zip(*map(spectra.bands, planes), strict=True)
    roughness = np.sum([energy(low) for low in lows], axis=0)
    flat = np.argsort(roughness)[: max(1, len(roughness) // 2)]
    terms = np.array([high[flat].ravel() for high in highs], np.float64)
    moment = terms @ terms.T + 1e-3 * terms.shape[1] * np.eye(len(planes))
    scale = np.sqrt(np.diag(moment))
    return moment / np.outer(scale, scale)


def energy(terms: Array) -> Array:
    """The mean square of each row."""
    return np.einsum("ij,ij->i", terms, terms) / max(terms.shape[1], 1)


@functools.lru_cache(16)
def _cosine_basis(patch: Shape) -> Array:
    """A column that takes the mean, then orthonormal ones of rising frequency."""
    factors = [np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(n)) / n) for n in patch]
    basis = functools.reduce(np.kron, factors)
    frequency = functools.reduce(np.add.outer, (np.arange(n) / n for n in patch)).ravel()
    basis = (basis / np.linalg.norm(basis, axis=0))[:, np.argsort(frequency, kind="stable")]
    basis[:, 0] = 1 / len(basis)
    return aligned_copy(np.pad(basis, (0, whole_lanes(len(basis)) - len(basis))))
