"""Figures. `show` draws any result; `style`, `panels` and `maps` are what the figures share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
