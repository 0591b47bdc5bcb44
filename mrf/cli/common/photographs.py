"""A restored photograph and its standard deviation, in files that may hold only integers.

Each function returns what the summary should say about it.
"""

from dataclasses import replace

import numpy as np

from mrf.checks import Array
from mrf.cli.common.task import ImageOutput
from mrf.images import format_fault
from mrf.images.endings import ending
from mrf.images.frames import Frame, as_integers

_LOST_LIGHT = 0.02  # the most by which rounding may change the mean brightness


def add_restored(output: ImageOutput, frame: Frame, image: Array) -> dict[str, str]:
    """Keep the floats that small integers were restored to, if the file can hold them."""
    dtype = frame.pages[0].pixels.dtype
    notes = {}
    if image.dtype.kind == "f" and dtype.kind in "iu" and frame.pages[0].no_data is None:
        if _holds_floats(output):
            notes["values"] = "floats, since rounding would cost over 0.5 dB"
        else:
            rounded = as_integers(image, dtype)
            if abs(rounded.mean() - image.mean()) > _LOST_LIGHT * np.abs(image).mean():
                raise ValueError(
                    f"cannot write {output.path}: rounding such small counts would change the "
                    "brightness; name a .tif or .npy file, which holds floats"
                )
            image = rounded
            notes["values"] = "rounded, which costs over 0.5 dB; .tif or .npy would hold floats"
    output.add(frame, image)
    # The pages of a stack must keep one dtype between them.
    dtypes = {page.pixels.dtype for page in output.pages[-len(frame.pages) - 1 :]}
    if len(dtypes) > 1 and output.like.uniform:
        common = np.result_type(*dtypes)
        output.pages = [p.with_pixels(p.pixels.astype(common, copy=False)) for p in output.pages]
    return notes


def add_std(output: ImageOutput, frame: Frame, stds: list[Array]) -> dict[str, float]:
    """Write the root mean square over channels: as floats, or else with the greatest as white."""
    channels = np.concatenate([each.reshape(*frame.shape, -1) for each in stds], axis=-1)
    channels = channels if frame.alpha is None else channels[..., :-1]
    std = np.sqrt(np.square(channels).mean(axis=-1))
    if _holds_floats(output):
        output.add(frame, std)
        return {}
    white = float(std.max())
    output.add(frame, std / (white or 1))
    return {"uncertainty_at_white": white}


def _holds_floats(output: ImageOutput) -> bool:
    pages = tuple(
        page.with_pixels(np.broadcast_to(np.float32(1), page.pixels.shape))
        for page in output.like.pages
    )
    return not format_fault(ending(output.path), replace(output.like, pages=pages))
