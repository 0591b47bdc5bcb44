"""The speed of `mrf.denoise` on two-level images, with no options.

The images are tiled print and the horse of the sweeps topic. We use every core and learn the model.
The peer is one PyMaxflow cut with fixed weights. Memory is the peak above the input's.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import mrf
from benchmarks.harness import Row, peak_bytes, race, scaling, seconds
from benchmarks.sweeps import COUPLING, USUAL, noisy_horse

LARGE = (4743, 6325)


def pymaxflow_cut(field: np.ndarray) -> np.ndarray:
    import maxflow

    graph = maxflow.GraphFloat(field.size, 2 * field.size)
    nodes = graph.add_grid_nodes(field.shape)
    graph.add_grid_edges(nodes, COUPLING)
    graph.add_grid_tedges(nodes, np.maximum(field, 0), np.maximum(-field, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def flipped_horse(shape: tuple[int, int]) -> np.ndarray:
    return np.uint8(255) * (noisy_horse(shape) > 0)  # 16% of the pixels flip


def rows(data: Path | None) -> Iterator[Row]:
    page = np.tile(mrf.read_image(mrf.sample("text_noisy")), (8, 8))[: USUAL[0], : USUAL[1]]
    field = (page > 0) * 2.0 - 1
    times = [
        seconds(call, 1.0) for call in (lambda: mrf.denoise(page), lambda: pymaxflow_cut(field))
    ]
    yield race("3 MP of dense print, flips", times[0], "PyMaxflow", times[1])
    for name, make in (("Gaussian noise, float64", noisy_horse), ("flips, uint8", flipped_horse)):
        images = [make(shape) for shape in ((64, 64), USUAL, LARGE)]
        calls = [partial(mrf.denoise, image) for image in images]
        growth = scaling(f"64², 3 MP, 30 MP, {name}", *calls)
        field = images[1] if make is noisy_horse else (images[1] / 255 - 0.5) * np.log(0.84 / 0.16)
        peer = seconds(lambda field=field: pymaxflow_cut(field), 1.0)
        yield race(f"3 MP, {name}", seconds(calls[1], 1.0), "PyMaxflow", peer)
        yield growth
        peak = peak_bytes(calls[2])
        yield Row(f"memory at 30 MP, {name}", f"{peak / images[2].size:.1f} B/pixel")
