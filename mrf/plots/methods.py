"""Each method's colour and marker, the same in every figure."""

from typing import Any

from mrf.plots.maps import COLOURS
from mrf.studies.runs import TITLES

_LOOKS = {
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


def look(name: str) -> dict[str, Any]:
    """Keywords for a line."""
    colour, marker = _LOOKS[name]
    size = {"*": 11, "x": 7, "P": 7, "X": 7}.get(marker, 4.5)
    return {"color": colour, "marker": marker, "markersize": size, "label": TITLES[name]}
