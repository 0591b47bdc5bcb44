"""The figure of `mrf.intractable`."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrf.checks import Array
from mrf.plots.methods import line_style
from mrf.plots.results import draw
from mrf.plots.style import chart, new_figure
from mrf.studies.intractability import ATOM_BITS, DAY, SWEEPS, UNIVERSE, Intractability
from mrf.studies.runs import TITLES

_LANDMARKS = {"a second": 1.0, "a day": DAY, "the age of the universe, $2^{59}$ s": UNIVERSE}
_NAMES = {"brute_force": "sum over all $2^N$ images", "exact": "transfer matrix, square image"}


@draw.register
def _figure(found: Intractability, image: Array | None, title: str) -> Figure:
    figure = new_figure(9.5, 5.6, title or "The exact sum for p(y) is out of reach")
    axes = chart(figure.add_subplot(), "", "pixels, N", "seconds")
    axes.set(xscale="log", yscale="log", xlim=(3, 5e6), ylim=(1e-5, 1e20))
    axes.grid(False)
    for name, seconds in _LANDMARKS.items():
        axes.axhline(seconds, color="0.7", linewidth=0.8)
        axes.text(3.2, seconds * 1.4, name, color="0.35", fontsize=9)
    for name, timings in found.timings.items():
        label = _NAMES.get(name, f"{TITLES[name]}, {SWEEPS} sweeps")
        axes.plot(timings.pixels, timings.seconds, **line_style(name))[0].set_label(label)
    _extrapolate(axes, found)
    axes.plot([], [], "--", color="0.4", label="extrapolated")
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.53), fontsize=9, frameon=False)

    facts = found.summary()
    story = (
        f"A 3-megapixel photograph has {facts['photograph_pixels']:,} pixels.\n"
        f"Its number of terms has {facts['photograph_digits']:,} digits.\n"
        f"The atoms in the universe number about $2^{{{ATOM_BITS}}}$: "
        f"{facts['atoms_digits']} digits."
    )
    axes.text(4.5e6, 3e16, story, ha="right", va="top", fontsize=10, linespacing=1.5)
    return figure


def _extrapolate(axes: Axes, found: Intractability) -> None:
    brute, exact = (line_style(name)["color"] for name in ("brute_force", "exact"))
    last = found.timings["brute_force"].pixels[-1]
    pixels = np.arange(last, found.pixels_past(1e20) + 1)
    axes.plot(pixels, found.brute_force_seconds(pixels), "--", color=brute)
    widths = np.arange(math.sqrt(found.timings["exact"].pixels[-1]), found.width_past(1e20) + 1)
    axes.plot(widths**2, found.exact_seconds(widths), "--", color=exact)
    note = f"doubles with\neach pixel\n(measured ×{found.growth:.2f})"
    axes.text(last * 1.6, 1e10, note, color=brute, ha="right", size=9)
    for seconds in (DAY, UNIVERSE):
        count = found.pixels_past(seconds)
        width = found.width_past(seconds)
        for x, text, colour in (
            (count, f"{count} pixels", brute),
            (width**2, f"{width}×{width}", exact),
        ):
            axes.plot(x, seconds, "o", color=colour, markerfacecolor="white")
            axes.text(x * 1.15, seconds * 1.5, text, color=colour, fontweight="bold", fontsize=9)
