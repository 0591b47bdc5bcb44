"""The network's kernels, against the same network in plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

import mrf
from mrf.arrays import whole
from mrf.fields import reader
from mrf.fields.inputs import Scaling
from mrf.fields.network import WEIGHTS, trained_network
from mrf.fields.trained import _contexts, scene_field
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
    np.testing.assert_allclose(potentials[0], field, atol=2e-3)
    np.testing.assert_allclose(potentials[1:], couplings, atol=2e-4)
    assert network.polarity(network.cells(inputs)) == pytest.approx(polarity, abs=2e-3)


@pytest.mark.parametrize("shape", [(203, 333), (3, 90, 77)])
def test_tiles_threads_and_windows_change_no_potential(shape, monkeypatch):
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
    np.testing.assert_array_equal(np.abs(found[0]), np.abs(expected.field[window]))
    np.testing.assert_array_equal(found[2], expected.coupling[-1][window])


@pytest.mark.parametrize("name", NAMES)
def test_the_weights_are_small(name):
    assert (WEIGHTS / f"{name}.npz").stat().st_size < 500_000


def test_training_differentiates_the_network_and_the_marginals_that_are_shipped():
    torch = pytest.importorskip("torch")
    pytest.importorskip("cv2")
    from training.beliefs import log_odds
    from training.fit import input_planes
    from training.network import Network

    network, weights = Network((16, 32, 32, 48)), np.load(WEIGHTS / "scenes.npz")
    for name, layer in network.layers.items():
        layer.weight.data = torch.tensor(weights[f"{name}.kernel"]).float().permute(3, 2, 0, 1)
        layer.bias.data = torch.tensor(weights[f"{name}.bias"]).float()
    grey = noisy(cells(2, (48, 80)), 0.5)
    with torch.no_grad():
        field, couplings, verdicts = network(torch.tensor(input_planes(SCALING, grey)[None].copy()))
        marginals = torch.sigmoid(log_odds(field, couplings))[0].numpy()
    capped = np.minimum(field[0].numpy(), verdicts[0, 1].item() / 2)
    np.testing.assert_allclose(capped, plain_network("scenes", grey)[0], atol=2e-3)
    model = mrf.Ising(field[0].numpy(), list(couplings[0].numpy()))
    np.testing.assert_allclose(marginals, mrf.belief_propagation(model).marginals, atol=0.01)
