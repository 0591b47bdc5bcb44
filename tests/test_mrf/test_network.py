"""The network's kernels, against the same network in plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

import mrf
from mrf.arrays import whole
from mrf.fields.trained import reader
from mrf.fields.trained.field import _contexts, scene_field
from mrf.fields.trained.inputs import Scaling
from mrf.fields.trained.layers import interior
from mrf.fields.trained.network import WEIGHTS, trained_network
from mrf.imaging.prepare import prepare
from mrf.runtime.threads import limit_threads
from tests.test_mrf.scenes import cells, noisy

NAMES = ["scenes", "pages"]
SCALING = Scaling(0.3, 0.5, 0.1)


def plain_network(name, grey):
    """The field, the two planes of couplings and the polarity, in double precision."""
    weights = dict(np.load(WEIGHTS / f"{name}.npz"))

    def rectified(x):
        return np.maximum(x, 0.1 * x)

    def linear(layer, x):
        kernel = weights[f"{layer}.kernel"].astype(float)
        reach = len(kernel) // 2
        padded = np.pad(x, [(reach, reach), (reach, reach), (0, 0)])
        windows = sliding_window_view(padded, kernel.shape[:2], axis=(0, 1))
        return np.tensordot(windows, kernel, ((3, 4, 2), (0, 1, 2))) + weights[f"{layer}.bias"]

    def layer(name, x):
        return rectified(linear(name, x))

    def pooled(x, averaged=0):
        x = np.pad(x, [(0, len(x) % 2), (0, x.shape[1] % 2), (0, 0)], "edge")
        blocks = x.reshape(len(x) // 2, 2, -1, 2, x.shape[2])
        return np.dstack([blocks.mean((1, 3))[..., :averaged], blocks.max((1, 3))[..., averaged:]])

    def joined(skip, coarse):
        return skip + coarse.repeat(2, 0).repeat(2, 1)[: len(skip), : skip.shape[1]]

    def normalised(x):
        return x / np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + 1e-4)

    def residual(name, x):
        x = normalised(x)
        return normalised(x + 0.3 * linear(f"{name}_b", layer(f"{name}_a", x)))

    centred = np.nan_to_num(grey - SCALING.centre)
    centred = np.pad(centred, [(0, side % 2) for side in grey.shape])
    planes = np.arcsinh(centred / SCALING.coarse), np.arcsinh(centred / SCALING.fine) / 2
    first = layer("down1", np.dstack([p[y::2, x::2] for p in planes for y, x in np.ndindex(2, 2)]))
    second = layer("down2", pooled(first))
    third = layer("across3", layer("down3", pooled(second)))
    fourth = layer("across4", layer("down4", pooled(third, 16)))
    deep = [residual("rise", pooled(fourth, 16))]
    while deep[-1].shape[:2] != (1, 1):
        deep.append(residual("rise", pooled(deep[-1], 16)))
    x = top = deep.pop()
    while deep:
        x = residual("fall", joined(deep.pop(), x))
    x = linear("up4", rectified(joined(fourth, x + top)))
    x = linear("up3", rectified(joined(third, x)))
    x = linear("up2", layer("across2", rectified(joined(second, x))))
    x = linear("head", layer("up1", rectified(joined(first, x))))
    outputs = x.reshape(*x.shape[:2], 3, 2, 2).transpose(2, 0, 3, 1, 4).reshape(3, *centred.shape)
    polarity, presence = linear("verdicts", top).ravel()
    return np.minimum(outputs[0], presence / 2), expit(outputs[1:]) / 4, polarity


@pytest.mark.parametrize("shape", [(1, 1), (2, 35), (17, 16), (64, 64), (75, 141)])
@pytest.mark.parametrize("name", NAMES)
def test_the_forward_pass_agrees_with_numpy(name, shape):
    grey = noisy(np.indices(shape).sum(axis=0) % 23 < 7, 0.2)
    grey[0, -1] = np.nan
    network, inputs = trained_network(name), SCALING.inputs(grey)
    potentials = network.potentials(inputs, network.context(network.cells(inputs)), 0, 0)
    field, couplings, polarity = plain_network(name, grey)
    np.testing.assert_allclose(potentials[0], field, atol=5e-3)  # the context has 16 bits
    np.testing.assert_allclose(potentials[1:], couplings, atol=1e-3)
    assert network.polarity(network.cells(inputs)) == pytest.approx(polarity, abs=2e-3)


@pytest.mark.parametrize("shape", [(203, 333), (3, 90, 77)])
def test_tiles_and_windows_change_only_the_rounding(shape, monkeypatch):
    inside = np.ones(shape, bool)
    inside[..., :13] = False
    image = prepare(noisy(cells(2, shape), 0.3), mask=inside)
    with limit_threads(1):
        field = scene_field(image, None)
        expected = field.model(whole(shape))
    monkeypatch.setattr(reader, "_TILE", 50**2)
    with limit_threads(3):
        contexts = _contexts(field.reader)
        window = tuple(slice(side // 3, side - 1) for side in shape)
        found = field.reader.potentials(contexts, window)
    np.testing.assert_allclose(np.abs(found[0]), np.abs(expected.field[window]), atol=5e-3)
    np.testing.assert_allclose(found[2], expected.coupling[-1][window], atol=1e-3)


def test_the_number_of_threads_changes_no_potential():
    image, fields = prepare(noisy(cells(2, (203, 333)), 0.3)), []
    for count in (1, 3):
        with limit_threads(count):
            fields.append(scene_field(image, None).model(whole(image.shape)).field)
    np.testing.assert_array_equal(*fields)


@pytest.mark.parametrize("is_light", [False, True])
def test_a_pages_inputs_are_logarithms_over_the_contrast_of_its_strokes(is_light):
    page = np.full((60, 80), 0.8)
    page[:, :20] = 0.02  # a dark margin, which is no stroke
    page[10:50, 50:53] = 0.3
    page[0, -1] = np.nan
    logs = np.arcsinh(page / (0.8 / 6))
    contrast = logs[0, 40] - logs[20, 51]
    grey = 0.82 - page if is_light else page
    inputs = interior(Scaling.of_page(grey, 0, is_light=is_light).inputs(grey))
    depths = np.nan_to_num(logs[0, 40] - logs)
    np.testing.assert_allclose(inputs[..., 1], np.arcsinh(depths / contrast)[::2, 1::2], atol=1e-3)
    np.testing.assert_allclose(inputs[..., 6], np.arcsinh(depths / 0.1)[1::2, ::2] / 2, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_the_weights_are_small(name):
    assert (WEIGHTS / f"{name}.npz").stat().st_size < 500_000


def test_training_differentiates_the_network_and_the_marginals_that_are_shipped():
    torch = pytest.importorskip("torch")
    pytest.importorskip("cv2")
    from training.beliefs import cross_entropy
    from training.fit import inputs
    from training.network import Network

    network = Network((16, 32, 32, 48))
    network.load(WEIGHTS / "scenes.npz")
    truth = cells(2, (48, 80))
    grey = noisy(truth, 0.5)
    with torch.no_grad():
        outputs, verdicts = (each.numpy() for each in network(inputs([SCALING], [grey])))
    capped = np.minimum(outputs[0, 0], verdicts[0, 1] / 2)
    np.testing.assert_allclose(capped, plain_network("scenes", grey)[0], atol=2e-3)

    def shipped_loss(outputs):
        model = mrf.Ising(outputs[0, 0], list(expit(outputs[0, 1:]) / 4))
        marginals = mrf.belief_propagation(model).marginals.astype(float)
        return -np.log(np.where(truth, marginals, 1 - marginals)).mean()

    outputs = np.random.default_rng(0).normal(size=outputs.shape).astype(np.float32)
    ones = np.ones((1, *truth.shape), np.float32)
    loss, gradient = cross_entropy(outputs, ones * (truth > 0), ones)
    assert loss == pytest.approx(shipped_loss(outputs), rel=1e-3)
    # Paths of two edges or more are not differentiated, so the gradient is exact as J tends to 0.
    outputs[:, 1:] -= 3
    gradient = cross_entropy(outputs, ones * (truth > 0), ones)[1]
    for planes in (slice(0, 1), slice(1, 2), slice(2, 3)):
        step = np.zeros_like(outputs)
        step[:, planes] = 0.01 * np.sign(gradient[:, planes])
        change = (shipped_loss(outputs + step) - shipped_loss(outputs - step)) / 2
        assert change == pytest.approx((gradient * step).sum(), rel=0.05)
