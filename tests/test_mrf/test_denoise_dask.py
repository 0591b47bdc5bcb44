"""`denoise` on Dask arrays: lazy, seamless, and whole after a worker dies."""

import os

import numpy as np
import pytest
from skimage import data

import mrf

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

TRUTH = np.tile(data.horse()[::2, ::2], (4, 4))
NOISY = mrf.corrupt(TRUTH, mrf.Flip(0.1))


def test_the_error_matches_memory_s_and_seams_do_not_show():
    result = mrf.denoise(da.from_array(NOISY, (100, 130)))
    assert all(isinstance(a, da.Array) for a in (result.image, result.labels, result.marginals))
    image, labels, marginals = da.compute(result.image, result.labels, result.marginals)
    assert image.dtype == bool
    assert np.array_equal(image, labels)
    assert np.array_equal(labels, marginals > 0.5)
    errors, in_memory = image != TRUTH, mrf.denoise(NOISY).image != TRUTH
    assert errors.sum() < 1.1 * in_memory.sum()
    seams = np.isin(np.arange(len(TRUTH)) % 100, (0, 99))
    assert errors[seams].sum() < in_memory[seams].sum() + 4 * np.sqrt(in_memory[seams].sum())


@pytest.mark.parametrize("shape", [(2100, 2100), (66, 256, 256)])
def test_a_large_image_learns_much_the_same_field_as_in_memory(shape):
    waves = np.ix_(*(np.sin(np.arange(length) / 40).astype(np.float32) for length in shape))
    noisy = mrf.corrupt(sum(waves) > 0.8, mrf.Flip(0.1))
    lazy, eager = mrf.denoise(da.from_array(noisy, chunks=1000)), mrf.denoise(noisy)
    assert lazy.noise.rate == pytest.approx(eager.noise.rate, abs=0.005)  # 5 standard errors
    assert sum(lazy.coupling) == pytest.approx(sum(eager.coupling), rel=0.15)


def test_only_a_sample_is_read_before_anything_is_computed():
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return NOISY[:512, :512]

    huge = da.map_blocks(block, chunks=((512,) * 40,) * 2, meta=NOISY[:0, :0])
    assert mrf.denoise(huge).noise.rate == pytest.approx(0.1, abs=0.01)
    assert len(read) <= 64 + 2 * 2 * 40  # the regions, and a strip that straddles blocks each way


@pytest.mark.parametrize("side", [300, 2100])  # the larger is searched only along strips
@pytest.mark.parametrize(("noise", "fill"), [(mrf.Flip(0.05), 255), (mrf.Gaussian(80), 128)])
def test_a_constant_border_stays_and_does_not_hide_the_noise(noise, fill, side):
    truth = np.tile(TRUTH, (4, 3))[:side, :side]
    padded = np.pad(mrf.corrupt(truth * np.uint8(255), noise), (side // 5, 0), constant_values=fill)
    result = mrf.denoise(da.from_array(padded, 500))
    corner = result.image[: side // 5 + 200, : side // 5 + 200].compute()
    assert np.mean(corner[: side // 5] != fill) < 0.001
    assert np.mean((corner[-200:, -200:] > 127) != truth[:200, :200]) < 0.01


def test_colour_alpha_masks_and_methods_without_marginals():
    layers = np.stack([*[NOISY * np.uint8(200)] * 3, np.full(NOISY.shape, 7, np.uint8)], -1)
    inside = np.indices(NOISY.shape)[1] > 150
    lazy = da.from_array(layers, (300, 395, 1))
    result = mrf.denoise(lazy, channel_axis=-1, mask=inside, method="icm")
    image = result.image.compute()
    assert result.marginals is None
    assert np.array_equal(image[~inside], layers[~inside])
    assert (image[..., 3] == 7).all()
    assert np.mean((image[..., 1] > 0) != TRUTH, where=inside) < 0.015


def test_a_photograph_matches_memory():
    clean = data.camera()[:256, 100:356].astype(np.float32)
    noisy = mrf.corrupt(clean, mrf.Gaussian(25))
    lazy, eager = mrf.denoise(da.from_array(noisy, 100)), mrf.denoise(noisy)
    assert lazy.kind == "photo"
    assert np.mean((lazy.image.compute() - clean) ** 2) < 1.1 * np.mean((eager.image - clean) ** 2)


def test_picture_that_the_sample_missed_is_kept():
    page = np.zeros((4096, 4096), np.uint8)
    page[10:30, 10:30] = np.arange(20) + 50
    restored = mrf.denoise(da.from_array(page, 512)).image[:64, :64].compute()
    assert np.abs(restored - page[:64, :64].astype(int)).max() <= 2


def test_a_worker_killed_midway_changes_nothing(tmp_path):
    def die_once(block, block_id=None):
        if block_id == (2, 2) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    restored = mrf.denoise(da.from_array(NOISY, 200)).image
    expected = restored.compute(scheduler="synchronous")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster, distributed.Client(cluster):
        found = restored.map_blocks(die_once, meta=NOISY[:0, :0]).compute()
    assert (tmp_path / "died").exists()
    assert np.array_equal(found, expected)


def test_blocks_with_no_data_take_the_level_around_the_hole():
    truth = np.pad(np.ones((240, 240), bool), 80)  # the hole's level is the rarer one
    holed = mrf.corrupt(truth.astype(np.float32), mrf.Flip(0.1))
    holed[100:300, 100:300] = np.nan
    assert mrf.denoise(da.from_array(holed, 64)).image[100:300, 100:300].compute().all()
