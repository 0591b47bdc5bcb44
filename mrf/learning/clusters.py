"""k-means (PRML 9.1) with no random start. Points are columns: channels by pixels.

scikit-learn's takes longer for each fit, and 1 s to import.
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
    _split(np.ascontiguousarray(points, np.float32), count, labels)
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


@kernel
def _split(points: Array, count: int, labels: Array) -> None:
    """Compiled, since in NumPy this took a sixth of a cut-out's time."""
    channels, size = points.shape
    centres, scatter = np.zeros((count, channels)), np.zeros(count)
    axes, members = np.zeros((count, channels)), np.zeros(size, np.int64)
    axis, turned = np.zeros(channels), np.zeros(channels)
    widest = 0
    for new in range(1, count):
        for label in (widest, new - 1):  # the two halves of the last cut
            found = 0
            for i in range(size):
                members[at(found)] = i
                found += labels[i] == label
            for c in range(channels):
                total = 0.0
                for j in range(found):
                    total += points[c, at(members[j])]
                centres[label, c] = total / found
                axis[c] = 1 + np.sqrt(c + 0.5)  # unlikely to be orthogonal to the principal axis
            for _ in range(4 if channels > 1 else 1):  # power iteration
                for c in range(channels):
                    turned[c] = 0
                for j in range(found):
                    along = 0.0
                    for c in range(channels):
                        along += axis[c] * (points[c, at(members[j])] - centres[label, c])
                    for c in range(channels):
                        turned[c] += along * (points[c, at(members[j])] - centres[label, c])
                square = norm = 0.0
                for c in range(channels):
                    square += turned[c] ** 2
                    norm += axis[c] ** 2
                scatter[label] = np.sqrt(square / norm) if square > 0 else 0.0
                for c in range(channels):
                    axes[label, c] = axis[c] = turned[c] / np.sqrt(square) if square > 0 else 0.0
        for label in range(new):
            if scatter[label] > scatter[widest]:
                widest = label
        if scatter[widest] == 0:
            return
        for i in range(size):
            if labels[i] == widest:
                along = 0.0
                for c in range(channels):
                    along += axes[widest, c] * (points[c, i] - centres[widest, c])
                if along > 0:
                    labels[i] = new
