"""Loading matplotlib for figures that go to files, which need no backend."""

import os
import sys
from contextlib import suppress


def load_matplotlib() -> None:
    """Import matplotlib, which would fail if ``MPLBACKEND`` named a backend that it does not know.

    A notebook passes such a name to the programs that it starts. A valid one takes effect as usual.
    """
    if "matplotlib" in sys.modules or not os.environ.get("MPLBACKEND"):
        return
    backend = os.environ.pop("MPLBACKEND")
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend
