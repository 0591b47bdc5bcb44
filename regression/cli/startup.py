"""Settings for a process that runs nothing but this command.

Importing scikit-learn also imports `scipy.stats`, and pandas if it is installed, as does Arrow's
first array. No fit uses either, and together they would take more than half of a small one's time.
"""

import atexit
import gc
import signal
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from types import ModuleType
from typing import Any


def prepare_process() -> None:
    # A polite kill then unwinds the stack, as Ctrl-C does, and leaves no partial file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # imports make many lasting objects, and little garbage
    atexit.register(gc.freeze)  # the same goes for the last collection
    sys.meta_path.insert(0, _NoPandas())
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))


class _NoPandas(MetaPathFinder):
    """The libraries then work as they do where pandas, which is no dependency, is not installed."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the regression command runs without pandas", name=name)


class _Deferred(ModuleType):
    """Loads on first use. `importlib.util.LazyLoader` would load on a bare ``import`` too."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__file__":  # `inspect` asks every module for it
            raise AttributeError(attribute)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), attribute)
