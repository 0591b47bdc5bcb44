"""A score for each 3×3 pattern, on top of the couplings, by stochastic EM.

Couplings alone cannot tell a thin line from a row of specks, or a straight outline from a ragged
one of the same length. Scores can, and the image itself shows which patterns it is made of.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset, box_offsets
from mrf.learning.newton import BoundedPrior
from mrf.learning.pattern_chain import PATTERNS, SITES, PatternChain, Plane
from mrf.learning.specks import least_speck_costs, speck_costs
from mrf.learning.stencil import edge_tensions, most_tension
from mrf.runtime.jit import at, reducing_kernel
from mrf.runtime.vector_math import tanh32

# Prior standard deviations. With twice these, an image with little outline is overfitted.
_COUPLING_STD = 0.05
_SHARED_STD = 0.3  # of what a pattern and its negative have in common
_OWN_STD = 0.2
_NARROWEST = 1 / 16  # of their variances; from nearer to zero they could not grow again
_LEAST_OUTLINE = 800  # edges, about six to a parameter; with fewer, couplings alone do better

_ROUNDS, _SWEEPS = 16, 4  # twice the rounds gain nothing
_CASES = 2500  # about this many sites, mostly ones that the prior gets wrong, make a Newton step
_LEAST_PROBABILITY = 0.002  # of any site's being read


@dataclass(frozen=True, eq=False)
class Patterns:
    """The prior that `PatternChain` samples."""

    offsets: tuple[Offset, ...]
    couplings: Array
    scores: Array
    exact: bool = False
    """Whether it is sampled by the Gibbs scan, and not by the adaptive one."""

    def marginals(
        self, field: Array, labels: Array, mask: Array | None, sweeps: int, rng: np.random.Generator
    ) -> Array:
        """P(bright) from a chain that starts at ``labels``."""
        chain = PatternChain(field, labels, mask, self.offsets, rng, self.exact)
        chain.use(self.couplings, self.scores)
        chain.run(sweeps // 4)
        return chain.run(sweeps)


def has_enough_outline(labels: Array, mask: Array | None) -> bool:
    """Whether patterns can be expected to do better than couplings alone."""
    steps = (np.diff(_spins(labels, mask), axis=axis) for axis in (0, 1))
    return sum(int(np.count_nonzero(abs(each) == 2)) for each in steps) >= _LEAST_OUTLINE


def _spins(labels: Array, mask: Array | None) -> Array:
    return np.where(True if mask is None else mask, labels * np.int8(2) - 1, 0)


def learn_patterns(
    field: Array,
    labels: Array,
    mask: Array | None,
    offsets: tuple[Offset, ...],
    couplings: Array,
    rng: np.random.Generator,
    exact: bool,
) -> Patterns:
    """Refine a pairwise prior, from labels drawn under it."""
    spins = _spins(labels, mask)
    kinds, usual = _prior(offsets)
    estimate = np.append(couplings, usual.mean[len(offsets) :])
    sizes = np.abs(field if mask is None else field[mask])
    chain = PatternChain(field, labels, mask, offsets, rng, exact)
    floors = usual.floors * most_tension(float(sizes.mean()))
    specks = least_speck_costs(spins, chain.unpadded(chain.plane.patterns))
    bounded = replace(usual, mean=estimate, floors=np.append(floors, specks - np.inf))
    most = 2 * (_CASES + int(_LEAST_PROBABILITY * field.size))
    cases, counts = np.empty((most, len(estimate)), np.float32), np.empty(most, np.float32)
    # Draws from weak data mostly repeat the prior, so it may widen only as the data are strong.
    signal = np.mean(np.tanh(sizes) ** 2)
    history, widest = [], 1 / max(1 - signal, 0.03)
    for done in range(_ROUNDS):
        if done == _ROUNDS // 2:  # any sooner, and thin lines that were lost could not grow back
            bounded = replace(bounded, floors=np.append(floors, specks))
        chain.use(estimate[: len(offsets)], estimate[kinds])
        chain.run(_SWEEPS)
        found = _read_cases(chain.plane, kinds, np.empty_like(chain.plane.local), cases, counts)
        estimate, determined = bounded.step(estimate, cases[:found], counts[:found])
        history.append(estimate)
        # The evidence sets the prior's width, by how badly couplings alone do (PRML 3.5.2).
        moved = estimate - bounded.mean
        width = np.clip(moved @ usual.precision @ moved / (determined + 1), _NARROWEST, widest)
        bounded = replace(bounded, precision=usual.precision / width)
    # Each round sees one random draw, so the last rounds are averaged.
    estimate = np.mean(history[_ROUNDS // 2 :], axis=0)
    return Patterns(offsets, estimate[: len(offsets)], estimate[kinds], exact)


@functools.cache
def _prior(offsets: tuple[Offset, ...]) -> tuple[Array, BoundedPrior]:
    """Each pattern's place among the parameters, which begin with the couplings; and their prior.

    Patterns that turn or mirror into each other share a score. The floors are for a tension of 1,
    and lack those of the specks, which come last.
    """
    couplings = len(offsets)
    bits = (np.arange(PATTERNS)[:, None] >> np.arange(SITES) & 1).reshape(-1, 3, 3)
    views = [np.rot90(side, turns, (1, 2)) for side in (bits, bits[:, ::-1]) for turns in range(4)]
    least = (np.reshape(views, (8, -1, SITES)) @ (1 << np.arange(SITES))).min(axis=0)
    firsts, kinds = np.unique(least, return_inverse=True)
    pairs = np.minimum(least, least[::-1])[firsts]  # the negatives stand in reverse order
    covariance = np.diag([_COUPLING_STD**2] * couplings + [_OWN_STD**2] * len(firsts))
    covariance[couplings:, couplings:] += _SHARED_STD**2 * (pairs[:, None] == pairs)
    outlines = np.hstack([edge_tensions(offsets), _window_tensions(kinds)])
    rows = np.vstack([-outlines, speck_costs(offsets, kinds)])
    floors = -np.ones(len(outlines))
    bounded = BoundedPrior(np.zeros(len(covariance)), np.linalg.inv(covariance), rows, floors)
    return couplings + kinds, bounded


def _window_tensions(kinds: Array) -> Array:
    """`edge_tensions` for the scores: the windows across an outline take the place of flat ones."""
    tensions = np.zeros((4, kinds.max() + 1))
    for row, normal in zip(tensions, np.array(box_offsets(2, 1)), strict=True):
        heights = normal @ (np.indices((3, 3)).reshape(2, SITES) - 1)
        for cut in range(heights.min(), heights.max()):
            row[kinds[(heights > cut) @ (1 << np.arange(SITES))]] -= 1 / 2
            row[kinds[[0, -1]]] += 1 / 4
        row /= np.linalg.norm(normal)
    return tensions


@reducing_kernel
def _read_cases(plane: Plane, kinds: Array, errors: Array, cases: Array, counts: Array) -> int:
    """Fill rows for `BoundedPrior.step`, and return how many.

    Only sites that the prior gets wrong move it, so each is read with a probability in proportion
    to its error, and is weighted by the inverse of that probability.
    """
    spins, _, local, patterns, edges, window = plane
    total = np.float32(1)
    for site in range(len(spins)):
        spin = np.float32(spins[site])
        errors[site] = spin * (spin - tanh32(local[site]))
        total += errors[site]
    found, due, rate = 0, 0.5, _CASES / total
    for site in range(len(spins)):
        probability = min(1.0, rate * errors[site] + _LEAST_PROBABILITY) if spins[site] else 0.0
        due += probability
        if due >= 1 and found < len(cases):
            due, counts[found] = due - 1, 1 / probability
            for index in range(cases.shape[1]):
                cases[found, index] = 0
            for index in range(len(edges)):
                pair = spins[at(site + edges[index])] + spins[at(site - edges[index])]
                cases[found, index] = 2 * spins[site] * pair
            for bit in range(SITES):
                pattern = patterns[at(site - window[bit])]
                if pattern < PATTERNS:
                    cases[found, kinds[pattern]] += 1
                    cases[found, kinds[pattern ^ (1 << bit)]] -= 1
            found += 1
    return found
