"""The E step of a mixture of Student's t distributions, for values under a gain and an offset."""

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import reducing_kernel
from mrf.runtime.vector_math import exp32, log64

_FREEDOM = 4


@reducing_kernel
def expect(
    values: Array,
    gains: Array,
    offsets: Array,
    means: Array,
    variances: Array,
    log_weights: Array,
    shares: Array,
    sums: Array,
    fits: Array,
) -> None:
    """Fill ``shares``, ``sums`` and ``fits`` for each start, which is a row of gains and offsets.

    A cluster's sums are its weighted means of the values' squares, of the values and of 1. A fit is
    the mean log-likelihood.
    """
    channels, count = values.shape
    stretches = np.empty((len(means), count), np.float32)
    logs = np.empty_like(stretches)
    top = np.empty(count, np.float32)
    total, weights = np.empty_like(top), np.empty_like(top)
    power = np.float32((_FREEDOM + channels) / 2)
    for start in range(len(gains)):
        top[:] = -np.inf
        for k in range(len(means)):
            stretch, log = stretches[k], logs[k]
            stretch[:] = 1
            for c in range(channels):
                scale = 1 / np.sqrt(_FREEDOM * variances[k, c])
                gain = np.float32(scale * gains[start, c])
                offset = np.float32(scale * (offsets[start, c] - means[k, c]))
                for i in range(count):
                    stretch[i] += (gain * values[c, i] + offset) ** 2
            for i in range(count):
                log[i] = log_weights[start, k] - power * log64(np.float64(stretch[i]))
                top[i] = max(top[i], log[i])
        total[:] = 0
        for k in range(len(means)):
            for i in range(count):
                logs[k, i] = exp32(max(logs[k, i] - top[i], np.float32(-50)))
                total[i] += logs[k, i]
        fit = 0.0
        for i in range(count):
            fit += log64(np.float64(total[i])) + top[i]
        fits[start] = fit / count
        for k in range(len(means)):
            share = weight = 0.0
            for i in range(count):
                member = logs[k, i] / total[i]
                share += member
                weights[i] = member / stretches[k, i]
                weight += weights[i]
            scale = (1 + channels / _FREEDOM) / count
            shares[start, k] = share / count
            sums[start, k, -1] = scale * weight
            for c in range(channels):
                first = second = 0.0
                for i in range(count):
                    first += weights[i] * np.float64(values[c, i])
                    second += weights[i] * np.float64(values[c, i]) ** 2
                sums[start, k, c] = scale * second
                sums[start, k, channels + c] = scale * first
