"""The arrays and files that `binarize` and its command take, and what they give back."""

import json
import pickle

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image
from skimage.filters import threshold_otsu

import mrf
from mrf.cli import main
from tests.test_mrf.pages import f_measure, scan, shadow, writing

COVER = writing((160, 300))
INK = COVER > 0.5
PAGE = scan(COVER, 230 * shadow(COVER.shape))
OPAQUE = np.full_like(PAGE, 255)

FORMS = {
    "16 bits": PAGE.astype(np.uint16) * 257,
    "12 bits, big-endian": (PAGE.astype(np.uint16) * 16).astype(">u2"),
    "int64": PAGE.astype(np.int64),
    "unit floats": PAGE / 255,
    "float16": PAGE.astype(np.float16),
    "tiny": PAGE * 1e-300,
    "huge": PAGE * 1e305,
    "Fortran order": np.asfortranarray(PAGE),
    "strided and read-only": np.broadcast_to(PAGE.repeat(2, 1)[:, ::2], PAGE.shape),
    "list": PAGE.tolist(),
    "one channel": PAGE[..., None],
    "grey and alpha": np.dstack([PAGE, OPAQUE]),
    "RGB": np.dstack([PAGE] * 3),
    "RGBA": np.dstack([PAGE] * 3 + [OPAQUE]),
    "sepia": PAGE[..., None] * [1, 0.9, 0.6],
}


@pytest.mark.parametrize("name", FORMS)
def test_the_form_of_the_array_does_not_matter(name):
    assert np.mean(mrf.binarize(FORMS[name]).labels != mrf.binarize(PAGE).labels) < 5e-4


@pytest.mark.parametrize("offset", [-128, -1000, 300])
def test_an_offset_keeps_the_writing(offset):
    assert f_measure(mrf.binarize(scan(COVER) + float(offset)).labels, INK) > 91


@pytest.mark.parametrize("colour", [(200, 30, 30), (30, 30, 200), (20, 130, 20)])
def test_coloured_ink(colour):
    page = 240 + COVER[..., None] * (np.array(colour) - 240)
    assert f_measure(mrf.binarize(page).labels, INK) > 97


@pytest.mark.parametrize("ink", [0, 60, 200, 255])
def test_ink_on_a_clear_layer(ink):
    layer = np.dstack([np.full(COVER.shape, ink)] * 3 + [255 * COVER]).astype(np.uint8)
    result = mrf.binarize(layer)
    assert f_measure(result.labels, INK) > 92
    assert result.inverted == (ink > 128)


def test_what_alpha_hides_is_paper():
    alpha = OPAQUE.copy()
    alpha[:, 200:] = 0
    labels = mrf.binarize(np.dstack([scan(COVER), alpha])).labels
    assert labels[:, 202:].all()
    assert f_measure(labels[:, :200], INK[:, :200]) > 92
    assert mrf.binarize(np.dstack([PAGE, 0 * alpha])).labels.all()


@pytest.mark.parametrize("levels", [(False, True), (0, 255), (90, 140), (-3.5, 1e9)])
@pytest.mark.parametrize("method", ["graph_cut", "gibbs"])
def test_two_levels_come_back_as_they_are(levels, method):
    paper = np.random.default_rng(0).random((40, 50)) < 0.4
    page = np.array(levels)[paper.astype(int)]
    for form in (page, np.dstack([page] * 3)):
        result = mrf.binarize(form, method=method)
        assert result.kind == "two-level"
        assert np.array_equal(result.labels, paper)
    assert np.array_equal(mrf.icm(result.model).labels, paper)
    assert result.marginals is None if method == "graph_cut" else (result.marginals == paper).all()


def test_flat_pages():
    for value in (0, 0.5, 255, -7):
        assert mrf.binarize(np.full((9, 9), value)).labels.all()
    assert mrf.binarize(254 + np.eye(9, dtype=np.uint8)).labels.all()
    assert not mrf.binarize(np.zeros((9, 9), bool)).labels.any()


