"""The figures of `mrf.compare`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from mrf.checks import Array
from mrf.plots.maps import label_colours
from mrf.plots.methods import line_style
from mrf.plots.panels import Panel, draw_panel
from mrf.plots.results import draw, uncertainty_panel
from mrf.plots.style import chart, new_figure, slide
from mrf.studies.comparison import Comparison
from mrf.studies.runs import TITLES

_WRONG = (255, 0, 0)
_CLOSE_UP = 400  # pixels across
_FEWEST_PIXELS = 20  # in a bin that is worth drawing
_LEAST_ERROR = 1e-6  # below this a logarithmic axis would show only rounding


def restorations(found: Comparison, title: str = "") -> Figure:
    """One slide: the methods that give only labels, those with probabilities, and their maps."""
    count = found.model.n_labels
    truth = found.truth
    colours = label_colours(count)
    if truth is not None:  # paler, so that the red stands out
        colours = np.vstack([colours // 3 + 170, _WRONG])

    def labels(name: str) -> Panel:
        caption = TITLES.get(name, name)
        image = found.results[name].labels
        if truth is not None:
            caption += f"\n{found.scores[name].wrong:.2%} wrong"
            image = np.where(image == truth, image, np.int8(count))
        return Panel(caption, image, "labels", colours=colours)

    # Brute force gives the same pictures as the other exact method.
    names = [name for name in found.scores if name in found.results and name != "brute_force"]
    rows: list[list[Panel]] = [[] if found.image is None else [Panel("input", found.image)], [], []]
    for name in names:
        result = found.results[name]
        rows[result.marginals is not None].append(labels(name))
        if result.marginals is not None:
            rows[2].append(uncertainty_panel(result.marginals, result.labels))
    while len(rows[0]) > len(rows[1]) + 1:  # even out the rows, to keep the pictures large
        rows[1].append(rows[0].pop())

    part, note = _shown_part(found)
    notes = _model_name(found), "wrong pixels in red" * (truth is not None), note
    figure = slide(title or "Every method on one model", "; ".join(filter(None, notes)))
    grid = figure.add_gridspec(3, max(map(len, rows)))
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            axes = figure.add_subplot(grid[row, column])
            draw_panel(axes, panel.part(part), colour_bar=column == len(panels) - 1)
            axes.title.set_fontsize(9)
            for bar in axes.child_axes:  # it needs no space of its own beside an empty cell
                bar.set_in_layout(len(panels) == grid.ncols)
    return figure


def _model_name(found: Comparison) -> str:
    model = found.model
    name = f"{type(model).__name__} model, {model.n_labels} labels"
    return f"{name}, {2 * len(model.offsets)} neighbours"


def _shown_part(found: Comparison) -> tuple[Any, str]:
    """A signal as a stripe, a volume's middle slice, and of a large image the crop's surroundings.

    Shrunk to a panel, a large image would hide the single pixels in which the methods differ.
    """
    shape = found.model.shape
    if len(shape) == 1:
        return None, ""
    plane = [size // 2 for size in shape[:-2]]
    if max(shape[-2:]) <= 2 * _CLOSE_UP:
        return (*plane, ...), ""
    rows, columns = (
        slice(
            first := max(0, min(start - _CLOSE_UP // 2, size - _CLOSE_UP)),
            min(first + _CLOSE_UP, size),
        )
        for (start, _), size in zip(found.crop.window[-2:], shape[-2:], strict=True)
    )
    note = f"rows {rows.start}:{rows.stop}, columns {columns.start}:{columns.stop}"
    return (*plane, rows, columns), note


def against_time(found: Comparison, title: str = "") -> Figure:
    """Error and energy, for whole calls of more and more sweeps."""
    figure = new_figure(6.5 if found.truth is None else 11, 4.2, title)
    *errors, energies = figure.subplots(1, 1 + (found.truth is not None), squeeze=False)[0]
    lowest = min(score.energy for score in found.scores.values() if score.energy is not None)
    for name, score in found.scores.items():
        if score.stages:
            style = line_style(name, found.scores) | {
                "linestyle": "-" if len(score.stages) > 1 else ""
            }
            # A shorter run cannot take longer, unless another program slowed it.
            times = np.minimum.accumulate([stage.seconds for stage in score.stages][::-1])[::-1]
            energies.plot(times, [stage.energy - lowest for stage in score.stages], **style)
            for axes in errors:
                axes.plot(times, np.array([stage.wrong for stage in score.stages]), **style)
    chart(energies, "Energy of the labels", "seconds", "energy above the lowest found")
    energies.set_xscale("log")
    energies.set_yscale("symlog", linthresh=10)
    energies.set_ylim(-1, 2 * energies.get_ylim()[1] + 10)
    for axes in errors:
        chart(axes, "Error", "seconds", "pixels wrong").set_xscale("log")
        if axes.dataLim.ymax > 5 * axes.dataLim.ymin > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_minor_formatter("")
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    return _with_legend(figure)


def against_exact(found: Comparison, title: str = "") -> Figure:
    """On the crop: the errors by the coupling, and the samplers' by the number of sweeps."""
    crop = found.crop
    size = "×".join(str(stop - start) for start, stop in crop.window)
    figure = new_figure(11, 7, title or f"Against the exact answer, on a {size} crop")
    grid = figure.add_gridspec(2, 6)
    marginals = figure.add_subplot(grid[0, :3])
    log_z = figure.add_subplot(grid[0, 3:])
    for name in next(iter(crop.by_coupling.values())):
        errors = [each[name] for each in crop.by_coupling.values()]
        style = line_style(name, found.scores)
        if errors[0].marginals is not None:
            _error_line(marginals, crop.by_coupling, [each.marginals for each in errors], style)
        if errors[0].log_z is not None:
            gaps = np.array([each.log_z for each in errors], float)
            bars = 2 * np.array([each.log_z_standard_error for each in errors], float)
            log_z.plot(list(crop.by_coupling), gaps, **style)
            if np.isfinite(bars).all():
                log_z.errorbar(
                    list(crop.by_coupling), gaps, bars, fmt="none", ecolor=style["color"], capsize=5
                )
    chart(marginals, "Marginals", "coupling J (dotted: the model's own)", "mean error")
    chart(log_z, "log Z, with two standard errors where it is random", "coupling J", "error")
    log_z.axhline(0, color="0.3", lw=0.8)
    log_z.set_yscale("symlog", linthresh=0.1)  # or mean field's error would hide the error bars
    log_z.yaxis.set_major_formatter("{x:g}")
    for axes in (marginals, log_z):
        axes.axvline(crop.coupling, color="0.4", linestyle=":")

    first = None
    for column, (coupling, curves) in enumerate(crop.by_draws.items()):
        axes = figure.add_subplot(grid[1, 2 * column : 2 * column + 2], sharey=first)
        first = first or axes
        chart(axes, f"J = {coupling}", "sweeps, n", "" if column else "mean error in the marginals")
        for name, curve in curves.items():
            _error_line(axes, curve, list(curve.values()), line_style(name))
        ends = np.array([min(curves["gibbs"]), max(curves["gibbs"])])
        for name in ("mean_field", "belief_propagation"):
            bias = crop.by_coupling[coupling][name].marginals
            _error_line(axes, ends, [bias, bias], line_style(name))
        guide = curves["gibbs"][ends[0]] * np.sqrt(ends[0] / ends)
        axes.plot(ends, np.maximum(guide, _LEAST_ERROR), "--", color="0.4", label="1/√n")
        axes.set_xscale("log")
    return _with_legend(figure)


