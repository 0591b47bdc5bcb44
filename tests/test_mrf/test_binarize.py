"""`binarize` on drawn pages whose truth is known."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import mrf
from mrf.imaging import solve
from mrf.inference.methods import METHODS
from mrf.runtime.threads import limit_threads
from tests.test_mrf.pages import f_measure, known_limit, scan, shadow, stain, writing

SHAPE = (300, 500)
COVER = writing(SHAPE)
INK = COVER > 0.5
NOTHING = np.zeros(SHAPE)


def mottling(size, amount):
    smooth = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=SHAPE), size)
    return 1 + amount * smooth / smooth.std()


def framed(paper=220.0):
    page = np.pad(np.full((SHAPE[0] - 30, SHAPE[1] - 22), paper), ((18, 12), (22, 0)))
    return ndimage.gaussian_filter(np.maximum(page, 25), 1)


def jpeg(page, quality):
    file = io.BytesIO()
    Image.fromarray(page).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def with_leaves():
    """The edges of other leaves run down the side, as dark and as sharp as strokes."""
    paper = framed()
    paper[:, 8:11] = paper[:, 16:19] = 170
    return paper


PAPERS = {
    "plain": 220.0,
    "deep shadow": 230 * shadow(SHAPE, 0.9),
    "soft stain": 220 * stain(SHAPE),
    "hard stain": 220 * stain(SHAPE, 100, 0.25, 1.5),
    "tide line": 220 * stain(SHAPE, 100, 0.22, 2, 0.16),
    "spot": 220 * stain(SHAPE, 15, 0.4, 6),
    "grain": 220 * mottling(1.5, 0.03),
    "mottled": 190 * mottling(10, 0.08),
    "clouded": 190 * mottling(25, 0.12),
    "dark margins": framed(),
    "leaves": with_leaves(),
}


@pytest.mark.parametrize("name", PAPERS)
def test_writing_is_found_on_any_paper(name):
    assert f_measure(mrf.binarize(scan(COVER, PAPERS[name])).labels, INK) > 92


@pytest.mark.parametrize(
    ("name", "noise"),
    [
        known_limit(*case) if case == ("dark margins", 0) else case
        for case in itertools.product(PAPERS, [0, 3, 20])
    ],
)
def test_a_blank_page_stays_blank(name, noise):
    result = mrf.binarize(scan(NOTHING, PAPERS[name], noise=noise))
    assert result.labels.all()
    assert (result.kind, result.stroke_width) == ("blank", None)


@pytest.mark.parametrize("seed", range(6))
def test_noise_alone_is_blank(seed):
    rng = np.random.default_rng(seed)
    pages = rng.random(SHAPE), rng.normal(size=SHAPE), rng.poisson(40, SHAPE)
    blocky = jpeg(scan(NOTHING, 220 * stain(SHAPE) * shadow(SHAPE), noise=5, seed=seed), 20)
    for page in (*pages, blocky, scan(NOTHING, 256.0, noise=5, seed=seed)):
        assert mrf.binarize(page).labels.mean() > 0.9999


@pytest.mark.parametrize("seed", range(3))
def test_the_fibres_of_rough_paper_are_no_writing(seed):
    rng = np.random.default_rng(seed)
    fibres = ndimage.gaussian_filter(rng.exponential(size=SHAPE) ** 2, (0.8, 1.5))
    paper = 215 - 4 * fibres / fibres.std()
    assert mrf.binarize(scan(NOTHING, paper, noise=1)).labels.mean() > 0.9995
    assert f_measure(mrf.binarize(scan(COVER, paper, 0.25, noise=1)).labels, INK) > 80


def test_show_through_is_left_out():
    back = ndimage.gaussian_filter(np.roll(COVER, 24, 0)[:, ::-1], 2.5)
    labels = mrf.binarize(scan(COVER, 220 * (1 - 0.35 * back))).labels
    assert f_measure(labels, INK) > 91
    assert labels[~ndimage.binary_dilation(INK, iterations=3)].mean() > 0.995


@pytest.mark.parametrize(
    ("scanner", "least"),
    [({"blur": 0, "noise": 0}, 97), ({"noise": 15}, 87), ({"contrast": 0.1, "noise": 1}, 87)],
)
def test_crisp_noisy_and_faint_scans(scanner, least):
    assert f_measure(mrf.binarize(scan(COVER, **scanner)).labels, INK) > least


@pytest.mark.parametrize("width", [5, 8, 12, 24])
def test_the_strokes_are_measured(width):
    rng, cover = np.random.default_rng(0), np.zeros((600, 600))
    for y, x in np.ndindex(2 * (600 // (5 * width) - 1,)):
        tall, wide = rng.permutation([width, 4 * width])
        cover[5 * width * y + width :][:tall, 5 * width * x + width :][:, :wide] = 1
    result = mrf.binarize(scan(cover, contrast=0.6, blur=1))
    assert result.stroke_width == pytest.approx(width, rel=0.3)
    assert result.contrast == pytest.approx(0.6, abs=0.15)
    assert result.blur == pytest.approx(1, abs=0.3)
    assert f_measure(result.labels, cover > 0) > 88


@pytest.mark.parametrize("paper", ["plain", known_limit("grain")])
@pytest.mark.parametrize("with_text", [True, False])
def test_solid_shapes_stay_solid_and_keep_their_holes(paper, with_text):
    solid = np.zeros(SHAPE, bool)
    solid[30:170, 40:100] = solid[30:80, 40:200] = solid[20:170, 270:460] = True
    solid[70:120, 330:400] = False
    cover = writing(SHAPE, 22) * with_text
    cover[:190] = solid[:190]
    labels = mrf.binarize(scan(cover, PAPERS[paper])).labels
    assert not labels[ndimage.binary_erosion(solid, iterations=2)].any()
    assert labels[75:115, 335:395].mean() > 0.95
    assert f_measure(labels, cover > 0.5) > 94


@pytest.mark.parametrize("size", range(60, 200, 17))
def test_headings_of_any_weight_stay_solid(size):
    cover = writing((500, 700), 24)
    cover[:260] = ndimage.grey_dilation(writing((260, 700), size, 25, "HEAD Bog "), size // 8)
    labels = mrf.binarize(scan(cover, 220 * shadow(cover.shape, 0.4))).labels
    assert labels[ndimage.binary_erosion(cover > 0.5, iterations=2)].mean() < 0.002
    assert np.mean(labels[260:][cover[260:] > 0.5] == 0) > 0.95


def test_a_grey_box_behind_writing_is_paper():
    paper = np.full(SHAPE, 220.0)
    paper[70:220, 100:400] = 170
    assert f_measure(mrf.binarize(scan(COVER, paper)).labels, INK) > 92


@pytest.mark.parametrize("light", [1, shadow(SHAPE, 0.6)])
def test_rules_and_letters_near_the_border_are_no_margin(light):
    cover = COVER.copy()
    cover[[8, 9, 290, 291], 8:492] = cover[8:292, [8, 9, 490, 491]] = 1
    labels = mrf.binarize(scan(cover, 230 * light)).labels
    assert np.mean(labels[cover == 1] == 0) > 0.93


@pytest.mark.parametrize("blur", [0, 0.5])
def test_hairlines_and_full_stops_are_kept(blur):
    cover = writing(SHAPE, 20, text="Ill, till i fill it. ")
    cover[15, 30:470] = cover[30:270, 15] = 1
    labels = mrf.binarize(scan(cover, blur=blur)).labels
    assert not labels[15, 32:468].any()
    assert not labels[32:268, 15].any()
    marks, count = ndimage.label(cover > 0.7)
    assert np.all(ndimage.minimum(labels, marks, np.arange(1, count + 1)) == 0)


@pytest.mark.parametrize("least", [0.1, known_limit(0.15)])
def test_soft_writing_in_a_dark_corner_is_no_margin(least):
    ink = mrf.binarize(data.page()).labels == 0
    assert ink[168:182, 15:65].mean() > least  # ">>> mark", blurred and deep in the shadow
    assert ink[128:140, 200:].sum() == 0


def test_a_second_paler_ink_is_kept():
    cover = COVER.copy()
    cover[165:] *= 0.55
    assert f_measure(mrf.binarize(scan(cover)).labels[165:], INK[165:]) > 90


def test_a_black_stamp_does_not_outshine_faint_writing():
    cover = np.tile(COVER, (2, 2))
    page = scan(cover, contrast=0.25)
    page[40:120, 40:200] = np.where(np.arange(160) // 6 % 2, 220, 0)
    assert f_measure(mrf.binarize(page).labels[140:], cover[140:] > 0.5) > 88


def test_one_word_on_a_large_stained_page_is_found():
    cover = np.zeros((1200, 900))
    cover[600:660, 400:460] = writing((60, 60), 40, 8)
    labels = mrf.binarize(scan(cover, 220 * stain(cover.shape, 300))).labels
    assert f_measure(labels, cover > 0.5) > 80


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_sensible_page(method):
    page, truth = (mrf.read_image(mrf.sample(name)) for name in ("page", "page_truth"))
    result = mrf.binarize(page, method=method)
    assert f_measure(result.labels, truth == 0) > 86
    assert mrf.binarize(scan(NOTHING, PAPERS["soft stain"]), method=method).labels.all()
    if method in ("icm", "graph_cut"):
        assert result.marginals is None
    else:
        assert np.array_equal(result.labels, result.marginals > 0.5)
        doubt = np.minimum(result.marginals, 1 - result.marginals)
        wrong = result.labels != truth
        assert doubt[wrong].mean() > 5 * doubt[~wrong].mean()
        assert 0.6 < doubt.sum() / wrong.sum() < 2


def test_a_solid_that_spans_several_tiles_is_kept():
    cover, (down, across) = writing((1000, 1000)), np.indices((1000, 1000))
    distance = np.hypot(down - 500, across - 500)
    cover[300:700, 300:700], cover[distance < 100] = 0, 1
    assert mrf.binarize(scan(cover)).labels[distance < 98].mean() < 0.01


@pytest.mark.parametrize("method", ["icm", "mean_field", "belief_propagation", "graph_cut"])
def test_the_answer_is_that_of_the_model_under_the_method(method):
    page = scan(COVER, PAPERS["tide line"], noise=10)
    result = mrf.binarize(page, method=method)
    np.testing.assert_array_equal(result.model.field, mrf.binarize(page).model.field)
    assert np.isfinite(result.model.field).all()
    direct = getattr(mrf, method)(result.model)
    assert np.mean(result.labels != direct.labels) < 1e-4
    assert result.converged
    if direct.marginals is not None:
        np.testing.assert_allclose(result.marginals, direct.marginals, atol=0.01)


def test_the_coupling_and_the_sweeps_can_be_set():
    page = scan(COVER)
    given, off = mrf.binarize(page, coupling=0.7, sweeps=1), mrf.binarize(page, coupling=0)
    assert (given.coupling, given.model.coupling) == (0.7, (0.7, 0.7))
    assert (given.sweeps, given.converged) == (1, False)
    assert np.array_equal(off.labels, off.model.field > 0)


def test_a_seed_gives_one_answer_on_any_number_of_threads(monkeypatch):
    monkeypatch.setitem(solve._TILE, 2, 200**2)

    def marginals(threads, rng):
        with limit_threads(threads):
            return mrf.binarize(scan(COVER), method="gibbs", rng=rng).marginals

    assert np.array_equal(marginals(1, 5), marginals(3, 5))
    assert not np.array_equal(marginals(1, 5), marginals(1, 6))


@pytest.mark.parametrize("ground", [0, 25, 110])
def test_light_writing_is_writing(ground):
    result = mrf.binarize(255 - scan(COVER, 255.0 - ground, contrast=0.9))
    assert f_measure(result.labels, INK) > 88
    assert result.summary()["inverted"]
    assert not mrf.binarize(scan(COVER)).inverted


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), 1 / 255])
def test_white_paper_is_blank_in_any_type(scale):
    clipped = scan(NOTHING, 258 * mottling(0.8, 0.012), noise=0)
    rounded = (254 + (mottling(3, 1) > 1)).astype(np.uint8)
    for page in (clipped, rounded):
        assert mrf.binarize(page * scale).kind == "blank"
