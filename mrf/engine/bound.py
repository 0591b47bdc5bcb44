"""The mean-field lower bound on log Z: the entropy of independent sites, less their mean energy.

It is summed in double precision from the model as given, so it bounds that model's log Z.
"""

import numpy as np

from mrf.checks import Array
from mrf.models import Ising, Model
from mrf.runtime.jit import at, reducing_kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vector_math import log64


def mean_field_bound(model: Model, marginals: Array) -> float:
    """The bound for float32 marginals that are 0 outside the mask, as a `Result` has them."""
    if isinstance(model, Ising):
        field = model.field.reshape(-1)
        probabilities = marginals.reshape(-1)
        total = sum(
            parallel_spans(lambda *span: _spin_terms(field, probabilities, *span), field.size)
        )
        return float(total + _edge_terms(model, marginals, 2.0, -1.0))
    by_site = model.log_likelihood.reshape(-1, model.n_labels)
    by_label = np.ascontiguousarray(np.moveaxis(marginals, -1, 0))
    flat = by_label.reshape(model.n_labels, -1)
    total = sum(parallel_spans(lambda *span: _label_terms(by_site, flat, *span), len(by_site)))
    return float(total + sum(_edge_terms(model, channel, 1.0, 0.0) for channel in by_label))


def _edge_terms(model: Model, probabilities: Array, scale: float, shift: float) -> float:
    """Σ J·s[i]·s[j] over the edges, where s = probabilities · scale + shift."""
    shape = (1,) * (3 - probabilities.ndim) + probabilities.shape
    pitches = np.array([shape[1] * shape[2], shape[2], 1])[-probabilities.ndim :]
    total = 0.0
    for edges in model.lattice.edges():
        ends = (
            int(pitches @ [part.start for part in edges.source]),
            int(pitches @ [part.start for part in edges.target]),
        )
        box = (1,) * (3 - probabilities.ndim) + probabilities[edges.source].shape
        # A single coupling is a row of one value that every row of edges reads.
        varies = isinstance(edges.coupling, np.ndarray)
        weights = np.array(edges.coupling if varies else np.full(box[2], edges.coupling), float)
        rest = weights.reshape(-1), box[2] * varies, scale, shift, ends, shape, box
        total += _pair_sum(probabilities.reshape(-1), *rest)
    return total


@reducing_kernel
def _spin_terms(field: Array, probabilities: Array, low: int, high: int) -> float:
    total = 0.0
    for site in range(low, high):
        h = np.float64(field[at(site)])
        p = np.float64(probabilities[at(site)])
        own = h * (2 * p - 1) if abs(h) < np.inf else 0.0
        total += own - p * log64(p) - (1 - p) * log64(1 - p)
    return total


@reducing_kernel
def _label_terms(by_site: Array, by_label: Array, low: int, high: int) -> float:
    total = 0.0
    # Renormalise: a large log-likelihood would magnify the rounding error in a site's total.
    mass = np.full(high - low, 1e-300)
    for label in range(len(by_label)):
        for i in range(high - low):
            mass[i] += by_label[at(label), at(low + i)]
    for label in range(len(by_label)):
        for i in range(high - low):
            p = by_label[at(label), at(low + i)] / mass[i]
            term = p * (by_site[at(low + i), at(label)] - log64(p))
            total += term if p > 0 else 0.0
    return total


@reducing_kernel
def _pair_sum(
    probabilities: Array,
    weights: Array,
    weight_pitch: int,
    scale: float,
    shift: float,
    ends: tuple[int, int],
    shape: tuple[int, int, int],
    box: tuple[int, int, int],
) -> float:
    total = 0.0
    for z in range(box[0]):
        for y in range(box[1]):
            row = (z * shape[1] + y) * shape[2]
            weight_row = (z * box[1] + y) * weight_pitch
            for x in range(box[2]):
                one = probabilities[at(ends[0] + row + x)] * scale + shift
                other = probabilities[at(ends[1] + row + x)] * scale + shift
                total += float(weights[at(weight_row + x)] * one * other)
    return total
