"""The options that name a noise model."""

import functools
from collections.abc import Callable
from typing import Any

import click

import mrf

_SHARE = click.FloatRange(0, 1)


def noise_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the argument ``noise``: a `mrf.Flip`, a `mrf.Gaussian` or None."""

    @click.option("--flip", type=_SHARE, metavar="RATE", help="This share of the pixels flip.")
    @click.option(
        "--bright-flip", type=_SHARE, metavar="RATE", help="The bright pixels' rate, if it differs."
    )
    @click.option(
        "--sigma",
        type=click.FloatRange(0),
        metavar="SIGMA",
        help="Gaussian noise, in the image's units (0 to 255 for 8 bits).",
    )
    @click.option(
        "--salt-pepper", type=_SHARE, metavar="RATE", help="This share turn black or white."
    )
    @functools.wraps(function)
    def run(
        *arguments: Any,
        flip: float | None,
        bright_flip: float | None,
        sigma: float | None,
        salt_pepper: float | None,
        **options: Any,
    ) -> None:
        gaussian = sigma is not None or salt_pepper is not None
        if flip is None and bright_flip is not None:
            raise click.UsageError("--bright-flip needs --flip, the dark pixels' rate")
        if flip is not None and gaussian:
            raise click.UsageError("--flip goes with neither --sigma nor --salt-pepper")
        noise: Any = None
        if flip is not None:
            noise = mrf.Flip(flip, bright_flip)
        elif gaussian:
            noise = mrf.Gaussian(sigma or 0.0, salt_pepper or 0.0)
        function(*arguments, noise=noise, **options)

    return run
