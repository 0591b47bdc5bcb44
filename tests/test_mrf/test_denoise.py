import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data, draw

import mrf
from mrf.inference.methods import METHODS
from mrf.runtime.threads import limit_threads

HORSE = data.horse()[::2, ::2]
FLIPPED = mrf.corrupt(HORSE, mrf.Flip(0.1))


def wrong(result, truth=HORSE):
    return np.mean(result.labels != truth)


def best_blur(noisy, middle, truth=HORSE):
    blurs = (ndimage.gaussian_filter(noisy.astype(float), s) for s in np.geomspace(0.5, 4, 12))
    return min(np.mean((blur > middle) != truth) for blur in blurs)


@pytest.mark.parametrize("rates", [(0.02, None), (0.1, None), (0.25, None), (0.2, 0.02), (0, 0.1)])
def test_flip_rates_are_learned_and_the_error_rivals_a_tuned_blur(rates):
    noisy = mrf.corrupt(HORSE, noise := mrf.Flip(*rates))
    result = mrf.denoise(noisy)
    for level, (found, rate) in enumerate(zip(result.noise.rates, noise.rates, strict=True)):
        assert abs(found - rate) <= 5 * np.sqrt(rate / np.sum(level == HORSE))
    assert (result.noise.bright_rate is None) == (rates[1] is None)
    assert wrong(result) < 1.15 * best_blur(noisy, 0.5)


@pytest.mark.parametrize(
    ("levels", "dtype", "noise"),
    [
        ((-1, 1), np.float64, mrf.Gaussian(1.0)),
        ((1e9, 1e9 + 1), np.float64, mrf.Gaussian(0.4)),
        ((0, 2e-20), np.float32, mrf.Gaussian(1e-20)),
        ((0, 255), np.uint8, mrf.Gaussian(100)),
        ((-900, 300), np.int16, mrf.Gaussian(500)),
        ((60, 190), np.uint8, mrf.Gaussian(40, salt_pepper=0.1)),
        ((0, 255), np.uint8, mrf.Gaussian(60, salt_pepper=0.1)),
        ((0, 1), np.float32, mrf.Gaussian(0.3, salt_pepper=0.1)),
    ],
)
def test_gaussian_noise_and_levels_are_learned(levels, dtype, noise):
    noisy = mrf.corrupt(np.array(levels, dtype)[HORSE * 1], noise)
    result = mrf.denoise(noisy)
    assert (result.kind, result.image.dtype) == ("binary", dtype)
    assert result.noise.sigma == pytest.approx(noise.sigma, rel=0.05)
    assert result.noise.salt_pepper == pytest.approx(noise.salt_pepper, abs=0.015)
    np.testing.assert_allclose(result.levels, levels, atol=0.06 * noise.sigma, rtol=0)
    assert np.array_equal(result.image, np.array(result.levels, dtype)[result.labels])
    assert wrong(result) < best_blur(noisy, np.mean(levels))
    json.dumps(result.summary())


