import io
import json
import os
import pkgutil
import stat
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import regression
from mrf.plumbing.files import atomic_write
from regression import EvidenceRegression, load, load_metadata, save
from regression.cli import main
from regression.model_file import FORMAT_VERSION
from regression.model_file.schema import SCHEMA
from regression.tables import SAMPLE

from . import released_models as released
from .reference import BASES, KERNEL, LINEAR, table, wave

pytestmark = pytest.mark.filterwarnings("ignore::regression.NoiseWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


@pytest.fixture
def saved(tmp_path):
    save(EvidenceRegression().fit(*table(20, 3)), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("shape", [(30, 3), (20, 40)])
@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_a_loaded_model_is_the_saved_one(tmp_path, estimator, shape):
    X, y = table(*shape)
    frame = pd.DataFrame(X).add_prefix("größe ")
    model = estimator().fit(frame, y, y_std=np.linspace(1, 2, len(y)))
    expected = model.predict_interval(frame + 1)
    save(model, tmp_path / "model", {"columns": [{"name": "größe"}]})
    loaded = load(tmp_path / "model")
    assert_allclose(loaded.predict_interval(frame + 1), expected, rtol=1e-12)
    assert_array_equal(loaded.trace_, model.trace_)
    assert repr(loaded) == repr(model) and vars(loaded).keys() == vars(model).keys()
    assert load_metadata(tmp_path / "model") == {"columns": [{"name": "größe"}]}


@pytest.mark.parametrize("basis", BASES)
def test_a_pipeline_and_its_options_are_kept(tmp_path, basis):
    x, y = wave(40)
    estimator = regression.GibbsRegression((1, 2), None, 800, np.random.default_rng(0))
    model = make_pipeline(basis(4), estimator).set_output(transform="pandas").fit(x, y)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert_allclose(loaded.predict(x, return_std=True), model.predict(x, return_std=True))
    assert clone(loaded)[-1].weight_prior == (1, 2)


@pytest.mark.parametrize("estimator", [EvidenceRegression, regression.DualRegression])
def test_requests_for_metadata_are_kept(tmp_path, estimator):
    x, y = wave(30)
    bars = np.linspace(1, 9, 30)
    with config_context(enable_metadata_routing=True):
        last = estimator().set_fit_request(y_std="bars", sample_weight=False)
        model = make_pipeline(regression.PolynomialBasis(3), last).fit(x, y, bars=bars)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert_allclose(loaded.predict(x), model.predict(x))
    with config_context(enable_metadata_routing=True):
        assert_allclose(clone(loaded).fit(x, y, bars=bars).predict(x), model.predict(x))


def test_a_loaded_model_goes_on_learning(saved):
    (X, y), (more, targets) = table(20, 3), table(10, 3, seed=1)
    whole = EvidenceRegression().fit(np.vstack([X, more]), np.append(y, targets))
    assert_allclose(load(saved).partial_fit(more, targets).coef_, whole.coef_)


@pytest.mark.parametrize("path", released.FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_released_files_give_every_answer_that_they_did(path):
    found = released.answers(load(path))
    for key, expected in load_metadata(path).items():
        assert_allclose(found[key], expected, rtol=1e-3 if "interval" in key else 1e-6, atol=1e-9)


def test_a_fourier_basis_of_format_1_keeps_the_rounding_that_its_weights_were_fitted_to():
    """The file holds ``FourierBasis(6, period=12)``, fitted to these months."""
    months, basis = np.arange(12.0)[:, None], load(released.FOLDER / "1" / "months.npz")
    assert 0 < np.ptp(basis.transform(months)[:, -2]) < 1e-13
    assert not clone(basis).fit_transform(months)[:, -2].any()


def layout(node):
    """Each (kind, "options" or "fields", name) in a file's tree, however deep."""
    if isinstance(node, list):
        return set().union(*map(layout, node))
    if not isinstance(node, dict):
        return set()
    parts = ("options", "fields") if "fields" in node else ()
    own = {(node["kind"], part, name) for part in parts for name in node.get(part, ())}
    return own | layout(list(node.values()))


def written(path):
    with np.load(path) as archive:
        return layout(json.loads(archive["header"].item())["model"])


def attributes(value):
    """Each (class, attribute) that a model holds, however deep."""
    if isinstance(value, Pipeline | dict):
        value = value.steps if isinstance(value, Pipeline) else list(value.values())
    if not type(value).__module__.startswith("regression."):
        return set().union(*map(attributes, value)) if isinstance(value, list | tuple) else set()
    names = [each.name for each in fields(value)] if is_dataclass(value) else vars(value)
    own = {(type(value), name) for name in names}
    return own | attributes([getattr(value, name) for name in names])


def test_the_kept_files_pin_the_schema_and_the_schema_holds_all_of_a_fit(tmp_path):
    kinds = set()
    for name, model in released.MODELS.items():
        kept = released.FOLDER / str(FORMAT_VERSION) / f"{name}.npz"
        fitted = released.fit(clone(model))
        save(fitted, tmp_path / "model.npz")
        held = attributes(fitted)
        assert written(tmp_path / "model.npz") == written(kept)
        assert attributes(load(kept)) == held
        kinds |= {kind for kind, _, _ in written(kept)}
    assert kinds == set(SCHEMA)
    exported = (getattr(regression, name) for name in regression.__all__)
    assert {each for each in exported if hasattr(each, "fit")} <= {
        pkgutil.resolve_name(f"regression.{record.place}") for record in SCHEMA.values()
    }


@pytest.mark.parametrize("path", released.FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_can_be_saved_again_without_loss(tmp_path, path):
    save(load(path), tmp_path / "again.npz")
    assert released.answers(load(tmp_path / "again.npz")) == released.answers(load(path))


def test_scikit_learns_settings_in_a_file_of_format_2_are_kept():
    """It is a Gaussian basis with pandas output, and an estimator."""
    model = load(released.FOLDER / "2" / "settings.npz")
    assert isinstance(model[0].transform(released.X), pd.DataFrame)
    assert_allclose(model[0].centres_, load_metadata(released.FOLDER / "2" / "settings.npz")["at"])


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_released_file_of_the_command_keeps_its_columns(version):
    """It is `regression fit` of the sample table, with ``--expand temperature --degree 2``."""
    result = CliRunner().invoke(
        main, ["predict", str(released.FOLDER / version / "table.npz"), str(SAMPLE)]
    )
    rows = pd.read_csv(io.StringIO(result.stdout))
    assert np.sqrt(np.mean((rows.prediction - rows.height) ** 2)) == pytest.approx(0.95, abs=0.02)


def test_every_truncation_and_flipped_byte_is_named_or_harmless(saved):
    whole, expected = saved.read_bytes(), load(saved).coef_
    variants = [whole[:size] for size in range(0, len(whole), 97)] + [b"x,y\n1,2\n"]
    variants += [
        whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(0, len(whole), 29)
    ]
    refused = 0
    for content in variants:
        saved.write_bytes(content)
        try:
            assert_array_equal(load(saved).coef_, expected)  # such as a changed date
        except ValueError as error:
            assert str(error) == f"{saved} is damaged, or is not a regression model file"
            refused += 1
    assert refused > 0.8 * len(variants)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "model.npz has model format 99, newer"),
        ({"array0": np.zeros(2)}, "model.npz is damaged"),
        ({"header": np.bytes_(json.dumps({"model": None}))}, "model.npz is damaged"),
        ({"array0": np.array([{}], dtype=object)}, "model.npz is damaged"),
    ],
)
def test_newer_and_edited_files_are_refused(saved, change, message):
    with np.load(saved, allow_pickle=False) as archive:
        members = dict(archive)
    np.savez(saved, **members | change)
    with pytest.raises(ValueError, match=message):
        load(saved)


def test_other_numpy_files_are_refused(tmp_path):
    np.save(tmp_path / "array.npy", np.ones(3))
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a regression model file"):
            load(path)


def test_what_cannot_be_saved_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(NotFittedError):
        save(EvidenceRegression(), saved)
    with pytest.raises(TypeError, match="not a StandardScaler"):
        save(make_pipeline(StandardScaler(), EvidenceRegression()).fit(*wave(9)), saved)
    with pytest.raises(KeyboardInterrupt), atomic_write(saved) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_missing_folder_is_reported_by_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz'$"):
        save(EvidenceRegression().fit(*wave(9)), tmp_path / "absent" / "model.npz")


@posix
def test_replacing_follows_a_link_and_keeps_the_permissions(saved):
    link = saved.with_name("link")
    link.symlink_to(saved)
    saved.chmod(0o600)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and saved.read_bytes() == b"new"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
