"""The stopping rule of the methods that iterate to a fixed point."""

from typing import Any

from mrf.engine.sweeper import Sweeper
from mrf.inference.watching import Watcher
from mrf.runtime.jit import Jitted


def settle(
    sweeper: Sweeper, rule: Jitted, settings: Any, sweeps: int, stop_early: bool, watcher: Watcher
) -> bool:
    """Sweep until the rule reports no change anywhere, and say whether that was reached."""
    converged = moving = False
    while sweeper.sweeps_done < sweeps and not (converged and stop_early):
        # Settled regions are passed over, so only a sweep of everything can confirm the end.
        partial = moving and stop_early
        count = 1 if stop_early or watcher.is_watching else sweeps
        moving = sweeper.sweep(rule, settings, count, skip_settled=partial) == sweeper.sweeps_done
        converged = not (moving or partial)
        watcher.after_sweep()
    return converged
