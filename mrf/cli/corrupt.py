"""``mrf corrupt``."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np

import mrf
from mrf.cli.common.batch import Batch
from mrf.cli.common.noise import noise_options
from mrf.cli.common.options import batch_command, seed_option
from mrf.cli.common.task import Task
from mrf.images.false_colours import decoded
from mrf.images.pixels import as_bytes
from mrf.imaging.channels import ink_colours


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
            axis = frame.channel_axis
            if flips and frame.alpha is not None:
                layers = frame.pixels_with_alpha
                if ink_colours(np.moveaxis(layers, -1, 0)):
                    clean = layers
                    axis = -1
            noisy = mrf.corrupt(clean, noise, channel_axis=axis, rng=rng)
            output.add(frame, noisy)
            changed = np.count_nonzero((noisy != clean) & (clean == clean)) / clean.size
            yield {"noise": repr(noise), "seed": seed, "changed": changed}

    batch.run(work)
