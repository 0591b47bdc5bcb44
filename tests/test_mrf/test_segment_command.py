"""``mrf segment``, from files to files."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import mrf
from mrf.cli import main
from tests.test_mrf.scenes import ACROSS, SHAPES, cells, iou, noisy
from tests.test_mrf.test_segment_marked import OBJECT, PHOTO, STROKES

TRUTH = SHAPES["spots"]
CELLS = noisy(5000 + 8000 * TRUTH + 20000 * ACROSS, 1000).astype(np.uint16)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {"cells": CELLS, "truth": TRUTH > 0, "photo": PHOTO}.items():
        Image.fromarray(array).save(f"{name}.png")


def invoke(line):
    return CliRunner().invoke(main, ["segment", *line.split(), "--json"])


def run(line):
    result = invoke(line)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def stored(path, mode=None):
    with Image.open(path) as image:
        return np.array(image.convert(mode) if mode else image)


def test_every_output_and_the_score():
    report = run(
        "cells.png -o a.png --probability p.tif --uncertainty u.png --figure f.png "
        "--cutout c.png --truth truth.png"
    )
    expected = mrf.segment(CELLS)
    np.testing.assert_array_equal(stored("a.png"), expected.labels)
    np.testing.assert_array_equal(stored("a.png", "L"), 255 * expected.labels.astype(int))
    np.testing.assert_array_equal(tifffile.imread("p.tif"), expected.marginals[..., 1])
    np.testing.assert_array_equal(
        mrf.read_image("c.png"), np.dstack([CELLS, 65535 * (expected.labels == 1)])
    )
    assert stored("u.png").shape == CELLS.shape
    assert stored("f.png").std() > 20
    assert report["score"]["iou"] == pytest.approx(iou(expected.labels == 1, TRUTH == 1))
    assert report["score"]["dice"] > 0.97 > 0.6 > report["otsu_score"]["dice"]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("", {}),
        ("--labels 3 --seed 4 --sweeps 5", {"n_labels": 3, "rng": 4, "sweeps": 5}),
        ("--box 10 30 78 98", {"box": np.s_[30:98, 10:78]}),
        ("--strokes strokes.png", {"scribbles": STROKES}),
    ],
)
def test_the_command_gives_what_python_gives(line, options):
    alpha = np.where(ACROSS < 0.9, 255, 0).astype(np.uint8)
    Image.fromarray(np.dstack([PHOTO, alpha])).save("clear.png", dpi=(72, 72))
    Image.fromarray(STROKES).save("strokes.png")
    report = run(f"clear.png {line} -o a.npy --cutout c.png --truth truth.png")
    result = mrf.segment(**mrf.read_arguments("clear.png"), **options)
    np.testing.assert_array_equal(np.load("a.npy"), result.labels.astype(np.uint8))
    np.testing.assert_array_equal(mrf.read_image("c.png"), result.cut_out())
    assert report == report | result.summary() | result.score(TRUTH)


def test_the_model_s_options_reach_the_job():
    report = run("cells.png -o a.png --no-bias-field --method mean_field --sweeps 2 --figure f.png")
    assert (report["likelihood"], report["uneven_light"], report["sweeps"]) == (
        "gaussian",
        False,
        2,
    )
    assert run("cells.png -o a.png --method icm --figure f.png")["expected_error"] is None


def soft_paint():
    """Strokes with a half-transparent rim, and a blend where two colours meet."""
    layer = np.zeros((*STROKES.shape, 4), np.uint8)
    layer[46:82, 43:46] = 250, 0, 10, 60
    layer[STROKES == 1], layer[STROKES == 2] = (255, 0, 0, 255), (0, 0, 255, 255)
    layer[50:60, 44, 1] = 9
    layer[80, 44] = 128, 0, 128, 255
    return layer


LAYERS = {
    "grey": lambda: Image.fromarray(STROKES),
    "transparent": lambda: Image.fromarray(soft_paint()),
    "transparent palette": lambda: Image.fromarray(soft_paint()).quantize(),
    "on white": lambda: Image.fromarray(np.uint8([[255] * 3, [255, 0, 0], [0, 0, 255]])[STROKES]),
}


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_strokes_in_every_form(layer):
    layer().save("strokes.png")
    report = run("photo.png --strokes strokes.png -o a.png --cutout c.png --figure f.png")
    assert report["classes"] == [1, 2]
    assert iou(stored("a.png") == 1, OBJECT) > 0.99
    np.testing.assert_array_equal(stored("c.png"), np.dstack([PHOTO, 255 * (stored("a.png") == 1)]))


def test_a_box_and_the_label_to_keep():
    run("photo.png --box 10 30 78 98 -o a.png --cutout c.png --keep 0")
    assert iou(stored("a.png") == 1, OBJECT) > 0.99
    np.testing.assert_array_equal(stored("c.png")[..., 3] > 0, stored("a.png") == 0)


def test_a_masked_volume():
    truth = cells(3, (10, 40, 40))
    inside = np.ones(truth.shape, np.uint8)
    inside[:, :8] = 0
    tifffile.imwrite("v.tif", noisy(truth, 0.2).astype(np.float32))
    tifffile.imwrite("m.tif", inside)
    run("v.tif --volume --labels 3 --mask m.tif --spacing 2,1,1 -o a.tif --probability p.npy")
    assert np.mean(tifffile.imread("a.tif") != np.where(inside, truth, 255)) < 0.003
    np.testing.assert_allclose(np.load("p.npy").sum(axis=-1), inside, atol=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("photo.png --strokes photo.png", "empty layer"),
        ("photo.png --strokes truth.png", "two labels"),
        ("photo.png --strokes cells.png", "nothing unmarked"),
        ("photo.png --box 50 50 20 20", "no pixel"),
        ("cells.png --cutout c.png --keep 4", "label 4"),
        ("cells.png --cutout c.jpg", "c.jpg"),
        ("cells.png --spacing wide", "commas"),
        ("cells.png --method icm --probability p.tif", "no probabilities"),
        ("cells.png --likelihood trained --labels 3", "two classes"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(line, message):
    result = invoke(f"{line} -o a.png")
    assert result.exit_code != 0
    assert message in result.stderr
    assert not Path("a.png").exists()


@pytest.mark.parametrize("shape", [(60,), (30, 40), (10, 20, 20)])
def test_show_draws_any_segmentation(shape):
    image = noisy(cells(2, shape), 0.2)
    for given in (image, None):
        figure = mrf.plots.show(mrf.segment(image), given, path="f.png")
        titles = " ".join(axes.get_title() + axes.get_title("left") for axes in figure.axes)
        assert ("labels" in titles, "input" in titles) == (True, given is not None)


def test_nan_pixels_are_outside_the_mask():
    gaps = ACROSS < 0.2
    tifffile.imwrite("gaps.tif", np.where(gaps, np.nan, CELLS).astype(np.float32))
    run("gaps.tif -o labels.png --cutout cut.png --figure f.png --truth truth.png")
    assert np.mean(stored("labels.png") != np.where(gaps, 255, TRUTH)) < 0.004