def test_probabilities_mean_what_they_say():
    truth = mrf.read_image(mrf.sample("text")) > 0
    chances = mrf.denoise(mrf.corrupt(truth, mrf.Flip(0.15))).marginals
    for low, high in [(0, 0.05), (0.05, 0.3), (0.3, 0.7), (0.7, 0.95), (0.95, 1)]:
        chosen = (chances >= low) & (chances <= high)
        assert truth[chosen].mean() == pytest.approx(chances[chosen].mean(), abs=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_restores(method):
    result = mrf.denoise(FLIPPED, method=method)
    assert wrong(result) < 0.015
    assert (result.marginals is None) == (method in ("icm", "graph_cut"))


def test_what_is_given_is_used_as_it_is():
    noisy = mrf.corrupt(2.0 * HORSE - 1, mrf.Gaussian(1.0))
    options = {"noise": mrf.Gaussian(0.8), "levels": (-1, 1), "coupling": 0.7}
    result = mrf.denoise(noisy, method="graph_cut", **options)
    assert (result.noise, result.levels, result.coupling) == (
        mrf.Gaussian(0.8),
        (-1, 1),
        (0.7, 0.7),
    )
    model = mrf.Ising(noisy / 0.8**2, 0.7)
    assert model.energy(result.labels) == pytest.approx(model.energy(mrf.graph_cut(model).labels))


@pytest.mark.parametrize("tiles", [1, 5])  # the larger image would fill several tiles
@pytest.mark.parametrize("method", METHODS)
def test_with_the_noise_and_coupling_given_the_job_is_the_method(method, tiles):
    noisy = mrf.corrupt(np.tile(HORSE, (tiles, tiles)), mrf.Flip(0.1))
    options = {"rng": 3} if method in ("gibbs", "swendsen_wang") else {}
    if tiles > 1 and method != "graph_cut":
        options["sweeps"] = 4
    result = mrf.denoise(noisy, method=method, noise=mrf.Flip(0.1), coupling=0.8, **options)
    np.testing.assert_allclose(result.model.field, (noisy - 0.5) * np.log(9), rtol=1e-6)
    expected = getattr(mrf, method)(result.model, **options)
    np.testing.assert_array_equal(result.labels, expected.labels)
    np.testing.assert_array_equal(result.marginals, expected.marginals)
    assert (result.sweeps, result.converged) == (expected.sweeps, expected.converged)


@pytest.mark.parametrize("method", ["icm", "gibbs", "mean_field"])
def test_a_named_method_gets_the_wide_pairwise_prior(method):
    summary = mrf.denoise(FLIPPED, method=method, sweeps=2).summary()
    shown = [summary[key] for key in ("method", "prior", "neighbours", "sweeps")]
    assert shown == [method, "pairwise", 44, 2]


@pytest.mark.parametrize("method", ["icm", "mean_field", "graph_cut"])
def test_the_e_step_is_the_named_method(method):
    """At EM's fixed point, each level is the mean of the pixels under that method's answer."""
    noisy = mrf.corrupt(2.0 * HORSE - 1, mrf.Gaussian(1.0))
    result = mrf.denoise(noisy, method=method, coupling=0.25)
    bright = result.labels if result.marginals is None else result.marginals
    means = [np.average(noisy, weights=weights) for weights in (1 - bright, bright)]
    np.testing.assert_allclose(result.levels, means, atol=0.02)
    sampled = mrf.denoise(noisy, method="gibbs", coupling=0.25)
    assert method == "mean_field" or abs(sampled.noise.sigma - result.noise.sigma) > 0.02


def test_under_the_pairwise_prior_the_marginals_are_those_of_the_model():
    result = mrf.denoise(FLIPPED, prior="pairwise", sweeps=400)
    first, second = (
        mrf.gibbs(result.model, sweeps=400, burn_in=100, init=result.labels, rng=seed).marginals
        for seed in (1, 2)
    )
    assert np.abs(result.marginals - first).mean() < 1.5 * np.abs(second - first).mean()


def test_the_model_outlives_a_change_to_the_image():
    result = mrf.denoise(noisy := FLIPPED.copy(), method="icm")
    noisy[:] = False
    assert np.array_equal(result.model.field > 0, FLIPPED)


@pytest.mark.parametrize("neighbours", [4, 8, 24, 44])
def test_neighbours(neighbours):
    assert 2 * len(mrf.denoise(FLIPPED, neighbours=neighbours).offsets) == neighbours


def test_the_coupling_of_a_true_ising_image_is_recovered():
    truth = mrf.gibbs(mrf.Ising(np.zeros((256, 256)), 0.42), sweeps=1, burn_in=2000, rng=0).sample
    result = mrf.denoise(mrf.corrupt(truth, mrf.Flip(0.05)), noise=mrf.Flip(0.05), neighbours=4)
    np.testing.assert_allclose(result.coupling, 0.42, atol=0.03)


def line_drawing():
    rng, image = np.random.default_rng(5), np.ones((200, 200), bool)
    for _ in range(15):
        image[draw.line(*rng.integers(0, 200, 4))] = False
    return image


@pytest.mark.parametrize(
    "clean",
    [
        HORSE,
        mrf.read_image(mrf.sample("text")),
        line_drawing(),
        np.pad(np.indices((40, 40)).sum(axis=0) % 2, 30),
        np.indices((40, 40)).sum(axis=0) % 2,
    ],
    ids=["shape", "text", "lines", "halftone on a page", "checkerboard"],
)
def test_a_clean_image_comes_back_clean(clean):
    assert np.array_equal(mrf.denoise(clean).image, clean)


@pytest.mark.parametrize(("rate", "method"), [(0.002, "gibbs"), (0.01, "mean_field")])
def test_specks_go_and_thin_lines_stay(rate, method):
    noisy = mrf.corrupt(truth := line_drawing(), mrf.Flip(rate))
    assert wrong(mrf.denoise(noisy, method=method), truth) < 0.6 * np.mean(noisy != truth)


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.08])
def test_patterns_halve_the_errors_of_couplings_on_thin_lines(rate):
    truth = line_drawing()
    images = [mrf.corrupt(truth, mrf.Flip(rate), rng=seed) for seed in range(4)]
    with_patterns = sum(wrong(mrf.denoise(noisy), truth) for noisy in images)
    assert with_patterns < sum(wrong(mrf.denoise(n, neighbours=44), truth) for n in images) / 2


