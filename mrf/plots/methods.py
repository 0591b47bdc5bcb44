"""Each method's colour and marker, the same in every figure."""

from collections.abc import Iterable
from typing import Any

from mrf.plots.maps import COLOURS
from mrf.plots.style import literal
from mrf.studies.runs import TITLES

_STYLES = {
    "unsmoothed": ("0.6", "x"),
    "median": ("0.45", "P"),
    "blur": ("0.45", "X"),
    "icm": (COLOURS[4], "v"),
    "mean_field": (COLOURS[1], "s"),
    "belief_propagation": (COLOURS[2], "^"),
    "gibbs": (COLOURS[0], "o"),
    "swendsen_wang": (COLOURS[5], "D"),
    "annealed_importance": ("#7B3294", "p"),
    "graph_cut": (COLOURS[3], "*"),
    "exact": ("black", "h"),
    "brute_force": (COLOURS[3], "o"),
}
_OWN_STYLES = (("#B2182B", "<"), ("#543005", ">"), ("#003C30", "d"), ("#808000", "H"))


def line_style(name: str, everyone: Iterable[str] = ()) -> dict[str, Any]:
    """Keywords for a line. A caller's own method is styled by its place among ``everyone``."""
    if name in _STYLES:
        colour, marker = _STYLES[name]
    else:
        place = [each for each in everyone if each not in _STYLES].index(name)
        colour, marker = _OWN_STYLES[place % len(_OWN_STYLES)]
    size = {"*": 11, "x": 7, "P": 7, "X": 7}.get(marker, 4.5)
    label = literal(TITLES.get(name, name))
    return {"color": colour, "marker": marker, "markersize": size, "label": label}
