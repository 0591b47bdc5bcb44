"""Parting round objects that touch, by a watershed of the distance to their outline."""

import numpy as np
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from mrf.checks import Array
from mrf.grids import widened

_NECK = 0.1  # a neck is narrower than the smaller part by this share of its radius,
_ROUGHNESS = 4  # with this many pixels added to both, so that a jagged outline makes no neck


def split_objects(objects: Array, steps: tuple[float, ...]) -> None:
    """Give each further part of a numbered object a new number, in place."""
    count, lengths = int(objects.max()), np.divide(steps, min(steps))
    for number, box in enumerate(ndimage.find_objects(objects), start=1):
        own = objects[widened(box, (1,) * objects.ndim, objects.shape)]
        inside = own == number
        if inside.all() or np.count_nonzero(inside) < 2 * 3**objects.ndim:
            continue
        height = np.log(ndimage.distance_transform_edt(inside, lengths) + _ROUGHNESS)
        # Cutting the tops off by reconstruction merges the peaks with only a shallow pass between.
        peaks = local_maxima(reconstruction(height - _NECK, height)) & inside
        centres, parts = label(peaks, return_num=True)
        if parts > 1:
            basins = watershed(-height, centres, objects.ndim, mask=inside)
            own[basins > 1] = count + basins[basins > 1] - 1
            count += parts - 1
