"""Cross-validation that leaves out whole strokes, since the pixels of one are much alike."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.taught.discriminant import Learner, Pixels

_FOLDS = 5


class Validation(NamedTuple):
    strokes: Array
    """How many each class has."""
    recalls: Array
    """The share of each class's marked pixels that is right when their stroke is left out."""


def cross_validated(learner: Learner, marked: Pixels, labels: Array, strokes: Array) -> Validation:
    """A class's only stroke cannot be left out, so its recall is NaN."""
    n_classes = labels.max() + 1
    folds, counts = np.full(len(labels), -1), np.zeros(n_classes, int)
    for label in range(n_classes):
        numbers, ranks = np.unique(strokes[labels == label], return_inverse=True)
        counts[label] = len(numbers)
        if len(numbers) > 1:
            folds[labels == label] = (ranks + label) % _FOLDS
    is_right = np.zeros(len(labels), bool)
    for fold in np.unique(folds[folds >= 0]):
        is_out = folds == fold
        fit = learner.fit(
            Pixels(marked.design.compress(~is_out, axis=1), marked.areas[~is_out]), labels[~is_out]
        )
        is_right[is_out] = fit.scores(marked.design[:, is_out]).argmax(axis=0) == labels[is_out]
    recalls = np.bincount(labels, is_right) / np.bincount(labels)
    return Validation(counts, np.where(counts > 1, recalls, np.nan))
