"""The stopping rule of the methods that iterate to a fixed point."""

from typing import Any

from mrf.engine.sweeper import Sweeper
from mrf.inference.common.watching import Watcher
from mrf.runtime.jit import Jitted

_WAVE = 8  # sweeps asked for at once, so that the engine can run them while the data is in cache


def iterate(
    sweeper: Sweeper, rule: Jitted, settings: Any, sweeps: int, stop_early: bool, watcher: Watcher
) -> bool:
    """Sweep until the rule reports no change anywhere, and say whether that was reached."""
    converged = moving = False
    watcher.start()
    while sweeper.sweeps_done < sweeps and not (converged and stop_early):
        # Settled regions are passed over, so only a sweep of everything can confirm the end.
        partial = moving and stop_early
        count = sweeps if not stop_early else _WAVE if partial else 1
        count = 1 if watcher.is_watching else min(count, sweeps - sweeper.sweeps_done)
        last_change = sweeper.sweep(rule, settings, count, skip_settled=partial)
        moving = last_change == sweeper.sweeps_done
        if partial and not moving:  # all later sweeps of the wave passed over everything
            sweeper.sweeps_done = last_change + 1
        converged = not (moving or partial)
        watcher.after_sweep()
    return converged
