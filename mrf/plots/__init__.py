"""Figures. `show` draws any result, and `animate` plays the sweeps of a method."""

from typing import Any

import lazy_loader

from mrf.plumbing.figures import load_matplotlib

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        load_matplotlib()
    return _load(name)
