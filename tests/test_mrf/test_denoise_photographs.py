"""Real kinds of noise through the public call: correlated, counted, scaled, and their errors."""

import io
import json

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import mrf

GREY = data.camera()[60:252, 130:322].astype(float)
COLOUR = data.astronaut()[20:180, 120:280].astype(float)


def restore(image, **options):
    return mrf.denoise(image, kind="photo", channel_axis=-1 if image.ndim == 3 else None, **options)


def with_noise(clean, sigma):
    return clean + np.random.default_rng(0).normal(0, sigma, clean.shape)


def counts_of(light):
    return np.random.default_rng(0).poisson(light).astype(np.uint8)


def gain(estimate, other, clean):
    """In dB."""
    return 10 * np.log10(np.mean((other - clean) ** 2) / np.mean((estimate - clean) ** 2))


def gain_over_the_best_blur(estimate, noisy, clean):
    blurs = (ndimage.gaussian_filter(1.0 * noisy, w, axes=(0, 1)) for w in (0.7, 1, 1.5, 2, 4, 6))
    return min(gain(estimate, blurred, clean) for blurred in blurs)


def demosaiced(raw):
    rows, columns = np.indices(raw.shape[:2])
    kept = (rows % 2 + columns % 2)[..., None] == np.arange(3)
    tent = np.outer([1.0, 2, 1], [1, 2, 1])[..., None]
    near = ndimage.convolve(raw * kept, tent) / ndimage.convolve(1.0 * kept, tent)
    return np.where(kept, raw, near)


@pytest.mark.parametrize(
    ("clean", "process"),
    [
        (COLOUR, demosaiced),
        (GREY[:96, :96], lambda x: ndimage.zoom(x, 2)),
        (GREY[:80, :80], lambda x: ndimage.zoom(x, 3)),
        (GREY, lambda x: ndimage.rotate(x, 20, order=1)),
    ],
    ids=["demosaiced", "doubled", "tripled", "rotated"],
)
def test_interpolated_noise_is_removed(clean, process):
    noisy = process(with_noise(clean, 15))
    assert gain_over_the_best_blur(restore(noisy).image, noisy, process(clean)) > 1.5


def as_jpeg(values):
    saved = io.BytesIO()
    Image.fromarray(np.uint8(np.clip(np.rint(values), 0, 255))).save(saved, "JPEG", quality=50)
    return np.asarray(Image.open(saved))


def enlarged(image):
    return ndimage.zoom(image, 1.5)


TISSUE = data.immunohistochemistry()[:180, :180].astype(float)
GRASS = data.grass()[:80, :80].astype(float)


@pytest.mark.parametrize("sigma", [5, 10])
def test_tissue_saved_as_jpeg_is_not_taken_for_noise(sigma):
    noisy = as_jpeg(with_noise(TISSUE, sigma))
    assert gain(restore(noisy).image, noisy, TISSUE) > -0.1


@pytest.mark.parametrize("sigma", [5, 10])
def test_texture_under_enlarged_noise_is_kept(sigma):
    noisy = enlarged(with_noise(GRASS, sigma))
    assert gain(restore(noisy).image, noisy, enlarged(GRASS)) > -0.1


def test_demosaiced_tissue_gains():
    clean = TISSUE[:96, :96]
    noisy = demosaiced(with_noise(clean, 10))
    assert gain(restore(noisy).image, noisy, demosaiced(clean)) > 1


@pytest.mark.parametrize(("factor", "order"), [(2, 1), (3, 3)])
def test_strong_enlarged_noise_is_not_taken_for_texture(factor, order):
    clean = data.moon()[:80, :80].astype(float)
    noisy, truth = (ndimage.zoom(x, factor, order=order) for x in (with_noise(clean, 20), clean))
    assert gain(restore(np.uint8(np.clip(np.rint(noisy), 0, 255))).image, noisy, truth) > 6


def test_a_large_level_is_printed_in_full():
    result = restore(with_noise(GREY[:32, :32], 1500), noise=mrf.Gaussian(1500))
    assert result.summary()["noise_model"] == "σ 1500, white"


def test_the_level_and_correlations_of_a_known_noise_are_found():
    white = np.random.default_rng(0).normal(size=(256, 256, 4))
    noise = ndimage.gaussian_filter(white[..., :3] + white[..., 3:], (0.7, 0.7, 0))
    noise *= 8 / noise.std()
    summary = restore(np.linspace(50, 200, 256)[:, None] + noise).summary()
    neighbours = np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1]
    assert summary["sigma"] == pytest.approx(8, rel=0.08)
    assert summary["neighbour_correlation"] == pytest.approx(neighbours, abs=0.08)
    assert summary["channel_correlation"] == pytest.approx(0.5, abs=0.08)
    assert not summary["sigma_varies"]
    assert "between neighbours" in json.loads(json.dumps(summary, allow_nan=False))["noise_model"]


