"""The ``mrf`` command, and reading and writing files.

Commands are timed as fresh processes, with Python's bytecode cached. A first run starts with an
empty Numba cache. Tiny, usual and ten-times files have 64², 1536×2048 and 4864×6464 pixels: a
silhouette with 10% flips at 1 bit, or a photograph with noise of σ = 10. Writing includes the
flush to disk, which the peers skip.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from skimage import data as samples

import mrf
from benchmarks.harness import Call, Row, duration, peak_bytes, python, race, scaling, seconds

SIZES = {"tiny": (64, 64), "usual": (2048, 1536), "tenfold": (6464, 4864)}


def process(*arguments: object, **environment: str) -> Call:
    return partial(python, *map(str, arguments), PYTHONDONTWRITEBYTECODE="", **environment)


def timed(*arguments: object, budget: float = 1.0, **environment: str) -> float:
    return seconds(process(*arguments, **environment), budget)


def pictures(size: tuple[int, int]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    shape = np.asarray(Image.fromarray(samples.horse()).resize(size))
    photo = np.asarray(Image.fromarray(samples.camera()).resize(size))
    noise = 10 * rng.standard_normal(photo.shape, np.float32)
    return {
        "1-bit": shape ^ (rng.random(shape.shape, np.float32) < 0.1),
        "8-bit": (photo + noise).clip(0, 255).astype(np.uint8),
    }


def start_up(folder: Path) -> Iterator[Row]:
    denoise = ("-m", "mrf", "denoise", mrf.sample("horse_noisy"), "-o", folder / "out.png")
    timed("-m", "mrf", "--help", budget=0)
    numba = timed("-c", "import numba")
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for case, time_taken in (
        ("first `mrf denoise`, 328×400, compiling", timed(*denoise, budget=0, **cache)),
        ("warm `mrf denoise`, 328×400", timed(*denoise, budget=2, **cache)),
        ("`mrf --help`", timed("-m", "mrf", "--help", budget=0.5)),
    ):
        peer = f"`import numba` {duration(numba)}"
        yield Row(case, duration(time_taken), peer, f"{time_taken / numba:.3g}x as long")


def files(folder: Path, images: dict[str, dict[str, np.ndarray]]) -> Iterator[Row]:
    def pillow_read(path: Path) -> np.ndarray:
        with Image.open(path) as image:
            return np.asarray(image)

    peers: dict[str, tuple[str, Callable, Callable]] = {
        ".png": ("Pillow", pillow_read, lambda path, array: Image.fromarray(array).save(path)),
        ".tif": ("tifffile", tifffile.imread, partial(tifffile.imwrite, compression="zlib")),
    }
    for depth, suffix in (("1-bit", ".png"), ("8-bit", ".png"), ("8-bit", ".tif")):
        paths = {size: folder / f"{size}_{depth}{suffix}" for size in SIZES}
        writes = [partial(mrf.write_image, paths[size], images[size][depth]) for size in SIZES]
        yield scaling(f"`write_image`, {depth} {suffix}", *writes)
        reads = (partial(mrf.read_image, path) for path in paths.values())
        yield scaling(f"`read_image`, {depth} {suffix}", *reads)
        (name, read, write), theirs = peers[suffix], folder / f"peer{suffix}"
        written = seconds(partial(write, theirs, images["usual"][depth]), 0.15)
        bulk = paths["usual"].stat().st_size / theirs.stat().st_size
        case = f"write a usual {depth} {suffix}, at {bulk:.2f} of the peer's size"
        yield race(case, seconds(writes[1], 0.15), name, written)
        ours, peer = (seconds(partial(each, theirs), 0.15) for each in (mrf.read_image, read))
        yield race(f"read a usual {depth} {suffix}", ours, name, peer)


def stack(folder: Path) -> Iterator[Row]:
    path = folder / "stack.tif"
    slices = np.random.default_rng(0).integers(0, 4096, (200, 512, 512), np.uint16)
    tifffile.imwrite(path, slices, imagej=True, metadata={"axes": "ZYX"})
    ours, peer = (seconds(partial(each, path), 0.3) for each in (mrf.read_image, tifffile.imread))
    yield race("read 200 uncompressed slices of 512²", ours, "tifffile", peer)


def commands(folder: Path) -> Iterator[Row]:
    for command, depth, options in (
        ("denoise", "1-bit", ()),
        ("denoise", "1-bit", ("--figure", folder / "figure.png")),
        ("corrupt", "1-bit", ("--flip", 0.1)),
        ("corrupt", "8-bit", ("--sigma", 10)),
    ):
        run = partial(process, "-m", "mrf", command, *options, "-o", folder / "out.png")
        runs = (run(folder / f"{size}_{depth}.png") for size in SIZES)
        yield scaling(f"`{' '.join(['mrf', command, *options[:1]])}`, {depth} .png", *runs)
    demo = partial(timed, "-m", "mrf", "demo", "-o", folder / "demo", budget=0)
    demo()
    yield Row("warm `mrf demo`", duration(demo()))


def scan(folder: Path, page: np.ndarray) -> Iterator[Row]:
    path = folder / "scan.png"
    mrf.write_image(path, np.tile(page, (8, 8)))
    read = partial(mrf.read_image, path)
    memory = (
        f", {peak_bytes(read) / (64 * page.size):.1f} B/pixel" if sys.platform == "linux" else ""
    )
    yield Row("`read_image`, a 201 MP 1-bit .png", duration(seconds(read, 0)) + memory)


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from start_up(folder)
        images = {name: pictures(size) for name, size in SIZES.items()}
        yield from files(folder, images)
        yield from stack(folder)
        for depth, noise in (("1-bit", mrf.Flip(0.1)), ("8-bit", mrf.Gaussian(10))):
            calls = (partial(mrf.corrupt, images[size][depth], noise) for size in SIZES)
            yield scaling(f"`corrupt`, {depth}, {type(noise).__name__}", *calls)
        yield from commands(folder)
        yield from scan(folder, images["usual"]["1-bit"])
