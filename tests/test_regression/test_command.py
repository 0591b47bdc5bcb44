"""`regression fit`, `predict` and `compare` give the answers of the library and of NumPy."""

import io
import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import regression
from regression.cli import main
from regression.cli.model_options import METHODS
from regression.kernels.factor import Factor
from regression.tables import SAMPLE

SEEDLINGS = pd.read_csv(SAMPLE)


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def report(*arguments):
    return json.loads(run(*arguments, "--json").stdout, parse_constant=pytest.fail)


def predictions(*arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plane():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
    table["error"], table["n"] = rng.uniform(0.1, 1, 80), rng.integers(1, 4, 80)
    table["y"] = 1 + 2 * table.a - 3 * table.b + table.error * rng.normal(size=80)
    table.to_csv("plane.csv", index=False)
    return table


def test_least_squares_on_dates_and_categories_matches_numpy():
    days = (pd.to_datetime(SEEDLINGS.sown) - pd.Timestamp("1970-01-01")).dt.days
    soils = [SEEDLINGS.soil == "loam", SEEDLINGS.soil == "sand"]
    design = np.column_stack([days, *soils, SEEDLINGS.iloc[:, 3:6], np.ones(60)])
    fit = report("fit", SAMPLE, "--target", "HEIGHT", "--method", "least-squares")
    expected = np.linalg.lstsq(design, SEEDLINGS.height)[0]
    np.testing.assert_allclose([*fit["coefficients"].values(), fit["intercept"]], expected, 1e-6)
    assert list(fit["coefficients"])[:3] == ["sown", "soil=loam", "soil=sand"]
    assert (fit["rows"], fit["log_evidence"]) == (60, None)
    assert fit["notes"] == ["left out 'pot': text with a new value in every row"]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "least-squares"])
def test_every_method_fits_saves_and_predicts_as_the_library_does(plane, method):
    options = ("-t", "y", "--sigma", "error", "--weights", "n", "-m", method, "-o", "m.npz")
    assert "log evidence" in run("fit", "plane.csv", *options).stdout
    X, errors = plane[["a", "b"]].to_numpy(), plane.error.to_numpy()
    model = getattr(regression, METHODS[method])().fit(X, plane.y, plane.n, errors)
    plane.rename(columns={"a": " A "}).iloc[:, ::-1].to_csv("new.csv", sep=";", decimal=",")
    found = predictions("m.npz", "new.csv", "--level", 0.8)
    expected = [
        *model.predict(X, True, y_std=errors),
        *model.predict_interval(X, 0.8, y_std=errors),
    ]
    np.testing.assert_allclose(found[["prediction", "std", "low", "high"]].T, expected, atol=1e-4)


@pytest.mark.parametrize("options", [(), ("--no-intercept",)])
@pytest.mark.parametrize("method", METHODS)
def test_predictions_do_not_depend_on_the_names_of_labels(method, options):
    found, table = [], SEEDLINGS[:14].assign(shade=["no", "yes"] * 7).drop(columns="sown")
    for names in ({}, {"clay": "zeolite", "no": "zero"}):
        table.replace(names).to_csv("t.csv", index=False)
        run("fit", "t.csv", "-t", "height", "-m", method, *options, "-o", "m.npz")
        found.append(predictions("m.npz", "t.csv")[["prediction", "std", "low", "high"]])
    np.testing.assert_allclose(*found, rtol=1e-6)


def test_labels_are_reported_against_the_first():
    fit = report("fit", SAMPLE, "-c", "soil,light", "-m", "conjugate", "--weight-precision", 1)
    X = pd.get_dummies(SEEDLINGS[["light", "soil"]]).to_numpy(float)
    design, beta = np.column_stack([np.ones(60), X]), fit["noise_precision"]
    covariance = np.linalg.inv(np.diag([0, 1, 1, 1, 1]) + beta * design.T @ design)
    shown = np.array([[0, 0, -1, 1, 0], [0, 0, -1, 0, 1], [0, 1, 0, 0, 0], [1, 0, 1, 0, 0]])
    means = shown @ covariance @ design.T @ SEEDLINGS.height * beta
    ends = stats.t.interval(0.95, 56, means, (shown @ covariance @ shown.T).diagonal() ** 0.5)
    assert list(fit["coefficients"]) == ["soil=loam", "soil=sand", "light"]
    np.testing.assert_allclose([*fit["coefficients"].values(), fit["intercept"]], means)
    intervals = [*fit["intervals"].values(), fit["intercept_interval"]]
    np.testing.assert_allclose(intervals, np.transpose(ends))


