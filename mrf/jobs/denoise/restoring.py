"""Applying a learned field to a whole image, or to one block of a Dask array."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrf.arrays import tiles
from mrf.checks import Array
from mrf.imaging.solve import Inference
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.posterior import PatternInference, Posterior
from mrf.jobs.denoise.start import CoarseField
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.result import Progress
from mrf.runtime.threads import parallel_map

if TYPE_CHECKING:
    from mrf.photo.field import PatchField

    Learned = TwoLevelField | PatchField

_SAMPLERS = ("gibbs", "swendsen_wang")
_PAINTED = 1 << 18  # pixels at once, since `take` widens its indices to 8 bytes
_SITE_UPDATES = 3e7  # small images get more sweeps, which cost them little time
_LEAST_SWEEPS, _MOST_SWEEPS = 24, 256  # beyond the most, they gain under a percent


class Restored(NamedTuple):
    image: Array
    labels: Array | None = None
    marginals: Array | None = None
    std: Array | None = None
    sweeps: int | None = None
    converged: bool | None = None


def restore(
    learned: "Learned",
    pixels: Array,
    mask: Array | None,
    options: Options,
    coarse: CoarseField | None,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> Restored:
    if not isinstance(learned, TwoLevelField):
        std = np.empty(pixels.shape, learned.std_dtype(pixels.dtype))
        return Restored(learned.restore(pixels, mask=mask, progress=progress, std=std), std=std)
    size = math.prod(pixels.shape[:-1])
    is_cut = options.method == "graph_cut"  # which needs no start, and is exact only in one piece
    is_plain = is_cut or options.describes_model
    posterior = Posterior(learned, pixels, mask, coarse, guesses_start=not is_plain)
    inference = _inference(learned, options, size, rng, progress)
    result = inference.run(posterior, most_pixels=size if is_plain else 0)
    image = _painted(result.labels, learned.colours, pixels, mask)
    return Restored(image, result.labels, result.marginals, None, result.sweeps, result.converged)


def _inference(
    learned: TwoLevelField,
    options: Options,
    size: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Inference:
    method = options.method
    if (sweeps := sampler_sweeps(learned, options, size)) is None:
        plain = options.describes_model
        return Inference(method, options.sweeps, rng, progress, keeps_defaults=plain)
    solver = Inference if learned.patterns is None else PatternInference
    return solver(method, sweeps, rng, progress, {"burn_in": sweeps // 4})


def sampler_sweeps(learned: TwoLevelField, options: Options, size: int) -> int | None:
    """The sweeps to keep on an image of this size; None where they are left to the method."""
    if options.describes_model or options.method not in _SAMPLERS:
        return None
    more = 1 if learned.patterns is None else 2  # their sweeps cost less, and mix slowly
    return options.sweeps or max(_LEAST_SWEEPS, more * min(int(_SITE_UPDATES / size), _MOST_SWEEPS))


def _painted(labels: Array, colours: Array, pixels: Array, mask: Array | None) -> Array:
    """Each label's colour inside the mask, and the pixels as they were outside it."""
    image = np.empty(pixels.shape, pixels.dtype)
    parallel_map(
        lambda tile: colours.take(labels[tile.core], axis=0, out=image[tile.core], mode="clip"),
        tiles(labels.shape, _PAINTED, 0),
    )
    if mask is not None:
        np.copyto(image, pixels, where=~mask[..., None])
    return image
