"""The time and memory of classes taught by strokes, and of measuring objects.

The forest is [that of the scores](accuracy.md#taught_accuracy), timed with its features. The
images are the rock sample, tiled to 0.08, 1 and 10 MP. The forest's time for 10 MP is five times
that for a fifth of it. Objects are labelled by scikit-image, and only their sums are ours.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skimage.measure import label, regionprops_table

import mrf
from benchmarks.harness import Row, duration, peak_bytes, python, race, scaling, seconds
from benchmarks.taught_accuracy import Case, first_three, predicted


def rock(rows: int = 1, columns: int = 1) -> Case:
    image, strokes, truth = (
        mrf.read_image(mrf.sample(f"rock{end}")) for end in ("", "_strokes", "_truth")
    )
    return Case(*(np.tile(each, (rows, columns)) for each in (image, strokes, truth - 1)))


def by_forest(case: Case) -> np.ndarray:
    features = case.features()
    return predicted(case.forest(features), features)


def by_us(case: Case) -> np.ndarray:
    return case.trained().segment(case.image).labels


def training_rows(sizes: list[Case], data: Path | None) -> Iterator[Row]:
    if data is not None:
        cases = [first_three(folder)[0] for folder in sorted((data / "segmentation").iterdir())]
        ours = np.mean([seconds(partial(by_us, case), 0.1) for case in cases])
        peer = np.mean([seconds(partial(by_forest, case), 0) for case in cases])
        yield race("training and labelling the first image of each set", ours, "forest", peer)
    yield scaling("training", *(each.trained for each in sizes))
    with tempfile.TemporaryDirectory() as folder:
        image, strokes, model = mrf.sample("rock"), mrf.sample("rock_strokes"), f"{folder}/m.npz"
        commands = (
            ("train", image, "--strokes", strokes, "-o", model),
            ("segment", image, "--model", model, "-o", f"{folder}/out.png"),
        )
        times = [
            seconds(partial(python, "-m", "mrf", *map(str, words), PYTHONDONTWRITEBYTECODE=""))
            for words in commands
        ]
    yield Row("`mrf train`; `mrf segment --model`, 0.08 MP", "; ".join(map(duration, times)))


def applying_rows(sizes: list[Case]) -> Iterator[Row]:
    small, fifth, large = sizes[0], rock(5, 5), sizes[2]
    pores = small._replace(strokes=np.where(small.strokes == 3, 1, small.strokes))
    for count, case in ((2, pores), (3, small)):
        segmenter, forest = case.trained(), case.forest(case.features())
        ours = seconds(partial(segmenter.segment, large.image))
        peer = 5 * seconds(lambda forest=forest: predicted(forest, fifth.features()), 0)
        yield race(f"applying a model of {count} classes to 10 MP", ours, "forest", peer)
    memory = peak_bytes(partial(segmenter.segment, large.image)) / large.image.size
    yield Row("its peak memory", f"{memory:.0f} B/pixel")
    yield scaling("applying it", *(partial(segmenter.segment, each.image) for each in sizes))


def measuring_rows(sizes: list[Case]) -> Iterator[Row]:
    calls = [partial(mrf.measure, each.truth == 1, image=each.image) for each in sizes]
    yield scaling("measuring the pores", *calls)
    usual = sizes[1]
    names = ("area", "centroid", "intensity_mean")
    peer = seconds(lambda: regionprops_table(label(usual.truth == 1), usual.image, names))
    yield race("the same at 1 MP", seconds(calls[1]), "`regionprops_table`", peer)
    yield Row("with `split`", duration(seconds(partial(calls[1], split=True))))


def rows(data: Path | None) -> Iterator[Row]:
    sizes = [rock(), rock(3, 4), rock(5, 24)]
    yield from training_rows(sizes, data)
    yield from applying_rows(sizes)
    yield from measuring_rows(sizes)
