"""`mrf.compare`, its figures and its command."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import ndimage

import mrf
from mrf.cli import main
from mrf.plots.comparison import FIGURES
from mrf.studies import baselines, crop, effort
from mrf.studies.runs import METHODS
from mrf.studies.scores import Calibration
from tests.test_mrf.enumeration import enumerate_model

CLEAN = np.where(np.hypot(*(np.indices((40, 44)) - 20)) < 13, 255, 0).astype(np.uint8)
NOISY = np.where(np.random.default_rng(0).random(CLEAN.shape) < 0.12, 255 - CLEAN, CLEAN)


@pytest.fixture(scope="module")
def found():
    return mrf.compare(NOISY, CLEAN)


@pytest.fixture
def quickly(monkeypatch):
    """One coupling on the crop, short chains there, and brief annealing."""
    monkeypatch.setattr(crop, "COUPLINGS", (0.6,))
    monkeypatch.setattr(crop, "_DRAWS", dict.fromkeys(crop._DRAWS, (10, 30)))
    monkeypatch.setattr(effort, "_MOST_STEPS", 64)


def test_the_scores_are_those_of_the_results(found):
    assert len(found.model.offsets) == 2
    for name, result in found.results.items():
        score = found.scores[name]
        assert score.wrong == np.mean(result.labels != (CLEAN > 0))
        assert score.energy == found.model.energy(result.labels)
        assert score.energy >= found.scores["graph_cut"].energy - 1e-3
        assert score.stages[-1].seconds == score.seconds > 0
    assert found.scores["unsmoothed"].wrong == np.mean(NOISY != CLEAN)
    assert np.array_equal(found.results["median"].labels, ndimage.median_filter(NOISY, 3) > 0)
    blurred = ndimage.gaussian_filter(NOISY / 255, 1) > 0.5
    assert np.array_equal(found.results["blur"].labels, blurred)


def test_what_a_method_lacks_is_a_dash(found):
    lines = {line[:20].strip(): line[20:].split() for line in repr(found).splitlines()}
    assert not {"exact", "brute force"} & set(lines)
    assert repr(found).endswith("Not possible on this model: exact, brute force.")
    assert lines["ICM"][-5:] == ["-"] * 5
    assert "-" not in lines["belief propagation"][-3:-1] + lines["annealed importance"][-5:]


def test_the_main_figure_is_a_slide_that_shows_each_pixel_alone(found):
    figure = mrf.plots.show(found)
    assert figure.get_figwidth() / figure.get_figheight() == pytest.approx(16 / 9)
    assert figure.axes[1].get_title().startswith("each pixel alone")


def test_the_estimates_of_log_z_lie_within_their_error_bars(found):
    errors = [each["annealed_importance"] for each in found.crop.by_coupling.values()]
    assert all(abs(each.log_z) < 4 * each.log_z_standard_error for each in errors)
    assert len(FIGURES["crop"](found).axes[1].containers) == 1


def test_the_filters_get_the_image_with_its_bias_field_removed(quickly):
    rows, columns = np.indices((96, 96))
    truth = (rows // 12 + columns // 12) % 2
    image = truth + 3 * columns / 96 + np.random.default_rng(0).normal(0, 0.25, truth.shape)
    scores = mrf.compare(image, truth, n_labels=2).scores
    assert max(scores["median"].wrong, scores["blur"].wrong) < scores["unsmoothed"].wrong < 0.05


def test_a_caller_s_methods_are_scored_like_the_others(quickly, tmp_path):
    def spins(model):
        return mrf.Result(labels=np.sign(model.field))

    methods = {"$mine{$": mrf.mean_field, "_spins": spins}
    found = mrf.compare(NOISY, CLEAN, methods=methods)
    summary = found.summary()["methods"]
    for key in summary["mean_field"].keys() - {"seconds", "stages"}:
        assert summary["$mine{$"][key] == summary["mean_field"][key]
    assert found.scores["_spins"].wrong == found.scores["unsmoothed"].wrong
    assert "$mine{$" in repr(found)
    for name, figure in FIGURES.items():
        mrf.plots.save(figure(found), tmp_path / f"{name}.png")


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([mrf.icm], "map names to functions"),
        ({"gibbs": mrf.icm}, "already has"),
        ({"a": lambda m: m.field > 0}, "'a' returned ndarray"),
        ({"a": lambda m: mrf.Result(labels=m.field)}, "labels of method 'a'"),
        ({"a": lambda m: mrf.Result(labels=[0, 1], marginals=m.field)}, r"\(1 \+ m\) / 2"),
        ({"a": lambda m: mrf.Result(labels=[0, 1], marginals=[np.nan, 1])}, "probabilities"),
        ({"a": lambda m: mrf.Result(labels=[0, 1], marginals=[0.5])}, "must have"),
    ],
)
def test_a_caller_s_mistakes_are_named(methods, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mrf.compare(mrf.Ising([-0.5, 0.5], 0.1), methods=methods)


def test_the_crop_s_errors_are_against_the_exact_answer(found):
    window = tuple(slice(*ends) for ends in found.crop.window)
    piece = mrf.Ising(found.model.field[window], list(found.model.coupling))
    truth, guess, score = mrf.exact(piece), mrf.mean_field(piece), found.scores["mean_field"]
    assert 0.05 < (CLEAN[window] > 0).mean() < 0.95, "the crop should lie on the outline"
    assert score.crop_log_z_error == pytest.approx(guess.log_z - truth.log_z)
    assert score.crop_marginal_error == pytest.approx(abs(guess.marginals - truth.marginals).mean())


def test_sampling_error_falls_as_the_root_while_mean_field_stays(found):
    for coupling in (0.2, 0.6):
        draws, errors = zip(*found.crop.by_draws[coupling]["gibbs"].items(), strict=True)
        assert np.polyfit(np.log(draws), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.08)
        assert found.crop.by_coupling[coupling]["mean_field"].marginals > 5 * errors[-1]
    assert all(each["mean_field"].log_z < 0 for each in found.crop.by_coupling.values())


@pytest.mark.parametrize(
    ("shape", "left_out"),
    [
        ((5, 5), set()),
        ((20, 20), {"brute_force"}),
        ((20, 2000), {"brute_force", "exact"}),
        ((1500, 2000), {"brute_force", "exact", "annealed_importance"}),
    ],
)
def test_only_what_would_take_long_is_left_out(shape, left_out):
    model = mrf.Ising(np.zeros(shape, np.float32), 0.5)
    assert {name for name in METHODS if effort.quick_options(name, model) is None} == left_out
    assert (effort.quick_options("swendsen_wang", model) == {}) == (shape[0] < 1000)


def test_a_comparison_with_no_effort_to_spare_is_whole(quickly, monkeypatch, tmp_path):
    monkeypatch.setattr(effort, "_size", lambda model: 1 << 40)
    result = mrf.compare(NOISY, CLEAN)
    assert result.scores["gibbs"].sweeps < 100
    assert result.scores["gibbs"].wrong < 0.02
    assert result.scores["annealed_importance"].log_z is None
    assert abs(result.scores["annealed_importance"].crop_log_z_error) < 1
    for name, figure in FIGURES.items():
        mrf.plots.save(figure(result), tmp_path / f"{name}.png")


def test_a_large_image_is_drawn_close_up(found, monkeypatch):
    monkeypatch.setattr("mrf.plots.comparison._CLOSE_UP", 16)
    figure = mrf.plots.show(found)
    assert "columns" in figure.texts[-1].get_text()
    assert {axes.images[0].get_array().shape[:2] for axes in figure.axes if axes.images} == {
        (16, 16)
    }


def test_calibration_tells_honest_probabilities_from_overconfident_ones():
    rng = np.random.default_rng(0)
    probabilities = rng.random(200_000)
    truth, labels = (
        rng.random(len(probabilities)) < probabilities,
        (probabilities > 0.5).astype(np.int8),
    )
    both = np.stack([1 - probabilities, probabilities], -1)
    honest = Calibration.of(mrf.Result(labels=labels, marginals=both), truth)
    np.testing.assert_allclose(honest.right, honest.stated, atol=4 * 0.5 / np.sqrt(20_000))
    sharpened = probabilities**2 / (both**2).sum(axis=-1)
    overconfident = Calibration.of(mrf.Result(labels=labels, marginals=sharpened), truth)
    assert overconfident.right[4] < 0.8 < 0.89 < overconfident.stated[4]


def test_the_command_gives_the_function_s_numbers(tmp_path, quickly):
    for name, image in (("noisy", NOISY), ("clean", CLEAN)):
        mrf.write_image(tmp_path / f"{name}.png", image)
    words = ["compare", tmp_path / "noisy.png", "--truth", tmp_path / "clean.png", "--json"]
    ran = CliRunner().invoke(main, [*map(str, words), "-o", str(tmp_path / "out")])
    printed = json.loads(ran.stdout)
    assert printed == json.loads((tmp_path / "out/compare.json").read_text())
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == set(FIGURES)
    for name, expected in mrf.compare(NOISY, CLEAN).summary()["methods"].items():
        for key in expected.keys() - {"seconds", "stages"}:
            assert printed["methods"][name][key] == expected[key]


def test_the_command_leaves_transparent_pixels_out_as_python_does(tmp_path, quickly):
    alpha = np.where(np.arange(44) < 30, 255, 0).astype(np.uint8) * np.ones((40, 1), np.uint8)
    mrf.write_image(tmp_path / "a.png", np.dstack([NOISY, NOISY, NOISY, alpha]))
    words = ["compare", str(tmp_path / "a.png"), "--json", "-o", str(tmp_path / "out")]
    printed = json.loads(CliRunner().invoke(main, words).stdout)
    found = mrf.compare(**mrf.read_arguments(tmp_path / "a.png"))
    assert found.model.lattice.n_sites == 40 * 30
    assert printed["methods"]["icm"]["energy"] == found.scores["icm"].energy


def test_the_command_never_overwrites_its_input(tmp_path):
    mrf.write_image(tmp_path / "crop.png", NOISY)
    ran = CliRunner().invoke(main, ["compare", str(tmp_path / "crop.png"), "-o", str(tmp_path)])
    assert ran.exit_code == 1
    assert "never overwritten" in ran.stderr


def test_a_segmentation_of_a_masked_volume(quickly):
    rng = np.random.default_rng(0)
    truth = np.broadcast_to(np.arange(18) // 6, (7, 12, 18))
    mask = rng.random(truth.shape) < 0.9
    image = truth + rng.normal(0, 0.35, truth.shape)
    result = mrf.compare(image, (truth + 1) * mask, n_labels=3, mask=mask)
    assert result.scores["gibbs"].wrong < 0.3 * result.scores["unsmoothed"].wrong
    assert result.scores["blur"].wrong < 0.1
    assert len(mrf.plots.show(result).axes) == 16


@pytest.mark.parametrize("shape", [(9,), (3, 3)])
def test_a_tiny_repulsive_model_with_no_truth(shape, quickly, tmp_path):
    model = mrf.Ising(np.random.default_rng(0).normal(size=shape), -0.4)
    result = mrf.compare(model)
    assert result.scores["brute_force"].log_z == pytest.approx(enumerate_model(model).log_z)
    assert result.scores["graph_cut"].energy is result.scores["swendsen_wang"].energy is None
    assert "wrong" not in repr(result)
    for name in FIGURES.keys() - {"calibration"}:
        mrf.plots.save(FIGURES[name](result), tmp_path / f"{name}.png")


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        ([7, 7, 200, 200], [0, 0, 1, 1]),
        ([0.0, 0.4, 0.7, 1.0], [0, 0, 1, 1]),
        ([[0, 0, 90], [255, 255, 0], [0, 0, 90], [0, 0, 90]], [0, 1, 0, 0]),
        ([0, 0, 0, 0], [1, 1, 1, 1]),
    ],
)
def test_a_truth_is_read_from_dark_to_bright(truth, expected):
    assert baselines.true_labels(truth, mrf.Ising([1.0, 1, -1, 1], 0.1)).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((NOISY, CLEAN[1:]), {}, "truth has shape"),
        ((mrf.Potts(np.zeros((4, 3)), 1), [1, 2, 3, 4]), {}, "4 values"),
        ((mrf.Ising([0.0], 1),), {"coupling": 1}, "coupling describes an image"),
        ((mrf.Ising([0.0], 1, mask=[False]),), {}, "no pixel"),
        ((NOISY,), {"n_labels": 3, "noise": mrf.Flip(0.1)}, "noise is for two-level"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        mrf.compare(*arguments, **options)
