"""Cut-outs of 25 photographs, scored by mean IoU.

A box is the truth's own, widened by 10 pixels. "Errors" is the number of wrong pixels over the
number that the marginals expect. The constants were chosen on these same photographs. grabCut runs
5 iterations, on the photographs of odd number: from the nearest stroke for sparse strokes, which
suits it best, and from the strokes alone for dense ones. The scores by method are on every fourth
one.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import mrf
from benchmarks.harness import Row
from mrf.inference.methods import METHODS

VARIANTS = {"no coupling": {"coupling": 0}} | {name: {"method": name} for name in METHODS}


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


def grab_cut(image: np.ndarray, start: np.ndarray) -> np.ndarray:
    import cv2

    cv2.setRNGSeed(0)
    state = start.astype(np.uint8)
    cv2.grabCut(image, state, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return state % 2 == 1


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


def by_method(scores: list[list[float]], digits: int = 3) -> str:
    """From a row of scores under the `VARIANTS` for each image."""
    means = zip(VARIANTS, np.mean(scores, axis=0), strict=True)
    return ", ".join(f"{name} {score:.{digits}f}" for name, score in means)


def rows(data: Path | None) -> Iterator[Row]:
    if data is None:
        return
    photographs = pairs(data / "cutouts", "_scribbles", "_scribbles2")
    varied = []
    for kind in ("sparse strokes", "dense strokes", "box"):
        errors, scores, rivals = [], [], []
        for number, (image, truth, *strokes) in enumerate(photographs):
            options, start = hints(kind, truth, *strokes)
            job = partial(mrf.segment, image, channel_axis=-1, **options)
            result, scored = job(), truth != 128
            wrong = (result.labels == 1) != (truth == 255)
            errors.append((wrong[scored].mean(), result.marginals.min(axis=-1)[scored].mean()))
            scores.append(iou(result.labels == 1, truth))
            if number % 4 == 0 and kind == "sparse strokes":
                varied.append([iou(job(**each).labels == 1, truth) for each in VARIANTS.values()])
            if number % 2:
                rivals.append((iou(grab_cut(image, start), truth), scores[-1]))
        peer, ours = np.mean(rivals, axis=0)
        yield Row(
            kind,
            f"**{np.mean(scores):.3f}**",
            f"grabCut {peer:.3f} where we have {ours:.3f}",
            f"errors {np.divide(*np.mean(errors, axis=0)):.2f}",
        )
    yield Row("sparse strokes, by method", by_method(varied))
