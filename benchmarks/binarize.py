"""The time and memory of binarizing a page.

Timed pages repeat the sample at twice its size: 200×320, A4 at 300 dpi and ten times that. Memory
is the peak of a whole process that has compiled before.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import doxapy
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import mrf
from benchmarks.harness import Row, duration, python, race, scaling, seconds
from benchmarks.segment import start_up
from mrf.fields.trained.inputs import Scaling
from mrf.fields.trained.network import WEIGHTS, trained_network
from mrf.runtime.threads import limit_threads

TINY, A4, TENFOLD = (200, 320), (3508, 2480), (11093, 7843)

PEAK = """
import sys
from benchmarks.harness import memory_status
from mrf.cli import main
main(sys.argv[1:], standalone_mode=False)
print(memory_status("VmHWM"))
"""


def our_ink(page: np.ndarray, **options: object) -> np.ndarray:
    return mrf.binarize(page, **options).labels == 0


def peer_ink(name: str, page: np.ndarray) -> np.ndarray:
    binarization = doxapy.Binarization(getattr(doxapy.Binarization.Algorithms, name.upper()))
    binarization.initialize(page)
    binary = np.empty_like(page)
    binarization.to_binary(binary)
    return binary == 0


def rescaled(image: np.ndarray, factor: float) -> np.ndarray:
    size = [round(side * factor) for side in image.shape[::-1]]
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def sheet(shape: tuple[int, int]) -> np.ndarray:
    page = rescaled(mrf.read_image(mrf.sample("page")), 2)
    padding = [(0, max(0, side - own)) for side, own in zip(shape, page.shape, strict=True)]
    return np.pad(page, padding, "symmetric")[: shape[0], : shape[1]].copy()


def speed() -> Iterator[Row]:
    page = sheet(A4)
    ours = seconds(partial(our_ink, page), 1)
    yield race(
        "A4 at 300 dpi", ours, "doxapy ISauvola", seconds(partial(peer_ink, "ISauvola", page))
    )
    yield scaling("binarize", *(partial(mrf.binarize, sheet(each)) for each in (TINY, A4, TENFOLD)))


def convolutions() -> Iterator[Row]:
    """The network's finest levels, on a tile and one thread, beside a large matrix product."""
    network = trained_network("pages")
    inputs = Scaling(0, 1, 0.1).inputs(np.random.default_rng(0).normal(size=(512, 512)))
    context = network.context(network.cells(inputs))
    # Each layer's weights, times its share of the pixels, are its multiply-adds for one pixel.
    halvings = {"down1": 1, "down2": 2, "across2": 2, "up2": 2, "up1": 1, "head": 1}
    with np.load(WEIGHTS / "pages.npz") as weights:
        work = 512**2 * sum(weights[f"{name}.kernel"].size / 4**k for name, k in halvings.items())
    square = np.ones((2048, 2048), np.float32)
    with limit_threads(1), threadpool_limits(1):
        ours = 2 * work / seconds(partial(network.potentials, inputs, context, 0, 0))
        blas = 2 * len(square) ** 3 / seconds(lambda: square @ square)
    case = "the network, counted as plain convolutions, one thread"
    yield Row(case, f"{ours / 1e9:.0f} GFLOP/s", f"BLAS {blas / 1e9:.0f}", f"{ours / blas:.0%}")


def command(folder: Path) -> Iterator[Row]:
    def arguments(shape: tuple[int, int]) -> list[str]:
        path = folder / f"{shape[0]}.tif"
        mrf.write_image(path, sheet(shape))
        return ["binarize", str(path), "-o", str(folder / "out.png"), "-q"]

    yield start_up("binarize", "page", str(folder))
    call = partial(python, "-m", "mrf", *arguments(A4), PYTHONDONTWRITEBYTECODE="")
    yield Row("`mrf binarize` of A4", duration(seconds(call, 1e-9)))
    for name, shape in (("A4", A4), ("200 MP", (16_800, 11_900))):
        peak = int(python("-c", PEAK, *arguments(shape)))
        yield Row(f"memory of mrf binarize, {name}", f"{peak / 1e6:.0f} MB")


def rows(data: Path | None) -> Iterator[Row]:
    yield from speed()
    yield from convolutions()
    with tempfile.TemporaryDirectory() as folder:
        yield from command(Path(folder))
