"""The sum over every image, a block of images at a time.

Image number m gives site i the i-th digit of m in base K. The images of a block differ only in the
first few sites, the inner ones, so their exponents are one table plus a field on each inner site.
Every exponent is a fresh sum, so no rounding error is carried from image to image.
"""

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vector_math import exp64
from mrf.summation.graph import FreeGraph, Links, Sums, penalty

BLOCK = 1024
TERMS_PER_CALL = 1 << 22


def sum_all_images(graph: FreeGraph) -> Sums:
    sites, labels = graph.scores.shape
    inner = max(count for count in range(sites + 1) if labels**count <= BLOCK)
    one, other, coupling = graph.links
    links = Links(np.minimum(one, other), np.maximum(one, other), coupling)

    def sum_span(start: int, stop: int) -> tuple[float, int, float, Array]:
        marginals = np.zeros((sites, labels))
        largest, image, total = _sum_blocks(graph.scores, links, inner, start, stop, marginals)
        return largest, image, total, marginals

    blocks_per_call = max(1, TERMS_PER_CALL // labels**inner)
    parts = parallel_spans(sum_span, labels ** (sites - inner), blocks_per_call)
    largest, image, _, _ = max(parts, key=lambda part: part[0])
    shares = np.exp([part[0] - largest for part in parts])
    return Sums(
        log_z=float(largest + np.log(shares @ [part[2] for part in parts])),
        marginals=np.tensordot(shares, [part[3] for part in parts], 1),
        most_probable=image // labels ** np.arange(sites, dtype=np.int64) % labels,
    )


@kernel
def _sum_blocks(
    scores: Array, links: Links, inner: int, start: int, stop: int, marginals: Array
) -> tuple[float, int, float]:
    """The largest exponent, its image, and Z. Z and the marginals are over exp of that exponent."""
    sites, labels = scores.shape
    size = labels**inner
    own = np.zeros(size)
    exponents = np.zeros(size)
    inner_weights = np.zeros(size)
    fields = np.zeros((inner, labels))
    image = np.zeros(sites, np.int64)
    for entry in range(size):
        own[entry] = _exponent(scores, links, image, 0, inner)
        _next_image(image, 0, inner, labels)
    for site in range(inner, sites):
        image[site] = start // labels ** (site - inner) % labels

    largest = -np.inf
    best = 0
    total = 0.0
    for block in range(start, stop):
        exponents[0] = _exponent(scores, links, image, inner, sites)
        _add_outer_links(links, image, fields, exponents)
        higher = False
        for entry in range(size):
            exponents[entry] += own[entry]
            higher |= exponents[entry] > largest
        if higher:
            previous = largest
            for entry in range(size):
                if exponents[entry] > largest:
                    largest = exponents[entry]
                    best = block * size + entry
            shrink = np.exp(previous - largest)
            total *= shrink
            _scale(inner_weights, shrink)
            _scale(marginals.reshape(-1), shrink)
        weight = _add_weights(exponents, largest, inner_weights)
        total += weight
        for site in range(inner, sites):
            marginals[site, image[site]] += weight
        _next_image(image, inner, sites, labels)

    for entry in range(size):
        for site in range(inner):
            marginals[site, image[site]] += inner_weights[entry]
        _next_image(image, 0, inner, labels)
    return largest, best, total


@inline
def _exponent(scores: Array, links: Links, image: Array, first: int, last: int) -> float:
    """The terms that involve only the sites ``first:last``."""
    total = 0.0
    for site in range(first, last):
        total += scores[site, image[site]]
    for link in range(len(links.one)):
        one = links.one[link]
        other = links.other[link]
        if first <= one and other < last:
            total += penalty(links.coupling[link], image[one] == image[other])
    return total


@inline
def _add_outer_links(links: Links, image: Array, fields: Array, exponents: Array) -> None:
    """Grow ``exponents[0]`` into a whole block by adding the links from outer to inner sites."""
    inner, labels = fields.shape
    fields[:] = 0
    for link in range(len(links.one)):
        one = links.one[link]
        other = links.other[link]
        for label in range(labels if one < inner <= other else 0):
            fields[one, label] += penalty(links.coupling[link], label == image[other])
    size = 1
    for site in range(inner):
        for label in range(1, labels):
            field = fields[site, label]
            for entry in range(size):
                exponents[at(label * size + entry)] = exponents[entry] + field
        field = fields[site, 0]
        for entry in range(size):
            exponents[entry] += field
        size *= labels


@inline
def _add_weights(exponents: Array, largest: float, sums: Array) -> float:
    """Turn exponents into weights, add them to ``sums``, and return their total."""
    size = len(exponents)
    for entry in range(size):
        exponents[entry] = exp64(exponents[entry] - largest)
        sums[entry] += exponents[entry]
    while size > 1:  # pairwise summation vectorises, where a running total would not
        half = size // 2
        size -= half
        for entry in range(half):
            exponents[entry] += exponents[at(size + entry)]
    return exponents[0]


@inline
def _next_image(image: Array, first: int, last: int, labels: int) -> None:
    for site in range(first, last):
        image[site] += 1
        if image[site] < labels:
            return
        image[site] = 0


@inline
def _scale(values: Array, factor: float) -> None:
    for entry in range(len(values)):
        values[entry] *= factor