def test_the_printed_and_the_json_intervals_are_the_estimator_s(plane):
    model = regression.EvidenceRegression(fit_intercept=False).fit(plane[["a", "b"]], plane.y)
    low, high = model.coef_interval(0.5)
    arguments = (
        "fit",
        "plane.csv",
        "-c",
        "a,b",
        "-m",
        "evidence",
        "--no-intercept",
        "--level",
        0.5,
    )
    np.testing.assert_allclose(report(*arguments)["intervals"]["b"], [low[1], high[1]])
    line = next(line for line in run(*arguments).stdout.splitlines() if line.startswith("b "))
    np.testing.assert_allclose(np.double(line.split()[1:]), [model.coef_[1], low[1], high[1]], 1e-3)


def test_the_linear_dual_reports_the_primal_weights(plane):
    primal, dual = (report("fit", "plane.csv", "-m", method) for method in ("evidence", "dual"))
    assert dual["coefficients"] == pytest.approx(primal["coefficients"], rel=1e-5)
    assert dual["intercept"] == pytest.approx(primal["intercept"], rel=1e-5)


@pytest.mark.parametrize("basis", ["auto", "polynomial", "gaussian", "sigmoid", "fourier"])
def test_a_basis_finds_the_sample_s_curve_and_survives_saving(basis):
    options = ("-m", "evidence", "--basis", basis, "--expand", "Temperature", "-o", "m.npz")
    fit = report("fit", SAMPLE, *options)
    assert sum(each["probability"] for each in fit["bases"]) == pytest.approx(1)
    assert fit["basis"] == fit["bases"][0]["basis"]
    assert fit["coefficients"]["light"] == pytest.approx(0.9, abs=0.15)
    errors = predictions("m.npz", SAMPLE).prediction - SEEDLINGS.height
    assert errors.std() < 1.2  # the sample was drawn with a noise of 1


def test_monomials_and_a_period_give_the_weights_in_the_table_s_units():
    x = np.linspace(0, 30, 50)
    table = {"x": x, "curve": 1 + 2 * x - x**2, "wave": 3 * np.sin(2 * np.pi * x / 7)}
    pd.DataFrame(table).to_csv("t.csv")
    common = ("fit", "t.csv", "-c", "x", "-m", "least-squares")
    curve = report(*common, "-t", "curve", "--degree", 2, "--monomials")["coefficients"]
    assert curve == pytest.approx({"x": 2, "x^2": -1})
    wave = report(*common, "-t", "wave", "--period", 7, "--size", 1)["coefficients"]
    assert wave == pytest.approx({"sin1(x)": 3, "cos1(x)": 0}, abs=1e-9)


def test_the_automatic_basis_leaves_a_plane_in_its_own_units(plane):
    fit = report("fit", "plane.csv", "-c", "a,b", "-b", "auto", "-m", "evidence")
    assert list(fit["coefficients"]) == ["a", "b"]


@pytest.mark.parametrize("options", [(), ("--degree", 3), ("-m", "ard"), ("--exclude", "soil,pot")])
def test_a_streamed_table_gives_the_fit_of_a_held_one(monkeypatch, options):
    held = report("fit", SAMPLE, *options)
    monkeypatch.setattr("regression.tables.text.block_rows", lambda width: 5)
    monkeypatch.setattr("regression.tables.passes.HELD_VALUES", 50)
    monkeypatch.setattr("regression.cli.bases.RANKED_ROWS", 10)
    streamed = report("fit", SAMPLE, *options)
    assert streamed["rows"] == 60
    assert streamed["coefficients"] == pytest.approx(held["coefficients"], rel=1e-4)


def test_predict_keeps_one_row_for_each_input_row(tmp_path):
    run("fit", SAMPLE, "-c", "soil,light", "-o", "m.npz")
    (tmp_path / "new.csv").write_text("light,soil,low\n5,clay,a\n,clay,b\n,,\n5,peat,c\n5,sand,d\n")
    result = run("predict", "m.npz", "new.csv", "-o", "out.tsv")
    found = pd.read_csv("out.tsv", sep="\t")
    assert found.prediction_2.notna().tolist() == [True, False, False, False, True]
    assert found.low.fillna("").tolist() == ["a", "b", "", "c", "d"]
    assert "no prediction for 3 rows; see row 3, column 'light': no value" in result.stderr


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("light\n5\n\n6,5\n\n", [True, False, True]),
        ("light\nNA\n", [False]),
        ('light\n""\n1\n', [False, True]),
    ],
)
def test_predict_from_a_single_column(tmp_path, text, filled):
    run("fit", SAMPLE, "-c", "light", "-o", "m.npz")
    (tmp_path / "new.csv").write_text(text)
    assert predictions("m.npz", "new.csv").prediction.notna().tolist() == filled


