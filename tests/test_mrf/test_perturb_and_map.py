"""Perturb-and-MAP, against the probabilities that its model gives in closed form."""

import numpy as np
import pytest
from scipy import integrate, stats

import mrf

DRAWS = 600
TOLERANCE = 4 * 0.5 / np.sqrt(DRAWS)


def test_uncoupled_spins_follow_the_normal_distribution():
    field = np.linspace(-2, 2, 9)
    model = mrf.Ising(field, 0.0)
    found = mrf.perturb_and_map(model, sweeps=DRAWS, deviation=3, length=1, rng=0).marginals
    np.testing.assert_allclose(found, stats.norm.cdf(2 * field / 3), atol=TOLERANCE)


def test_uncoupled_labels_follow_the_largest_of_three_normals():
    scores = np.array([0.0, 1.0, -0.5])
    model = mrf.Potts(scores[None], 0.0)
    found = mrf.perturb_and_map(model, sweeps=DRAWS, deviation=2**0.5, rng=0).marginals[0]

    def density(value, label):
        others = np.delete(scores, label)
        return stats.norm.pdf(value - scores[label]) * stats.norm.cdf(value - others).prod()

    expected = [integrate.quad(density, -9, 9, args=(label,))[0] for label in range(3)]
    np.testing.assert_allclose(found, expected, atol=TOLERANCE)


@pytest.mark.parametrize(("length", "deviation_of_sum"), [(1, 4), (16, 16)])
def test_a_rigid_part_moves_with_its_summed_error(length, deviation_of_sum):
    model = mrf.Ising(np.full(16, 0.125), 100.0)
    found = mrf.perturb_and_map(model, sweeps=DRAWS, deviation=1, length=length, rng=0).marginals
    np.testing.assert_allclose(found, stats.norm.cdf(4 / deviation_of_sum), atol=TOLERANCE)
