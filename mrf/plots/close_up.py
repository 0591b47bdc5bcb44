"""A row of pictures with a close-up of each below it, since single pixels are too small to see."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mrf.checks import Array
from mrf.plots.maps import COLOURS
from mrf.plots.panels import Panel, panel_grid

_ASPECT = 0.75
_WIDEST = 200  # pixels across a close-up, so that each can still be told apart


def with_close_up(
    panels: Sequence[Panel], guide: Array, title: str = "", width: float = 3.4
) -> Figure:
    """Panels of a 2-D lattice, enlarged where ``guide`` has most edges. Small ones need none."""
    across = min(_WIDEST, guide.shape[1] // 3, int(guide.shape[0] / _ASPECT))
    down = int(across * _ASPECT)
    if down < 40:
        return panel_grid([panels], title, width=width)
    top, left = _busiest(guide, down, across)
    window = np.s_[top : top + down, left : left + across]
    figure = panel_grid([panels, [each.part(window, "") for each in panels]], title, width=width)
    for axes in figure.axes[: len(panels)]:
        corner = (left - 0.5, top - 0.5)
        axes.add_patch(Rectangle(corner, across, down, fill=False, color=COLOURS[1], linewidth=1.5))
    return figure


def _busiest(guide: Array, down: int, across: int) -> tuple[int, int]:
    def edges(corner: tuple[int, int]) -> float:
        top, left = corner
        part = guide[top : top + down, left : left + across].astype(np.float32)
        return float(np.nansum(np.diff(part, axis=1) ** 2))

    tops = np.linspace(0, guide.shape[0] - down, 12, dtype=int)
    lefts = np.linspace(0, guide.shape[1] - across, 12, dtype=int)
    return max(product(tops, lefts), key=edges)
