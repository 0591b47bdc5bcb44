"""The cross-entropy of a field's marginals under belief propagation, and its gradient (Domke 2013).

The loss is that of the marginals which the product reports, and not of the network's raw output.
The messages are run to their fixed point first, and only their last update is differentiated.
"""

import numpy as np

from mrf.checks import Array
from mrf.fields.trained.network import MAX_COUPLING
from mrf.runtime.jit import kernel

_SWEEPS = 4
_ONE = np.float32(1)


def cross_entropy(outputs: Array, truth: Array, weight: Array) -> tuple[float, Array]:
    """Its weighted mean over a batch, and the gradient of that with respect to ``outputs``.

    These are, for each image: the field, and the logits of the couplings down and across.
    """
    shares = 0.5 + 0.5 * np.tanh(0.5 * outputs[:, 1:])
    slopes = np.tanh(MAX_COUPLING * shares)
    field = outputs[:, 0].clip(-12, 12)
    odds = np.exp(2 * field)
    means = np.empty((len(odds), 4, *odds.shape[1:]), np.float32)
    _propagate(odds, slopes, means)
    chosen = np.where(truth > 0.5, odds, _ONE) / (1 + odds)
    errors = (odds / (1 + odds) - truth) * (weight / np.float32(truth.size))
    gradient = np.zeros_like(outputs)
    _back_propagate(errors, slopes, means, gradient)
    gradient[:, 1:] *= (1 - slopes * slopes) * MAX_COUPLING * shares * (1 - shares)
    return -float(np.mean(weight * np.log(chosen))), gradient


@kernel
def _propagate(odds: Array, slopes: Array, means: Array) -> None:
    """Turn each site's own odds into its belief. ``slopes`` are tanh J.

    ``means`` are its mean spins without its neighbour below, above, to the right and to the left.
    """
    _, height, width = odds.shape
    for image in range(len(odds)):
        # The odds sent to a site by those neighbours, with a frame of sites that do not exist.
        received = np.ones((4, height + 2, width + 2), np.float32)
        for sweep in range(_SWEEPS):
            for step in range(height):
                y = step if sweep % 2 else height - 1 - step
                belief = odds[image, y].copy()
                _gather(received, y, belief)
                for side in range(4):
                    own, mean = received[side, y + 1, 1:-1], means[image, side, y]
                    for x in range(width):
                        mean[x] = (belief[x] - own[x]) / (belief[x] + own[x])
                _send(slopes[image, 0, y], means[image, 0, y], received[1, y + 2, 1:-1])
                _send(slopes[image, 0, y - 1], means[image, 1, y], received[0, y, 1:-1])
                _send(slopes[image, 1, y], means[image, 2, y], received[3, y + 1, 2:])
                _send(slopes[image, 1, y, :-1], means[image, 3, y, 1:], received[2, y + 1, 1:])
        for y in range(height):
            _gather(received, y, odds[image, y])


@kernel
def _gather(received: Array, y: int, belief: Array) -> None:
    for side in range(4):
        own = received[side, y + 1, 1:-1]
        for x in range(len(belief)):
            belief[x] *= own[x]


@kernel
def _send(slopes: Array, means: Array, odds: Array) -> None:
    for x in range(len(means)):
        odds[x] = (_ONE + slopes[x] * means[x]) / (_ONE - slopes[x] * means[x])


@kernel
def _back_propagate(errors: Array, slopes: Array, means: Array, gradient: Array) -> None:
    """From the gradient in each site's log odds to that in its field and in each tanh J."""
    for image in range(len(errors)):
        error, mean = errors[image], means[image]
        down, across = slopes[image, 0], slopes[image, 1]
        field, of_down, of_across = gradient[image, 0], gradient[image, 1], gradient[image, 2]
        for y in range(len(error)):
            for x in range(error.shape[1]):
                field[y, x] += np.float32(2) * error[y, x]
            _return(error[y, 1:], across[y], mean[2, y], field[y], of_across[y])
            _return(error[y, :-1], across[y], mean[3, y, 1:], field[y, 1:], of_across[y])
            if y + 1 < len(error):
                _return(error[y + 1], down[y], mean[0, y], field[y], of_down[y])
                _return(error[y], down[y], mean[1, y + 1], field[y + 1], of_down[y])


@kernel
def _return(errors: Array, slopes: Array, means: Array, of_field: Array, of_slopes: Array) -> None:
    """A message is 2 atanh(slope · mean), and d mean = (1 − mean²) d field at its sender."""
    for x in range(len(errors)):
        product = slopes[x] * means[x]
        change = np.float32(2) * errors[x] / (_ONE - product * product)
        of_field[x] += change * slopes[x] * (_ONE - means[x] * means[x])
        of_slopes[x] += change * means[x]
