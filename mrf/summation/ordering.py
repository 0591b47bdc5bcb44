"""The order in which the transfer matrix sums sites out, and what that order costs.

After some sites are summed out, what remains of them is a table over the labels of the frontier:
the sites still to come that have a link to one already gone. It has K to that power entries.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.lattice import Lattice
from mrf.runtime.memory import memory_shortfall
from mrf.summation.answers import APPROXIMATIONS, IntractableError, roughly
from mrf.summation.graph import Links, links_between

MAX_TABLE = 1 << 23
MAX_TERMS = 1 << 37
MAX_SITE_VALUES = 1 << 22  # scores, or links, over all sites
WORKING_TABLES = 10  # the fewest that are held at once when they are largest
WINDOW = 1 << 15  # sites that are enough to show that a large model is too wide


class Order(NamedTuple):
    sites: Array
    """The free sites, in the order of the steps."""
    widths: Array
    """The frontier's size before each step, and after the last."""
    log_terms: float
    """ln of how many products one pass forms."""


def best_order(free: Array, links: Links, labels: int) -> Order:
    """The cheapest of a few orders. It is refused if even that is past the limits."""
    order = _cheapest(free, links, labels)
    width = int(order.widths.max())
    if width > _widest(labels):
        raise _too_wide(labels, width, "")
    if order.log_terms > math.log(MAX_TERMS):
        raise IntractableError(
            f"exact would add up {roughly(order.log_terms / math.log(10))} terms along this "
            f"strip, and its limit is {roughly(math.log10(MAX_TERMS))}; use {APPROXIMATIONS}"
        )
    if shortfall := memory_shortfall(8 * WORKING_TABLES * labels**width):
        raise IntractableError(f"exact would need {shortfall}; use {APPROXIMATIONS}")
    return order


def refuse_if_huge(free: Array, lattice: Lattice, labels: int) -> None:
    """Decline a large image from a look at one part, before anything of its size is built."""
    count = int(np.count_nonzero(free))
    if count <= WINDOW:
        return
    radius = int(WINDOW ** (1 / sum(size > 1 for size in free.shape))) // 2
    centre = np.unravel_index(np.flatnonzero(free)[count // 2], free.shape)
    part = tuple(slice(max(0, middle - radius), middle + radius) for middle in centre)
    couplings = tuple(
        each[part] if isinstance(each, np.ndarray) else each for each in lattice.couplings
    )
    links = links_between(free[part], Lattice(free[part].shape, lattice.offsets, couplings))
    if (width := int(_cheapest(free[part], links, labels).widths.max())) > _widest(labels):
        reach = max(abs(offset[np.argmax(free.shape)]) for offset in lattice.offsets)
        raise _too_wide(labels, max(width, reach * count // max(free.shape)), "about ")
    most = MAX_SITE_VALUES // max(labels, len(lattice.offsets))
    if count > most:
        raise IntractableError(
            f"exact takes {most:,} free sites with these labels and neighbours, to stay within "
            f"1 GB of memory, and this model has {count:,}; use {APPROXIMATIONS}"
        )


def _widest(labels: int) -> int:
    return max(width for width in range(64) if labels**width <= MAX_TABLE)


def _too_wide(labels: int, width: int, about: str) -> IntractableError:
    gigabytes = width * math.log10(labels) + math.log10(8e-9 * WORKING_TABLES)
    return IntractableError(
        f"exact would need tables of {about}{labels}^{width} terms, {roughly(gigabytes)} GB of "
        f"memory, as the model is {about}{width} sites across; with {labels} labels its limit is "
        f"{_widest(labels)} across. Use {APPROXIMATIONS}"
    )


def _cheapest(free: Array, links: Links, labels: int) -> Order:
    def rank(order: Order) -> tuple[int, float]:
        return max(int(order.widths.max()), _widest(labels)), order.log_terms

    best = min((_measured(sites, links, labels) for sites in _rasters(free)), key=rank)
    if best.log_terms < math.log(max(1 << 21, 1000 * len(best.sites))):
        return best  # the search would take longer than the sum
    others = (_measured(sites, links, labels) for sites in _wavefronts(free, links))
    return min(best, min(others, key=rank), key=rank)


def _rasters(free: Array) -> Iterator[Array]:
    numbers = np.cumsum(free, dtype=np.int32).reshape(free.shape) - 1
    for axes in itertools.permutations(range(free.ndim)):
        yield numbers.transpose(axes)[free.transpose(axes)]


def _wavefronts(free: Array, links: Links) -> Iterator[Array]:
    """Diagonals, which on a square are short but for the middle few, and breadth-first orders."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

    count = np.count_nonzero(free)
    ends = np.concatenate([links.one, links.other]), np.concatenate([links.other, links.one])
    adjacent = csr_array((np.ones(len(ends[0]), np.int8), ends), shape=(count, count))
    _, piece = connected_components(adjacent, directed=False)
    yield np.lexsort((np.argwhere(free).sum(axis=1), piece))
    for sites in _rasters(free):
        yield sites[np.argsort(piece[sites], kind="stable")]
    outward = reverse_cuthill_mckee(adjacent, symmetric_mode=True)
    yield from (outward, outward[::-1])


def _measured(sites: Array, links: Links, labels: int) -> Order:
    count = len(sites)
    earlier, later = link_steps(sites, links)
    joins = np.arange(count, dtype=np.int32)  # a site is on the frontier from this step to its own
    np.minimum.at(joins, later, earlier)
    widths = np.zeros(count + 1, np.int64)
    widths[1:] = np.cumsum(np.bincount(joins, minlength=count) - 1)
    widest = int(widths.max())
    relative = np.bincount(widths) @ float(labels) ** np.arange(-widest, 1)
    return Order(sites, widths, (widest + 1) * math.log(labels) + math.log(relative))


def link_steps(sites: Array, links: Links) -> tuple[Array, Array]:
    """For each link, the steps that sum out its two ends: the earlier, then the later."""
    step = np.empty(len(sites), np.int32)
    step[sites] = np.arange(len(sites))
    one = step[links.one]
    other = step[links.other]
    return np.minimum(one, other), np.maximum(one, other)
