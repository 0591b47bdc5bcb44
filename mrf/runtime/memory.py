"""How much memory the process may use. Importing this loads no Numba."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_TRIVIAL = 2**25  # bytes; Python and NumPy take as much to start


def available_memory() -> float:
    """In bytes: the machine's memory, or the limit of a container or a batch job if that is less.

    What is in use is not taken off, so a refusal does not depend on the moment. Windows does not
    overcommit, and so needs no limit: NumPy raises MemoryError.
    """
    if sys.platform == "win32":
        return math.inf
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return float(min([installed, *_cgroup_limits()]))


def memory_shortfall(needed: float) -> str | None:
    """Words for a refusal if this many bytes cannot fit. The system would kill the process."""
    if needed <= _TRIVIAL or needed <= (limit := available_memory()):
        return None
    return f"{needed / 1e9:.3g} GB of memory, and this process may use {limit / 1e9:.3g} GB"


def _cgroup_limits() -> Iterator[int]:
    """The limits of the process's control group and of those above it; see cgroups(7).

    A container may show its own group as the root, in which case the deeper paths are absent.
    """
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or version 2
        own = Path(group.lstrip("/"))
        for each in (own, *own.parents):
            limit = _text(_CGROUPS / controllers / each / name).strip()
            if limit.isdigit():  # "max" stands for none
                yield int(limit)


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""
