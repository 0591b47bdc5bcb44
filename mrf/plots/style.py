"""How every figure looks and is saved. Nothing here changes matplotlib's global settings."""

import io
import os
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrf.plumbing.files import atomic_write, check_writable

DPI = 110


class _NotebookFigure(Figure):
    """Shows itself in a notebook, where a figure made without pyplot would print its repr."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=DPI)
        return buffer.getvalue()


def new_figure(width: float, height: float, title: str = "") -> Figure:
    """An empty figure of this size in inches, which lays itself out."""
    figure = _NotebookFigure((width, height), DPI, layout="constrained")
    if title:
        figure.suptitle(literal(title), fontsize=12, fontweight="bold")
    return figure


def slide(title: str, subtitle: str = "") -> Figure:
    """An empty 16:9 figure of 1920×1080 pixels, on which the usual font sizes suit a lecture."""
    figure = _NotebookFigure((9.6, 5.4), 200, layout="constrained")
    # The blank second line of the title keeps a place for the subtitle.
    figure.suptitle(literal(title) + "\n" * bool(subtitle), fontsize=13, fontweight="bold")
    figure.text(0.5, 0.94, literal(subtitle), ha="center", va="top", fontsize=10, color="0.3")
    return figure


def literal(text: object) -> str:
    """Text that matplotlib draws as it stands, and never as a formula. Use it on any user's."""
    shown = (each if each.isprintable() or each == "\n" else "?" for each in str(text))
    return "".join(shown).replace("$", r"\$")


def chart(axes: Axes, title: str, x_label: str, y_label: str) -> Axes:
    """Label and style a line chart."""
    axes.set_title(literal(title), fontsize=10)
    axes.set_xlabel(literal(x_label), fontsize=9)
    axes.set_ylabel(literal(y_label), fontsize=9)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)
    return axes


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure, whole or not at all, in the format that the file's ending names.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
    path : path
        Such as ``figure.png``, ``figure.svg`` or ``figure.pdf``. Missing folders are made.

    Examples
    --------
    >>> import mrf, tempfile
    >>> from matplotlib.figure import Figure
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mrf.plots.save(Figure(), f"{folder}/empty.svg")
    """
    check_writable(Path(path))
    with atomic_write(path, parents=True) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower() or "png")
