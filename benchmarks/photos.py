"""The speed of `mrf.denoise` on photographs, with its defaults, under Gaussian noise of σ = 25.

The peer is scikit-image's `denoise_nl_means(y, 7, 11, h=0.55σ, sigma=σ)`, which is told σ and uses
one thread. The filters' constants were chosen in part on crops of these images. The outputs are the
image and its standard deviation.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skimage import data as bundled

import mrf
from benchmarks.harness import Row, growth, peak_bytes, python, race, seconds
from benchmarks.photo_crops import as_bytes
from benchmarks.photos_accuracy import non_local_means, ours, with_noise
from mrf.runtime.threads import limit_threads


def speed_rows() -> Iterator[Row]:
    for name, clean in (
        ("256² grey", bundled.coins()[:256, :256]),
        ("512² grey", bundled.brick()),
        ("400×600 colour", bundled.coffee()),
    ):
        noisy = with_noise(clean, 25)
        ours(noisy)
        peer = seconds(lambda y=noisy: non_local_means(25)(y))
        yield race(name, seconds(lambda y=noisy: ours(y)), "non-local means", peer)
    with limit_threads(1):
        yield race(f"{name}, one thread", seconds(partial(ours, noisy)), "non-local means", peer)


def scale_rows() -> Iterator[Row]:
    tile = as_bytes(with_noise(bundled.camera(), 25))
    images = (tile[:32, :32], np.tile(tile, (1, 2)), np.tile(tile, (4, 5)))
    sizes = "32² / 0.5 MP / 5 MP"
    yield growth(sizes, *(seconds(partial(ours, image)) for image in images))
    with tempfile.TemporaryDirectory() as folder:
        times = []
        for image in images:
            mrf.write_image(path := f"{folder}/{image.size}.png", image)
            times.append(
                seconds(partial(python, "-m", "mrf", "denoise", path, "-o", f"{path}.tif"), 0)
            )
    yield growth(f"{sizes}, by the command", *times)
    # In a fresh process that hands freed memory back, so that none is reused.
    script = "from benchmarks.photos import print_memory; print_memory()"
    yield Row(
        "5 MP: memory beyond the input",
        python("-c", script, MALLOC_MMAP_THRESHOLD_="65536").strip(),
    )


def print_memory() -> None:
    tile = as_bytes(with_noise(bundled.camera(), 25))
    ours(tile)
    print(f"{peak_bytes(partial(ours, np.tile(tile, (4, 5)))) / 1e6:.0f} MB")


def rows(data: Path | None) -> Iterator[Row]:
    yield from speed_rows()
    yield from scale_rows()
