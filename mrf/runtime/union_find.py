"""What the kernels that join sites into connected pieces share."""

from mrf.checks import Array
from mrf.runtime.jit import at, inline


@inline
def root_of(parents: Array, site: int) -> int:
    """Follow the parents to a site that is its own, halving the path on the way."""
    while parents[at(site)] != site:
        parents[at(site)] = parents[at(parents[at(site)])]
        site = int(parents[at(site)])
    return site
