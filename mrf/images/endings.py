"""A file name's stem and ending. `pathlib` would cut ``.nii.gz`` in two."""

import os
from pathlib import Path

_DOUBLE = ".nii.gz"


def ending(path: str | os.PathLike[str]) -> str:
    """With its dot, in the case that the name has."""
    name = Path(path).name
    return name[-len(_DOUBLE) :] if name.lower().endswith(_DOUBLE) else Path(path).suffix


def stem(path: Path) -> str:
    return path.name.removesuffix(ending(path))
