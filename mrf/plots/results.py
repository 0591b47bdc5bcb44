"""`show`, and the figure of an inference result.

A module of this package draws another type of result by registering a function with `draw`.
"""

import functools
import importlib
import os
import pkgutil
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends import backend_registry
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.plots.maps import COLOURS, label_colours, uncertainty
from mrf.plots.panels import Panel, sheet
from mrf.plots.style import chart, save


def show(
    result: object,
    image: ArrayLike | None = None,
    *,
    title: str = "",
    path: str | os.PathLike[str] | None = None,
) -> Figure:
    """Draw the result of any inference method or job, in one, two or three dimensions.

    The figure opens in a window where there is a screen, and shows in a notebook as a cell's
    last value.

    Parameters
    ----------
    result
        What `mrf.gibbs`, `mrf.denoise`, `mrf.segment` or the like returned.
    image : array, optional
        The input, to draw beside it, with any channels last.
    title : str
        Written above the figure.
    path : path, optional
        Save the figure there, and open no window.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import mrf, tempfile
    >>> result = mrf.mean_field(mrf.Ising([[0.8, -0.2], [-0.2, 0.8]], 0.3))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     figure = mrf.plots.show(result, path=f"{folder}/result.png")
    >>> [axes.get_title() for axes in figure.axes]
    ['labels', 'P(label 1)', 'uncertainty']
    """
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"mrf.plots.{module.name}")  # each registers its own types
    figure = draw(result, None if image is None else real_array(image, "image"), title)
    if path is not None:
        save(figure, path)
    elif backend_registry.resolve_backend(matplotlib.get_backend())[1] is not None:
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **_: figure)  # type: ignore[arg-type]
        pyplot.show()
    return figure


@functools.singledispatch
def draw(result: Any, image: Array | None, title: str) -> Figure:
    """The figure of a result. This one serves whatever has labels, and perhaps marginals."""
    if getattr(result, "labels", None) is None:
        raise TypeError(f"show draws the result of a method or a job, not {type(result).__name__}")
    labels = np.asarray(result.labels)
    marginals = getattr(result, "marginals", None)
    panels = input_panel(image, labels.shape)
    if marginals is None:
        panels.append(Panel("labels", labels, "labels"))
    else:
        marginals = np.asarray(marginals)
        count = 2 if marginals.ndim == labels.ndim else marginals.shape[-1]
        colours = label_colours(max(count, int(labels.max()) + 1))
        panels.append(Panel("labels", labels, "labels", colours=colours))
        if count == 2:
            second = marginals if marginals.ndim == labels.ndim else marginals[..., 1]
            panels.append(Panel("P(label 1)", np.where(labels < 0, np.nan, second), "probability"))
        panels.append(uncertainty_panel(marginals, labels))
    trace = getattr(result, "trace", None)
    figure = sheet(panels, labels.shape, title, below=0 if trace is None else 2.2)
    if trace is not None:
        axes = figure.add_subplot(figure.axes[0].get_gridspec()[-1, :])  # type: ignore[index]
        objective = "energy" if getattr(result, "log_z", None) is None else "log Z"
        chart(axes, "", "sweep", objective).locator_params(axis="x", integer=True)
        axes.plot(np.arange(len(trace)), trace, color=COLOURS[0], marker="." * (len(trace) < 60))
    return figure


def input_panel(image: Array | None, shape: tuple[int, ...]) -> list[Panel]:
    """The user's image as a panel, if there is one, checked against a result's lattice."""
    if image is None:
        return []
    if shape not in (image.shape, image.shape[:-1]):
        raise ValueError(f"image has shape {image.shape}, but the result has shape {shape}")
    return [Panel("input", image)]


def uncertainty_panel(marginals: Array, labels: Array) -> Panel:
    error = uncertainty(marginals, labels)
    error[labels < 0] = np.nan
    return Panel("uncertainty", error, "uncertainty")
