"""``mrf train``, and ``mrf segment`` with a model, a table and folders of truths."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import mrf
from mrf.cli import main
from tests.test_mrf.test_train import MODELS, OTHER, OTHER_TRUTH, ROCK, STROKES, TRUTH


@pytest.fixture(autouse=True)
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"in/a": ROCK, "in/b": OTHER, "truth/a": TRUTH, "truth/b_truth": OTHER_TRUTH}
    for name, values in (files | {"strokes/a": STROKES}).items():
        mrf.write_image(f"{name}.png", values)
    shutil.copy(MODELS / "rock_format_1.npz", "rock.npz")


def invoke(line):
    return CliRunner().invoke(main, line.split())


def run(line):
    result = invoke(f"{line} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def table(name):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))


def test_from_strokes_to_one_table_as_in_python():
    assert run("train in --strokes strokes -o m.npz")["cross_validated_accuracy"] > 0.9
    reports = run("segment in --model m.npz -o out --truth truth --objects o.csv --keep 2 --split")
    assert min(report["score"]["dice"] for report in reports) > 0.9
    result = mrf.train(ROCK, STROKES).segment(OTHER)
    np.testing.assert_array_equal(mrf.read_strokes("out/b.png"), result.labels)
    sizes = mrf.measure(result, classes=[2], split=True)["size"]
    assert [
        float(row["size"]) for row in table("o.csv") if "b.png" in row["image"]
    ] == sizes.tolist()
    assert reports[1]["object_counts"] == {"2": len(sizes)}
    last = invoke("segment in --model m.npz -o out").stdout.splitlines()[-1].split()
    assert last[1:] == [f"{share:.4f}" for share in result.summary()["shares"]]


def test_the_table_is_in_the_files_unit_and_survives_a_bad_input():
    picture = mrf.read_picture("in/a.png")
    page = replace(picture.pages[0], pixel_size=(0.5, 0.5), unit="micron")
    mrf.write_image("=a.tif", replace(picture, pages=(page,)))
    done = invoke(f"segment =a.tif {mrf.sample('coffee')} --model rock.npz -o out --objects o.csv")
    assert done.exit_code == 1
    assert "with 1 channel, but" in done.stderr
    rows = table("o.csv")
    assert {(row["image"], row["unit"]) for row in rows} == {("'=a.tif", "micron")}
    assert sum(float(row["size"]) for row in rows) == ROCK.size / 4


def test_a_colour_has_one_number_though_a_layer_lacks_another():
    paint = np.uint8([[0, 0, 0, 0], [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]])
    lines = np.where(np.arange(256)[:, None] % 40 < 2, OTHER_TRUTH, 0)
    Image.fromarray(paint[STROKES]).save("a.png")
    Image.fromarray(paint[lines * (lines == 3)]).save("b.png")
    report = run("train in/b.png in/a.png --strokes b.png --strokes a.png -o m.npz")
    assert report["paint"] == {"1": "#ff0000", "2": "#00ff00", "3": "#0000ff"}
    np.testing.assert_array_equal(mrf.read_strokes(["b.png", "a.png"])[0], lines * (lines == 3))


def test_alpha_and_grey_saved_as_colour_are_the_same_in_python():
    alpha = np.where(np.arange(320) < 250, 255, 0) * np.ones_like(ROCK)
    Image.fromarray(np.dstack([ROCK, ROCK, ROCK, alpha]).astype(np.uint8)).save(
        "c.png", dpi=(72, 72)
    )
    run("segment c.png --model rock.npz -o c.npy")
    result = mrf.Segmenter.load("rock.npz").segment(**mrf.read_arguments("c.png"))
    np.testing.assert_array_equal(np.load("c.npy"), result.labels.astype(np.uint8))
    assert (result.labels[:, 250:] == -1).all()


def test_full_masks_and_a_stack_marked_on_one_page():
    mrf.write_image("pores.png", TRUTH == 2)
    assert run("train in/a.png --strokes pores.png --full-masks -o m.npz")["classes"] == [0, 1]
    tifffile.imwrite("stack.tif", [OTHER, ROCK])
    tifffile.imwrite("marks.tif", [0 * STROKES, STROKES])
    assert run("train stack.tif --strokes marks.tif -o m.npz")["strokes"] == [5, 4, 4]
    assert "--pages" in invoke("segment stack.tif --volume --model m.npz -o x.tif").stderr
    assert "mrf train" in invoke("segment stack.tif --strokes strokes/a.png -o x.tif").stderr


def test_a_cut_out_says_what_it_keeps():
    report = run("segment in/a.png --strokes strokes/a.png --method icm -o a.png")
    assert "only the marked objects" in report["keeps"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment in --strokes strokes/a.png -o out", "mrf train"),
        ("segment in --model in/a.png -o out", "not a model"),
        ("segment in --model rock.npz --labels 3 -o out", "--labels does not apply"),
        ("segment in --model rock.npz --split -o out", "--objects"),
        ("segment in --model rock.npz --objects rock.npz -o out", ".csv"),
        ("segment in/b.png --model rock.npz --truth strokes -o out", "no file named b_truth or b"),
        ("segment in/a.png --model rock.npz --truth truth -o truth", "never overwritten"),
        ("train in --strokes strokes/a.png -o out.npz", "2 images and 1 --strokes"),
        ("train in/b.png --strokes strokes -o out.npz", "no file named b_strokes or b"),
        ("train in/a.png --strokes strokes -o out.png", ".npz"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(line, message):
    result = invoke(line)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(Path().glob("out*"))
