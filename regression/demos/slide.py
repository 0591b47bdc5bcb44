"""What the demos share: their result, the slide, the textbook's data and a clock."""

import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regression.plots.style import GREEN, new_figure

STYLE: dict[Any, Any] = {
    "font.size": 14,
    "axes.titlesize": 15,
    "legend.fontsize": 12,
    "legend.frameon": False,
    "lines.linewidth": 2,
}
GRID = np.linspace(0, 1, 200)[:, None]
SINE = np.sin(2 * np.pi * GRID[:, 0])


class Demo(NamedTuple):
    figure: Figure
    numbers: dict[str, float]
    lesson: str


def slide(title: str, rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    """A 16:9 figure and its panels, row by row."""
    figure, panels = new_figure(rows, columns, (12.8, 7.2))
    figure.set_dpi(100)
    figure.suptitle(title, fontsize=20, fontweight="bold")
    return figure, panels


def noisy_sine(rows: int, noise: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """PRML's running example: t = sin 2πx plus Gaussian noise, at random x in [0, 1]."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 1))
    return X, np.sin(2 * np.pi * X[:, 0]) + rng.normal(0, noise, rows)


def draw_data(panel: Axes, X: np.ndarray, t: np.ndarray) -> None:
    size = 7 if len(t) < 40 else 4 if len(t) < 400 else 1
    panel.plot(
        X[:, 0], t, "o", color="black", markerfacecolor="white", markersize=size, label="data"
    )


def draw_sine(panel: Axes) -> None:
    panel.plot(GRID[:, 0], SINE, "--", color=GREEN, label="truth")


def legend_below(figure: Figure, panel: Axes) -> None:
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=6)


def seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=3))
