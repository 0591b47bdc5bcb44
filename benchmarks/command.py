"""The ``mrf`` command, image files, and the teaching tools.

Commands are timed as fresh processes, with Python's bytecode cached. A first run starts with an
empty Numba cache. Tiny, usual and ten-times files have 64², 1536×2048 and 4864×6464 pixels: a
silhouette with 10% flips at 1 bit, or a photograph with noise of σ = 10. Writing includes the
flush to disk, which the peers skip. The teaching tools get 32², 300×400 and 950×1264 pixels.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import tifffile
from PIL import Image
from skimage import data as samples

import mrf
from benchmarks.harness import Call, Row, duration, peak_bytes, python, race, scaling, seconds

SIZES = {"tiny": (64, 64), "usual": (2048, 1536), "tenfold": (6464, 4864)}
LAB_SIZES = ((32, 32), (400, 300), (1264, 950))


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
    timed("-m", "mrf", "--help", budget=0)
    numba = timed("-c", "import numba")
    peer = f"`import numba` {duration(numba)}"
    for name, inputs, output in (
        ("denoise", [mrf.sample("horse_noisy")], "out.png"),
        ("demo", [], "demo"),
    ):
        words = ("-m", "mrf", name, *inputs, "-o", folder / output)
        run = partial(timed, *words, NUMBA_CACHE_DIR=str(folder / f"{name}_cache"))
        first = run(budget=0)
        warm = run(budget=2 if inputs else 0)
        case = f"`mrf {name}`{', 328×400' if inputs else ''}: first, compiling / warm"
        times = f"{duration(first)} / {duration(warm)}"
        yield Row(case, times, peer, f"{warm / numba:.3g}x as long when warm")
    yield Row("`mrf --help`", duration(timed("-m", "mrf", "--help", budget=0.5)), peer)


def pillow_read(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image)


PEERS: dict[str, tuple[str, Callable, Callable]] = {
    ".png": ("Pillow", pillow_read, lambda path, array: Image.fromarray(array).save(path)),
    ".tif": ("tifffile", tifffile.imread, partial(tifffile.imwrite, compression="zlib")),
    ".nii.gz": (
        "nibabel",
        lambda path: np.asarray(nibabel.load(path).dataobj),
        lambda path, array: nibabel.Nifti1Image(array.T, np.eye(4)).to_filename(path),
    ),
}


def beside(row: Row, ours: Call, peer_name: str, peer: Call) -> Row:
    """A row of three sizes, with a peer's time on the usual one."""
    raced = race("", seconds(ours, 0.15), peer_name, seconds(peer, 0.15))
    return row._replace(peer=f"usual: {raced.peer}", ratio=f"{raced.ratio}; {row.ratio}")


def files(folder: Path, images: dict[str, dict[str, np.ndarray]]) -> Iterator[Row]:
    for depth, suffix in (("1-bit", ".png"), *(("8-bit", suffix) for suffix in PEERS)):
        name, read, write = PEERS[suffix]
        theirs = folder / f"peer{suffix}"
        paths = {size: folder / f"{size}_{depth}{suffix}" for size in SIZES}
        writes = [partial(mrf.write_image, paths[size], images[size][depth]) for size in SIZES]
        row = scaling(f"`write_image`, {depth} {suffix}", *writes)
        row = beside(row, writes[1], name, partial(write, theirs, images["usual"][depth]))
        bulk = paths["usual"].stat().st_size / theirs.stat().st_size
        yield row._replace(case=f"{row.case}, at {bulk:.2f} of the peer's size")
        reads = (partial(mrf.read_image, path) for path in paths.values())
        row = scaling(f"`read_image`, {depth} {suffix}", *reads)
        yield beside(row, partial(mrf.read_image, theirs), name, partial(read, theirs))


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
        ("corrupt", "8-bit", ("--sigma", 10)),
    ):
        run = partial(process, "-m", "mrf", command, *options, "-o", folder / "out.png")
        runs = (run(folder / f"{size}_{depth}.png") for size in SIZES)
        yield scaling(f"`{' '.join(['mrf', command, *options[:1]])}`, {depth} .png", *runs)


def teaching() -> Iterator[Row]:
    models = [mrf.Ising(np.where(pictures(size)["1-bit"], 1.1, -1.1), 1.0) for size in LAB_SIZES]
    options = {"sweeps": 5, "burn_in": 0, "rng": 0}
    for order in ("raster", "random"):
        calls = (partial(mrf.textbook.gibbs, model, order=order, **options) for model in models)
        yield scaling(f"`textbook.gibbs`, 5 sweeps in {order} order", *calls)
    films: list[list[mrf.Sweep]] = [[] for _ in models]
    for model, sweeps in zip(models, films, strict=True):
        mrf.mean_field(model, sweeps=10, tol=0, callback=sweeps.append)
    calls = (partial(mrf.plots.animate, sweeps) for sweeps in films)
    yield scaling("`plots.animate`, 10 sweeps of mean field", *calls)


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
        calls = (partial(mrf.corrupt, images[size]["8-bit"], mrf.Gaussian(10)) for size in SIZES)
        yield scaling("`corrupt`, 8-bit, Gaussian", *calls)
        yield from commands(folder)
        yield from scan(folder, images["usual"]["1-bit"])
    yield from teaching()
