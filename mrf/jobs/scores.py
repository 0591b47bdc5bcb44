"""The jobs' answers and Otsu's threshold, scored against true labels."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.filters import threshold_otsu

from mrf.checks import Array
from mrf.learning.clusters import k_means, nearest
from mrf.models import MAX_LABELS

_UNSURE = 128  # in a truth of 0, 128 and 255, as cut-out sets mark their mixed pixels


def scores_beside_otsu(
    labels: Array, count: int, grey: Array, truth: Array
) -> dict[str, dict[str, float]]:
    """Accuracy, Dice and IoU for labels 0 to ``count`` - 1, and for thresholds on ``grey``.

    Each label is paired with the true value that it overlaps best. With two true values, Dice and
    IoU are those of the higher; with more, the mean over all.
    """
    scored = labels >= 0
    values = np.unique(truth[scored])
    if count == 2 and values.tolist() == [0, _UNSURE, 255]:
        scored &= truth != _UNSURE
    elif count == 2 and len(values) > 2:
        truth = truth != values[0]  # each object has a number of its own
    values, true = np.unique(truth[scored], return_inverse=True)
    if len(values) > MAX_LABELS:
        raise ValueError(f"the truth has {len(values)} values, so it is no label image")
    rival = otsu_labels(grey[labels >= 0], count)[scored[labels >= 0]]
    return {
        "score": _scores(labels[scored], true, count),
        "otsu_score": _scores(rival, true, count),
    }


def f_measure(found: Array, truth: Array) -> float:
    """The harmonic mean of the ink's precision and recall, in percent. Two blank pages agree.

    Examples
    --------
    >>> f_measure(np.array([True, True, False]), np.array([True, False, True]))
    50.0
    """
    total = int(np.count_nonzero(found)) + int(np.count_nonzero(truth))
    return 200 * int(np.count_nonzero(found & truth)) / total if total else 100.0


def otsu_labels(grey: Array, count: int) -> Array:
    """For more than two classes Otsu's criterion is met by k-means, which scales to any number."""
    values = grey.astype(np.uint8) if grey.dtype == bool else grey
    if count == 2:
        # NaN has no say in the threshold, and takes label 1, which is paper on a page.
        return (~(values <= threshold_otsu(values[values == values]))).view(np.int8)
    points = (values - values.mean())[None]
    return nearest(
        points, np.sort(k_means(points[:, :: 1 + values.size // 100_000], count), axis=0)
    )


def _scores(labels: Array, true: Array, count: int) -> dict[str, float]:
    kinds = int(true.max()) + 1
    overlap = np.bincount(true * count + labels, minlength=kinds * count).reshape(kinds, count)
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    shared, sizes = np.zeros(kinds), overlap.sum(axis=1)
    shared[rows] = overlap[rows, columns]
    sizes[rows] += overlap.sum(axis=0)[columns]
    objects = slice(1 if kinds == 2 else 0, None)
    return {
        "accuracy": float(shared.sum() / len(true)),
        "dice": float(np.mean((2 * shared / sizes)[objects])),
        "iou": float(np.mean((shared / (sizes - shared))[objects])),
    }
