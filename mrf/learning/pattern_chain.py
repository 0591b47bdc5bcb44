"""Gibbs sampling of a plane of spins whose prior also scores every 3×3 window.

p(x) ∝ exp(Σ field[i]·x[i] + Σ_edges J·x[i]·x[j] + Σ_windows score[pattern of the window])

Each site keeps the pull of its neighbours, which only a flip nearby changes. A sweep is an exact
raster scan: it multiplies the sites' probabilities of staying, and flips the site at which the
product falls below a uniform draw. Flips are rare, so most blocks of sites pass in one step.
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

_REACH = 3  # of the longest edge, along either axis
_BORDER = _REACH + 1
_THINNING = 4  # sweeps between two additions to the marginals
_VISITS = 1 << 23  # to a kernel call, which Ctrl-C cannot stop
_BLOCK = 32  # sites that are tested at once, in vectors, before any is tested alone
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
        size = len(self.plane.spins)
        totals = np.zeros(size, np.float32)
        block_stays = np.zeros(size // _BLOCK + 1, np.float32)
        stays = np.empty(_BLOCK, np.float32)
        at_once = _THINNING * max(1, _VISITS // (_THINNING * size))
        for done in range(0, sweeps, at_once):
            count = min(at_once, sweeps - done)
            _sweep(self.plane, *self._prior, self._rng, count, block_stays, stays, totals)
        totals /= 2 * -(-sweeps // _THINNING)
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
    sweeps: int,
    block_stays: Array,
    stays: Array,
    totals: Array,
) -> None:
    """``block_stays`` holds each block's probability of having no flip, or 0 if it is not known."""
    spins, field, pull = plane.spins, plane.field, plane.pull
    width = plane.window[-2]
    unflipped = 1.0
    draw = rng.random()
    for sweep in range(sweeps):
        is_counted = sweep % _THINNING == 0
        for block in range(len(spins) // _BLOCK):
            start = block * _BLOCK
            if is_counted:
                for i in range(_BLOCK):
                    totals[at(start + i)] += tanh32(field[at(start + i)] + pull[at(start + i)])
            visited = 0
            while visited < _BLOCK and unflipped * block_stays[block] <= draw:
                product = np.float32(1)
                for i in range(_BLOCK):
                    mean = tanh32(field[at(start + i)] + pull[at(start + i)])
                    stays[i] = np.float32(1) - _flip_chance(spins[at(start + i)], mean)
                    product *= stays[i]
                if visited == 0:
                    block_stays[block] = product
                    if unflipped * product > draw:
                        break
                while visited < _BLOCK and unflipped > draw:
                    unflipped *= stays[at(visited)]
                    visited += 1
                if unflipped <= draw:
                    site = start + visited - 1
                    _flip(plane, couplings, pulls, site)
                    for row in range(-_REACH, _REACH + 1):
                        block_stays[at(site + row * width - _REACH) // at(_BLOCK)] = 0
                        block_stays[at(site + row * width + _REACH) // at(_BLOCK)] = 0
                    unflipped = 1.0
                    draw = rng.random()
            if visited == 0:
                unflipped *= block_stays[block]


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
