"""The caller's array as one plane of brightness."""

import numpy as np

from mrf.checks import Array
from mrf.runtime.threads import parallel_spans

_SHARES = 0.587, 0.114  # of green and blue in the luma, in ITU-R BT.601
_BAND = 1 << 17  # pixels that stay in the cache from step to step


def brightness(page: Array) -> tuple[Array, bool]:
    """The page in grey, and whether it is light writing on a clear layer, which comes out dark."""
    if not (page.ndim == 2 or (page.ndim == 3 and page.shape[2] <= 4)):
        raise ValueError(
            "page must have rows, columns and at most 4 channels (grey or RGB, then alpha), "
            f"but has shape {page.shape}; pass several pages one at a time"
        )
    page = np.atleast_3d(page)
    grey = _luma(page) if page.shape[2] > 2 else page[..., 0]
    if page.shape[2] % 2:
        return grey, False
    alpha = np.nan_to_num(page[..., -1], posinf=0).clip(0)
    opaque = float(alpha.max())
    if alpha.min() == opaque > 0:
        return grey, False
    opacity = (alpha / np.float64(opaque or 1)).astype(np.float32)
    is_opaque = opacity > 0.5
    if is_opaque.mean() > 0.5:  # a page that was cut out of its background
        return np.where(is_opaque, grey, np.float32("nan")), False
    # A layer of writing is laid on the ground that shows it. White has the value of full opacity.
    ink = np.nan_to_num(grey).clip(0)
    ink = (ink / np.float64(max(float(ink.max()), opaque) or 1)).astype(np.float32)
    is_light = bool(is_opaque.any() and np.median(ink[is_opaque]) > 0.5)
    return 1 - opacity * (ink if is_light else 1 - ink), is_light


def _luma(page: Array) -> Array:
    """Bytes stay bytes, since a scan may be large."""
    is_bytes = page.dtype == np.uint8
    precision = np.promote_types(page.dtype, np.float32)
    grey = np.empty(page.shape[:2], np.uint8 if is_bytes else precision)

    def mix(start: int, stop: int) -> None:
        red, green, blue = (page[start:stop, :, index].astype(precision) for index in range(3))
        # By differences, so that grey saved as RGB is unchanged; in halves, against overflow.
        with np.errstate(invalid="ignore"):
            change = _SHARES[0] * (green / 2 - red / 2) + _SHARES[1] * (blue / 2 - red / 2)
            luma = red + change + change
        grey[start:stop] = np.rint(luma) if is_bytes else np.where(np.isinf(red), red, luma)

    parallel_spans(mix, len(grey), max(1, _BAND // page.shape[1]))
    return grey
