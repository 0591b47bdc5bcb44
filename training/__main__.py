"""Remake a set of weights: ``python -m training scenes FOLDER`` or ``... pages FOLDER``."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from mrf.fields.trained.network import WEIGHTS
from training.fit import Shapes, fit
from training.network import Network
from training.page_examples import PageSource
from training.scene_examples import SceneSource


class Recipe(NamedTuple):
    source: Any
    widths: tuple[int, int, int, int]
    shapes: Shapes
    pixels: int
    steps: int
    verdict_weight: float
    """In the loss, of the polarity and of whether there are objects."""
    mirrored_share: float
    """Of the examples that are used again. Writing is mostly upright, and show-through mirrored."""


RECIPES = {
    "scenes": Recipe(
        SceneSource,
        widths=(16, 32, 32, 48),
        shapes={
            (16, 48): 0.5,
            (48, 48): 1,
            (64, 96): 2,
            (128, 128): 16,
            (160, 176): 20,
            (208, 192): 20,
            (256, 256): 22,
            (272, 352): 13,
            (528, 432): 5.5,
        },
        pixels=330_000,
        steps=19_000,
        verdict_weight=0.025,
        mirrored_share=1,
    ),
    "pages": Recipe(
        PageSource,
        widths=(16, 32, 32, 48),
        shapes={
            (32, 64): 2,
            (96, 96): 6,
            (128, 128): 20,
            (144, 208): 36,
            (208, 272): 28,
            (304, 528): 8,
        },
        pixels=200_000,
        steps=42_000,
        verdict_weight=0.03,
        mirrored_share=0.3,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("folder", type=Path, help="the labelled images")
    parser.add_argument("--leave-out", nargs="*", default=[], help="patterns of file names")
    parser.add_argument("--output", type=Path, help="by default, the weights that mrf loads")
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--rate", type=float, default=1, help="a factor on the learning rate")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # One thread, so that the order of every sum, and with it the result, is fixed by the seed.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    recipe = RECIPES[options.name]
    network = Network(recipe.widths)
    output = options.output or WEIGHTS / f"{options.name}.npz"
    if options.start:
        network.load(options.start)
    fit(
        network,
        recipe.source(options.folder, options.leave_out),
        recipe.shapes,
        pixels=recipe.pixels,
        steps=options.steps or recipe.steps,
        rate=options.rate,
        verdict_weight=recipe.verdict_weight,
        mirrored_share=recipe.mirrored_share,
        rng=np.random.default_rng(options.seed),
        checkpoint=lambda: network.save(output),
    )


main()
