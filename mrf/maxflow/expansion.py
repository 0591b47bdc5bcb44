"""α-expansion (Boykov, Veksler and Zabih 2001): offer one label to every site at once, in turn."""

import itertools

import numpy as np

from mrf.checks import Array
from mrf.maxflow.cut import minimum_cut
from mrf.maxflow.network import Network, lattice_network, sample
from mrf.models import Potts
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans


def expand(model: Potts, start: Array) -> tuple[Array, int]:
    """From allowed labels, move until no move helps. Return the labels and the cycles begun."""
    scores = model.log_likelihood.reshape(-1, model.n_labels)
    some = sample(scores)
    network = lattice_network(model.lattice, some - some.max(axis=1, keepdims=True))
    couplings = network.residual[:, 0].copy()
    labels = np.zeros(len(network.excess), np.int8)
    network.sites(labels, model.shape)[...] = start

    def improved_by(label: int) -> bool:
        parallel_spans(
            lambda *span: _build_move(network, scores, couplings, labels, label, *span), len(scores)
        )
        switched = minimum_cut(network)
        switched &= labels != label
        gain, size = np.sum(
            parallel_spans(
                lambda *span: _gain(network, scores, couplings, labels, label, switched, *span),
                len(scores),
            ),
            axis=0,
        )
        if gain <= 0 or gain < 1e-12 * size:  # a tie could be traded back and forth for ever
            return False
        np.copyto(labels, label, where=switched)
        return True

    settled = 0  # a label that has just expanded cannot expand further
    for move in itertools.count():
        settled = 1 if improved_by(move % model.n_labels) else settled + 1
        if settled == model.n_labels:
            break
    return network.sites(labels, model.shape), move // model.n_labels + 1


@kernel
def _build_move(
    network: Network,
    scores: Array,
    couplings: Array,
    labels: Array,
    label: int,
    start: int,
    stop: int,
) -> None:
    """Set up, for a span of sites, the cut whose side 1 takes the label.

    An edge whose ends agree costs its coupling if only one end moves. One whose ends differ gains
    its coupling if both have the label afterwards. If one has it already, that is a unary term of
    the other. Otherwise J·a·b = J/2·(a + b − [a ≠ b]), for the indicators a and b of moving.
    """
    excess = network.excess
    residual = network.residual
    first = network.first
    for site in range(at(start), at(stop)):
        node = site + at(first)
        gain = np.float64(scores[site, at(label)]) - scores[site, at(labels[node])]
        excess[node] = min(max(gain, -network.largest_excess), network.largest_excess)

    none = np.float32(0)
    half = np.float32(0.5)
    whole = np.float32(1)
    for direction, step in enumerate(network.steps):
        for index in range(stop - start):
            node = at(first + start + index)
            before = at(first + start - step + index)
            after = at(first + start + step + index)
            mine = labels[node]
            previous = labels[before]
            following = labels[after]
            free = whole if mine != label else none
            back = whole if previous == label else none if previous == mine else half
            ahead = whole if following == label else none if following == mine else half
            coupling = free * couplings[direction, node]
            excess[node] += free * back * couplings[direction, before] + ahead * coupling
            residual[direction, 0, node] = residual[direction, 1, node] = (whole - ahead) * coupling


@kernel
def _gain(
    network: Network,
    scores: Array,
    couplings: Array,
    labels: Array,
    label: int,
    switched: Array,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """How far a span's switched sites lower the energy, and the summed size of the terms."""
    gain = size = 0.0
    for site in range(start, stop):
        node = network.first + site
        if not switched[at(node)]:
            continue
        mine = labels[node]
        term = np.float64(scores[site, label]) - scores[site, mine]
        gain += term
        size += abs(term)
        for direction, step in enumerate(network.steps):
            for edge, other in ((node, node + step), (node - step, node - step)):
                change = (switched[other] | (labels[other] == label)) - (labels[other] == mine)
                term = np.float64(couplings[direction, edge]) * change / (1 + switched[other])
                gain += term
                size += abs(term)
    return gain, size
