"""``mrf corrupt``."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.common.batch import Batch
from mrf.cli.common.coding import decoded
from mrf.cli.common.noise import noise_options
from mrf.cli.common.options import batch_command, seed_option
from mrf.cli.common.task import Task
from mrf.images.pixels import as_bytes


@batch_command
@noise_options
@seed_option
def corrupt(batch: Batch, noise: Any, seed: int) -> None:
    """Add seeded noise to clean images, for experiments.

    \b
    mrf corrupt horse.png -o noisy.png --flip 0.1
    mrf corrupt photo.png -o noisy.png --sigma 25 --seed 1
    """
    if noise is None:
        raise click.UsageError("say which noise to add: --flip, --sigma or --salt-pepper")

    def work(task: Task) -> Iterator[dict[str, Any]]:
        # One bit cannot hold Gaussian noise, so a bitmap is taken as 0 and 255.
        deepen = isinstance(noise, mrf.Gaussian) and noise.sigma > 0
        bitmaps = all(page.pixels.dtype == bool for page in task.picture.pages)
        output = task.restored(batch.output, np.uint8 if deepen and bitmaps else None)
        rng = np.random.default_rng(seed)
        flips = isinstance(noise, mrf.Flip)
        for frame in map(decoded, task.frames) if flips else task.frames:
            clean = as_bytes(frame.pixels) if deepen else frame.pixels
            add = _flip_colours if flips and frame.channel_axis else mrf.corrupt
            noisy = add(clean, noise, rng=rng)
            output.add(frame, noisy)
            changed = np.count_nonzero((noisy != clean) & (clean == clean)) / clean.size
            yield {"noise": repr(noise), "seed": seed, "changed": changed}

    batch.run(work)


def _flip_colours(clean: Array, noise: Any, *, rng: np.random.Generator) -> Array:
    """A picture of two colours swaps them, where flipping each channel would make eight."""
    from mrf.jobs.denoise.palette import few_colours

    colours = few_colours(clean, None)
    if colours is None or len(colours) != 2:
        return mrf.corrupt(clean, noise, rng=rng)
    dark, bright = colours
    flipped = mrf.corrupt((clean == bright).all(axis=-1), noise, rng=rng)
    return np.where(flipped[..., None], bright, dark)