@pytest.mark.filterwarnings("error")
@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.sampled_from(["u1", "i2", "u8", "f2", "f4", "f8"]).flatmap(
        lambda dtype: arrays.arrays(
            dtype,
            st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 4)),
            elements={"allow_nan": False, "allow_infinity": False},
        )
    )
)
def test_any_finite_array_gets_labels(page):
    before = page.copy()
    result = mrf.binarize(page)
    assert result.labels.shape == page.shape[:2]
    assert set(np.unique(result.labels)) <= {0, 1}
    assert np.isfinite(result.model.energy(result.labels))
    assert np.array_equal(page, before)
    json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize(
    ("page", "options", "error", "message"),
    [
        (np.zeros(9), {}, ValueError, "rows, columns"),
        (np.zeros((3, 9, 9)), {}, ValueError, "one at a time"),
        (np.zeros((0, 9)), {}, ValueError, "empty"),
        (np.full((9, 9), np.nan), {}, ValueError, "NaN"),
        (np.where(INK, np.inf, 1), {}, ValueError, "infinity"),
        ("page.png", {}, TypeError, "real numbers"),
        (PAGE, {"method": "otsu"}, ValueError, "method must be one of"),
        (PAGE, {"coupling": -1}, ValueError, "coupling must be at least 0"),
        (PAGE, {"coupling": np.nan}, ValueError, "coupling must be finite"),
        (PAGE, {"rng": "seed"}, TypeError, "rng"),
    ],
)
def test_bad_input_is_named(page, options, error, message):
    with pytest.raises(error, match=message):
        mrf.binarize(page, **options)


def test_the_model_does_not_follow_later_changes_to_the_page():
    page = PAGE.copy()
    result = mrf.binarize(page, method="graph_cut")
    page[:] = 255
    assert np.array_equal(mrf.graph_cut(result.model).labels, result.labels)


def test_the_result_prints_pickles_and_draws(tmp_path):
    result = mrf.binarize(PAGE, method="mean_field")
    assert result.summary()["ink_share"] == pytest.approx(np.mean(result.labels == 0))
    assert repr(result).startswith("Binarized(labels=<160×300 int8>")
    assert np.array_equal(pickle.loads(pickle.dumps(result)).model.field, result.model.field)
    figure = mrf.plots.show(result, PAGE, path=tmp_path / "page.png")
    assert [axes.get_title() for axes in figure.axes] == ["input", "ink and paper", "uncertainty"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PAGE).save("page.png", dpi=(300, 300))
    Image.fromarray(~INK).save("truth.png")
    return lambda line: CliRunner().invoke(main, ["binarize", *line.split()])


def test_the_command_writes_a_bitmap_and_scores_it(run):
    report = json.loads(run("page.png -o out.png --truth truth.png --figure f.png --json").stdout)
    result = mrf.binarize(mrf.read_image("page.png"))
    labels = result.labels
    assert report == report | result.summary() | result.score(mrf.read_image("truth.png"))
    with Image.open("out.png") as written:
        assert written.mode == "1"
        assert written.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert np.array_equal(written, labels)
    assert report["f_measure"] == pytest.approx(f_measure(labels, INK))
    assert report["otsu_f_measure"] == pytest.approx(f_measure(threshold_otsu(PAGE) < PAGE, INK))
    assert mrf.read_image("f.png").std() > 0


def test_the_command_takes_every_page_on_its_own(run):
    pages = np.stack([PAGE, PAGE[::-1], scan(0 * COVER)])
    tifffile.imwrite("book.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    report = json.loads(run("book.tif -o out.tif --json").stdout)
    assert [page["kind"] for page in report["results"]] == ["scan", "scan", "blank"]
    assert np.array_equal(mrf.read_image("out.tif"), [mrf.binarize(each).labels for each in pages])


def test_the_command_writes_probabilities(run):
    assert (
        run("page.png -o out.png --probability p.tif --method gibbs --sweeps 9 --seed 3").exit_code
        == 0
    )
    expected = mrf.binarize(PAGE, method="gibbs", sweeps=9, rng=3).marginals
    assert np.array_equal(mrf.read_image("p.tif"), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method icm --probability p.png", "no probabilities"),
        ("--volume", "each page on its own"),
        ("--coupling -1", "--coupling"),
        ("--truth small.png", "small.png is 9×9 pixels"),
    ],
)
def test_the_command_refuses_in_one_line(run, tmp_path, options, message):
    Image.new("L", (9, 9)).save("small.png")
    outcome = run(f"page.png -o out.png {options}")
    assert outcome.exit_code != 0
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1
    assert not (tmp_path / "out.png").exists()
