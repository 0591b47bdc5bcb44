"""Equal targets, such as many zeros, which a model of continuous noise would take for no noise.

Heavy tails or a varying variance could shrink onto them without limit, and call every other row an
outlier. So a tied row counts as having an error at least as large as the tie is common.
"""

import numpy as np

from regression.checks import Array


def typical_distance(sample: Array) -> float:
    """The median distance from the median, among the values that differ from it."""
    distances = np.abs(sample - np.median(sample))
    return float(np.median(distances[distances > 0])) if distances.any() else np.inf


def least_squared_errors(target: Array, sample: Array, variance: float) -> Array | float:
    """The share of other rows with the same target, times the variance of Gaussian noise.

    An outlier can make that variance huge, so it is limited to the square of `typical_distance`.
    """
    values, counts = np.unique(sample, return_counts=True)
    values, shares = values[counts > 1], (counts[counts > 1] - 1) / len(sample)
    if not len(values):
        return 0.0
    places = values.searchsorted(target).clip(max=len(values) - 1)
    return (
        (values[places] == target) * shares[places] * min(variance, typical_distance(sample) ** 2)
    )
