"""Small crops of many pictures under many kinds of noise, to count results worse than the input."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data as bundled
from skimage.transform import downscale_local_mean

import mrf
from mrf.checks import Array

SIDES = (64, 96, 128, 180)
_BUNDLED = [
    "immunohistochemistry",
    "chelsea",
    "grass",
    "gravel",
    "brick",
    "coins",
    "astronaut",
    "coffee",
]
_HALVED = ["membranes", "superalloy", "sandstone", "mitochondria", "cracks", "plants"]


class Case(NamedTuple):
    picture: str
    noise: str
    noisy: Array
    clean: Array


def as_bytes(values: Array) -> Array:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def as_jpeg(values: Array, quality: int = 50) -> Array:
    saved = io.BytesIO()
    Image.fromarray(as_bytes(values)).save(saved, "JPEG", quality=quality)
    return np.asarray(Image.open(saved))


def demosaiced(raw: Array) -> Array:
    """Bilinear interpolation of one colour a pixel, kept from an RGB image in Bayer's pattern."""
    rows, columns = np.indices(raw.shape[:2])
    kept = (rows % 2 + columns % 2)[..., None] == np.arange(3)
    tent = np.outer([1.0, 2, 1], [1, 2, 1])[..., None]
    near = ndimage.convolve(raw * kept, tent) / ndimage.convolve(1.0 * kept, tent)
    return np.where(kept, raw, near)


def interpolated(image: Array) -> Array:
    """Colour is demosaiced, and grey is shifted by half a pixel."""
    if image.ndim == 3:
        return demosaiced(image)
    return np.asarray(ndimage.shift(image, 0.5, order=1, mode="nearest"))


def enlarged(image: Array) -> Array:
    part = image[: 2 * len(image) // 3, : 2 * len(image) // 3]
    return np.asarray(ndimage.zoom(part, (1.5, 1.5, 1)[: image.ndim]))


def corruptions(clean: Array, rng: np.random.Generator) -> Iterator[tuple[str, Array, Array]]:
    """Each kind of noise, with the noisy crop and its truth."""

    def noisy() -> Array:
        return clean + rng.normal(0, rng.choice([5, 10, 20]), clean.shape)

    yield "clean", as_bytes(clean), as_bytes(clean)
    yield "white", as_bytes(noisy()), clean
    gain = rng.choice([0.5, 2, 8])
    yield "photons", gain * rng.poisson(clean / gain), clean
    for quality in (50, 75, 90):
        yield f"JPEG {quality}", as_jpeg(noisy(), quality), clean
    processes: list[Callable[[Array], Array]] = [interpolated, enlarged]
    for process in processes:
        yield process.__name__, as_bytes(process(noisy())), process(clean)


def pictures(data: Path) -> Iterator[tuple[str, Array]]:
    """Micrographs are halved, which leaves less of their own noise in the truth."""
    for name in _BUNDLED:
        yield name, getattr(bundled, name)()
    for name in _HALVED:
        image = mrf.read_image(min((data / "segmentation" / name).iterdir()))
        yield name, downscale_local_mean(image, (2, 2, 1)[: image.ndim])[:-1, :-1]
    for path in [path for path in sorted((data / "cutouts").iterdir()) if "_" not in path.stem][
        ::2
    ]:
        yield path.stem, mrf.read_image(path)


def crop(shape: tuple[int, ...], side: int, rng: np.random.Generator) -> tuple[slice, ...]:
    """A random square, which starts on JPEG's grid of blocks."""
    starts = (8 * rng.integers(max(length - side, 0) // 8 + 1) for length in shape[:2])
    return tuple(slice(start, start + side) for start in starts)


def cases(data: Path, half: int) -> Iterator[Case]:
    """Half 0 or 1 of the pictures, each at two sizes; and crops of half of the real noise."""
    rng = np.random.default_rng(half)
    for name, image in list(pictures(data))[half::2]:
        for side in rng.permutation(SIDES)[:2]:
            clean = image[crop(image.shape, side, rng)].astype(float)
            for corrupted in corruptions(clean, rng):
                yield Case(name, *corrupted)
    for folder in ("dslr", "jpeg"):
        for path in sorted((data / "noise" / folder).glob("*_truth.*"))[half::2]:
            truth = mrf.read_image(path)
            noisy = mrf.read_image(path.with_stem(path.stem.removesuffix("_truth")))
            for side in SIDES[::2]:
                where = crop(truth.shape, side, rng)
                yield Case(path.stem, "camera", noisy[where], truth[where])
