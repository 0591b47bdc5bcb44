"""NumPy's own files."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from mrf.checks import real_array
from mrf.images.picture import Picture, UnreadableError, check_size


def read(path: Path) -> Picture:
    with path.open("rb") as file:
        oldest = np.lib.format.read_magic(file) == (1, 0)
        header = (
            np.lib.format.read_array_header_1_0 if oldest else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = header(file)
    if dtype.kind not in "biuf":
        raise UnreadableError(f"holds {dtype}, not real numbers")
    if not 1 <= len(shape) <= 4:
        raise UnreadableError(f"holds an array of shape {shape}, which is not an image")
    channels = shape[-1] if len(shape) > 2 and shape[-1] in (3, 4) else 1
    check_size(np.prod(shape, dtype=object) // channels, channels * dtype.itemsize)
    return Picture.from_array(np.load(path))


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    array = picture.array
    np.save(file, real_array(array, "the image") if np.ma.isMaskedArray(array) else array)
