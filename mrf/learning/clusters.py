"""Clustering of pixel values, with no random start. Points are columns: channels by pixels."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, kernel, reducing_kernel

_TILE = 1024


class Moments(NamedTuple):
    """The size, mean and covariance of each cluster. An empty one has zeros."""

    counts: Array
    means: Array
    covariances: Array


def moments(points: Array, labels: Array, count: int) -> Moments:
    """The moments of clusters 0 to ``count`` - 1. Points labelled -1 are left out."""
    channels = len(points)
    sizes, sums = np.zeros(count), np.zeros((count, channels))
    products = np.zeros((count, channels, channels))
    _accumulate(_columns(points), labels.astype(np.int16).ravel(), sizes, sums, products)
    divisor = np.maximum(sizes, 1)[:, None]
    means = sums / divisor
    return Moments(sizes, means, products / divisor[..., None] - means[:, None] * means[..., None])


def nearest(points: Array, centres: Array) -> Array:
    """For each point, the index of the closest centre."""
    labels = np.zeros(points.shape[1:], np.int16)
    _assign(_columns(points), np.ascontiguousarray(centres, np.float32), labels.reshape(-1))
    return labels


def split(points: Array, count: int) -> Array:
    """Labels of at most ``count`` clusters, by cutting the widest across its main axis in turn.

    This is the colour quantiser of Orchard and Bouman (1991).
    """
    labels = np.zeros(points.shape[1], np.int16)
    _split(_columns(points), count, labels)
    return labels


def k_means(points: Array, count: int) -> Array:
    """At most ``count`` centres: fewer only where the points hold fewer distinct values.

    Splitting too finely and merging by Ward's rule finds small and crowded clusters that Lloyd's
    iteration misses from a random start.
    """
    centres = _lloyd(points, _merged(points, split(points, 3 * count + 6), count))
    while len(centres) > 2:
        # Lloyd's iteration cannot move a centre from a doubled cluster to a shared one; this can.
        labels = nearest(points, centres)
        scatters = _scatters(points, labels, len(centres))
        widest = labels == scatters.argmax()
        labels[widest] = np.where(split(points[:, widest], 2), len(centres), labels[widest])
        moved = _lloyd(points, _merged(points, labels, count))
        if _scatters(points, nearest(points, moved), count).sum() >= 0.999 * scatters.sum():
            break
        centres = moved
    return centres


def with_far_centres(points: Array, centres: Array, count: int) -> Array:
    """More centres, each as far from the others as can be: rare values, which `k_means` drops."""
    for _ in range(count):
        misses = np.square(points - centres[nearest(points, centres)].T).sum(axis=0)
        centres = np.vstack([centres, points[:, misses.argmax()]])
    return centres


def _ward_costs(sizes: Array, centres: Array) -> Array:
    """For each pair of clusters, the scatter that merging them adds; infinite on the diagonal."""
    cost = np.sum((centres[:, None] - centres) ** 2, axis=-1) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(cost, np.inf)
    return cost


def _scatters(points: Array, labels: Array, count: int) -> Array:
    sizes, _, covariances = moments(points, labels, count)
    return sizes * np.trace(covariances, axis1=1, axis2=2).clip(0)


def _merged(points: Array, labels: Array, count: int) -> Array:
    """The centres left after merging the pairs of clusters that add the least scatter."""
    sizes, centres, _ = moments(points, labels, labels.max() + 1)
    sizes, centres = sizes[sizes > 0], centres[sizes > 0]
    while len(sizes) > count:
        cost = _ward_costs(sizes, centres)
        kept, gone = divmod(int(cost.argmin()), len(cost))
        sizes[kept] += sizes[gone]
        centres[kept] += (centres[gone] - centres[kept]) * sizes[gone] / sizes[kept]
        others = np.arange(len(sizes)) != gone
        sizes, centres = sizes[others], centres[others]
    return centres


def _lloyd(points: Array, centres: Array) -> Array:
    for _ in range(10):
        sizes, means, _ = moments(points, nearest(points, centres), len(centres))
        if not sizes.all() or np.array_equal(means, centres):
            break
        centres = means
    return centres


def _columns(points: Array) -> Array:
    return np.ascontiguousarray(points, np.float32).reshape(len(points), -1)


@reducing_kernel
def _accumulate(points: Array, labels: Array, sizes: Array, sums: Array, products: Array) -> None:
    start = 0
    while start < len(labels):  # an image's labels come in runs, and sums over those vectorise
        label, count, most = labels[at(start)], 1, min(_TILE, len(labels) - start)
        while count < most and labels[at(start + count)] == label:
            count += 1
        if label >= 0:
            sizes[at(label)] += count
            for a in range(len(points)):
                for b in range(a + 1):
                    total = product = 0.0
                    for i in range(count):
                        value = np.float64(points[a, at(start + i)])
                        total += value
                        product += value * points[b, at(start + i)]
                    products[at(label), a, b] += product
                    products[at(label), b, a] = products[at(label), a, b]
                sums[at(label), a] += total
        start += count


@kernel
def _assign(points: Array, centres: Array, labels: Array) -> None:
    best, distance = np.zeros(_TILE, np.float32), np.zeros(_TILE, np.float32)
    for start in range(0, len(labels), _TILE):
        count = min(_TILE, len(labels) - start)
        for label in range(len(centres)):
            for i in range(count):
                distance[i] = 0
            for channel in range(len(points)):
                row, centre = points[channel], centres[label, channel]
                for i in range(count):
                    distance[i] += (row[at(start + i)] - centre) ** 2
            for i in range(count):
                if label == 0 or distance[i] < best[i]:
                    best[i], labels[at(start + i)] = distance[i], label


@kernel
def _split(points: Array, count: int, labels: Array) -> None:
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
                axis[c] = 1 + np.sqrt(c + 0.5)  # unlikely to be square to the main axis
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
