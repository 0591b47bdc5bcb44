"""`graph_cut` beside PyMaxflow, on one thread unless a row says otherwise.

Both times include building the model or the graph, and both answers have the same energy (within
0.1% for α-expansion) or the run stops. The horse is ±1 plus Gaussian noise, with a coupling of 0.8.
The cut-outs have 8 contrast-sensitive neighbours, a pinned border and centre, and a colour
likelihood.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import maxflow
import numpy as np
from maxflow.fastmin import aexpansion_grid
from scipy.stats import multivariate_normal
from skimage import data as pictures
from skimage.transform import resize

import mrf
from benchmarks.harness import Row, peak_bytes, python, race, scaling, seconds
from mrf.lattice import box_offsets, edge_ends
from mrf.runtime.threads import limit_threads, thread_count

PHOTOGRAPH = (1536, 2048)


def noisy(truth: np.ndarray, sigma: float) -> np.ndarray:
    return truth + sigma * np.random.default_rng(0).normal(size=truth.shape)


def horse(shape: tuple[int, int], sigma: float) -> mrf.Ising:
    spins = np.where(resize(pictures.horse(), shape, order=0), 1.0, -1.0)
    return mrf.Ising(noisy(spins, sigma) / sigma**2, 0.8)


def ball(side: int, sigma: float) -> mrf.Ising:
    inside = np.linalg.norm(np.indices((side,) * 3) - side / 2, axis=0) < 0.4 * side
    return mrf.Ising(noisy(2.0 * inside - 1, sigma) / sigma**2, 0.4)


def cut_out(photograph: np.ndarray, weight: float) -> mrf.Ising:
    colours, shape, offsets = photograph.astype(float), photograph.shape[:2], box_offsets(2, 1)
    couplings = np.zeros((len(offsets), *shape))
    for coupling, offset in zip(couplings, offsets, strict=True):
        source, target = edge_ends(offset, shape)
        jump = np.square(colours[source] - colours[target]).sum(axis=-1)
        coupling[source] = 25 * np.exp(-jump / (2 * jump.mean())) / np.hypot(*offset)
    centre = tuple(slice(size // 2 - 30, size // 2 + 30) for size in shape)
    border = np.pad(np.zeros(np.subtract(shape, 16), bool), 8, constant_values=True)
    inside, outside = (
        multivariate_normal(marked.mean(axis=0), np.cov(marked.T) + 30 * np.eye(3)).logpdf(colours)
        for marked in (colours[centre].reshape(-1, 3), colours[border])
    )
    field = weight * (inside - outside) / 2
    field[centre], field[border] = np.inf, -np.inf
    return mrf.Ising(field, couplings, offsets=offsets)


def grey_levels(shape: tuple[int, int], labels: int, sigma: float) -> mrf.Potts:
    image = noisy((labels - 1) * resize(pictures.camera(), shape), sigma)
    return mrf.Potts(-0.5 * ((image[..., None] - np.arange(labels)) / sigma) ** 2, 1.6)


def our_labels(model: mrf.Ising | mrf.Potts) -> np.ndarray:
    terms = model.field if isinstance(model, mrf.Ising) else model.log_likelihood
    return mrf.graph_cut(type(model)(terms, model.coupling, offsets=model.offsets)).labels


def peer_labels(model: mrf.Ising | mrf.Potts) -> np.ndarray:
    if isinstance(model, mrf.Potts):
        penalties = model.coupling[0] * (1 - np.eye(model.n_labels))
        return aexpansion_grid(-model.log_likelihood, penalties)
    graph = maxflow.Graph[float](model.field.size, model.field.size * len(model.offsets))
    nodes = graph.add_grid_nodes(model.shape)
    for offset, coupling in zip(model.offsets, model.coupling, strict=True):
        stencil = np.zeros((3,) * len(offset))
        stencil[tuple(np.add(offset, 1))] = 1
        graph.add_grid_edges(nodes, coupling, stencil, symmetric=True)
    graph.add_grid_tedges(nodes, np.clip(-model.field, 0, 1e6), np.clip(model.field, 0, 1e6))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def our_time(model: mrf.Ising | mrf.Potts) -> float:
    return seconds(lambda: our_labels(model))


def against_peer(case: str, model: mrf.Ising | mrf.Potts) -> Row:
    answers = [our_labels(model)]
    peer = seconds(lambda: answers.append(peer_labels(model)), budget=0.3)
    tolerance = 1e-3 if isinstance(model, mrf.Potts) else 1e-9
    np.testing.assert_allclose(*(model.energy(each) for each in answers[:2]), rtol=tolerance)
    return race(case, our_time(model), "PyMaxflow", peer)


def print_bytes_per_pixel(solver: str, sigma: float) -> None:
    solve, model = {"ours": mrf.graph_cut, "peer": peer_labels}[solver], horse((768, 1024), sigma)
    solve(horse((64, 64), sigma))
    print(peak_bytes(lambda: solve(model)) / model.field.size)


def memory(case: str, sigma: float) -> Row:
    """Beyond the model, in a fresh process that hands freed memory back, so that none is reused."""
    script = "from benchmarks.graph_cut import *; print_bytes_per_pixel({!r}, {})"
    ours, peer = (
        float(python("-c", script.format(solver, sigma), MALLOC_MMAP_THRESHOLD_="65536"))
        for solver in ("ours", "peer")
    )
    return Row(
        case, f"{ours:.0f} B/pixel", f"PyMaxflow {peer:.0f} B/pixel", f"{peer / ours:.2g}x less"
    )


def rows(data: Path | None) -> Iterator[Row]:
    strong, weak = horse(PHOTOGRAPH, 1), horse(PHOTOGRAPH, 4)
    with limit_threads(1):
        yield against_peer("strong data: horse, 3 MP, σ = 1", strong)
        yield against_peer("weak data: horse, 3 MP, σ = 4", weak)
        yield against_peer("cut-out, cat", cut_out(pictures.chelsea(), 1.0))
        yield against_peer("cut-out, astronaut, no data", cut_out(pictures.astronaut(), 0.0))
        yield against_peer("ball, 100³, σ = 2", ball(100, 2))
        yield against_peer("α-expansion, 512², K = 4", grey_levels((512, 512), 4, 0.5))
        yield memory("memory, weak data", 4)
        shapes = ((16, 16), (972, 972), (3072, 3072))
        for sigma in (1, 4):
            calls = (partial(our_labels, horse(shape, sigma)) for shape in shapes)
            yield scaling(f"horse, σ = {sigma}: 16² / 972² / 3072²", *calls)
        calls = (partial(our_labels, grey_levels((side, side), 4, 0.5)) for side in (16, 512, 1619))
        yield scaling("α-expansion, K = 4: 16² / 512² / 1619²", *calls)
        alone = our_time(weak)
    yield race(f"weak data, 3 MP, {thread_count()} threads", our_time(weak), "one thread", alone)
