"""The undirected graph of the denoising model (PRML figure 8.31)."""

from itertools import product

from matplotlib.patches import Circle

from mrf.cli.demos import Demo
from mrf.plots.maps import COLOURS
from mrf.plots.style import slide
from mrf.result import Progress

_ROWS = 3
_COLUMNS = 4
_CHOSEN = (1, 1)
_BLUE, _ORANGE = COLOURS[:2]


def _hidden(row: int, column: int) -> tuple[float, float]:
    return 2.0 * column + 0.9 * row, 1.6 * row


def _observed(row: int, column: int) -> tuple[float, float]:
    across, up = _hidden(row, column)
    return across, up + 0.95


def graph(progress: Progress) -> Demo:
    figure = slide(
        "A Markov random field for a noisy image",
        "Ising model, four neighbours, as in PRML figure 8.31",
    )
    axes, key = figure.subplots(1, 2, width_ratios=[1.55, 1])
    sites = list(product(range(_ROWS), range(_COLUMNS)))
    edges = [(a, b) for a in sites for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in sites]
    neighbours = {a if b == _CHOSEN else b for a, b in edges if _CHOSEN in (a, b)}

    for a, b in edges:
        ends = zip(_hidden(*a), _hidden(*b), strict=True)
        axes.plot(*ends, color=_BLUE, linewidth=3.5 if _CHOSEN in (a, b) else 1.2)
    for site in sites:
        is_chosen = site == _CHOSEN
        ends = zip(_hidden(*site), _observed(*site), strict=True)
        axes.plot(*ends, color=_ORANGE, linewidth=3.5 if is_chosen else 1.2)
        nodes = (
            (_hidden(*site), "white", "$x_i$" if is_chosen else "$x_j$" * (site in neighbours)),
            (_observed(*site), "0.8", "$y_i$" * is_chosen),
        )
        for centre, fill, name in nodes:
            axes.add_patch(Circle(centre, 0.27, fc=fill, ec="black", lw=1 + bool(name), zorder=3))
            axes.text(*centre, name, ha="center", va="center", fontsize=12)
    axes.set_aspect("equal")

    lines = (
        ("White: the clean pixels, $x_i = \\pm 1$, hidden.", "black"),
        ("Grey: the noisy pixels, $y_i = \\pm 1$, observed.", "black"),
        ("Neighbours tend to agree: $-\\beta\\, x_i x_j$", _BLUE),
        ("A pixel tends to match its data: $-\\eta\\, x_i y_i$", "#A66F00"),
        ("$E = h \\sum_i x_i - \\beta \\sum_{ij} x_i x_j - \\eta \\sum_i x_i y_i$", "black"),
        ("$p(x, y) = \\exp(-E)\\, /\\, Z$", "black"),
        ("Thick edges: all that an update of $x_i$ needs.", "black"),
    )
    for number, (line, colour) in enumerate(lines):
        key.text(0, 0.85 - 0.12 * number, line, color=colour, fontsize=11, va="center")
    for each in (axes, key):
        each.set_axis_off()

    lesson = (
        "Each edge is one term of the energy. Given its four neighbours and its own noisy value, a "
        "pixel is independent of all the others: those five are its Markov blanket. So an update "
        "of one pixel is cheap, although Z is a sum over every possible image."
    )
    return Demo(figure, {}, lesson)
