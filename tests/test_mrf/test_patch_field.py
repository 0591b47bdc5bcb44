"""The patch field as a whole: quality, units, missing pixels, odd shapes and tiles."""

import io
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.restoration import denoise_nl_means
from threadpoolctl import threadpool_info, threadpool_limits

import mrf
from mrf.imaging.sample import Piece
from mrf.photo import field as field_module
from mrf.photo.field import learn_patch_field
from mrf.runtime.threads import limit_threads

GREY = data.camera()[60:252, 160:352, None].astype(float)
COLOUR = data.astronaut()[40:200, 140:300].astype(float)


def with_noise(clean, sigma=25):
    return clean + np.random.default_rng(0).normal(size=clean.shape) * sigma


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def piece(image, mask=None):
    return Piece(np.moveaxis(image, -1, 0), mask)


def denoised(image, *, sigma=None, mask=None, rng=0):
    return learn_patch_field(piece(image, mask), sigma=sigma, rng=rng).restore(piece(image, mask))[
        0
    ]


def psnr(estimate, clean):
    return 10 * np.log10(255**2 / np.mean(np.square(estimate.astype(float) - clean)))


@pytest.fixture(scope="module")
def usual():
    return denoised(with_noise(GREY))


@pytest.mark.parametrize("sigma", [15, 25, 50])
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_beats_non_local_means_that_is_told_the_level(clean, sigma):
    noisy = with_noise(clean, sigma)
    peer = denoise_nl_means(noisy, 7, 11, h=0.55 * sigma, sigma=sigma, channel_axis=-1)
    assert psnr(denoised(noisy), clean) > psnr(peer.reshape(clean.shape), clean) + 0.7


def test_mean_quality_on_the_reference_photographs(shared_data):
    cleans = [mrf.read_image(path)[..., None] for path in sorted(shared_data.glob("photos/*.png"))]
    assert np.mean([psnr(denoised(with_noise(clean)), clean) for clean in cleans]) > 29.9


def test_channels_gain_from_each_other():
    noisy = with_noise(COLOUR)
    apart = np.concatenate([denoised(noisy[..., [c]]) for c in range(3)], axis=-1)
    assert psnr(denoised(noisy), COLOUR) > psnr(apart, COLOUR) + 1


def test_grey_saved_as_colour_does_as_well_as_grey(usual):
    tripled = denoised(np.repeat(with_noise(GREY), 3, axis=-1))
    assert psnr(tripled, GREY) > psnr(usual, GREY) - 0.2
    assert np.ptp(tripled, axis=-1).max() < 0.01


def test_each_of_many_channels_keeps_its_own_level():
    sigmas = np.array([5, 10, 40, 20, 0, 30])
    clean = np.concatenate([COLOUR, COLOUR[::-1]], axis=-1) * (sigmas > 0)
    noisy = with_noise(clean, sigmas)
    field = learn_patch_field(piece(noisy))
    np.testing.assert_allclose(field.summary()["channel_sigmas"], sigmas, rtol=0.1)
    assert (np.std(field.restore(piece(noisy))[0] - clean, axis=(0, 1)) <= 0.75 * sigmas).all()


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [
        (1 / 255, 0, np.float32),
        (1e-120, 0, float),
        (1e120, 0, float),
        (1, 1e10, float),
        (1, 0, np.float16),
        (100, 20_000, np.uint16),
        (50, -5000, ">i2"),
        (1e15, 0, np.int64),
    ],
)
def test_units_and_dtype_make_no_difference(usual, scale, offset, dtype):
    image = (with_noise(GREY) * scale + offset).astype(dtype)
    field = learn_patch_field(piece(image))
    restored = field.restore(piece(image))[0]
    assert restored.dtype == image.dtype
    assert field.sigma / scale == pytest.approx(25, rel=0.05)
    in_usual_units = (restored.astype(float) - offset) / scale
    assert psnr(in_usual_units, GREY) == pytest.approx(psnr(usual, GREY), abs=0.1)


def test_memory_layout_makes_no_difference_and_the_input_is_left_alone(usual):
    awkward = np.asfortranarray(with_noise(GREY)[::-1])[::-1]
    awkward.flags.writeable = False
    np.testing.assert_array_equal(denoised(awkward), usual)


def test_clipped_shadows_and_highlights_keep_their_level():
    clean = np.kron([[5.0, 128], [128, 250]], np.ones((80, 80)))[..., None]
    noisy = as_bytes(with_noise(clean, 30))
    restored = denoised(noisy)
    for corner, true in ((np.s_[:70, :70], 5), (np.s_[90:, 90:], 250)):
        assert abs(noisy[corner].mean() - true) > 8
        assert restored[corner].mean() == pytest.approx(true, abs=2)


