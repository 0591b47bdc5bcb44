"""`mrf.denoise` on two-level images, with no options.

Error is our count of wrong pixels over the fewest of graph cut, Gaussian blur and total variation,
each tuned against the truth on that very image, as a geometric mean. The shapes are the 24 of
MPEG-7. The text is the 384² crop with the most ink from CCITT page 5 and from every second truth
page of the `documents` set. Each image meets four kinds of noise, and the cases are shared among
the cores. The two groups weigh equally, and the model was designed on images from both.

Speed is on 3 MP of tiled print and on the 3 MP horse of the sweeps topic, with every core, against
one PyMaxflow cut with fixed weights. Memory is the peak above the input's.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import mrf
from benchmarks.denoise_cases import NOISES, Case, cases, line_cases, read_two_level, tuned_error
from benchmarks.harness import Row, peak_bytes, race, scaling, seconds
from benchmarks.sweeps import COUPLING, USUAL, noisy_horse
from mrf.runtime.threads import limit_threads

LARGE = (4743, 6325)


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def wrong_pixels(case: Case) -> tuple[int, int]:
    """Ours and the best tuned peer's, on one thread."""
    with limit_threads(1):
        labels = mrf.denoise(case.noisy).labels
        return int(np.count_nonzero(labels != case.truth)), tuned_error(case)


def error_rows(data: Path) -> Iterator[Row]:
    every = list(cases(data))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        counts = pool.map(wrong_pixels, every)
        scores = [(case, *pair) for case, pair in zip(every, counts, strict=True)]
    means = []
    for group in ("shapes", "text"):
        for noise in NOISES:
            ratios = [a / b for c, a, b in scores if (c.group, c.noise) == (group, noise)]
            means.append(geometric_mean(ratios))
            yield Row(f"error, {group}, {noise}", "", "best tuned", f"{means[-1]:.3f}")
    yield Row("error, all", "", "best tuned", f"{geometric_mean(means):.3f}")
    case, ours, tuned = max(scores, key=lambda score: score[1] / score[2])
    name = f"error, the worst single image ({case.name}, {case.noise})"
    yield Row(name, f"{ours} pixels", f"best tuned {tuned} pixels", f"{ours / tuned:.2f}")
    over = sum(ours > 1.15 * tuned for _, ours, tuned in scores)
    yield Row("single images with an error ratio over 1.15", f"{over} of {len(scores)}")
    noisy, truth = (read_two_level(data / f"binary/bayes{end}.png") for end in ("", "_truth"))
    yield Row("PRML figure 8.30, pixels right", f"{np.mean(mrf.denoise(noisy).image == truth):.2%}")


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
    if data:
        yield from error_rows(data)
    for case in line_cases():
        ours, tuned = wrong_pixels(case)
        name = f"error, lines one pixel wide, {case.noise}"
        yield Row(name, f"{ours} pixels", f"best tuned {tuned} pixels", f"{ours / tuned:.2f}")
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