def test_sparse_thin_lines_keep_their_level():
    for seed in range(4):
        noisy = mrf.corrupt(1.0 * line_drawing(), mrf.Gaussian(0.28), rng=seed)
        assert wrong(mrf.denoise(noisy, kind="binary"), line_drawing()) < 0.005


def test_lines_with_no_flat_inside_show_their_level():
    truth = (np.indices((150, 150)) % 10 > 0).all(axis=0)
    result = mrf.denoise(mrf.corrupt(truth * 1.0, mrf.Gaussian(0.25)), kind="binary")
    np.testing.assert_allclose(result.levels, (0, 1), atol=0.03)
    assert wrong(result, truth) < 0.002


@pytest.mark.parametrize("value", [True, np.uint8(0), np.int64(2**62 + 1), np.float32(0.3)])
@pytest.mark.parametrize("shape", [(1,), (1, 1), (5, 7), (2, 5, 6)])
def test_a_constant_image_comes_back_as_it_is(value, shape):
    result = mrf.denoise(image := np.full(shape, value))
    assert result.image.dtype == image.dtype
    assert np.array_equal(result.image, image)


def test_a_blank_noisy_page_comes_back_blank():
    assert mrf.denoise(mrf.corrupt(np.ones((200, 200), bool), mrf.Flip(0.1))).image.mean() > 0.9995


@pytest.mark.parametrize("noise", [mrf.Flip(0.0), mrf.Flip(0.05), mrf.Gaussian(0.3)])
def test_missing_pixels_are_filled_in(noise):
    noisy = mrf.corrupt(HORSE.astype(np.float32), noise)
    noisy[np.random.default_rng(1).random(noisy.shape) < 0.3] = np.nan
    result = mrf.denoise(noisy)
    assert np.isfinite(result.image).all()
    assert wrong(result) < 0.01


