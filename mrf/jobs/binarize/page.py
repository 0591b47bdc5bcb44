"""The caller's array as one plane of brightness."""

import numpy as np

from mrf.checks import Array
from mrf.runtime.threads import parallel_spans

WHITE = 255

_SHARES = 0.587, 0.114  # of green and blue in the luma, in ITU-R BT.601
_BAND = 1 << 17  # pixels that stay in the cache from step to step


def brightness(page: Array) -> Array:
    """A new plane from black at 0 to at most `WHITE`: bytes if the page is, else single precision.

    Black is the value 0, or the least value if that is negative. Clear pixels are paper.
    """
    if not (page.ndim == 2 or (page.ndim == 3 and page.shape[2] <= 4)):
        raise ValueError(
            "page must have rows, columns and at most 4 channels (grey or RGB, then alpha), "
            f"but has shape {page.shape}; pass several pages one at a time"
        )
    if page.ndim == 2 and page.dtype == np.uint8:
        return page.copy()
    page = np.atleast_3d(page)
    has_alpha = page.shape[2] % 2 == 0
    colours = page[..., :-1] if has_alpha else page
    low, high = _extremes(colours)
    if not has_alpha:
        return _luma(colours, min(low, 0), high)

    clearest, opaque = _extremes(page[..., -1])
    if clearest == opaque > 0:
        return _luma(colours, min(low, 0), high)
    opacity = _scaled(page[..., -1], min(clearest, 0), opaque)
    if np.mean(opacity > 0.5) > 0.5:  # a page cut out of its background: continue its paper
        grey = _luma(colours, min(low, 0), high)
        paper = np.quantile(grey[opacity > 0.5], 0.9, method="nearest")
    else:  # a layer of ink: lay it on white, which has the value of full opacity
        grey, paper = _luma(colours, min(low, 0), max(high, opaque)), np.float32(WHITE)
    return opacity * grey + (1 - opacity) * paper


def two_level_paper(grey: Array, dtype: np.dtype) -> Array | None:
    """For a page of one or two values, True where it is paper; otherwise None."""
    if len(np.unique(grey[:: 1 + len(grey) // 64, :: 1 + grey.shape[1] // 64])) > 2:
        return None
    dark, bright = grey.min(), grey.max()
    if dtype.kind == "b" and dark == bright:
        return grey > 0
    if dtype == np.uint8 and dark > 0.99 * bright:  # flat paper, rounded either way
        return np.ones(grey.shape, bool)
    paper = grey == bright
    return paper if (paper | (grey == dark)).all() else None


def _extremes(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("page holds NaN, infinite or masked values; fill them in first")
    return low, high


def _luma(colours: Array, black: float, white: float) -> Array:
    grey = np.empty(colours.shape[:2], np.float32)

    def mix(start: int, stop: int) -> None:
        red, *others = (_scaled(each.T, black, white) for each in colours[start:stop].T)
        # By differences, so that grey saved as RGB is unchanged.
        changes = (share * (each - red) for each, share in zip(others, _SHARES, strict=False))
        np.multiply(sum(changes, red), WHITE, out=grey[start:stop])

    parallel_spans(mix, len(grey), max(1, _BAND // colours.shape[1]))
    return grey


def _scaled(plane: Array, black: float, white: float) -> Array:
    if plane.dtype.kind != "f" and black == 0:
        return np.divide(plane, np.float32(white or 1), dtype=np.float32, order="C")
    # In halves, since the whole range may overflow.
    halves = np.multiply(plane, 0.5, dtype=np.promote_types(plane.dtype, np.float32), order="C")
    halves -= black / 2
    halves /= white / 2 - black / 2 or 1
    return halves.astype(np.float32, copy=False)
