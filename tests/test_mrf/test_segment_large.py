"""Images too large to work on in one piece, made so here by allowing little working memory."""

import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import mrf
from mrf.jobs.segment import limits, solving
from mrf.jobs.segment.unsupervised import close_ups, draft
from mrf.plots.segmentation import overlay
from tests.test_mrf.scenes import SHAPES, cells, error, iou, noisy
from tests.test_mrf.test_segment_inputs import check_sound
from tests.test_mrf.test_segment_marked import BOX, PHOTO, STROKES


def in_tiles(monkeypatch, *arguments, memory=3e6, **options):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "WORKING_BYTES", int(memory))
        return mrf.segment(*arguments, **options)


@pytest.mark.parametrize("count", [2, 4])
def test_tiles_keep_the_light_the_noise_and_the_mask(count, monkeypatch):
    truth, inside = cells(count, (300, 400)), np.ones((300, 400), bool)
    inside[:130, :130] = False  # whole tiles take no part
    light = np.linspace(0, 2, 400)
    result = in_tiles(monkeypatch, noisy(truth + light, 0.5), count, mask=inside)
    check_sound(result, inside)
    assert error(result, np.where(inside, truth, -1)) < 0.003
    np.testing.assert_allclose(result.noise, 0.5, rtol=0.05)
    largest = np.bincount(truth[inside]).argmax()
    assert np.abs(result.background - largest - light)[inside & (truth == largest)].max() < 0.2
    assert np.mean(mrf.graph_cut(result.model).labels != result.labels) < 0.003


def test_blurred_objects_of_a_few_blocks_keep_their_outlines(monkeypatch):
    image, truth = (mrf.read_image(mrf.sample(each)) for each in ("nuclei", "nuclei_truth"))
    whole, tiled = mrf.segment(image), in_tiles(monkeypatch, image, memory=15 * image.size)
    assert error(tiled, truth > 0) < 1.3 * error(whole, truth > 0)
    assert 0.5 < tiled.summary()["expected_error"] / whole.summary()["expected_error"] < 2


@pytest.mark.parametrize("kept", [np.s_[5, 7], np.s_[1::2], np.s_[:40, :40]])
def test_a_mask_that_a_sample_could_miss(kept, monkeypatch):
    inside = np.zeros((128, 128), bool)
    inside[kept] = True
    check_sound(in_tiles(monkeypatch, noisy(SHAPES["spots"], 0.2), mask=inside, memory=5e5), inside)


@pytest.mark.parametrize("marks", [{"scribbles": STROKES}, {"box": BOX}], ids=["strokes", "box"])
def test_a_cut_in_tiles_is_the_cut_of_the_whole(marks, monkeypatch):
    whole = mrf.segment(PHOTO, channel_axis=-1, **marks)
    tiled = in_tiles(monkeypatch, PHOTO, channel_axis=-1, memory=2e6, **marks)
    np.testing.assert_array_equal(tiled.labels, whole.labels)
    np.testing.assert_allclose(tiled.marginals, whole.marginals, atol=1e-4)
    np.testing.assert_allclose(tiled.model.field, whole.model.field, atol=1e-4)


def test_a_scan_of_200_megapixels_is_within_the_limit_of_an_ordinary_machine(monkeypatch):
    monkeypatch.setattr(limits, "installed_memory", lambda: 16e9)
    limits.check_size(200_000_000, 3, 2, False, np.dtype(np.uint8))
    monkeypatch.setattr(limits, "installed_memory", lambda: 4e9)
    with pytest.raises(ValueError, match="GB of memory"):
        mrf.segment(np.broadcast_to(np.uint8(0), (10000, 20000)))


