"""The figure of a binarised page."""

from matplotlib.figure import Figure

from mrf.checks import Array
from mrf.jobs.binarize.result import Binarized
from mrf.plots.panels import Panel, panel_grid
from mrf.plots.results import draw, input_panel, uncertainty_panel


@draw.register
def page_and_ink(result: Binarized, image: Array | None, title: str) -> Figure:
    panels = input_panel(image, result.labels.shape)
    # As an image, so that thin strokes fade when a large page is shrunk, and do not vanish.
    panels.append(Panel("ink and paper", result.labels, limits=(0, 1)))
    if result.marginals is not None:
        panels.append(uncertainty_panel(result.marginals, result.labels))
    return panel_grid([panels], title, width=5.5)
