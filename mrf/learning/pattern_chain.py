"""Sampling a plane of spins whose prior also scores every 3×3 window.

p(x) ∝ exp(Σ field[i]·x[i] + Σ_edges J·x[i]·x[j] + Σ_windows score[pattern of the window])

Each site keeps the local field of its neighbours, which only a flip nearby changes. There are two
scans. The Gibbs scan is exact: it multiplies the sites' probabilities of staying, and flips the
site at which the product falls below a uniform draw. The adaptive scan visits the uncertain sites,
and the others seldom. It understates the uncertainty by about 3%, but its labels have fewer errors.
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
_SURE = np.float32(1 / 400)  # the adaptive scan seldom visits a site less likely to flip
_THINNING = 4  # sweeps between two additions to the marginals, and two lists of uncertain sites
_VISITS = 1 << 23  # to a kernel call, which Ctrl-C cannot stop
_BLOCK = 32  # sites that are tested at once, in vectors, before any is tested alone
_RUN = 1024  # sites whose sums stay in the fastest cache


class Plane(NamedTuple):
    """The padded image as one line. A spin is ±1, or 0 where a site takes no part."""

    spins: Array
    field: Array
    local: Array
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
        exact: bool = False,
    ) -> None:
        self._exact = exact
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
        pattern_fields = np.zeros((2 * PATTERNS, SITES), np.float32)
        pattern_fields[:PATTERNS] = (scores[patterns | bits] - scores[patterns & ~bits]) / 2
        self._prior = couplings.astype(np.float32), pattern_fields
        _sum_local_fields(self.plane, *self._prior)

    def run(self, sweeps: int) -> Array:
        """Sweep, and return the mean conditional probability of each pixel's being bright."""
        size = len(self.plane.spins)
        totals = np.zeros(size, np.float32)
        at_once = _THINNING * max(1, _VISITS // (_THINNING * size))
        for done in range(0, sweeps, at_once):
            count = min(at_once, sweeps - done)
            if self._exact:
                stays = np.zeros(size // _BLOCK + 1, np.float32), np.empty(_BLOCK, np.float32)
                _gibbs_scan(self.plane, *self._prior, self._rng, count, *stays, totals)
            else:
                searches = -(-count // _THINNING)
                uncertain = np.empty(size, np.uint32)
                _adaptive_scan(self.plane, *self._prior, self._rng, searches, uncertain, totals)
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
def _sum_local_fields(plane: Plane, couplings: Array, pattern_fields: Array) -> None:
    spins, local, patterns = plane.spins, plane.local, plane.patterns
    edge = (_BORDER - 1) * plane.window[-1]
    for start in range(edge, len(spins) - edge, _RUN):
        count = min(_RUN, len(spins) - edge - start)
        for i in range(count):
            total = np.float32(0)
            for bit in range(SITES):
                total += pattern_fields[patterns[at(start + i - plane.window[bit])], bit]
            local[at(start + i)] = total
        for index in range(len(couplings)):
            step, coupling = plane.edges[index], couplings[index]
            for i in range(count):
                pair = np.int8(spins[at(start + i + step)] + spins[at(start + i - step)])
                local[at(start + i)] += coupling * np.float32(pair)


@reducing_kernel
def _gibbs_scan(
    plane: Plane,
    couplings: Array,
    pattern_fields: Array,
    rng: np.random.Generator,
    sweeps: int,
    block_stays: Array,
    stays: Array,
    totals: Array,
) -> None:
    """``block_stays`` holds each block's probability of having no flip, or 0 if it is not known."""
    spins, field, local = plane.spins, plane.field, plane.local
    width = plane.window[-2]
    unflipped = 1.0
    draw = rng.random()
    for sweep in range(sweeps):
        is_counted = sweep % _THINNING == 0
        for block in range(len(spins) // _BLOCK):
            start = block * _BLOCK
            if is_counted:
                for i in range(_BLOCK):
                    totals[at(start + i)] += tanh32(field[at(start + i)] + local[at(start + i)])
            visited = 0
            while visited < _BLOCK and unflipped * block_stays[block] <= draw:
                product = np.float32(1)
                for i in range(_BLOCK):
                    mean = tanh32(field[at(start + i)] + local[at(start + i)])
                    stays[i] = np.float32(1) - _flip_probability(spins[at(start + i)], mean)
                    product *= stays[i]
                if visited == 0:
                    block_stays[block] = product
                    if unflipped * product > draw:
                        break
                while visited < _BLOCK and unflipped > draw:
                    unflipped *= float(stays[at(visited)])
                    visited += 1
                if unflipped <= draw:
                    site = start + visited - 1
                    _flip(plane, couplings, pattern_fields, site)
                    for row in range(-_REACH, _REACH + 1):
                        block_stays[at(site + row * width - _REACH) // at(_BLOCK)] = 0
                        block_stays[at(site + row * width + _REACH) // at(_BLOCK)] = 0
                    unflipped = 1.0
                    draw = rng.random()
            if visited == 0:
                unflipped *= block_stays[block]


@reducing_kernel
def _adaptive_scan(
    plane: Plane,
    couplings: Array,
    pattern_fields: Array,
    rng: np.random.Generator,
    searches: int,
    uncertain: Array,
    totals: Array,
) -> None:
    spins, field, local = plane.spins, plane.field, plane.local
    for _ in range(searches):
        # Sure sites must flip now and then too, or outlines would freeze. Their probabilities are
        # added up, and the site at which the sum passes an exponential waiting time flips.
        count, wait = 0, -np.log(1 - rng.random())
        for start in range(0, len(spins) - _BLOCK, _BLOCK):
            any_uncertain, hazard = False, np.float32(0)
            for i in range(_BLOCK):
                mean = tanh32(field[at(start + i)] + local[at(start + i)])
                totals[at(start + i)] += mean
                probability = _flip_probability(spins[at(start + i)], mean)
                any_uncertain |= bool(probability > _SURE)
                hazard += np.float32(0) if probability > _SURE else probability
            if not any_uncertain and _THINNING * hazard < wait:
                wait -= _THINNING * hazard
                continue
            for site in range(start, start + _BLOCK):
                probability = _flip_probability(
                    spins[at(site)], tanh32(field[at(site)] + local[at(site)])
                )
                wait -= 0 if probability > _SURE else _THINNING * probability
                uncertain[at(count)] = site
                count += (probability > _SURE) | (wait < 0)
                if wait < 0:
                    _flip(plane, couplings, pattern_fields, site)
                    wait = -np.log(1 - rng.random())
        for _ in range(_THINNING):
            for index in range(count):
                here = int(np.intp(uncertain[index]))
                mean = tanh32(field[at(here)] + local[at(here)])
                if rng.random() < _flip_probability(spins[at(here)], mean):
                    _flip(plane, couplings, pattern_fields, here)


@inline
def _flip_probability(spin: np.int8, mean: np.float32) -> np.float32:
    return np.float32(0.5) * np.float32(spin) * (np.float32(spin) - mean)


@inline
def _flip(plane: Plane, couplings: Array, pattern_fields: Array, site: int) -> None:
    spins, _, local, patterns, edges, window = plane
    spins[at(site)] = -spins[at(site)]
    change = np.float32(2 * spins[at(site)])
    for index in range(len(edges)):
        local[at(site + edges[index])] += change * couplings[index]
        local[at(site - edges[index])] += change * couplings[index]
    for bit in range(SITES):
        centre = site - window[bit]
        old = patterns[at(centre)]
        patterns[at(centre)] = new = old ^ (1 << bit)
        for row in range(3):
            first = centre + window[3 * row]
            for column in range(3):
                other = 3 * row + column
                local[at(first + column)] += (
                    pattern_fields[at(new), other] - pattern_fields[old, other]
                )
