"""The parts of the taught field, each against an independent answer."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mrf.fields.taught import discriminant
from mrf.fields.taught.basis import Basis
from mrf.fields.taught.derivatives import derivatives
from mrf.fields.taught.discriminant import Learner, Pixels
from mrf.fields.taught.exposure import Exposure, Histogram, Survey
from mrf.fields.taught.validation import cross_validated
from mrf.imaging.prepare import prepare


@pytest.mark.parametrize("steps", [(1.0, 1.5), (2.5, 1.0, 1.2)])
@pytest.mark.parametrize("seed", range(3))
def test_derivatives_of_a_quadratic_are_its_gradient_and_eigenvalues(steps, seed):
    rng, ndim = np.random.default_rng(seed), len(steps)
    half = rng.normal(size=(ndim, ndim))
    hessian, slope = half + half.T, rng.normal(size=ndim)
    places = (np.moveaxis(np.indices((3,) * ndim), 0, -1) - 1) * steps
    values = places @ slope + ((places @ hessian) * places).sum(axis=-1) / 2
    found = derivatives(values.astype(np.float32), steps)[:, *(1,) * ndim]
    expected = [np.linalg.norm(slope), *np.linalg.eigvalsh(hessian)[::-1]]
    np.testing.assert_allclose(found, expected, atol=3e-3)


def test_the_scoring_kernel_is_the_product_with_the_design():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, 2500)).astype(np.float32)
    basis = Basis.spanning(features, [4, 1, 2])
    weights, scores = rng.normal(size=(2, 7)).astype(np.float32), np.zeros((2, 2500), np.float32)
    for source, row in enumerate(features):
        basis.add_scores(source, row, weights, scores)
    np.testing.assert_allclose(scores, weights @ basis.at(features), atol=1e-5)


def gaussians(shares, count, rng):
    labels = rng.choice(3, count, p=shares)
    means = np.array([[-2.0, 0], [2, 0], [0, 3]])
    return (means[labels] + rng.normal(size=(count, 2))).T.astype(np.float32), labels


def learner(design, area=1.0):
    areas = np.full(design.shape[1], area / max(design.shape[1], 1), np.float32)
    return Learner(Pixels(design, areas), np.zeros(len(design)), 0)


def test_with_every_pixel_marked_it_is_scikit_learns_discriminant(monkeypatch):
    monkeypatch.setattr(discriminant, "_LEAST_SHARE", 0)
    design, labels = gaussians([1 / 3] * 3, 600, np.random.default_rng(0))
    own = np.concatenate([np.flatnonzero(labels == k)[:150] for k in range(3)])
    design, labels = design[:, own], labels[own]
    fit = learner(design[:, :0]).fit(Pixels(design, np.full(450, 1 / 450)), labels)
    peer = LinearDiscriminantAnalysis("lsqr").fit(design.T, labels)
    np.testing.assert_allclose(fit.scores(design).T, peer.decision_function(design.T), atol=1e-3)


def test_em_finds_the_shares_that_the_strokes_hide():
    rng = np.random.default_rng(0)
    marked, labels = gaussians([0.1, 0.2, 0.7], 900, rng)
    unmarked, _ = gaussians([0.8, 0.15, 0.05], 4000, rng)
    fit = learner(unmarked).fit(Pixels(marked, np.zeros(900)), labels)
    np.testing.assert_allclose(fit.shares, [0.8, 0.15, 0.05], atol=4 * np.sqrt(0.16 / 4000))


def test_leaving_out_whole_strokes_exposes_classes_that_are_only_memorised():
    rng = np.random.default_rng(0)
    strokes = np.arange(40).repeat(20)
    design = (rng.normal(size=(60, 40))[:, strokes] + rng.normal(0, 0.1, (60, 800))).astype("f4")
    marked, labels = Pixels(design, np.zeros(800)), strokes % 2
    by_stroke = cross_validated(learner(design), marked, labels, strokes)
    by_pixel = cross_validated(learner(design), marked, labels, np.arange(800))
    assert by_stroke.strokes.tolist() == [20, 20]
    assert by_stroke.recalls.mean() < 0.5 + 3 * np.sqrt(0.25 / 40) < by_pixel.recalls.mean()


def two_phases(share, seed):
    rng = np.random.default_rng(seed)
    return (
        100
        + 60.0 * (rng.random((12, 12)) < share).repeat(10, 0).repeat(10, 1)
        + rng.normal(0, 8, (120, 120))
    )


@pytest.mark.parametrize(
    ("share", "gain", "offset"),
    [
        (0.3, 1, 0),
        (0.0, 1, 0),
        (1.0, 1, 0),
        (0.9, 1, 0),
        (0.3, 0.6, 0),
        (0.5, 257, 0),
        (0.2, 1, 70),
    ],
)
def test_the_exposure_is_found_whatever_the_shares(share, gain, offset):
    reference, image = prepare(two_phases(0.3, 0)), prepare(gain * two_phases(share, 1) + offset)
    histogram = Histogram.of(Survey.of(reference), Exposure.restoring(reference))
    found = histogram.matched(Survey.of(image)).exposure.after(Exposure.restoring(image).inverse())
    levels = np.array([100, 160])
    np.testing.assert_allclose(
        found.gains * (gain * levels + offset) + found.offsets, levels, atol=6
    )
