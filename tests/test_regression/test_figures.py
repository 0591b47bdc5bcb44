"""The figures show the model's own numbers, and each demo's numbers bear out its lesson."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from regression import EvidenceRegression, demos
from regression.cli import main
from regression.plots import plot_fit
from regression.tables import SAMPLE, Dataset


def test_one_input_shows_the_data_the_mean_and_both_bands():
    X, y = np.arange(6.0)[:, None], np.array([0.1, 0.9, 2.2, 2.8, 4.1, 5.3])
    model = EvidenceRegression().fit(X, y)
    (panel,) = plot_fit(model, X, y, level=0.8).axes
    mean, points = panel.lines
    np.testing.assert_allclose(mean.get_ydata(), model.predict(mean.get_xdata()[:, None]))
    np.testing.assert_allclose(np.double(points.get_ydata()), y)
    for band, noise in zip(panel.collections, (True, False), strict=True):
        low, high = model.predict_interval(X, 0.8, noise=noise)
        heights = band.get_paths()[0].vertices[:, 1]
        np.testing.assert_allclose([heights.min(), heights.max()], [low[0], high[-1]])


def test_categories_sit_apart_by_their_weights():
    data = Dataset(SAMPLE, columns=["soil", "light"])
    X, y, _, _ = data.load()
    model = EvidenceRegression().fit(X, y)
    soil = plot_fit(model, X, y, design=data.design).axes[0]
    assert [label.get_text() for label in soil.get_xticklabels()] == ["clay", "loam", "sand"]
    levels = np.array([line.get_ydata()[0] for line in soil.lines[:3]])
    np.testing.assert_allclose(levels[1:] - levels[0], model.coef_[1:3] - model.coef_[0])


@pytest.mark.filterwarnings("error")
def test_a_wide_frame_shows_the_columns_that_matter():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 120))).add_prefix("c")
    y = X.c3 + 2 * X.c117 + np.random.default_rng(1).normal(0, 0.1, 300)
    labels = [panel.get_xlabel() for panel in plot_fit(EvidenceRegression().fit(X, y), X, y).axes]
    assert len(labels) == 9
    assert {"c3", "c117"} < set(labels)


CLAIMS = {
    "coin": lambda n: (
        n["confident and wrong: posterior mean"] == pytest.approx(360 / 550)
        and n["confident and right: log evidence"] > n["flat prior: log evidence"]
    ),
    "line": lambda n: (np.diff(list(n.values())) < 0).all(),
    "bands": lambda n: n["noise"] < n["mean predictive std, N = 200"] < 1.05 * n["noise"],
    "bases": lambda n: (
        n["γ"] == pytest.approx(n["sum of λ/(α + λ)"]) == pytest.approx(n["α mᵀm"])
        and abs(n["γ"] - n["eigenvalues above α"]) < 1
    ),
    "occam": lambda n: (
        n["least gap from likelihood down to evidence"] > 0
        and n["degree of highest likelihood"] == 9
        and n["degree of highest evidence"] == n["degree of highest ELBO"] == 3
        and n["test error at degree 3"] < n["test error of least squares at degree 9"]
    ),
    "surface": lambda n: (
        n["em: α"] == pytest.approx(n["evidence: α"], rel=1e-4)
        and n["em: iterations"] > n["evidence: iterations"]
    ),
    "sampling": lambda n: (
        n["largest |ELBO + KL − ln p(t)|"] < 1e-4 < n["last KL"]
        and n["last error of quadrature"]
        < n["last error of Gibbs"]
        < n["last error of variational"]
    ),
    "logistic": lambda n: (
        n["Laplace: slope"] < n["variational: slope"] < n["exact: slope"]
        and n["variational: std"] < 0.7 * n["exact: std"]
        and n["variational: log evidence"] < n["exact: log evidence"]
        and abs(n["Laplace: log evidence"] - n["exact: log evidence"]) < 0.25
    ),
    "dual": lambda n: n["largest difference of predictions"] < 1e-6,
    "sparsity": lambda n: (
        n["Relevance vectors: kernels"] < 15
        and n["Relevance vectors: error"] < 1.5 * n["Gaussian process: error"]
        and n["Relevance vectors: std at x = 25"] < 1.3 * n["Relevance vectors: noise"]
        and n["Gaussian process: std at x = 25"] > 3 * n["Gaussian process: noise"]
        and n["Relevance vectors: std of predict_interval at x = 25"] > 0.3
    ),
    "conditioning": lambda n: n["mean of y given x"] == pytest.approx(0.8 * 1.5),
}


def test_the_command_writes_a_slide_for_every_demo_whose_numbers_bear_out_its_lesson(
    tmp_path, monkeypatch
):
    shown, run = {}, demos.run
    monkeypatch.setattr(demos, "run", lambda name: shown.setdefault(name, run(name)))
    result = CliRunner().invoke(main, ["demo", "-o", str(tmp_path / "new")])
    assert (result.exit_code, result.stderr) == (0, "")
    for name, topic in demos.TOPICS.items():
        assert topic in result.stdout
        assert CLAIMS[name](shown[name].numbers), shown[name].numbers
        with Image.open(tmp_path / "new" / f"{name}.png") as slide:
            assert slide.size == (1280, 720)
