"""A model as a plain graph on the sites that have a choice, which both exact methods sum over."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.lattice import Lattice
from mrf.models import Ising, Model
from mrf.runtime.jit import inline
from mrf.summation.answers import ExactResult


class Links(NamedTuple):
    """The edges between free sites, which are numbered from 0."""

    one: Array
    other: Array
    coupling: Array
    """A Potts J, never zero."""


class Sums(NamedTuple):
    """What a method finds, with one row a free site. ``log_z`` lacks the graph's constant."""

    log_z: float
    marginals: Array
    most_probable: Array
    samples: Array | None = None


@inline
def penalty(coupling: float, same: bool) -> float:
    """An edge's term, less its best value, so that a satisfied edge adds no rounding error."""
    return min(coupling if same else -coupling, 0.0)


def free_sites(model: Model) -> Array:
    """True where a site takes part and has more than one allowed label."""
    if isinstance(model, Ising):
        free = np.isfinite(model.field)
    elif model.log_likelihood.min() > -np.inf:
        free = np.ones(model.shape, bool)
    else:
        free = np.count_nonzero(model.log_likelihood > -np.inf, axis=-1) > 1
    return free if model.mask is None else free & model.mask


def links_between(free: Array, lattice: Lattice, scale: float = 1.0) -> Links:
    numbers = np.cumsum(free, dtype=np.int32).reshape(free.shape) - 1
    parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
    for edges in lattice.edges():
        real = free[edges.source] & free[edges.target] & (edges.coupling != 0)
        coupling = np.broadcast_to(edges.coupling, real.shape)[real] * np.float64(scale)
        parts.append((numbers[edges.source][real], numbers[edges.target][real], coupling))
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class FreeGraph:
    """The exponent is ``constant`` + Σ scores[i, x[i]] + Σ_links `penalty`. No term is above 0."""

    model: Model
    free: Array
    pinned_labels: Array
    scores: Array
    links: Links
    constant: float

    @classmethod
    @np.errstate(over="ignore")  # a gap beyond the largest float excludes the label
    def of(cls, model: Model, free: Array) -> "FreeGraph":
        if isinstance(model, Ising):
            scale = 2.0
            terms = np.stack([-model.field, model.field], axis=-1, dtype=np.float64)
            terms[terms == np.inf] = 0
        else:
            scale = 1.0
            terms = model.log_likelihood.astype(np.float64)
        labels = terms.argmax(axis=-1).astype(np.int8)
        best = terms.max(axis=-1)
        constant = best.sum()
        fields = np.zeros_like(terms)
        for edges in model.lattice.edges():
            coupling = np.broadcast_to(edges.coupling, labels[edges.source].shape).astype(float)
            constant += np.sum(np.abs(coupling) if scale == 2 else np.maximum(coupling, 0))
            coupling *= scale
            same = labels[edges.source] == labels[edges.target]
            constant += _penalties(coupling, same)[~free[edges.source] & ~free[edges.target]].sum()
            for here, there in ((edges.source, edges.target), (edges.target, edges.source)):
                held = free[here] & ~free[there]
                same = labels[there][held][:, None] == np.arange(model.n_labels)
                fields[here][held] += _penalties(coupling[held][:, None], same)
        # The fields from pinned neighbours can be huge and cancel, so they are summed first.
        fields = fields[free]
        scores = (terms - best[..., None])[free]
        constant += _lower_to_zero(fields)
        scores += fields
        constant += _lower_to_zero(scores)
        if model.mask is not None:
            labels[~model.mask] = -1
        links = links_between(free, model.lattice, scale)
        return cls(model, free, labels, scores, links, float(constant))

    def result(self, sums: Sums) -> ExactResult:
        """Put the answers for the free sites back on the lattice."""
        marginals = (self.pinned_labels[..., None] == np.arange(self.model.n_labels)).astype(float)
        marginals[self.free] = sums.marginals / sums.marginals.sum(axis=1, keepdims=True)
        return ExactResult(
            labels=self._images(sums.marginals.argmax(axis=1)),
            marginals=marginals[..., 1].copy() if isinstance(self.model, Ising) else marginals,
            log_z=sums.log_z + self.constant,
            converged=True,
            most_probable=self._images(sums.most_probable),
            samples=None if sums.samples is None else self._images(sums.samples.T),
        )

    def _images(self, labels: Array) -> Array:
        images = np.broadcast_to(self.pinned_labels, labels.shape[:-1] + self.free.shape).copy()
        images[..., self.free] = labels
        return images


def _penalties(couplings: Array, same: Array) -> Array:
    return np.minimum(np.where(same, couplings, -couplings), 0)


def _lower_to_zero(scores: Array) -> float:
    """Subtract each row's best score in place, and return their sum."""
    best = scores.max(axis=1, keepdims=True)
    scores -= best
    return float(best.sum())