def test_a_variance_that_falls_towards_white_is_followed():
    ramp = np.linspace(10, 240, 320) * np.ones((320, 1))
    deviation = np.sqrt(2 * ramp * np.exp(-3 * ramp / 240))
    (curve,) = restore(ramp + deviation * with_noise(0 * ramp, 1)).summary()["sigma_curves"]
    expected = np.interp(curve["brightness"], ramp[0], deviation[0])
    np.testing.assert_allclose(curve["sigma"][1:], expected[1:], rtol=0.12)


@pytest.mark.parametrize("photons", [0.1, 0.5, 3])
@pytest.mark.parametrize("scene", [GREY, COLOUR, np.ones((160, 160))], ids=["grey", "rgb", "flat"])
def test_a_few_photons_keep_their_light_and_come_back_as_floats(scene, photons):
    light = scene * photons / scene.mean()
    counts = counts_of(light)
    result = restore(counts)
    assert result.image.dtype == np.float32 and result.summary()["floats"]
    assert result.image.mean() == pytest.approx(counts.mean(), rel=0.02)
    assert result.image.min() >= 0
    assert gain_over_the_best_blur(result.image, counts, light) > (0 if np.ptp(scene) else -3)


def test_photons_on_an_offset_with_read_noise():
    light = 100 + 8 * GREY / 100
    noisy = np.rint(with_noise(100 + 8.0 * counts_of(GREY / 100), 2)).astype(np.uint16)
    result = restore(noisy)
    (curve,) = result.summary()["sigma_curves"]
    assert curve["sigma"][1] ** 2 == pytest.approx(8 * (curve["brightness"][1] - 100) + 4, rel=0.2)
    assert gain_over_the_best_blur(result.image, noisy, light) > 0.5


def test_stars_on_a_dim_sky_stay_sharp():
    light = np.zeros((160, 160))
    light[10::30, 15::30] = 300
    light = ndimage.gaussian_filter(light, 1) + 0.1
    restored = restore(counts_of(light)).image
    assert restored[10::30, 15::30].mean() == pytest.approx(light.max(), rel=0.15)


@pytest.mark.parametrize("value", [500, 1e30])
def test_one_wild_pixel_among_a_few_photons_does_not_spread(value):
    counts = counts_of(GREY / 255).astype(float)
    plain = restore(counts).image
    counts[90, 90] = value
    change = restore(counts).image - plain
    assert change[90, 90] > 0.9 * value
    change[90, 90] = 0
    assert np.abs(change).max() < 2


def test_a_picture_of_many_levels_keeps_its_integers():
    for sigma in (0, 2, 25):
        noisy = np.rint(with_noise(GREY, sigma)).clip(0, 255).astype(np.uint8)
        assert restore(noisy).image.dtype == np.uint8


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("sigma", [10, 25])
def test_the_standard_deviation_covers_the_truth_in_each_fifth(clean, sigma):
    result = restore(with_noise(clean, sigma))
    covered = np.abs(result.image - clean) < 1.96 * result.std
    fifths = [part.mean() for part in np.array_split(covered.flat[result.std.argsort(None)], 5)]
    assert min(fifths) > 0.88 and max(fifths) < 0.99


def test_the_standard_deviation_follows_channels_alpha_masks_and_gaps():
    noisy = with_noise(np.dstack([GREY] * 3), [5, 10, 20])
    noisy[100:104] = np.nan
    mask = np.arange(192) < 150 * np.ones((192, 1))
    std = restore(np.dstack([noisy, np.ones_like(GREY)]), mask=mask).std
    assert std.shape == (192, 192, 4) and not std[..., 3].any() and not std[~mask].any()
    assert (np.diff(std[mask][:, :3].mean(axis=0)) > 0).all()
    assert std[100:104, :150].mean() > std[104:112, :150].mean()
    assert mrf.denoise(GREY > 100).std is None


def test_strength_scales_the_noise():
    noisy = with_noise(GREY, 20)
    removed = [np.std(noisy - restore(noisy, strength=s).image) for s in (0.5, 1, 2)]
    assert removed[0] < 0.8 * removed[1] < 0.8 * removed[2]
    scaled = restore(noisy, noise=mrf.Gaussian(10), strength=2).image
    assert np.std(scaled - restore(noisy, noise=mrf.Gaussian(20)).image) < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": 0}, "strength must"),
        ({"strength": np.nan}, "strength must"),
        ({"strength": 2, "kind": "binary"}, "strength is for photographs"),
        ({"strength": 2, "method": "icm"}, "method is for two levels"),
    ],
)
def test_a_bad_strength_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mrf.denoise(GREY, **options)


def test_dask_gives_the_same_floats_and_standard_deviation():
    counts = counts_of(np.tile(GREY, (1, 2)) / 100)
    whole = restore(counts)
    lazy = restore(da.from_array(counts, chunks=(192, 192)))
    image, std = da.compute(lazy.image, lazy.std)
    assert image.dtype == lazy.image.dtype == std.dtype == lazy.std.dtype == np.float32
    assert gain(image, counts, whole.image) > 20
    assert std.mean() == pytest.approx(whole.std.mean(), rel=0.05)
