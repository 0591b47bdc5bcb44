"""Cut-outs, and the time and memory of segmentation.

Cut-outs are scored by mean IoU. A box is the truth's own, widened by 10 pixels. The scores under
each method are on every fourth photograph, in the order: default, coupling off, ICM, mean field,
belief propagation, Gibbs, Swendsen-Wang, graph cut. "Errors" is the number of wrong pixels over the
number that the marginals expect. The perturbations and the other constants were chosen
on these same 25 photographs. grabCut runs 5 iterations: from the nearest stroke
for sparse strokes, which suits it best, and from the strokes alone for dense ones. Being slow, it
runs on the photographs of odd number, and the times are means over those. Tiny, usual and ten-times
images have 64², 512² and 1620² pixels.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data as samples

import mrf
from benchmarks.harness import Row, peak_bytes, python, race, scaling, seconds
from mrf.inference.methods import METHODS

SIDES = (64, 512, 1620)
VARIANTS = [{}, {"coupling": 0}, *({"method": name} for name in METHODS)]


def stored(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image)


def pairs(folder: Path, *suffixes: str) -> list[list[np.ndarray]]:
    """Each image of a set, its truth, and any other files that go with it."""
    stems = [path.name.removesuffix("_truth.png") for path in sorted(folder.glob("*_truth.png"))]
    ends = ("", "_truth", *suffixes)
    return [[stored(folder / f"{stem}{end}.png") for end in ends] for stem in stems]


def iou(found: np.ndarray, truth: np.ndarray) -> float:
    found, true = found & (truth != 128), truth == 255
    return np.count_nonzero(found & true) / np.count_nonzero(found | true)


def grab_cut(image: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    import cv2

    cv2.setRNGSeed(0)
    state, begun = start.astype(np.uint8), time.perf_counter()
    cv2.grabCut(image, state, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return state % 2 == 1, time.perf_counter() - begun


def hints(kind: str, truth: np.ndarray, *strokes: np.ndarray) -> tuple[dict, np.ndarray]:
    """Our arguments, and grabCut's mask: 0 and 1 are sure, 2 and 3 probable; odd is the object."""
    if kind == "box":
        (sides,) = ndimage.find_objects((truth > 0).astype(int))
        box = tuple(slice(max(side.start - 10, 0), side.stop + 10) for side in sides)
        start = np.zeros(truth.shape, int)
        start[box] = 3
        return {"box": box}, start
    marks, guess = strokes[kind == "dense strokes"], np.full(truth.shape, 2)
    if kind == "sparse strokes":
        guess += marks[*ndimage.distance_transform_edt(marks == 0, None, False, True)] == 1
    return {"scribbles": marks}, np.where(marks > 0, marks == 1, guess)


def cutout_rows(folder: Path) -> Iterator[Row]:
    photographs = pairs(folder, "_scribbles", "_scribbles2")
    for kind in ("sparse strokes", "dense strokes", "box"):
        errors, scores, by_method, rivals = [], [], [], []
        for number, (image, truth, *strokes) in enumerate(photographs):
            options, start = hints(kind, truth, *strokes)
            job = partial(mrf.segment, image, channel_axis=-1, **options)
            result, scored = job(), truth != 128
            wrong = (result.labels == 1) != (truth == 255)
            errors.append((wrong[scored].mean(), result.marginals.min(axis=-1)[scored].mean()))
            scores.append(iou(result.labels == 1, truth))
            if number % 4 == 0:
                by_method.append([iou(job(**each).labels == 1, truth) for each in VARIANTS])
            if number % 2:
                theirs, taken = grab_cut(image, start)
                rivals.append((iou(theirs, truth), scores[-1], taken, seconds(job, 0.05)))
        peer_score, our_score, peer_time, our_time = np.mean(rivals, axis=0)
        listed = ", ".join(f"{score:.3f}" for score in np.mean(by_method, axis=0))
        yield Row(
            f"cut-outs, {kind}, IoU",
            f"**{np.mean(scores):.3f}**; by method {listed}",
            f"grabCut {peer_score:.3f} where we have {our_score:.3f}",
            f"errors {np.divide(*np.mean(errors, axis=0)):.2f}",
        )
        yield race(f"cut-outs, {kind}, time", our_time, "grabCut", peer_time)


def resized(image: np.ndarray, side: int, how: int = Image.Resampling.NEAREST) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((side, side), how))


def shaded_row() -> Row:
    """Voronoi cells of 2 to 5 classes one apart, under a bowl of light 3 high and noise of 0.75."""
    rng, errors = np.random.default_rng(0), []
    down, across = np.mgrid[:1:160j, :1:160j]
    for count in (2, 3, 4, 5) * 5:
        seeds = np.full(down.shape, -1)
        seeds.flat[rng.choice(seeds.size, 4 * count, replace=False)] = np.arange(4 * count) % count
        truth = seeds[*ndimage.distance_transform_edt(seeds < 0, None, False, True)]
        light = 3 * np.exp(-3 * ((down - rng.random()) ** 2 + (across - rng.random()) ** 2))
        found = mrf.segment(truth + light + rng.normal(0, 0.75, truth.shape), count)
        errors.append(np.mean(found.labels != truth))
    failed = np.count_nonzero(np.array(errors) > 0.1)
    ours = f"median {np.median(errors):.1%}; over 10% in {failed} of {len(errors)}"
    return Row("cells in heavy noise and strong shading, wrong", ours)


def speed_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    layer = mrf.read_image(mrf.sample("coffee_strokes"))
    marks = ((layer[..., 3] > 127) * (1 + (layer[..., 2] > layer[..., 1]))).astype(np.uint8)
    photo, levels = mrf.read_image(mrf.sample("coffee")), samples.camera() // 52
    calls: dict[str, list[Callable[[], object]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for side in SIDES:
            noise = rng.normal(0, 0.4, (side, side))
            grey = resized(samples.horse(), side) + noise
            colour = resized(photo, side, Image.Resampling.BICUBIC)
            cut, edge = partial(mrf.segment, colour, channel_axis=-1), side // 10
            np.save(path := f"{folder}/{side}.npy", grey)
            command = "-c", "from mrf.cli import main; main()", "segment", path, "-o", f"{path}.png"
            for case, call in {
                "2 classes": partial(mrf.segment, grey),
                "5 classes": partial(mrf.segment, resized(levels, side) + noise, 5),
                "strokes": partial(cut, scribbles=resized(marks, side)),
                "box": partial(cut, box=np.s_[edge:-edge, edge:-edge]),
                "the command": partial(python, *command, PYTHONDONTWRITEBYTECODE=""),
            }.items():
                calls.setdefault(case, []).append(call)
        for case, sized in calls.items():
            yield scaling(f"segment, {case}", *sized)
    yield Row("memory, strokes", f"{peak_bytes(calls['strokes'][-1]) / SIDES[-1] ** 2:.0f} B/pixel")
    scan = np.tile(mrf.read_image(mrf.sample("nuclei")), (12, 12))
    yield Row(
        f"memory, {scan.size / 1e6:.0f} MP in tiles",
        f"{peak_bytes(partial(mrf.segment, scan)) / scan.size:.0f} B/pixel",
    )


def rows(data: Path | None) -> Iterator[Row]:
    yield shaded_row()
    if data is not None:
        yield from cutout_rows(data / "cutouts")
    yield from speed_rows()
