"""The command's default model, its terms, its classifier, and every fit's criticism of itself."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import regression
from regression.cli import main
from regression.plots import plot_fit
from regression.tables import SAMPLE, Dataset
from regression.tables.batch import Records, Sample

from .test_command import predictions, report, run

CLINIC = SAMPLE.with_name("clinic.csv")
TERMS = "dose + sex + s(day) + (1|patient)"
ANSWERS = ["prediction", "std", "low", "high"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def write(name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def test_a_treatment_beside_irrelevant_columns_has_the_unshrunk_interval(rng):
    X = np.column_stack([np.ones(60), np.arange(60) % 2, rng.normal(size=(60, 20))])
    y = X[:, 1] + rng.normal(size=60)
    write(**{f"c{at}": X[:, at] for at in range(1, 22)}, y=y)
    weights, squares = np.linalg.lstsq(X, y)[:2]
    std = np.sqrt(squares[0] / 38 * np.linalg.inv(X.T @ X)[1, 1])
    fit = report("fit", "t.csv")
    expected = stats.t.interval(0.95, 38, weights[1], std)
    np.testing.assert_allclose(fit["intervals"]["c1"], expected, atol=0.03 * std)
    assert "shrunk" not in run("fit", "t.csv").stdout
    assert "shrunk" in run("fit", "t.csv", "-m", "evidence").stdout


@pytest.mark.parametrize("method", [None, "evidence", "gp"])
def test_a_typing_error_is_named_by_its_row_in_the_file(rng, method):
    x = rng.uniform(5, 25, 50)
    lines = [f"{a:.2f},{4 * a + rng.normal():.2f}" for a in x]
    lines[3], lines[30] = "7,", "10,4000"
    Path("t.csv").write_text("Braking\n\nx,y\n" + "\n".join(lines))
    options = ("-m", method) if method else ()
    fit = report("fit", "t.csv", "--skip-rows", 5, *options)
    assert fit["outliers"][0] == 34
    if not method:
        assert fit["coefficients"]["x"] == pytest.approx(4, abs=0.1)
        assert "Outlying row: 34." in run("fit", "t.csv").stdout


@pytest.mark.parametrize("options", [(), ("-m", "evidence")])
@pytest.mark.parametrize("kind", ["curvature", "uneven noise", "correlation"])
def test_a_finding_names_an_option_that_removes_it(rng, kind, options):
    x, noise = rng.uniform(0, 3, 300), rng.normal(size=300)
    days = pd.date_range("2024-01-01", periods=300)
    faults = {"curvature": 4 * x**2, "uneven noise": 3 * x * noise}
    y = x + noise + faults.get(kind, 3 * np.sin(np.arange(300) / 2) ** 3)
    write(**{"x (cm)": x, **({"day": days} if kind == "correlation" else {}), "y": y})
    advice = report("fit", "t.csv", *options)["findings"][kind]
    if kind == "correlation":
        assert "gp(day) in --terms" in advice
    else:
        option = re.search(r"--terms '.*'|--noise \w+", advice)[0]
        assert kind not in report("fit", "t.csv", *shlex.split(option))["findings"]


@pytest.mark.parametrize("options", [(), ("-m", "least-squares")])
def test_a_right_model_and_an_exact_one_have_no_findings(rng, options):
    x = rng.normal(size=200)
    for y in (x + rng.normal(size=200), 2 * x):
        fit = report("fit", write(x=x, y=y), *options)
        assert (fit["findings"], fit["outliers"]) == ({}, [])


@pytest.mark.parametrize("options", [(), ("-m", "least-squares")])
def test_inputs_that_follow_from_each_other_are_named(rng, options):
    a, b, y = rng.normal(size=(3, 40))
    findings = report("fit", write(cm=a, intercept=b, inch=a / 2.54, y=y), *options)["findings"]
    assert "'cm', 'inch' cannot be told apart" in findings["collinearity"]


def test_a_column_named_intercept_keeps_its_own_weight(rng):
    x = rng.normal(size=30)
    fit = report("fit", write(intercept=x, y=5 + 2 * x + rng.normal(0, 0.01, 30)))
    assert [*fit["coefficients"].values(), fit["intercept"]] == pytest.approx([2, 5], abs=0.01)


def test_the_leave_one_out_scores_are_those_of_refitting(rng):
    X, errors = np.column_stack([np.ones(25), rng.normal(size=(25, 2))]), rng.uniform(1, 3, 25)
    y = X @ [1, 2, 3] + errors * rng.normal(size=25)
    fit = report("fit", write(a=X[:, 1], b=X[:, 2], e=errors, y=y), "--sigma", "e")
    assert fit["method"] == "least-squares"
    misses, stds = np.zeros((2, 25))
    for row in range(25):
        others, target = (np.delete(each, row, 0) for each in (X / errors[:, None], y / errors))
        misses[row] = y[row] - X[row] @ np.linalg.lstsq(others, target)[0]
        stds[row] = errors[row] ** 2 + X[row] @ np.linalg.solve(others.T @ others, X[row])
    stds = np.sqrt(stds / fit["noise_precision"])
    assert fit["loo_error"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert fit["loo_log_density"] == pytest.approx(stats.norm.logpdf(misses, 0, stds).mean())
    plain = report("fit", "t.csv", "-c", "a", "-m", "least-squares")
    assert plain["r_squared"] == pytest.approx(np.corrcoef(X[:, 1], y)[0, 1] ** 2)


def test_terms_give_the_library_s_fit_and_predictions():
    table = pd.read_csv(CLINIC)
    model = regression.AdditiveRegression(TERMS).fit(table, table.pressure)
    table.assign(unused=np.nan).rename(columns=str.upper).to_csv("t.csv", index=False)
    fit = report("fit", "t.csv", "-t", "pressure", "--terms", TERMS, "-o", "m.npz")
    assert fit["intervals"]["sex=M"] == pytest.approx(model.coefficients()["sex=M"][2:])
    assert fit["baselines"] == {"sex": "F"}
    assert len(fit["terms"]["(1|patient)"]["groups"]) == 12
    new = table[:4].assign(patient=["P01", "new", "P01", "P01"], sex=[*"FFFX"], day=[1, 1, 99, 1])
    new.to_csv("new.csv", index=False)
    expected = [*model.predict(new[:3], True), *model.predict_interval(new[:3])]
    regression.save(model, "python.npz")
    for name in ("m.npz", "python.npz"):
        found = predictions(name, "new.csv")
        np.testing.assert_allclose(found[ANSWERS][:3].T, expected)
        assert found.outside_range.fillna("").tolist() == ["", "patient", "day", ""]
        assert found[ANSWERS].iloc[3].isna().all()


def test_the_model_s_errors_give_the_file_s_rows():
    Path("t.csv").write_text("x,y\n1,1\n,2\n2,2.5\n3,3\n0,1\n5,4\n")
    assert "in row 6," in CliRunner().invoke(main, ["fit", "t.csv", "--terms", "log(x)"]).stderr
    run("fit", "t.csv", "--terms", "log(x)", "--skip-rows", 6, "-o", "m.npz")
    assert "in row 6," in CliRunner().invoke(main, ["predict", "m.npz", "t.csv"]).stderr


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1), (False, True), (1.5, 2.5)])
def test_a_target_with_two_labels_is_classified(labels):
    table = pd.read_csv(CLINIC)
    model = regression.AdditiveClassifier("dose + sex").fit(table, table.dizzy)
    write(dose=table.dose, sex=table.sex, y=np.array(labels)[(table.dizzy == "yes") * 1])
    fit = report("fit", "t.csv", "-o", "m.npz")
    assert fit["coefficients"]["dose"] == pytest.approx(model.coefficients()["dose"].mean)
    found = predictions("m.npz", "t.csv")
    probabilities = found[f"probability_{labels[1]}".lower()]
    np.testing.assert_allclose(probabilities, model.predict_proba(table)[:, 1])
    assert ((found.prediction == labels[1]) == (probabilities > 0.5)).all()


def test_noise_makes_two_values_numbers():
    fit = report("fit", write(x=[1, 2, 3, 4], y=[0, 0, 1, 1]), "--noise", "gaussian")
    assert fit["coefficients"] == pytest.approx({"x": 0.4}, rel=1e-4)


def test_the_automatic_model_forecasts_a_trend_and_a_season(rng):
    days = pd.date_range("2000-01-01", periods=120, freq="MS")
    years = np.arange(120) / 12
    y = 300 + 1.5 * years + 3 * np.sin(2 * np.pi * years) + rng.normal(0, 0.3, 120)
    run("fit", write(day=days[:96], y=y[:96]), "-b", "auto", "-o", "m.npz")
    result = run("predict", "m.npz", write("new.csv", day=days[96:]), "-o", "out.csv")
    found = pd.read_csv("out.csv")
    assert np.sqrt(np.mean((found.prediction - y[96:]) ** 2)) < 1
    assert (found.outside_range == "day").all() and "extrapolates in 24 rows" in result.stderr


@pytest.mark.parametrize("basis", ["gaussian", "sigmoid", "fourier"])
def test_a_textbook_basis_widens_its_intervals_beyond_the_data(rng, basis):
    x = np.linspace(0, 12, 120)
    y = 2 * x + np.sin(x) + rng.normal(0, 0.1, 120)
    run("fit", write(x=x[:100], y=y[:100]), "-b", basis, "-o", "m.npz")
    found = predictions("m.npz", write("new.csv", x=x, y=y))
    assert found.outside_range.notna().tolist() == [False] * 100 + [True] * 20
    assert found.y.between(found.low, found.high)[100:].mean() >= 0.9


def test_too_few_rows_for_the_slopes_are_fitted_with_shrinkage(rng):
    pd.DataFrame(rng.normal(size=(8, 12))).add_prefix("c").to_csv("t.csv", index=False)
    for options in ((), ("--no-intercept",)):
        fit = report("fit", "t.csv", *options)
        assert (
            fit["coefficients"]
            == report("fit", "t.csv", "-m", "evidence", *options)["coefficients"]
        )
        assert "8 rows cannot determine" in fit["notes"][0]


def test_a_table_in_pieces_gives_the_fit_of_the_whole(rng, monkeypatch):
    x, y = rng.normal(size=(2, 3000))
    y[[100, 2900]] = 30
    write(x=x, g=rng.choice([*"abc"], 3000), y=y + x)
    whole = report("fit", "t.csv", "--noise", "gaussian")
    monkeypatch.setattr("regression.tables.text.block_rows", lambda width: 300)
    monkeypatch.setattr("regression.tables.passes.HELD_VALUES", 50)
    monkeypatch.setattr("regression.cli.additive.PIECE_CELLS", 3000)
    monkeypatch.setattr("regression.additive.streaming.HELD_ROWS", 500)
    pieces = report("fit", "t.csv")
    assert pieces["coefficients"] == pytest.approx(whole["coefficients"], rel=1e-5)
    assert sorted(pieces["outliers"]) == sorted(whole["outliers"]) == [102, 2902]
    assert "in pieces" in pieces["notes"][0]
    labelled = report("fit", write(x=x, y=np.where(x + y > 0, "up", "down")))
    assert labelled["rows"] == 3000 and not labelled["notes"]


def test_a_sample_is_fair_and_keeps_the_extremes(rng):
    values, y, sample = rng.normal(size=(50_000, 2)), rng.normal(size=50_000), Sample(1000)
    for rows in np.split(np.arange(50_000), 100):
        sample.add(Records(values[rows], y[rows], None, None, rows))
    kept = sample.rows().numbers
    assert 1000 <= len(kept) <= 1006 and (np.diff(kept) > 0).all()
    assert {y.argmax(), *values.argmin(axis=0)} <= {*kept}
    assert stats.kstest(kept / 50_000, "uniform").pvalue > 0.001


def test_a_saved_model_takes_a_table_or_the_matrix_of_its_dataset():
    table = pd.read_csv(SAMPLE, parse_dates=["sown"]).drop(columns="pot")
    table.insert(0, "shade", ["no", "yes"] * 30)
    table.to_csv("t.csv", index=False)
    run("fit", "t.csv", "-o", "m.npz")
    model, X = regression.load("m.npz"), Dataset("t.csv").load().X
    np.testing.assert_allclose(model.predict(X), model.predict(table))
    np.testing.assert_allclose(model.predict(X), predictions("m.npz", "t.csv").prediction)
    with pytest.raises(ValueError, match="not the matrix of 8 features"):
        model.predict(X[:, ::-1])


def test_the_figure_of_an_additive_model_has_its_curve_and_its_residuals():
    table = pd.read_csv(CLINIC)
    model = regression.AdditiveRegression("s(day)").fit(table, table.pressure)
    curve, along, quantiles = plot_fit(model, table, table.pressure, checks=model.checks_).axes
    days, mean = curve.lines[0].get_data()
    np.testing.assert_allclose(mean, model.predict({"day": days}))
    np.testing.assert_allclose(along.lines[0].get_ydata(), model.checks_.residuals)
    assert np.corrcoef(*quantiles.lines[0].get_data())[0, 1] > 0.98


def test_compare_takes_terms_and_the_solvers_agree():
    options = ("-t", "pressure", "--terms", "dose + (1|patient)", "--plot", "c.svg")
    solvers = json.loads(run("compare", CLINIC, *options, "--json").stdout)["solvers"]
    best = solvers["evidence"]
    assert [*solvers] == ["evidence", "em", "variational", "gibbs"]
    assert solvers["em"]["n_iter"] > 2 and solvers["variational"]["elbo"] < best["log_evidence"]
    for each in solvers.values():
        assert (
            abs(each["coefficients"]["dose"] - best["coefficients"]["dose"])
            < best["stds"]["dose"] / 10
        )
    assert "gibbs" not in run("compare", CLINIC, "-t", "dizzy", "--terms", "dose").stdout