def calibration(found: Comparison, title: str = "") -> Figure:
    """How often each method is right, against how sure it says it is."""
    figure = new_figure(7, 4.6, title)
    axes = figure.add_subplot()
    right_label = "labels right, ± one standard error"
    chart(axes, "Does 90% mean 90%?", "probability given to the chosen label", right_label)
    low = 1 / found.model.n_labels
    axes.plot([low, 1], [low, 1], "--", color="0.4", label="calibrated")
    for name, score in found.scores.items():
        if bins := score.calibration:
            full = np.array(bins.pixels) >= _FEWEST_PIXELS
            stated, right = np.array([bins.stated, bins.right], float)[:, full]
            error = np.sqrt(right * (1 - right) / np.array(bins.pixels)[full])
            (line,) = axes.plot(stated, right, **line_style(name, found.scores))
            axes.vlines(stated, right - error, right + error, line.get_color(), alpha=0.4)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    return _with_legend(figure)


FIGURES: dict[str, Callable[[Comparison], Figure]] = {
    "images": restorations,
    "time": against_time,
    "crop": against_exact,
    "calibration": calibration,
}


@draw.register
def _figure(found: Comparison, image: Array | None, title: str) -> Figure:
    return restorations(found, title)


def _error_line(axes: Axes, places: Any, errors: list[Any], style: dict[str, Any]) -> None:
    axes.plot(list(places), np.maximum(errors, _LEAST_ERROR), **style)
    axes.set_yscale("log")


def _with_legend(figure: Figure) -> Figure:
    """One legend beside all the charts."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_lines()}
    named = [line for label, line in lines.items() if not label.startswith(("_child", "_nolegend"))]
    figure.legend(handles=named, loc="outside right center", fontsize=9, frameon=False)
    return figure
