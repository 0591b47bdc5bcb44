"""Probabilities for a cut-out, which allow for the field itself being wrong.

So strong a coupling makes the field's own marginals 0 or 1, even on a limb that it has given to
the wrong side. Such a part lies far from its label's strokes, and a short, weakly edged path from
a rival's region. The weights are a logistic regression on the public cut-outs.
"""

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.marked.strokes import StrokeTerms, best_rival, one_hot

COLOUR_WEIGHT = 0.36


def surroundings(terms: StrokeTerms) -> tuple[Array, Array]:
    """For each label on the draft: a score, and what is added to it where the label is chosen.

    Distances count in lengths of the draft, and past one length they say nothing more.
    """
    paths, side = terms.paths, max(terms.paths.scene.shape)
    to_region, to_strokes = paths.distances(terms.regions), paths.distances(terms.pins)
    scores = 0.45 * terms.nearness - 1.7 * np.log(np.minimum(to_region / side, 1) + 0.02)
    return scores, -0.8 - 0.65 * np.log(np.minimum(to_strokes / side, 1) + 0.05)


def marginals(scores: Array, trust: Array, labels: Array) -> Array:
    """From the full-size `surroundings`, with colours and pins in the scores, which are spent."""
    own = one_hot(labels, len(scores))
    scores += trust * own
    # A label that the rest argues against is a toss-up, and never less.
    np.maximum(scores, best_rival(scores) + np.float32(0.01), out=scores, where=own)
    odds = np.exp(scores - scores.max(axis=0))
    odds *= (labels >= 0) / odds.sum(axis=0)
    return np.stack(list(odds), axis=-1)
