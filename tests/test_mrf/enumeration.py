"""The oracle: plain enumeration, written from the definition and sharing no code with `mrf`."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

import mrf


class Truth(NamedTuple):
    states: np.ndarray  # every labelling, -1 outside the mask
    energies: np.ndarray
    log_z: float
    marginals: np.ndarray  # in the shape that a Result has them

    @property
    def probabilities(self):
        return np.exp(-self.energies - self.log_z)


def sites(model):
    return [site for site in np.ndindex(model.shape) if model.mask is None or model.mask[site]]


def edges(model):
    """Each edge once, as (site, site, coupling)."""
    present = set(sites(model))
    for offset, coupling in zip(model.offsets, model.coupling, strict=True):
        for site in sorted(present):
            other = tuple(np.add(site, offset).tolist())
            if other in present:
                yield site, other, float(np.broadcast_to(coupling, model.shape)[site])


def site_terms(model):
    """The exponent's term for each site and label."""
    if isinstance(model, mrf.Potts):
        return model.log_likelihood.astype(float)
    terms = np.stack([-model.field, model.field], axis=-1).astype(float)
    return np.where(terms == np.inf, 0.0, terms)


def energies(model, states):
    """The energy of each labelling along the first axis."""
    terms, disagreeing = site_terms(model), (-1.0 if isinstance(model, mrf.Ising) else 0.0)
    total = np.zeros(len(states))
    for site in sites(model):
        total -= terms[site][states[:, *site]]
    for one, other, coupling in edges(model):
        total -= coupling * np.where(states[:, *one] == states[:, *other], 1.0, disagreeing)
    return total


def enumerate_model(model):
    free = sites(model)
    choices = np.array(list(itertools.product(range(model.n_labels), repeat=len(free))))
    states = np.full((len(choices), *model.shape), -1, dtype=np.int8)
    for column, site in enumerate(free):
        states[:, *site] = choices[:, column]
    energy = energies(model, states)
    log_z = logsumexp(-energy)
    weights = np.exp(-energy - log_z)
    marginals = np.stack(
        [np.tensordot(weights, states == label, 1) for label in range(model.n_labels)], axis=-1
    )
    return Truth(
        states, energy, log_z, marginals[..., 1] if isinstance(model, mrf.Ising) else marginals
    )


def random_model(seed, n_labels=None, strength=0.4, attractive=False):
    """A small model with a random shape, stencil, couplings, mask and pins; Ising by default."""
    rng = np.random.default_rng(seed)
    shapes = [(1,), (7,), (1, 1), (1, 6), (2, 3), (4, 2), (2, 2, 2), (2, 1, 3)]
    if n_labels in (None, 2):
        shapes += [(3, 4), (4, 3), (6, 2), (2, 3, 2), (12,)]
    shape = shapes[seed % len(shapes)]
    directions = [
        d for d in itertools.product(range(-2, 3), repeat=len(shape)) if d > (0,) * len(d)
    ]
    rng.shuffle(directions)
    directions.sort(key=lambda d: np.abs(d).sum() + 1.5 * rng.random())
    offsets = [np.multiply(d, rng.choice([-1, 1])) for d in directions[: rng.integers(1, 6)]]
    low = 0.0 if attractive else -strength
    coupling = [rng.uniform(low, strength, shape if rng.random() < 0.4 else None) for _ in offsets]
    mask = rng.random(shape) < 0.8 if rng.random() < 0.4 else None
    pinned = rng.random(shape) < (0.2 if rng.random() < 0.4 else 0.0)
    if n_labels is None:
        field = rng.normal(0, 0.7, shape)
        field[pinned] *= np.inf
        return mrf.Ising(field, coupling, offsets=offsets, mask=mask)
    log_likelihood = rng.normal(0, 1.0, (*shape, n_labels))
    log_likelihood[pinned, rng.integers(n_labels)] = -np.inf
    return mrf.Potts(log_likelihood, coupling, offsets=offsets, mask=mask)
