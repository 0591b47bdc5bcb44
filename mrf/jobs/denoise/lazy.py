"""Dask arrays: read a sample to learn from, then restore overlapping blocks on demand."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mrf.arrays import Window
from mrf.fields.two_level.field import TwoLevelField
from mrf.fields.two_level.posterior import Posterior
from mrf.fields.two_level.settings import Settings
from mrf.fields.two_level.start import CoarseField
from mrf.imaging.channels import Channels, few_colours, hides_filler
from mrf.imaging.lazy import read_regions, searched
from mrf.imaging.padding import within_margins, without_padding
from mrf.imaging.prepare import prepare
from mrf.imaging.sample import Piece, stacked
from mrf.imaging.solve import MARGIN
from mrf.imaging.tiling import Answers, Lazy, over_blocks
from mrf.inference.methods import WITHOUT_MARGINALS
from mrf.jobs.denoise.steps import Job, Restored

if TYPE_CHECKING:
    from mrf.photo.field import PatchField


def run_lazily(job: Job, channels: Channels, mask: Lazy | None) -> Restored:
    image = Piece(channels.picture, mask)
    noisy = None
    if mask is None:
        data, noisy = searched(image.planes, without_padding, within_margins)
        image = image.within(data)
    count = len(image.planes)
    layers = (
        image.planes if channels.alpha is None else np.vstack([image.planes, channels.alpha[None]])
    )
    found = read_regions(image.within(noisy)._replace(planes=layers))
    fetched = stacked([piece for _, piece in found])
    sample = fetched._replace(planes=fetched.planes[:count])
    if channels.alpha is not None and hides_filler(sample, fetched.planes[-1]):
        image = image.within(channels.alpha != 0)
        sample = sample.within(fetched.planes[-1] != 0)
    prepare(sample.planes, 0, sample.mask, fills_missing=True)  # which refuses infinity

    learned = job.learn(sample, None, math.prod(image.shape))
    if not isinstance(learned, TwoLevelField):
        outputs = [(dtype, (count,)) for dtype in learned.dtypes(image.planes)]
        task = partial(_photograph_block, learned)
        return Restored(
            learned,
            *over_blocks(task, image, outputs=outputs, margins=learned.margins, rng=job.rng),
        )

    posterior = Posterior(learned, image, job.settings)
    sweeps = posterior.sampler_sweeps()  # the same for every block, as for the whole in memory
    settings = replace(job.settings, sweeps=sweeps or job.settings.sweeps)
    is_two_valued = settings.levels is None and few_colours(sample) is not None
    coarse = CoarseField.of(learned, image.shape, found)
    restored, labels, marginals = over_blocks(
        partial(_two_level_block, learned, settings, coarse, is_two_valued),
        image,
        outputs=[(image.planes.dtype, (count,)), (np.int8, ()), (np.float32, ())],
        margins=MARGIN,
        rng=job.rng,
    )
    marginals = None if settings.method in WITHOUT_MARGINALS else marginals
    return Restored(learned, restored, None, posterior, labels, marginals, sweeps)


def _photograph_block(learned: "PatchField", block: Piece, *_: object) -> Answers:
    return learned.restore(block)


def _two_level_block(
    learned: TwoLevelField,
    settings: Settings,
    coarse: CoarseField | None,
    is_two_valued: bool,
    block: Piece,
    window: Window,
    rng: np.random.Generator,
) -> Answers:
    if is_two_valued and block.planes.dtype != bool:  # other colours are picture that was missed
        block = block.without(learned.is_neither_level(block))
    posterior = Posterior(learned, block, settings, coarse and coarse.moved_to(window))
    result = posterior.solved(rng, None)
    return posterior.painted(result.labels), result.labels, result.marginals