def test_photon_counts_keep_their_total_and_gain_over_one_level():
    clean = GREY / 8
    counts = np.random.default_rng(0).poisson(clean).astype(np.float32)
    restored, one_level = denoised(counts), denoised(counts, sigma=np.sqrt(clean.mean()))
    assert restored.mean() == pytest.approx(clean.mean(), rel=0.005)
    assert psnr(restored, clean) > psnr(one_level, clean) + 0.3


@pytest.mark.parametrize("clean", [data.camera(), data.rocket()], ids=["grey", "colour"])
def test_noise_that_a_jpeg_has_smeared_is_still_removed(clean):
    saved = io.BytesIO()
    Image.fromarray(as_bytes(with_noise(clean, 20))).save(saved, "JPEG", quality=50)
    noisy, clean = np.atleast_3d(np.asarray(Image.open(saved)), clean)
    field = learn_patch_field(piece(noisy))
    assert field.summary()["neighbour_correlation"] > 0.1
    assert psnr(field.restore(piece(noisy))[0], clean) > psnr(noisy, clean) + 3


@pytest.mark.parametrize("name", ["brick", "chelsea", "coffee", "grass", "gravel"])
def test_texture_is_not_taken_for_correlated_noise(name):
    field = learn_patch_field(piece(np.atleast_3d(getattr(data, name)())))
    assert field.summary()["neighbour_correlation"] == 0


def test_real_micrographs_keep_their_brightness_and_lose_only_grain(shared_data):
    paths = [path for path in sorted(shared_data.glob("nuclei/*.png")) if "truth" not in path.name]
    for path in paths[::5]:
        image = mrf.read_image(path)[:256, :256, None]
        field = learn_patch_field(piece(image))
        removed = image - field.restore(piece(image))[0].astype(float)
        assert 0.05 < removed.std() < 3
        # Rounding moves a region by up to 0.5, and undoing the clip at black by up to 0.4 σ.
        assert np.abs(ndimage.uniform_filter(removed, 15)).max() < 1 + 0.4 * field.sigma


@pytest.mark.parametrize(
    "clean", [GREY, COLOUR, data.text()[..., None]], ids=["grey", "colour", "text"]
)
def test_a_clean_photograph_is_visibly_unchanged(clean):
    assert psnr(denoised(as_bytes(clean)), clean) > 42


@pytest.mark.parametrize("sigma", [0, 15])
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_salt_and_pepper_beats_a_median_filter(clean, sigma):
    noisy = as_bytes(with_noise(clean, sigma))
    draws = np.random.default_rng(1).random(clean.shape[:2])
    noisy[draws < 0.1], noisy[draws > 0.9] = 0, 255
    assert psnr(denoised(noisy), clean) > psnr(ndimage.median_filter(noisy, (3, 3, 1)), clean) + 4


def test_nan_and_infinity_are_filled_in(usual):
    noisy = with_noise(GREY)
    draws = np.random.default_rng(1).random(GREY.shape)
    noisy[draws < 0.1], noisy[draws > 0.99], noisy[10:30, 160:180] = np.nan, np.inf, np.nan
    assert psnr(denoised(noisy), GREY) > psnr(usual, GREY) - 1


def test_without_noise_only_the_gaps_change_and_beat_local_means():
    gaps = np.random.default_rng(1).random(GREY.shape) < 0.3
    restored = denoised(np.where(gaps, np.nan, GREY), sigma=0)
    np.testing.assert_array_equal(restored[~gaps], GREY[~gaps])
    near = ndimage.gaussian_filter(GREY * ~gaps, 0.7) / ndimage.gaussian_filter(1.0 * ~gaps, 0.7)
    assert psnr(restored[gaps], GREY[gaps]) > psnr(near[gaps], GREY[gaps]) + 1


def test_a_wild_value_is_kept_and_spoils_nothing(usual):
    noisy = with_noise(GREY)
    noisy[0, 0] = 1e30
    restored = denoised(noisy)
    assert restored[0, 0] == 1e30
    assert psnr(restored[1:], GREY[1:]) > psnr(usual[1:], GREY[1:]) - 0.3


def test_pixels_outside_the_mask_are_neither_used_nor_changed(usual):
    mask = np.hypot(*np.ogrid[-96:96, -96:96]) < 80
    first, second = (np.where(mask[..., None], with_noise(GREY), other) for other in (1e6, np.nan))
    restored = denoised(first, mask=mask)
    np.testing.assert_array_equal(
        np.where(mask[..., None], restored, np.nan), denoised(second, mask=mask)
    )
    assert (restored[~mask] == 1e6).all()
    assert psnr(restored[mask], GREY[mask]) > psnr(usual[mask], GREY[mask]) - 0.3


