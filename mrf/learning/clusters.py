"""k-means (PRML 9.1) with no random start. Points are columns: channels by pixels.

scikit-learn's takes as long for each fit, and 1 s more to import.
"""

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, kernel

_TILE = 512  # points at a time, so that their partial sums stay in the first cache
_LLOYD_ROUNDS = 10


def one_hot(labels: Array, count: int) -> Array:
    """For each label from 0, True where it is."""
    return labels == np.arange(count, dtype=np.int16).reshape(-1, *(1,) * labels.ndim)


def best_labels(scores: Array) -> Array:
    """``argmax`` over a short first axis, at which NumPy's own is slow."""
    labels = np.zeros(scores.shape[1:], np.int16)
    best = scores.max(axis=0)
    for label in reversed(range(len(scores))):
        np.copyto(labels, label, where=scores[label] == best)
    return labels


def squared_distances(points: Array, centres: Array, whitening: Array | None = None) -> Array:
    """|W (point − centre)|² for each centre. Each has its own lower triangular W, by default I."""
    if whitening is None:
        whitening = np.eye(len(points))[None]
    arrays = (points.reshape(len(points), -1), centres, whitening)
    distances = np.zeros((len(centres), points[0].size), np.float32)
    _add_squares(*(np.ascontiguousarray(each, np.float32) for each in arrays), distances)
    return distances.reshape(-1, *points.shape[1:])


def nearest(points: Array, centres: Array) -> Array:
    """For each point, the index of the closest centre."""
    return best_labels(-squared_distances(points, centres))


def split(points: Array, count: int) -> Array:
    """Labels of at most ``count`` clusters, by halving the widest across its principal axis.

    This is the colour quantiser of Orchard and Bouman (1991).
    """
    labels = np.zeros(points.shape[1], np.int16)
    halves = [_upper_half(points, np.arange(len(labels)))]
    while len(halves) < count:
        scatters = [scatter for scatter, _ in halves]
        if not max(scatters):
            break
        widest = int(np.argmax(scatters))
        upper = halves[widest][1]
        labels[upper] = len(halves)
        halves[widest] = _upper_half(points, np.flatnonzero(labels == widest))
        halves.append(_upper_half(points, upper))
    return labels


def k_means(points: Array, count: int) -> Array:
    """At most ``count`` centres: fewer only where the points hold fewer distinct values.

    Splitting too finely and merging by Ward's rule finds small and crowded clusters that Lloyd's
    iteration misses from a random start.
    """
    sizes, centres = _sizes_and_means(points, split(points, 3 * count + 6))
    while len(sizes) > count:
        costs = np.sum((centres[:, None] - centres) ** 2, axis=-1) / np.add.outer(
            1 / sizes, 1 / sizes
        )
        np.fill_diagonal(costs, np.inf)
        kept, gone = divmod(int(costs.argmin()), len(costs))
        sizes[kept] += sizes[gone]
        centres[kept] += (centres[gone] - centres[kept]) * sizes[gone] / sizes[kept]
        sizes = np.delete(sizes, gone)
        centres = np.delete(centres, gone, axis=0)
    for _ in range(_LLOYD_ROUNDS):
        _, means = _sizes_and_means(points, nearest(points, centres))
        if len(means) < len(centres) or np.array_equal(means, centres):
            break
        centres = means
    return centres


def _sizes_and_means(points: Array, labels: Array) -> tuple[Array, Array]:
    """Of the clusters that are not empty."""
    sizes = np.bincount(labels)
    sums = np.array([np.bincount(labels, channel) for channel in points]).T
    return sizes[sizes > 0], sums[sizes > 0] / sizes[sizes > 0, None]


def _upper_half(points: Array, members: Array) -> tuple[float, Array]:
    """A cluster's scatter along its principal axis, and the members beyond its mean."""
    residuals = points.take(members, axis=1).astype(float)
    residuals -= residuals.mean(axis=1, keepdims=True)
    scatters, axes = np.linalg.eigh(residuals @ residuals.T)
    upper = members[np.dot(axes[:, -1], residuals) > 0]
    return (scatters[-1] if 0 < len(upper) < len(members) else 0.0), upper


@kernel
def _add_squares(points: Array, centres: Array, whitening: Array, distances: Array) -> None:
    white = np.empty(_TILE, np.float32)
    for start in range(0, points.shape[1], _TILE):
        count = min(_TILE, points.shape[1] - start)
        for label in range(len(centres)):
            matrix = whitening[label % len(whitening)]
            total = distances[label]
            for row in range(len(points)):
                for i in range(count):
                    white[i] = 0
                for column in range(row + 1):
                    weight = matrix[row, column]
                    channel = points[column]
                    centre = centres[label, column]
                    for i in range(count if weight else 0):
                        white[i] += weight * (channel[at(start + i)] - centre)
                for i in range(count):
                    total[at(start + i)] += white[i] * white[i]