@pytest.mark.parametrize("side", [100, 1100])  # the wider one holds a whole tile
def test_a_large_hole_takes_the_level_around_it(side):
    noisy = mrf.corrupt(np.pad(np.ones((side + 60,) * 2, "f4"), side // 4), mrf.Flip(0.05))
    hole = (slice(side // 4 + 30, -side // 4 - 30),) * 2
    noisy[hole] = np.nan
    assert mrf.denoise(noisy).image[hole].all()


def test_pixels_outside_the_mask_are_neither_used_nor_changed():
    inside = np.ones(HORSE.shape, bool)
    inside[:, :60] = False
    junk = np.random.default_rng(0).normal(size=HORSE.shape) * 1e6
    result = mrf.denoise(np.where(inside, FLIPPED, junk), mask=inside)
    assert np.array_equal(result.image[~inside], junk[~inside])
    assert np.array_equal(result.labels, mrf.denoise(FLIPPED, mask=inside).labels)


@pytest.mark.parametrize("colours", [[[0] * 3, [255] * 3], [[20, 30, 160], [250, 220, 10]]])
def test_two_colours_give_the_plain_answer_and_keep_alpha(colours):
    colours, alpha = np.uint8(colours), np.arange(HORSE.size, dtype=np.uint8).reshape(HORSE.shape)
    result = mrf.denoise(np.dstack([colours[FLIPPED * 1], alpha]), channel_axis=-1)
    expected = np.dstack([colours[mrf.denoise(FLIPPED).labels], alpha])
    assert np.array_equal(result.image, expected)


@pytest.mark.parametrize("filler", [(255, 0, 0), np.arange(3 * 40).reshape(40, 3)])
def test_colours_under_transparent_pixels_are_no_levels(filler):
    image = np.uint8([[0, 0, 0, 255], [255] * 4])[FLIPPED * 1]
    image[:, :40, :3], image[:, :40, 3] = filler, 0
    result = mrf.denoise(image, channel_axis=-1)
    assert np.array_equal(result.image[:, :40], image[:, :40])
    assert np.mean((result.image[..., 0] != 255 * HORSE)[:, 40:]) < 0.01


@pytest.mark.parametrize("shape", [(20_000,), (40, 50, 60)])
def test_signals_and_volumes(shape):
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 20 / len(shape))
    noisy = mrf.corrupt(truth := smooth > 0, mrf.Flip(0.15))
    assert wrong(mrf.denoise(noisy), truth) < 1.2 * best_blur(noisy, 0.5, truth)


@pytest.mark.parametrize("seed", range(24))
def test_any_small_array_gets_an_answer_in_its_own_range(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 5, 9], rng.integers(1, 4))
    dtype = rng.choice(["u1", "i2", "i8", "f2", "f4", ">f8"])
    image = (rng.integers(rng.choice([2, 3, 50]), size=shape) * 2).astype(dtype)
    result = mrf.denoise(image, kind="binary", channel_axis=None)
    assert result.image.dtype == image.dtype
    assert image.min() <= result.image.min() <= result.image.max() <= image.max()
    assert np.isfinite(result.marginals).all()


def test_tiles_leave_no_seam_and_threads_change_nothing():
    truth = np.tile(HORSE, (5, 5))
    noisy = mrf.corrupt(truth, mrf.Flip(0.1))
    with limit_threads(1):
        alone = mrf.denoise(noisy)
    with limit_threads(3):
        assert np.array_equal(mrf.denoise(noisy).marginals, alone.marginals)
    errors, middle = alone.labels != truth, len(truth) // 2
    assert errors.mean() < 1.25 * wrong(mrf.denoise(FLIPPED))
    assert errors[middle - 2 : middle + 2].mean() < 3 * errors.mean()


def test_one_small_mark_on_a_large_page_is_found():
    truth = np.pad(HORSE, [(2200, 50), (100, 2100)], constant_values=True)
    result = mrf.denoise(mrf.corrupt(truth.astype(np.float32), mrf.Gaussian(0.3)))
    assert result.kind == "binary"
    assert np.sum(result.labels != truth) < 0.01 * HORSE.size


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((8, 8, 3)), {}, "channel_axis=-1 for colour"),
        (np.zeros((2,) * 4), {}, "1, 2 or 3 dimensions"),
        (FLIPPED, {"channel_axis": 2}, "channel_axis is 2"),
        (np.zeros((0, 4)), {}, "empty"),
        ("picture.png", {}, "real numbers"),
        (np.full((4, 4), np.nan), {}, "each is NaN"),
        ([[0, np.inf]], {}, "infinity"),
        (FLIPPED, {"kind": "grey"}, "kind must be"),
        (FLIPPED, {"method": "exact"}, "method must be one of"),
        (FLIPPED, {"kind": "photo", "coupling": 1}, "coupling is for two-level"),
        (FLIPPED, {"prior": "potts"}, "prior must be one of"),
        (FLIPPED, {"prior": "patterns", "method": "icm"}, "only gibbs"),
        (FLIPPED, {"prior": "patterns", "coupling": 1}, "coupling cannot be given"),
        (FLIPPED[0], {"prior": "patterns"}, "for planes"),
        (FLIPPED, {"prior": "pairwise", "kind": "photo"}, "prior is for two-level"),
        (FLIPPED, {"sweeps": 0}, "sweeps must be"),
        (FLIPPED, {"noise": 0.1}, r"mrf\.Flip"),
        (FLIPPED, {"noise": mrf.Flip(0.5)}, "below 0.5"),
        (FLIPPED, {"neighbours": 6}, "neighbours must be"),
        (FLIPPED, {"levels": (0, 255)}, "range, 0 to 1"),
        (FLIPPED, {"levels": (1, 1)}, "levels must differ"),
        (FLIPPED, {"coupling": -1, "method": "graph_cut"}, "negative"),
        (FLIPPED, {"mask": np.ones(3)}, "mask has shape"),
    ],
)
def test_bad_input_is_refused_by_name(image, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mrf.denoise(image, **options)


@pytest.mark.parametrize(("picture", "kind"), [(data.horse, "binary"), (data.text, "photo")])
def test_a_generator_that_cannot_spawn_serves(picture, kind):
    noisy = mrf.corrupt(picture() / picture().max(), mrf.Gaussian(0.1))
    assert mrf.denoise(noisy, rng=np.random.Generator(np.random.Philox(key=3))).kind == kind


@pytest.mark.parametrize("shape", [(1, 5000), (5000, 1), (1, 1, 5000)])
def test_axes_of_one_pixel_change_nothing(shape):
    truth = np.sin(np.linspace(0, 20, 5000)) > 0
    noisy = mrf.corrupt(truth, mrf.Flip(0.1))
    plain, other = mrf.denoise(noisy), mrf.denoise(noisy.reshape(shape))
    assert other.coupling == plain.coupling
    assert wrong(other, truth.reshape(shape)) < 0.005


@pytest.mark.parametrize("shape", [(2,), (8,), (100, 100)])
def test_bits_without_structure_are_left_alone(shape):
    bits = np.random.default_rng(0).random(shape) < 0.5
    assert np.array_equal(mrf.denoise(bits).image, bits)


def test_flips_saved_as_jpeg_are_removed(tmp_path):
    Image.fromarray(FLIPPED * np.uint8(255)).save(tmp_path / "noisy.jpg", quality=85)
    result = mrf.denoise(mrf.read_image(tmp_path / "noisy.jpg"))
    assert result.noise.rate == pytest.approx(0.1, abs=0.01)
    assert wrong(result) < 0.012


@pytest.mark.parametrize("levels", [(0, 255), (30, 220), (60, 190)])
def test_salt_and_pepper_alone_leaves_the_levels_exact(levels):
    clean = np.uint8(levels)[HORSE * 1]
    result = mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(0, salt_pepper=0.1)))
    assert result.levels == levels
    assert np.mean(result.image != clean) < 0.005


def test_leading_channels_are_all_restored():
    clean = np.stack([data.camera()[100:228, 100:228], data.text()[:128, :128]]).astype(float)
    errors = mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(20)), channel_axis=0).image - clean
    assert errors.std(axis=(1, 2)).max() < 10


@pytest.mark.parametrize("kind", ["binary", "photo"])
def test_the_result_and_the_caller_s_array_do_not_change_each_other(kind):
    clean = np.where(np.indices((48, 48)).sum(axis=0) < 40, 200.0, 50.0)
    noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    noisy[3, 3] = np.nan
    given = noisy.copy()
    result = mrf.denoise(given, kind=kind)
    assert np.array_equal(given, noisy, equal_nan=True)
    given[:] = 0
    fresh = mrf.denoise(noisy, kind=kind)
    assert np.array_equal(result.image, fresh.image)
    if kind == "binary":
        assert np.array_equal(result.model.field, fresh.model.field)
