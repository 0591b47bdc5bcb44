"""Draws from the Ising prior below, at and above the critical coupling."""

import math

import numpy as np

import mrf
from mrf.cli.demos import Demo
from mrf.plots.panels import Panel, draw_panel
from mrf.plots.style import slide
from mrf.result import Progress

CRITICAL = math.log(1 + math.sqrt(2)) / 2  # of the square lattice (Onsager 1944)
_SIDE = 128
# At the critical coupling, Gibbs sampling needs about side^2.17 sweeps to forget its start.
_SWEEPS = {"below": 1000, "critical": 40_000, "above": 1000}


def prior(progress: Progress) -> Demo:
    figure = slide(
        "What the prior believes, before any data",
        f"Ising model with no field, four neighbours, {_SIDE}×{_SIDE}: one Gibbs draw each",
    )
    couplings = {"below": 0.3, "critical": CRITICAL, "above": 0.55}
    blank = np.zeros((_SIDE, _SIDE), np.float32)
    agreeing = {}
    majority = {}
    for axes, (name, coupling) in zip(figure.subplots(1, 3), couplings.items(), strict=True):
        # From a random start, a chain above the critical coupling would keep its domain walls.
        model = mrf.Ising(blank, coupling)
        x = mrf.gibbs(model, init=blank + 1, burn_in=_SWEEPS[name], sweeps=1, rng=0).sample
        agreeing[name] = 100 * np.mean([x[1:] == x[:-1], (x[:, 1:] == x[:, :-1]).T])
        majority[name] = 100 * max(x.mean(), 1 - x.mean())
        draw_panel(axes, Panel(f"{name}: β = {coupling:.2f}", x, limits=(0, 1)))
        axes.set_xlabel(
            f"{agreeing[name]:.0f}% of neighbours agree\n"
            f"{majority[name]:.0f}% of pixels have the commoner colour",
            fontsize=10,
        )
    lesson = (
        f"Below the critical coupling of {CRITICAL:.2f}, pixels agree only over short distances. "
        "At it there are patches of every size, and above it one colour takes over. No draw looks "
        "like a horse: the prior says only that outlines are short, and the data supply the shape."
    )
    return Demo(figure, {"percent_agreeing": agreeing, "percent_majority": majority}, lesson)
