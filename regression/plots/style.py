"""The colours and the page that all figures share."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mrf.plumbing.files import atomic_write

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#555555"


def new_figure(rows: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure that pyplot does not track, and its panels row by row."""
    figure = Figure(figsize=size, dpi=120, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def draw_points(panel: Axes, x: np.ndarray, y: np.ndarray, y_std: ArrayLike | None = None) -> None:
    size, opacity = (4.0, 0.9) if len(x) < 200 else (2.0, 0.4)
    panel.errorbar(x, y, y_std, fmt="o", color=GREY, markersize=size, alpha=opacity, linewidth=0.7)


def as_text(label: str, most: int = 48) -> str:
    """A user's words, shortened, and with no ``$x$`` read as mathematics."""
    return (label if len(label) <= most else label[: most - 1] + "…").replace("$", r"\$")


def figure_format(path: Path) -> str:
    """The format that a file name asks for."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in set(FigureCanvasBase.get_supported_filetypes()) - {"pgf", "raw", "rgba"}:
        raise ValueError(f"{path}: a figure's name must end in a format such as .png, .pdf or .svg")
    return suffix


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure whole or not at all, in the format of its file name.

    Parameters
    ----------
    figure : matplotlib Figure
    path : path-like
        Its ending names the format, such as ``.png``, ``.pdf`` or ``.svg``.

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile
    >>> from matplotlib.figure import Figure
    >>> from regression.plots import save_figure
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_figure(Figure(), f"{folder}/empty.svg")
    """
    kind = figure_format(Path(path))
    with atomic_write(path) as file:
        figure.savefig(file, format=kind, dpi=figure.dpi)
