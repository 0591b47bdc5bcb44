"""`mrf.denoise` from Zarr to Zarr, on two local workers of one thread and 2 GB each.

The input is a 2048² horse, repeated, with 10% of its pixels flipped, in chunks of that size. The
time covers learning, reading, restoring and writing. The last row is the error of such an image
restored in memory.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client
from skimage import data as pictures
from skimage.transform import resize

import mrf
from benchmarks.cluster import two_workers, worker_peak
from benchmarks.harness import Row, duration, seconds

CHUNK = 2048


def horse() -> np.ndarray:
    return resize(pictures.horse(), (CHUNK, CHUNK), order=0)


def noisy_chunk(block_id: tuple[int, int] = (0, 0)) -> np.ndarray:
    draws = np.random.default_rng(block_id).integers(10, size=(CHUNK, CHUNK), dtype=np.uint8)
    return horse() ^ (draws == 0)


def share_wrong(image: np.ndarray) -> float:
    chunks = image.reshape(len(image) // CHUNK, CHUNK, -1, CHUNK)
    return np.count_nonzero(chunks != horse()[:, None]) / image.size


def measure(client: Client, across: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/noisy.zarr", f"{folder}/clean.zarr"
        chunks = ((CHUNK,) * across,) * 2
        da.map_blocks(noisy_chunk, chunks=chunks, meta=np.empty((0, 0), bool)).to_zarr(source)
        taken = seconds(lambda: mrf.denoise(da.from_zarr(source)).image.to_zarr(target), 0)
        wrong = share_wrong(da.from_zarr(target).compute(scheduler="threads"))
    return Row(
        f"{(across * CHUNK) ** 2 / 1e6:,.0f} MP",
        f"{duration(taken)}, {worker_peak(client) / 1e9:.2f} GB a worker, {wrong:.4%} wrong",
    )


def rows(data: Path | None) -> Iterator[Row]:
    with two_workers() as client:
        measure(client, 2)  # the workers import the package
        yield measure(client, 5)
        yield measure(client, 16)
    in_memory = mrf.denoise(np.block([[noisy_chunk((i, j)) for j in range(5)] for i in range(5)]))
    yield Row("105 MP in memory", f"{share_wrong(in_memory.image):.4%} wrong")