@pytest.mark.parametrize(("channels", "count", "is_marked"), [(3, 2, 0), (1, 4, 0), (3, 2, 1)])
def test_the_memory_estimate_holds(channels, count, is_marked, monkeypatch):
    photo = mrf.read_image(mrf.sample("coffee"))[..., :channels]
    options = {"channel_axis": -1, "box": np.s_[20:90, 30:90] if is_marked else None}
    mrf.segment(photo[::8, ::8], count, **options)  # compiling is not counted
    for module in (draft, close_ups):
        monkeypatch.setattr(module, "PROBE_SITES", 1000)  # a fixed cost, which real tiles dwarf
    tracemalloc.start()
    in_tiles(monkeypatch, photo, count, memory=4e6, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    held = photo[..., 0].size * limits.held_bytes(channels, count, is_marked, photo.dtype)
    assert 0.5 < peak / (held + 4e6) < 1


def nuclei(shape=(600, 600)):
    """Discs too small for a sample, with the left third of the image empty."""
    rng, gaps = np.random.default_rng(0), np.ones(shape, bool)
    gaps[rng.integers(shape[0], size=180), rng.integers(shape[1] // 3, shape[1], 180)] = False
    return ndimage.distance_transform_edt(gaps) <= 7


@pytest.mark.parametrize(("swing", "sigma"), [(1, 0.15), (0, 0.8)], ids=["light", "noise"])
def test_tiles_find_objects_that_the_sample_takes_for_specks(swing, sigma, monkeypatch):
    truth, (down, across) = nuclei(), np.indices((600, 600))
    light, inside = swing * np.sin(across / 50) * np.cos(down / 60), down + across > 450
    monkeypatch.setattr(solving, "_TILES_AT_ONCE", 1)  # tiles far wider than the objects
    result = in_tiles(monkeypatch, noisy(truth + light, sigma), mask=inside, memory=2.5e6)
    check_sound(result, inside)
    assert iou(result.labels == 1, truth & inside) > 0.85
    assert np.mean(result.labels[:, :180] == 1) < 1e-4
    assert np.diff(result.means) == pytest.approx(1, abs=0.1)
    assert (result.background is None) == (swing == 0)
    if swing:
        steps = np.abs(np.diff(result.background - light, axis=1))[inside[:, :-1]]
        assert steps.max() < 0.05  # no seams


def test_a_broad_object_among_specks_stays_solid_under_even_light(monkeypatch):
    broad = np.hypot(*(np.indices((600, 600)) - [[[300]], [[100]]])) < 90
    truth = nuclei() | broad
    monkeypatch.setattr(solving, "_TILES_AT_ONCE", 1)
    found = in_tiles(monkeypatch, noisy(truth, 1.0), memory=2.5e6).labels == 1
    assert found[broad].mean() > 0.97
    assert iou(found & ~broad, truth & ~broad) > 0.7  # the noise is as large as the contrast


def test_a_few_beads_are_no_hot_pixels_to_the_sample(monkeypatch):
    truth = np.zeros((500, 500), bool)
    truth[tuple(np.random.default_rng(0).integers(500, size=(2, 12)))] = True
    truth = ndimage.binary_dilation(truth, np.ones((3, 3)))
    assert iou(in_tiles(monkeypatch, noisy(truth, 0.08), memory=1.2e6).labels == 1, truth) > 0.95


def test_tiles_take_a_generator_that_cannot_spawn(monkeypatch):
    rng, truth = np.random.Generator(np.random.Philox(key=3)), SHAPES["large"]
    assert error(in_tiles(monkeypatch, noisy(truth, 0.2), rng=rng, memory=5e5), truth) < 0.002


def test_the_figure_of_a_scan_tints_only_what_it_can_show(monkeypatch):
    image = noisy(SHAPES["half"], 0.2)
    monkeypatch.setattr("mrf.plots.segmentation._MOST_PIXELS", 1500)
    figure = overlay(mrf.segment(image), image, strokes=SHAPES["tiny"])
    assert [axes.images[0].get_array().shape[:2] for axes in figure.axes] == [(32, 32)] * 3
