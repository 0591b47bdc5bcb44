"""What every benchmark topic shares: the table row, the clock and the memory gauge.

A topic is a module of this package with a function ``rows(data)`` that yields `Row`. ``data`` is
the folder of reference sets, or None, and then the rows that need it are left out. The module's
docstring states its method and is printed above its table.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent

Call = Callable[[], object]


class Row(NamedTuple):
    """One line of a table, each cell already formatted."""

    case: str
    ours: str
    peer: str = ""
    ratio: str = ""


def seconds(call: Call, budget: float = 0.5) -> float:
    """The best time of as many calls as fit the budget, and at least two; one if it is 0.

    The first call may be the first to touch its memory, which on a virtual machine can cost
    many times the work itself.
    """
    times: list[float] = []
    end = time.perf_counter() + budget
    while len(times) < (2 if budget else 1) or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(time_taken: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if time_taken >= size:
            return f"{time_taken / size:.3g} {unit}"
    return f"{time_taken * 1e9:.3g} ns"


def race(case: str, ours: float, peer_name: str, peer: float) -> Row:
    """A row that sets our time beside a peer's, both in seconds."""
    ratio = f"{peer / ours:.3g}x faster" if peer >= ours else f"{ours / peer:.3g}x slower"
    return Row(case, duration(ours), f"{peer_name} {duration(peer)}", ratio)


def growth(case: str, tiny: float, usual: float, tenfold: float) -> Row:
    """A row of times on a tiny, a usual and a ten-times input."""
    times = " / ".join(duration(each) for each in (tiny, usual, tenfold))
    return Row(case, times, "", f"{tenfold / usual:.3g}x for ten times")


def scaling(case: str, tiny: Call, usual: Call, tenfold: Call) -> Row:
    """Time calls on a tiny, a usual and a ten-times input.

    The best of many short runs falls in a quiet moment of a shared machine, which no long run can.
    So the usual call is repeated for as long as the large one takes, and the two take turns.
    """
    tiny()  # compiles
    small, once, long = seconds(tiny, 0.2), seconds(usual, 1e-9), seconds(tenfold, 0)
    repeats = max(1, min(10, round(long / once)))

    def repeated() -> None:
        for _ in range(repeats):
            usual()

    turns = max(2, min(20, round(1 / long)))
    pairs = [(seconds(repeated, 0) / repeats, seconds(tenfold, 0)) for _ in range(turns)]
    return growth(case, small, *map(min, zip(*pairs, strict=True)))


def python(*arguments: str, **environment: str) -> str:
    """Run a fresh interpreter, with extra environment variables, and return what it printed."""
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        cwd=ROOT,
        check=True,
        capture_output=True,
        text=True,
    ).stdout


def memory_status(key: str) -> int:
    """One of this process's memory figures, in bytes. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(key))


def peak_bytes(call: Call) -> int:
    """How far a call raises the resident memory above what is in use now."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = memory_status("VmRSS")
    call()
    return memory_status("VmHWM") - before
