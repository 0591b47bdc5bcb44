"""Scores on the public sets, where they are at hand."""

import numpy as np
import pytest
from PIL import Image

import mrf
from tests.test_mrf.scenes import error, iou


def each_image(folder, *suffixes, pattern="*"):
    for path in sorted(folder.glob(f"{pattern}_truth.png")):
        names = (path.name.replace("_truth", end) for end in ("", "_truth", *suffixes))
        yield [np.array(Image.open(folder / name)) for name in names]


def test_nuclei(shared_data):
    results = [
        (mrf.segment(image), truth > 0) for image, truth in each_image(shared_data / "nuclei")
    ]
    overlaps = np.array([iou(result.labels == 1, truth) for result, truth in results])
    assert np.mean(2 * overlaps / (1 + overlaps)) > 0.865
    expected = sum(result.summary()["expected_error"] for result, _ in results)
    assert 0.6 < sum(error(*each) for each in results) / expected < 1.6


def test_pages(shared_data):
    scores = []
    for page, truth in each_image(shared_data / "documents", pattern="DIBCO201[12]*"):
        overlap = iou(mrf.binarize(page).labels == 0, truth == 0)
        scores.append(2 * overlap / (1 + overlap))
    assert np.mean(scores) > 0.92


def test_brain(shared_data):
    volume, truth = (mrf.read_image(shared_data / f"brain/t1{end}.tif") for end in ("", "_truth"))
    labels = mrf.segment(volume, 3, mask=truth > 0).labels
    assert np.mean((labels + 1 == truth)[truth > 0]) > 0.92


@pytest.mark.parametrize(("strokes", "least"), [("_scribbles", 0.885), ("_scribbles2", 0.95)])
def test_cutouts(shared_data, strokes, least):
    scores = []
    for image, truth, marks in each_image(shared_data / "cutouts", strokes):
        labels = mrf.segment(image, scribbles=marks, channel_axis=-1).labels
        scores.append(iou((labels == 1) & (truth != 128), truth == 255))
    assert np.mean(scores) > least
