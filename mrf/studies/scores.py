"""One method's line in a comparison, and the table of them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.plumbing.text import printable
from mrf.result import Result, label_probabilities
from mrf.studies.runs import TITLES

_CONFIDENCES = (0.55, 0.65, 0.75, 0.85, 0.95, 0.99)  # the edges of the bins
_NINETY = 4  # the bin from 0.85 to 0.95


@dataclass(frozen=True)
class Calibration:
    """The pixels, in bins by the probability that a method gives to the label that it chose."""

    pixels: list[int]
    stated: list[float | None]
    """The mean of that probability; None in an empty bin."""
    right: list[float | None]
    """The share whose label is right."""

    @classmethod
    def of(cls, result: Result, truth: Array) -> "Calibration":
        inside = result.labels >= 0
        confidence = label_probabilities(result).max(axis=-1)[inside]
        bins = np.digitize(confidence, _CONFIDENCES)
        pixels, stated, right = (
            np.bincount(bins, weights, len(_CONFIDENCES) + 1).tolist()
            for weights in (None, confidence, (result.labels == truth)[inside])
        )
        means = [
            [total / count if count else None for total, count in zip(sums, pixels, strict=True)]
            for sums in (stated, right)
        ]
        return cls(pixels, *means)


@dataclass(frozen=True)
class Stage:
    """The labels of one call, which may have been cut short: its time, energy and error."""

    seconds: float
    energy: float
    wrong: float | None


@dataclass(frozen=True, kw_only=True)
class Score:
    """How a method did. What it lacks is None, and so is all if it could not take the model.

    Attributes
    ----------
    seconds, sweeps, converged, log_z
        Of the longest call.
    log_z_standard_error, crop_log_z_standard_error : float
        For annealed importance sampling.
    energy, wrong : float
        Of the labels: their energy, and the share of them that differ from the truth.
    crop_marginal_error, crop_log_z_error : float
        Against the exact answer on the crop.
    right_at_90 : float
        The share of right labels among those given a probability of 85% to 95%.
    calibration : Calibration
    stages : list of Stage
        Shorter runs, and then the longest.
    """

    seconds: float | None = None
    sweeps: int | None = None
    converged: bool | None = None
    energy: float | None = None
    wrong: float | None = None
    log_z: float | None = None
    log_z_standard_error: float | None = None
    crop_marginal_error: float | None = None
    crop_log_z_error: float | None = None
    crop_log_z_standard_error: float | None = None
    calibration: Calibration | None = None
    stages: list[Stage] = field(default_factory=list)

    @property
    def right_at_90(self) -> float | None:
        return self.calibration.right[_NINETY] if self.calibration else None


# The two lines of each heading, and how to print a value.
_COLUMNS: dict[str, tuple[str, str, Callable[[Any], str]]] = {
    "seconds": ("time", "ms", lambda value: f"{1000 * value:,.1f}"),
    "sweeps": ("", "sweeps", "{:,}".format),
    "converged": ("con-", "verged", lambda value: "yes" if value else "no"),
    "wrong": ("", "wrong", "{:.2%}".format),
    "right_at_90": ("right", "at 90%", "{:.0%}".format),
    "energy": ("", "energy", "{:z.1f}".format),
    "log_z": ("", "log Z", "{:z.1f}".format),
    "log_z_standard_error": ("", "+/-", "{:.2f}".format),
    "crop_marginal_error": ("crop error", "marginals", "{:.4f}".format),
    "crop_log_z_error": ("", "log Z", "{:+z.2f}".format),
    "crop_log_z_standard_error": ("", "+/-", "{:.2f}".format),
}


def table(scores: Mapping[str, Score]) -> str:
    """Aligned text, without the rows and the columns that would be empty."""
    # The exact method's error on the crop is 0 by definition, which is no reason for a row.
    left_out = [
        name
        for name, score in scores.items()
        if score.energy is None and (name == "exact" or score.crop_marginal_error is None)
    ]
    scores = {name: score for name, score in scores.items() if name not in left_out}
    names = ["", "method", *(printable(TITLES.get(name, name)) for name in scores)]
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    for key, (above, heading, shown) in _COLUMNS.items():
        values = [getattr(score, key) for score in scores.values()]
        if any(value is not None for value in values):
            cells = [above, heading, *("-" if each is None else shown(each) for each in values)]
            columns.append([cell.rjust(max(map(len, cells))) for cell in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if left_out:
        lines.append(f"Not possible on this model: {', '.join(map(TITLES.__getitem__, left_out))}.")
    return "\n".join(lines)
