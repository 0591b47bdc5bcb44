"""Probabilities that allow for what the field takes as known: its edges and its pins.

A pixel is ink if its mark is ink and it lies within that mark's outline, and both are in doubt.
The four constants were fitted by log loss on every second DIBCO page, and checked on the rest.
"""

import numpy as np

from mrf.checks import Array
from mrf.jobs.binarize.morphology import highest
from mrf.jobs.binarize.relief import inner
from mrf.jobs.binarize.terms import PageTerms

f32 = np.float32

_STEEPNESS = 5  # the odds that a mark is ink are its evidence to this power
_UNCUT = f32(1.8)  # evidence for each unit of strength, where the cut left no mark
_EDGES_ARE_RIGHT = f32(0.7)  # else the outline lies at about half of the stroke's depth
_LEVEL_SPREAD = f32(0.075)  # the logistic scale of that share


def paper_chances(terms: PageTerms, marginals: Array) -> Array:
    """P(paper), from the marginals of learned terms."""
    marks, evidence, reach = terms.marks, terms.evidence, terms.survey.pen.fringe
    assert marks is not None and evidence is not None
    nearest = highest(marks.image(np.minimum(evidence, 100, dtype=f32)), reach)
    uncut = np.minimum(_UNCUT * highest(inner(terms.relief.slope), reach), 1)
    odds = np.where(nearest > 0, nearest, uncut) ** _STEEPNESS

    # A pinned mark keeps the shape that the cut gave it, in case it is ink after all.
    by_edges = np.maximum(1 - marginals, marks.image(evidence <= 1), dtype=f32)
    darkness = inner(terms.relief.darkness)
    share = darkness / np.maximum(highest(darkness, reach), f32(1e-6))
    by_level = (1 + np.tanh((share - f32(0.5)) / (2 * _LEVEL_SPREAD))) / 2
    within = _EDGES_ARE_RIGHT * by_edges + (1 - _EDGES_ARE_RIGHT) * by_level
    return 1 - within * odds / (1 + odds)
