"""Segmentation with default settings, and with the coupling switched off.

Cut-outs are scored by mean IoU, nuclei by mean Dice and the brain by the share of voxels right.
A box is the truth's own, widened by 10 pixels. grabCut runs 5 iterations: from the nearest stroke
for sparse strokes, which suits it best, and from the strokes alone for dense ones. Being slow, it
runs on every other photograph, and the times are means over those. "Wrong" sets the share of
pixels that the marginals expect to be wrong beside the share that is. Tiny, usual and ten-times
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
from mrf.jobs.segment.scores import otsu_labels

SIDES = (64, 512, 1620)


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


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def quality(case: str, ours: float, uncoupled: float, peer: str) -> Row:
    return Row(case, f"{ours:.3f}; coupling off {uncoupled:.3f}", peer)


def honesty(case: str, results: list[mrf.Segmentation], errors: list[float]) -> Row:
    expected = np.mean([result.summary()["expected_error"] for result in results])
    return Row(f"{case}, wrong", f"expects {expected:.1%}, has {np.mean(errors):.1%}")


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
        results, errors, scores, rivals = [], [], [], []
        for number, (image, truth, *strokes) in enumerate(photographs):
            options, start = hints(kind, truth, *strokes)
            job = partial(mrf.segment, image, channel_axis=-1, **options)
            results.append(job())
            found = results[-1].labels == 1
            errors.append(np.mean((found != (truth == 255))[truth != 128]))
            scores.append((iou(found, truth), iou(job(coupling=0).labels == 1, truth)))
            if number % 2:
                theirs, taken = grab_cut(image, start)
                rivals.append((iou(theirs, truth), scores[-1][0], taken, seconds(job, 0.05)))
        peer_score, our_score, peer_time, our_time = np.mean(rivals, axis=0)
        peer = f"grabCut {peer_score:.3f} where we have {our_score:.3f}"
        yield quality(f"cut-outs, {kind}, IoU", *np.mean(scores, axis=0), peer)
        yield honesty(f"cut-outs, {kind}", results, errors)
        yield race(f"cut-outs, {kind}, time", our_time, "grabCut", peer_time)


def unsupervised_rows(case: str, images: list, count: int, score: Callable) -> Iterator[Row]:
    """``images`` holds triples of an image, its true labels and a mask."""
    results, errors, scores = [], [], []
    for image, truth, inside in images:
        job, true = partial(mrf.segment, image, count, mask=inside), truth[inside]
        results.append(job())
        found = results[-1].labels[inside], job(coupling=0).labels[inside]
        errors.append(np.mean(found[0] != true))
        scores.append([score(each, true) for each in (*found, otsu_labels(image[inside], count))])
    ours, uncoupled, otsu = np.mean(scores, axis=0)
    yield quality(case, ours, uncoupled, f"Otsu {otsu:.3f}")
    yield honesty(case.rsplit(",", 1)[0], results, errors)


def accuracy(found: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(found == truth))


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
    for case in ("2 classes", "strokes"):
        yield Row(f"memory, {case}", f"{peak_bytes(calls[case][-1]) / SIDES[-1] ** 2:.0f} B/pixel")
    scan = np.tile(mrf.read_image(mrf.sample("nuclei")), (12, 12))
    yield Row(
        f"memory, {scan.size / 1e6:.0f} MP in tiles",
        f"{peak_bytes(partial(mrf.segment, scan)) / scan.size:.0f} B/pixel",
    )


def rows(data: Path | None) -> Iterator[Row]:
    horse = samples.horse()
    noisy = horse + np.random.default_rng(0).normal(0, 0.7, horse.shape)
    silhouette = [(noisy, horse, np.ones(horse.shape, bool))]
    yield from unsupervised_rows(
        "silhouette, noise 0.7 of the contrast, right", silhouette, 2, accuracy
    )
    yield shaded_row()
    if data is not None:
        nuclei = [(a, truth > 0, np.ones(a.shape, bool)) for a, truth in pairs(data / "nuclei")]
        yield from unsupervised_rows("nuclei, Dice", nuclei, 2, dice)
        volume, tissues = (mrf.read_image(data / f"brain/t1{end}.tif") for end in ("", "_truth"))
        brain = [(volume, tissues.astype(int) - 1, tissues > 0)]
        yield from unsupervised_rows("brain, right", brain, 3, accuracy)
        yield from cutout_rows(data / "cutouts")
    yield from speed_rows()
