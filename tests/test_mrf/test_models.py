import numpy as np
import pytest
from PIL import Image

import mrf
from tests.test_mrf.enumeration import energies, enumerate_model, random_model

FIELD = np.zeros((3, 4))


@pytest.mark.parametrize("n_labels", [None, 2, 3])
@pytest.mark.parametrize("seed", range(15))
def test_energy_follows_the_definition(seed, n_labels):
    model = random_model(seed, n_labels)
    states = np.random.default_rng(seed).integers(model.n_labels, size=(8, *model.shape))
    np.testing.assert_allclose(
        [model.energy(s) for s in states], energies(model, states), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(15))
def test_two_labels_convert_to_the_same_distribution(seed):
    potts = random_model(seed, 2)
    ising, shift = potts.to_ising()
    expected, found = enumerate_model(potts), enumerate_model(ising)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-12)
    assert found.log_z + shift == pytest.approx(expected.log_z)


def test_a_model_keeps_its_own_copy():
    field, weights = np.ones((2, 2)), np.ones((2, 2))
    model = mrf.Ising(field, [weights, 1.0])
    field[:] = weights[:] = np.nan
    assert model.energy(np.ones((2, 2))) == -8


def test_nan_outside_the_mask_is_ignored():
    assert mrf.Ising([1.0, np.nan], 1.0, mask=[1, 0]).energy([1, -1]) == -1


def test_a_mask_from_pillow_whose_true_is_255_works():
    mask = np.asarray(Image.fromarray(np.array([[True, False, True]])))
    assert mrf.icm(mrf.Ising([[1.0, 1.0, -1.0]], 5.0, mask=mask)).labels.tolist() == [[1, -1, 0]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mrf.Ising([[0.0, np.nan]], 1), r"field holds NaN at \(0, 1\)"),
        (lambda: mrf.Ising(np.zeros((0, 3)), 1), "empty"),
        (lambda: mrf.Ising(np.zeros((2,) * 4), 1), "1, 2 or 3 dimensions"),
        (lambda: mrf.Ising(FIELD + 0j, 1), "real numbers"),
        (lambda: mrf.Ising(FIELD, np.inf), "coupling must be finite"),
        (lambda: mrf.Ising(FIELD, [1, 2, 3]), "3 entries, but there are 2 offsets"),
        (lambda: mrf.Ising(FIELD, FIELD), "one array for each offset"),
        (lambda: mrf.Ising(FIELD, [FIELD.T, 1]), "a coupling has shape"),
        (lambda: mrf.Ising(FIELD, 1, offsets=[(0, 0)]), "to itself"),
        (lambda: mrf.Ising(FIELD, 1, offsets=[(0, 1), (0, -1)]), "twice"),
        (lambda: mrf.Ising(FIELD, 1, offsets=[(1,)]), "vectors of 2 whole numbers"),
        (lambda: mrf.Ising(FIELD, 1, mask=FIELD.T), "mask has shape"),
        (lambda: mrf.Potts(np.zeros((4, 128)), 1), "2 to 127 labels"),
        (lambda: mrf.Potts([[0, 0], [-np.inf, -np.inf]], 1), r"every label at site \(1,\)"),
        (lambda: mrf.Potts([[0, np.inf]], 1), r"\+inf"),
        (lambda: mrf.Ising(FIELD, 1).energy(FIELD - 2), "from 0 to 1"),
    ],
)
def test_bad_models_are_refused_by_name(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()


@pytest.mark.parametrize("penalty", [-2e3, -1e15, np.finfo(np.float32).min, np.finfo(float).min])
@pytest.mark.parametrize("method", [mrf.exact, mrf.mean_field, mrf.belief_propagation])
def test_a_huge_penalty_on_one_of_two_labels_counts_as_an_exclusion(method, penalty):
    found, expected = (
        method(mrf.Potts([[0, each], [1, 0], [0, 1]], 1.0)) for each in (float(penalty), -np.inf)
    )
    assert found.log_z == pytest.approx(expected.log_z, abs=1e-9)
    if method is mrf.exact:
        assert found.log_z == pytest.approx(np.log(np.exp([3, 3, 0, 2]).sum()))


def test_a_model_s_mask_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        mrf.Ising([1.0, 2.0], 1.0, mask=[True, True]).mask[0] = False


@pytest.mark.parametrize(("kind", "name"), [(mrf.Ising, "field"), (mrf.Potts, "log_likelihood")])
def test_ragged_rows_are_named(kind, name):
    with pytest.raises(ValueError, match=f"{name} is no array"):
        kind([[1.0, 2.0], [3.0]], 1.0)
