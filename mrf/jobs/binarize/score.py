"""The usual score of a binarised page, and the usual baseline."""

import numpy as np

from mrf.checks import Array


def f_measure(found: Array, truth: Array) -> float:
    """The harmonic mean of the ink's precision and recall, in percent. Two blank pages agree.

    Examples
    --------
    >>> f_measure(np.array([True, True, False]), np.array([True, False, True]))
    50.0
    """
    total = int(np.count_nonzero(found)) + int(np.count_nonzero(truth))
    return 200 * int(np.count_nonzero(found & truth)) / total if total else 100.0


def otsu_ink(grey: Array) -> Array:
    """True for the darker of the two classes of Otsu's threshold."""
    from skimage.filters import threshold_otsu  # slow to import, and seldom needed

    values = grey.astype(np.uint8) if grey.dtype == bool else grey
    return values < threshold_otsu(values[values == values])  # NaN is left out
