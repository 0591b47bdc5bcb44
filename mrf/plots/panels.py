"""Arrays on a lattice of one, two or three dimensions, drawn side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mrf.checks import Array
from mrf.plots.maps import COLOURS, label_colours
from mrf.plots.style import chart, literal, new_figure

_MOST_PIXELS = 1500  # along a panel's side; a larger image is averaged down first
OUTSIDE = "#b8b8b8"
_SCALES = {"probability": "cividis", "uncertainty": "Reds"}


@dataclass(frozen=True, eq=False)
class Panel:
    """One picture of a figure.

    Attributes
    ----------
    values : array
        On the lattice. An ``"image"`` may have channels last; ``"labels"`` count from 0, with -1
        outside the mask; a ``"probability"`` or an ``"uncertainty"`` runs from 0 to 1.
    limits : (black, white), optional
        For an image. Panels that are to be compared should share them; see `display_limits`.
    colours : array, optional
        For labels: one RGB byte row each.
    """

    title: str
    values: Array
    kind: Literal["image", "labels", "probability", "uncertainty"] = "image"
    limits: tuple[float, float] | None = None
    colours: Array | None = None

    def part(self, index: Any, title: str | None = None) -> "Panel":
        """A crop or a slice, in the colours of the whole."""
        whole = self._with_scale()
        return replace(
            whole, values=self.values[index], title=self.title if title is None else title
        )

    def _with_scale(self) -> "Panel":
        if self.kind == "image" and self.limits is None:
            return replace(self, limits=display_limits(self.values))
        if self.kind == "labels" and self.colours is None:
            return replace(self, colours=label_colours(max(2, int(self.values.max()) + 1)))
        return self


def display_limits(image: Array) -> tuple[float, float]:
    """The values to show as black and white: the image's range, less its 0.1% tails."""
    some = image.flat[:: max(1, image.size // 100_000) | 1].astype(float)
    some = some[np.isfinite(some)]
    if some.size == 0:
        return 0.0, 1.0
    low, high = np.quantile(some, [0.001, 0.999])
    if low == high:
        low = np.nanmin(image)
        high = np.nanmax(image)
    if not 0 < float(high) - float(low) < np.inf:
        low, high = (some[0], some[0] + 1) if some[0] <= 0 else (0, some[0])
    return float(low), float(high)


def draw_panel(axes: Axes, panel: Panel, colour_bar: bool = True) -> None:
    """Draw a panel of a 2-D lattice."""
    panel = panel._with_scale()
    values = panel.values
    rows, columns = values.shape[:2]
    place: dict[str, Any] = {
        "extent": (-0.5, columns - 0.5, rows - 0.5, -0.5),
        "aspect": "equal" if 0.05 < rows / columns < 20 else "auto",
    }
    if panel.colours is not None:
        step = -(-max(rows, columns) // _MOST_PIXELS)
        table = ListedColormap(panel.colours / 255).with_extremes(under=OUTSIDE)
        axes.imshow(values[::step, ::step], table, vmin=-0.5, vmax=table.N - 0.5, **place)
    elif panel.limits is not None:
        axes.imshow(_normalised(_reduced(values), *panel.limits), "gray", vmin=0, vmax=1, **place)
    else:
        shown = axes.imshow(_reduced(values), _SCALES[panel.kind], vmin=0, vmax=1, **place)
        if colour_bar:
            bar = axes.inset_axes((1.03, 0, 0.04, 1))
            axes.figure.colorbar(shown, cax=bar, ticks=[0, 0.5, 1])
            bar.tick_params(labelsize=8)
    axes.set_title(literal(panel.title), fontsize=10)
    axes.set(xticks=[], yticks=[], facecolor=OUTSIDE)
    axes.spines[:].set_color(OUTSIDE)


def _reduced(values: Array) -> Array:
    for axis in (0, 1):
        step = -(-values.shape[axis] // _MOST_PIXELS)
        if step > 1:
            whole = np.moveaxis(values, axis, 0)[: values.shape[axis] // step * step]
            blocks = whole.reshape(-1, step, *whole.shape[1:])
            values = np.moveaxis(blocks.mean(axis=1, dtype=np.float64), 0, axis)
    return values.astype(np.float64)


def _normalised(values: Array, black: float, white: float) -> Array:
    """From 0 to 1: the first three channels as colour, or the first alone as grey."""
    if values.ndim == 3:
        values = values[..., :3] if values.shape[2] >= 3 else values[..., 0]
    return np.clip((values - black) / (white - black), 0, 1)


def panel_grid(
    rows: Sequence[Sequence[Panel]], title: str = "", below: float = 0, width: float = 3.4
) -> Figure:
    """Rows of 2-D panels, each ``width`` inches wide, and a last row ``below`` inches high.

    Fill that row with ``figure.add_subplot(figure.axes[0].get_gridspec()[-1, :])``.
    """
    count = max(map(len, rows))
    aspects = (row[0].values.shape[0] / row[0].values.shape[1] for row in rows)
    heights = [(width - 0.3) * min(max(aspect, 0.15), 1.6) for aspect in aspects]
    captions = sum(0.2 * (1 + max(each.title.count("\n") for each in row)) + 0.15 for row in rows)
    total = sum(heights) + captions + below + (0.4 if title else 0.1)
    figure = new_figure(count * width, total, title)
    heights += [below - 0.7] if below else []
    grid = figure.add_gridspec(len(heights), count, height_ratios=heights)
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            draw_panel(figure.add_subplot(grid[row, column]), panel)
    return figure


def sheet(
    panels: Sequence[Panel], shape: tuple[int, ...], title: str = "", below: float = 0
) -> Figure:
    """Panels of a lattice of any ``shape``: curves, pictures, or a volume's three middle planes."""
    if len(shape) == 1:
        return _curves(panels, title, below)
    if len(shape) == 2:
        return panel_grid([panels], title, below)
    rows = []
    for axis, name in enumerate(("slice", "row", "column")):
        index = (slice(None),) * axis + (shape[axis] // 2,)
        rows.append([each.part(index, f"{each.title}, {name} {index[-1]}") for each in panels])
    return panel_grid(rows, title, below)


def _curves(panels: Sequence[Panel], title: str, below: float) -> Figure:
    figure = new_figure(9, 1.6 * len(panels) + 0.6 + below, title)
    grid = figure.add_gridspec(len(panels) + bool(below), 1)
    for row, panel in enumerate(panels):
        axes = chart(figure.add_subplot(grid[row]), panel.title, "", "")
        values = panel.values.astype(float)
        if panel.kind == "labels":
            values[values < 0] = np.nan
            axes.locator_params(axis="y", integer=True)
        elif panel.kind != "image":
            axes.set_ylim(-0.05, 1.05)
        axes.set_prop_cycle(color=COLOURS)
        axes.plot(values, drawstyle="steps-mid", linewidth=1, marker="." * (len(values) < 60))
    axes.set_xlabel("site", fontsize=9)
    return figure
