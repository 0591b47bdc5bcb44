"""Settings for a process that runs nothing but this command.

Importing scikit-learn also imports `scipy.stats`, and pandas if it is installed, as does Arrow's
first array. No fit uses either, and together they would take more than half of a small one's time.
"""

import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from types import ModuleType
from typing import Any


def prepare_process() -> None:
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
