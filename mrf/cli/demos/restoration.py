"""The experiment of PRML figure 8.30, with Gibbs sampling and mean field added."""

import numpy as np

import mrf
from mrf.checks import Array
from mrf.cli.demos import Demo
from mrf.plots.methods import line_style
from mrf.plots.panels import Panel, draw_panel
from mrf.plots.style import chart, slide
from mrf.result import Progress
from mrf.studies.runs import TITLES

H = 0.0
BETA = 1.0
ETA = 2.1
SWEEPS = 50


def book_model(noisy: Array) -> mrf.Ising:
    y = np.where(noisy, np.float32(1), np.float32(-1))
    return mrf.Ising(ETA * y - H, BETA)


def figure_8_30(progress: Progress) -> Demo:
    clean = mrf.read_image(mrf.sample("horse")) > 0
    noisy = mrf.read_image(mrf.sample("horse_noisy")) > 0
    model = book_model(noisy)
    frames: list[mrf.Sweep] = []
    results = {
        "icm": mrf.textbook.icm(model, trace=True),
        "graph_cut": mrf.graph_cut(model),
        "gibbs": mrf.gibbs(model, burn_in=10, sweeps=SWEEPS - 10, rng=0, trace=True),
        "mean_field": mrf.textbook.mean_field(
            model, order="checkerboard", init=noisy, sweeps=SWEEPS, callback=frames.append
        ),
    }
    images = {"noisy": noisy} | {name: result.labels for name, result in results.items()}
    right = {name: 100 * np.mean(image == clean) for name, image in images.items()}
    lowest = model.energy(images["graph_cut"])
    excess = {name: model.energy(image) - lowest for name, image in images.items()}

    figure = slide(
        "Restoring a binary image, as in PRML figure 8.30",
        f"Ising model, four neighbours: h = {H:g}, β = {BETA}, η = {ETA}; 10% of pixels flipped",
    )
    panels = figure.subplot_mosaic(
        [["truth", "icm", "graph_cut", "energy"], ["noisy", "gibbs", "mean_field", "energy"]],
        width_ratios=[1, 1, 1, 1.15],
    )
    draw_panel(panels["truth"], Panel("truth", clean))
    for name, image in images.items():
        caption = f"{TITLES.get(name, name)}: {right[name]:.1f}% right"
        draw_panel(panels[name], Panel(caption, image))

    axes = chart(panels["energy"], "Energy against sweep", "sweep", "energy above the minimum")
    energies = {
        "icm": results["icm"].trace,
        "gibbs": results["gibbs"].trace,
        "mean_field": [model.energy(x) for x in (noisy, *(frame.labels for frame in frames))],
    }
    names = {"icm": "ICM, stuck", "gibbs": "Gibbs draws", "mean_field": "mean field"}
    for name, values in energies.items():
        curve = np.pad(np.asarray(values), (0, SWEEPS + 1 - len(np.asarray(values))), "edge")
        axes.plot(curve - lowest, color=line_style(name)["color"], label=names[name])
    axes.axhline(0, color=line_style("graph_cut")["color"], linestyle="--", label="graph cut")
    axes.set_yscale("symlog", linthresh=100)
    axes.set_ylim(-10, 3e5)
    axes.legend(frameon=False, fontsize=9)

    lesson = (
        f"All four methods have the same model, so only the search differs. ICM is stuck at "
        f"{right['icm']:.0f}%: it changes one pixel at a time, and with η above 2β a flipped pixel "
        f"changes only if all four neighbours disagree with it. The graph cut finds the lowest "
        f"energy, and gets {right['graph_cut']:.1f}%. Gibbs sampling escapes the local minima by "
        f"sometimes going uphill, and mean field by moving through values between -1 and +1."
    )
    return Demo(figure, {"percent_right": right, "energy_above_minimum": excess}, lesson)