@pytest.mark.parametrize("shape", [(3000,), (2, 1500), (40, 40, 40), (2, 90, 90), (90, 90, 1)])
def test_signals_strips_and_volumes_beat_the_best_gaussian_blur(shape):
    waves = ndimage.gaussian_filter(with_noise(np.zeros(shape)), 6)
    clean = (60 * (waves > 0) + 15 * waves / waves.std())[..., None]
    noisy = with_noise(clean[::-1], 15)[::-1]
    blurred = max(psnr(ndimage.gaussian_filter(noisy, width), clean) for width in (0.5, 0.7, 1, 2))
    assert psnr(denoised(noisy), clean) > blurred + 0.25


@pytest.mark.parametrize("side", [6, 12, 32])
def test_a_tiny_image_still_improves(side):
    clean = GREY[70 : 70 + side, 60 : 60 + side]
    assert psnr(denoised(with_noise(clean)), clean) > psnr(with_noise(clean), clean) + 1


@pytest.mark.parametrize("seed", range(40))
def test_any_small_input_gives_finite_values_near_its_range(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.choice([1, 2, 3, 5, 18], rng.integers(1, 4)), rng.integers(1, 6))
    image = np.round(rng.normal(size=shape), rng.integers(3)).clip(-1, 3)
    image[rng.random(shape) < rng.choice([0, 0.3, 1])] = np.nan
    restored = denoised(image, sigma=rng.choice([None, 0, 0.5, 100]))
    assert restored.shape == shape
    assert np.abs(restored).max() < 4.5


@pytest.mark.parametrize("sigma", [None, 10])
def test_a_constant_image_stays_constant(sigma):
    image = np.full((30, 30, 3), 2**62 + 1)
    np.testing.assert_array_equal(denoised(image, sigma=sigma), image)


def test_the_seed_alone_decides_the_result():
    noisy = with_noise(COLOUR)
    with limit_threads(1):
        expected = denoised(noisy, rng=1)
    with limit_threads(3):
        np.testing.assert_array_equal(denoised(noisy, rng=1), expected)
    assert not np.array_equal(denoised(noisy, rng=2), expected)


def test_concurrent_calls_agree_and_leave_blas_as_it_was(usual):
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        for restored in pool.map(denoised, [with_noise(GREY)] * 3):
            np.testing.assert_array_equal(restored, usual)
        assert threadpool_info() == before


def test_tiles_leave_no_seams_and_report_progress(usual, monkeypatch):
    monkeypatch.setattr(field_module, "_TILE", 64 * 64)
    noisy, steps = with_noise(GREY), []
    field = pickle.loads(pickle.dumps(learn_patch_field(piece(noisy))))
    tiled = field.restore(piece(noisy), lambda stage, done, total: steps.append((done, total)))[0]
    assert steps == [(done, 9 * 3) for done in range(9 * 3 + 1)]  # three passes over nine tiles
    seams = np.s_[:, [63, 64, 127, 128]]
    assert psnr(tiled, GREY) == pytest.approx(psnr(usual, GREY), abs=0.1)
    assert np.std((tiled - usual)[seams]) < 1.3 * np.std(tiled - usual)


def test_a_block_smaller_than_a_patch_is_restored():
    noisy = with_noise(GREY)
    corner = learn_patch_field(piece(noisy)).restore(piece(noisy[:5, :40]))[0]
    assert psnr(corner, GREY[:5, :40]) > psnr(noisy[:5, :40], GREY[:5, :40]) + 3


def test_working_memory_does_not_grow_with_the_image(monkeypatch):
    monkeypatch.setattr(field_module, "_TILE", 128 * 128)

    def beyond_output(repeats):
        image = np.tile(as_bytes(with_noise(GREY[:128, :128])), (repeats, repeats, 1))
        tracemalloc.start()
        field = learn_patch_field(piece(image))
        learning = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        field.restore(piece(image))[0]
        restoring = tracemalloc.get_traced_memory()[1] - 5 * image.nbytes  # and float32 std
        tracemalloc.stop()
        return np.array([learning, restoring])

    with limit_threads(1):
        denoised(with_noise(GREY))  # compile first
        assert (beyond_output(9) < 1.1 * beyond_output(5)).all()


def test_summary_is_json_and_a_given_level_is_kept():
    field = learn_patch_field(piece(as_bytes(with_noise(COLOUR, 30))), sigma=21.5)
    summary = json.loads(json.dumps(field.summary(), allow_nan=False))
    assert (summary["sigma"], summary["clipped_below"], summary["clipped_above"]) == (21.5, 0, 255)
    assert repr(field).startswith("PatchField(sigma=21.5, patch=5×5")
