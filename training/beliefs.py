"""Belief propagation on a batch of Ising fields, with gradients (Domke 2013).

The loss is that of the marginals which the product reports, and not of the network's raw output.
"""

import numpy as np
import torch
from torch import Tensor

from mrf.checks import Array
from mrf.runtime.jit import kernel

_SWEEPS = 6
_ONE = np.float32(1)


def log_odds(field: Tensor, couplings: Tensor) -> Tensor:
    """Each pixel's log odds of label 1. ``couplings`` has a plane down and a plane across.

    The messages are run to their fixed point first, and only their last update is differentiated.
    """
    slopes = torch.tanh(couplings)
    odds = torch.exp(2 * field.detach().clamp(-12, 12)).numpy()
    cavities = np.zeros((len(odds), 4, *odds.shape[1:]), np.float32)
    _cavity_means(odds, slopes.detach().numpy(), cavities)
    # The mean of a cavity depends on its own site's field by d tanh(h) = (1 - tanh² h) dh.
    means = torch.from_numpy(cavities)
    means = means + (1 - means * means) * (field - field.detach())[:, None]
    down, across = slopes[:, 0, :-1], slopes[:, 1, :, :-1]
    total = 2 * field
    total[:, 1:] += _message(down * means[:, 0, :-1])
    total[:, :-1] += _message(down * means[:, 1, 1:])
    total[:, :, 1:] += _message(across * means[:, 2, :, :-1])
    total[:, :, :-1] += _message(across * means[:, 3, :, 1:])
    return total


def _message(product: Tensor) -> Tensor:
    """2 atanh(tanh J · cavity mean)."""
    return torch.log((1 + product) / (1 - product))


@kernel
def _cavity_means(odds: Array, slopes: Array, means: Array) -> None:
    """Each site's mean spin without its neighbour below, above, to the right and to the left."""
    _, height, width = odds.shape
    for image in range(len(odds)):
        # The odds sent to a site by those neighbours, with a frame of sites that do not exist.
        received = np.ones((4, height + 2, width + 2), np.float32)
        for sweep in range(_SWEEPS):
            for step in range(height):
                y = step if sweep % 2 else height - 1 - step
                belief = odds[image, y].copy()
                for side in range(4):
                    belief *= received[side, y + 1, 1:-1]
                for side in range(4):
                    own, mean = received[side, y + 1, 1:-1], means[image, side, y]
                    for x in range(width):
                        mean[x] = (belief[x] - own[x]) / (belief[x] + own[x])
                _send(slopes[image, 0, y], means[image, 0, y], received[1, y + 2, 1:-1])
                _send(slopes[image, 0, y - 1], means[image, 1, y], received[0, y, 1:-1])
                _send(slopes[image, 1, y], means[image, 2, y], received[3, y + 1, 2:])
                _send(slopes[image, 1, y, :-1], means[image, 3, y, 1:], received[2, y + 1, 1:])


@kernel
def _send(slopes: Array, means: Array, odds: Array) -> None:
    for x in range(len(means)):
        odds[x] = (_ONE + slopes[x] * means[x]) / (_ONE - slopes[x] * means[x])
