"""Gibbs sampling of a plane of spins whose prior also scores every 3×3 window.

p(x) ∝ exp(Σ field[i]·x[i] + Σ_edges J·x[i]·x[j] + Σ_windows score[pattern of the window])

Each site keeps the pull of its neighbours, which only a flip nearby changes. Flips are rare and lie
along outlines, so a sweep visits just the sites in doubt and costs little for so wide a prior.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset
from mrf.runtime.jit import at, inline, kernel, reducing_kernel
from mrf.runtime.vector_math import tanh32

SITES = 9
PATTERNS = 1 << SITES
"""Bit k of a pattern is the window's k-th pixel. `PATTERNS` is added where it is not whole."""

_BORDER = 4  # wider than any edge is long
_SURE = np.float32(1 / 400)  # a site less likely than this to flip is not worth a visit
_SWEEPS = 4  # between two searches for the sites in doubt
_VISITS = 1 << 23  # to a kernel call, which Ctrl-C cannot stop
_FEW = 32  # sites that are tested at once, in vectors, before any is tested alone
_RUN = 1024  # sites whose sums stay in the fastest cache


class Plane(NamedTuple):
    """The padded image as one line. A spin is ±1, or 0 where a site takes no part."""

    spins: Array
    field: Array
    pull: Array
    """Half the prior log odds of each site, given its neighbours."""
    patterns: Array
    """Of the window centred on each site."""
    edges: Array
    """The step along each offset."""
    window: Array
    """The steps from a window's centre to its pixels."""


class PatternChain:
    """A chain that starts from ``labels``. Call `use` before `run`."""

    def __init__(
        self,
        field: Array,
        labels: Array,
        mask: Array | None,
        offsets: tuple[Offset, ...],
        rng: np.random.Generator,
    ) -> None:
        spins = np.where(np.isinf(field), field > 0, labels > 0).view(np.int8) * 2 - 1
        spins = np.pad(spins if mask is None else spins * mask, _BORDER)
        self._shape, self._rng = spins.shape, rng
        self.plane = Plane(
            spins.ravel(),
            np.pad(field.astype(np.float32, copy=False), _BORDER).ravel(),
            np.zeros(spins.size, np.float32),
            np.zeros(spins.size, np.uint16),
            np.array(offsets) @ (spins.shape[1], 1),
            (np.arange(-1, 2)[:, None] * spins.shape[1] + np.arange(-1, 2)).ravel(),
        )
        _read_patterns(self.plane)

    def use(self, couplings: Array, scores: Array) -> None:
        """Set the prior: a coupling for each offset, and a score for each pattern."""
        patterns, bits = np.arange(PATTERNS)[:, None], 1 << np.arange(SITES)
        pulls = np.zeros((2 * PATTERNS, SITES), np.float32)
        pulls[:PATTERNS] = (scores[patterns | bits] - scores[patterns & ~bits]) / 2
        self._prior = couplings.astype(np.float32), pulls
        _add_up_pulls(self.plane, *self._prior)

    def run(self, sweeps: int) -> Array:
        """Sweep, and return the mean conditional probability of each pixel's being bright."""
        size, searches = len(self.plane.spins), -(-sweeps // _SWEEPS)
        totals, doubtful = np.zeros(size, np.float32), np.empty(size, np.uint32)
        at_once = max(1, _VISITS // (_SWEEPS * size))
        for done in range(0, searches, at_once):
            count = min(at_once, searches - done)
            _sweep(self.plane, *self._prior, self._rng, count, doubtful, totals)
        totals /= 2 * searches
        totals += 0.5
        return self.unpadded(totals)

    def unpadded(self, line: Array) -> Array:
        return line.reshape(self._shape)[_BORDER:-_BORDER, _BORDER:-_BORDER]


@kernel
def _read_patterns(plane: Plane) -> None:
    spins, patterns, edge = plane.spins, plane.patterns, plane.window[-1]
    for bit in range(SITES):
        step = plane.window[bit]
        for site in range(edge, len(spins) - edge):
            spin = spins[at(site + step)]
            patterns[at(site)] |= (spin > 0) << bit | (spin == 0) << SITES


@kernel
def _add_up_pulls(plane: Plane, couplings: Array, pulls: Array) -> None:
    spins, pull, patterns = plane.spins, plane.pull, plane.patterns
    edge = (_BORDER - 1) * plane.window[-1]
    for start in range(edge, len(spins) - edge, _RUN):
        count = min(_RUN, len(spins) - edge - start)
        for i in range(count):
            total = np.float32(0)
            for bit in range(SITES):
                total += pulls[patterns[at(start + i - plane.window[bit])], bit]
            pull[at(start + i)] = total
        for index in range(len(couplings)):
            step, coupling = plane.edges[index], couplings[index]
            for i in range(count):
                pair = np.int8(spins[at(start + i + step)] + spins[at(start + i - step)])
                pull[at(start + i)] += coupling * np.float32(pair)


@reducing_kernel
def _sweep(
    plane: Plane,
    couplings: Array,
    pulls: Array,
    rng: np.random.Generator,
    searches: int,
    doubtful: Array,
    totals: Array,
) -> None:
    spins, field, pull = plane.spins, plane.field, plane.pull
    for _ in range(searches):
        # Sure sites must flip now and then too, or outlines would freeze. Their small chances are
        # added up, and the one that passes a random wait flips.
        count, wait = 0, -np.log(1 - rng.random())
        for start in range(0, len(spins) - _FEW, _FEW):
            any_doubt, hazard = False, np.float32(0)
            for i in range(_FEW):
                mean = tanh32(field[at(start + i)] + pull[at(start + i)])
                totals[at(start + i)] += mean
                chance = _flip_chance(spins[at(start + i)], mean)
                any_doubt |= bool(chance > _SURE)
                hazard += np.float32(0) if chance > _SURE else chance
            if not any_doubt and _SWEEPS * hazard < wait:
                wait -= _SWEEPS * hazard
                continue
            for site in range(start, start + _FEW):
                chance = _flip_chance(spins[at(site)], tanh32(field[at(site)] + pull[at(site)]))
                wait -= 0 if chance > _SURE else _SWEEPS * chance
                doubtful[at(count)] = site
                count += (chance > _SURE) | (wait < 0)
                if wait < 0:
                    _flip(plane, couplings, pulls, site)
                    wait = -np.log(1 - rng.random())
        for _ in range(_SWEEPS):
            for index in range(count):
                here = int(np.intp(doubtful[index]))
                mean = tanh32(field[at(here)] + pull[at(here)])
                if rng.random() < _flip_chance(spins[at(here)], mean):
                    _flip(plane, couplings, pulls, here)


@inline
def _flip_chance(spin: np.int8, mean: np.float32) -> np.float32:
    return np.float32(0.5) * np.float32(spin) * (np.float32(spin) - mean)


@inline
def _flip(plane: Plane, couplings: Array, pulls: Array, site: int) -> None:
    spins, _, pull, patterns, edges, window = plane
    spins[at(site)] = -spins[at(site)]
    change = np.float32(2 * spins[at(site)])
    for index in range(len(edges)):
        pull[at(site + edges[index])] += change * couplings[index]
        pull[at(site - edges[index])] += change * couplings[index]
    for bit in range(SITES):
        centre = site - window[bit]
        old = patterns[at(centre)]
        patterns[at(centre)] = new = old ^ (1 << bit)
        for row in range(3):
            first = centre + window[3 * row]
            for column in range(3):
                other = 3 * row + column
                pull[at(first + column)] += pulls[at(new), other] - pulls[old, other]
