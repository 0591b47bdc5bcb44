"""A vectorised head start: let the excess diffuse, so that noise of opposite signs cancels."""

from mrf.checks import Array
from mrf.maxflow.network import Network
from mrf.runtime.jit import at, inline, kernel


@kernel
def diffuse(network: Network, start: int, stop: int, rates: Array) -> None:
    """For each rate, move that share of the difference in excess along each edge of a span."""
    excess, residual = network.excess, network.residual
    for rate in rates:
        for arc in range(0, len(network.steps), 2):
            step = network.steps[arc]
            forward, backward = residual[arc], residual[arc + 1]
            for parity in range(2):
                if step == 1:
                    for pair in range((stop - start - parity) // 2):
                        _exchange(excess, forward, backward, start + parity + 2 * pair, 1, rate)
                    continue
                for run in range(start + parity * step, stop - step, 2 * step):
                    for index in range(min(step, stop - step - run)):
                        _exchange(excess, forward, backward, run + index, step, rate)


@inline
def _exchange(
    excess: Array, forward: Array, backward: Array, node: int, step: int, rate: float
) -> None:
    here, there = at(node), at(node + step)
    mine, theirs, ahead, behind = excess[here], excess[there], forward[here], backward[there]
    flow = min(max(rate * (mine - theirs), -behind), ahead)
    excess[here], excess[there] = mine - flow, theirs + flow
    forward[here], backward[there] = ahead - flow, behind + flow