@pytest.mark.parametrize("named", [True, False])
def test_predict_takes_a_model_saved_from_python(plane, named):
    X = plane[["b", "a"]] if named else plane[["a", "b"]].to_numpy()
    model = regression.EvidenceRegression().fit(X, plane.y)
    regression.save(model, "m.npz")
    plane[["a", "b"]].to_parquet("new.parquet")
    np.testing.assert_allclose(predictions("m.npz", "new.parquet").prediction, model.predict(X))


def test_compare_starts_all_solvers_together_and_they_agree(plane, tmp_path):
    whole = report("compare", "plane.csv", "-c", "a,b", "--samples", 1000, "--plot", "c.png")
    solvers = whole["solvers"]
    np.testing.assert_allclose(whole["start"], 1 / plane.y.var(ddof=0))
    best = regression.EvidenceRegression().fit(plane[["a", "b"]], plane.y)
    for name in ("evidence", "em"):
        assert solvers[name]["log_evidence"] == pytest.approx(best.log_evidence_)
        assert solvers[name]["n_iter"] > 2
    for name in ("variational", "gibbs"):
        assert solvers[name]["noise_precision"] == pytest.approx(best.noise_precision_, rel=0.03)
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert "evidence lower bound" in run("compare", "plane.csv", "--samples", 400).stdout


def test_a_spreadsheet_s_serial_dates_give_the_weights_of_the_dates():
    days = (pd.to_datetime(SEEDLINGS.sown) - pd.Timestamp("1899-12-30")).dt.days
    SEEDLINGS.assign(sown=days).to_csv("serial.csv", index=False)
    dated, serial = report("fit", SAMPLE, "-o", "d.npz"), report("fit", "serial.csv", "-o", "s.npz")
    assert serial["coefficients"] == pytest.approx(dated["coefficients"])
    found = predictions("s.npz", "serial.csv").prediction
    np.testing.assert_allclose(found, predictions("d.npz", SAMPLE).prediction)
    for mixed in (["d.npz", "serial.csv"], ["s.npz", str(SAMPLE)]):
        assert "row 2, column 'sown'" in CliRunner().invoke(main, ["predict", *mixed]).stderr


def test_the_default_fit_and_its_predictions_import_no_slow_library():
    lines = [["fit", str(SAMPLE), "-o", "m.npz"], ["predict", "m.npz", str(SAMPLE)]]
    script = (
        "import sys; from regression.cli import main\n"
        f"for line in {lines}: main(line, standalone_mode=False)\n"
        "slow = {'pandas', 'sklearn', 'scipy.stats', 'scipy.optimize', 'numba'}\n"
        "assert not slow & sys.modules.keys(), slow & sys.modules.keys()\n"
        "import pandas, scipy.stats"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nanosecond_times_are_named_in_messages():
    times = pd.date_range("2024-03-01 00:00:00.000000007", periods=3, tz="UTC", unit="ns")
    table = pd.DataFrame({"when": times, "y": [1, 2, 4]})
    table.to_parquet("new.parquet")
    pd.concat([table[:2]] * 2).assign(y=[1, 2, 1.5, 3]).to_parquet("old.parquet")
    run("fit", "old.parquet", "--categorical", "when", "-o", "m.npz")
    for line, message in {
        "fit new.parquet -t when": "row 1, column 'when': '2024-03-01 00:00:00.000000007Z' is a",
        "predict m.npz new.parquet": "has not seen '2024-03-03 00:00:00.000000007Z'",
    }.items():
        assert message in CliRunner().invoke(main, line.split()).stderr


def test_predict_factorises_a_kernel_matrix_once(monkeypatch):
    def slow_factor(*arguments):
        made.append(time.sleep(0.1))  # long enough for a second thread to arrive
        return Factor(*arguments)

    made = []
    run("fit", SAMPLE, "-m", "gp", "-o", "m.npz")
    monkeypatch.setattr("regression.tables.design.block_rows", lambda width: 10)
    monkeypatch.setattr("regression.kernels.axes.Factor", slow_factor)
    assert len(predictions("m.npz", SAMPLE)) == 60 and len(made) == 1


def test_predict_carries_a_sheet_s_long_identifiers_in_full():
    codes = [4006381333931 + row for row in range(60)]
    SEEDLINGS.assign(pot=codes).to_excel("new.xlsx", index=False)
    run("fit", SAMPLE, "-o", "m.npz")
    lines = run("predict", "m.npz", "new.xlsx").stdout.splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == list(map(str, codes))


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from regression.cli import main\n"
        "for name in main.commands: main([name, '--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'numba', 'sklearn', 'matplotlib', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
