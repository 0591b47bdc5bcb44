import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from regression import (
    ConjugateRegression,
    EvidenceRegression,
    FourierBasis,
    GaussianBasis,
    PolynomialBasis,
    SigmoidBasis,
    VariationalRegression,
    rank_bases,
)

from .reference import BASES, dense_log_evidence, seasons, table, wave


def test_monomials_and_their_names_are_scikit_learns():
    frame = pd.DataFrame(table(10, 3)[0], columns=["a", "b", "c"])
    ours = PolynomialBasis(3, monomials=True, include_bias=True).fit(frame)
    theirs = PolynomialFeatures(3).fit(frame)
    assert_allclose(ours.transform(frame), theirs.transform(frame))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_polynomials_are_orthogonal_on_the_range_of_the_data():
    nodes, weights = special.roots_legendre(12)
    design = PolynomialBasis(6, include_bias=True).fit([[3], [7]]).transform(5 + 2 * nodes[:, None])
    assert_allclose(design.T * weights @ design, np.diag(2 / (2 * np.arange(7) + 1)), atol=1e-13)


def test_the_formulas():
    x = np.linspace(2, 10, 7)[:, None]
    offsets = x - [2, 4, 6, 8, 10]
    assert_allclose(GaussianBasis(5, width=1.5).fit_transform(x), np.exp(-(offsets**2) / 18))
    assert_allclose(SigmoidBasis(5).fit_transform(x), 1 / (1 + np.exp(-offsets)))
    waves = [wave(2 * np.pi * k * x / 7) for k in (1, 2) for wave in (np.sin, np.cos)]
    assert_allclose(FourierBasis(2, period=7).fit_transform(x), np.hstack(waves), atol=1e-10)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("basis", BASES)
def test_units_do_not_matter_and_every_function_has_a_name(basis, columns):
    X, _ = table(60, columns)
    fitted = basis().fit(X)
    moved = X * np.geomspace(1e-4, 1e5, columns) + 30
    assert_allclose(basis().fit_transform(moved), fitted.transform(X), atol=1e-6)
    assert len(set(fitted.get_feature_names_out())) == fitted.transform(X).shape[1]


@pytest.mark.parametrize("basis", BASES)
def test_each_basis_fits_a_smooth_curve(basis):
    (x, y), (new, truth) = wave(200), wave(100, noise=0, seed=1)
    assert make_pipeline(basis(9), EvidenceRegression()).fit(x, y).score(new, truth) > 0.99


@pytest.mark.parametrize("basis", [GaussianBasis(9), GaussianBasis(30), SigmoidBasis(30)])
def test_predictions_stay_on_the_scale_of_y_in_a_gap_of_the_data(basis):
    x, y = wave(600)
    ends = np.abs(x[:, 0] - 5) > 4
    model = make_pipeline(basis, EvidenceRegression()).fit(x[ends], y[ends])
    mean, std = model.predict(x, return_std=True)
    assert np.abs(mean).max() < 10 and std.max() < 10


@pytest.mark.parametrize(("origin", "period"), [(0, 12), (1960, 1)])
def test_a_harmonic_that_vanishes_at_every_row_gets_no_weight(origin, period):
    turns = np.arange(120) / 12
    y = np.sin(2 * np.pi * turns) + np.random.default_rng(0).normal(0, 0.1, 120)
    x = origin + period * turns[:, None]
    model = make_pipeline(FourierBasis(6, period=period), EvidenceRegression()).fit(x, y)
    halfway = model.predict(x + period / 24)
    assert_allclose(halfway, np.sin(2 * np.pi * (turns + 1 / 24)), atol=0.1)


def test_gaussian_bumps_fit_a_surface():
    X, _ = table(2000, 2)
    y = np.sin(X[:, 0]) * np.cos(X[:, 1])
    assert make_pipeline(GaussianBasis(60), EvidenceRegression()).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("basis", [PolynomialBasis(40), FourierBasis(10**9), GaussianBasis(10**9)])
def test_too_many_functions_are_refused(basis):
    with pytest.raises(ValueError, match="more than the limit of 10,000"):
        basis.fit(table(10, 30)[0])


@pytest.mark.parametrize("estimator", [None, VariationalRegression()])
def test_the_true_degree_ranks_first(estimator):
    x, noise = np.linspace(-1, 1, 60), np.random.default_rng(0).normal(0, 0.05, 60)
    bases = [PolynomialBasis(degree) for degree in range(9)]
    ranking = rank_bases(x[:, None], x**4 - x + noise, bases, estimator)
    fitted = ranking[0].model[-1]
    assert ranking[0].basis.degree == 4 and "PolynomialBasis(4)" in repr(ranking).split("\n")[1]
    assert ranking[0].score == (fitted.elbo_ if estimator else fitted.log_evidence_)
    assert ranking[0].model.score(x[:, None], x**4 - x) > 0.995


def test_probabilities_follow_the_dense_evidence():
    x, y = wave(12, noise=0.5)
    ranking = rank_bases(x, y, [PolynomialBasis(2), SigmoidBasis(4)], ConjugateRegression(2, 4))
    designs = [each.basis.transform(x) for each in ranking]
    scores = [dense_log_evidence(each @ each.T / 2, y, 1 / 4, intercept=True) for each in designs]
    assert_allclose([each.probability for each in ranking], special.softmax(scores))


def test_the_default_candidates_find_a_curve_and_keep_a_plane():
    x, y = wave(100)
    assert rank_bases(x, y)[0].model.score(x, np.sin(x[:, 0])) > 0.99
    assert repr(rank_bases(*table(100, 3))[0].basis) == "PolynomialBasis(degree=1)"


def test_the_default_candidates_follow_the_seasons_on_a_trend():
    years, y, truth = seasons()
    assert np.std(rank_bases(years, y)[0].model.predict(years) - truth) < 0.3


def test_the_evidence_prefers_a_cubic_to_a_line_on_prmls_curve(shared_data):
    x, y = np.loadtxt(shared_data / "tables" / "curvefitting.txt").T
    assert rank_bases(x[:, None], y, map(PolynomialBasis, range(9)))[0].basis.degree == 3
