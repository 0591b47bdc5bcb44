"""The noise model as numbers that JSON can hold, and as a line for a person."""

import math
from typing import Any

import numpy as np

from mrf.photo.noise.model import NoiseModel

_NOTABLE = 0.1  # a weaker correlation is left out of the line


def summarise(models: list[NoiseModel]) -> dict[str, Any]:
    """The models of all of an image's sets of channels."""
    sensors = [sensor for model in models for sensor in model.sensors]
    lows = [sensor.histogram.bounds[0] for sensor in sensors if not sensor.curve.varies]
    highs = [sensor.histogram.bounds[1] for sensor in sensors]
    rates = [sum(sensor.histogram.outliers.values()) for sensor in sensors]
    curves = []
    for sensor in sensors:
        brightness = sensor.histogram.dark + sensor.histogram.span * np.linspace(0, 1, 5)
        sigmas = sensor.curve.at(brightness)
        curves.append({"brightness": brightness.tolist(), "sigma": sigmas.tolist()})
    neighbours, channels = zip(*map(_correlations, models), strict=True)
    found: dict[str, Any] = {
        "channel_sigmas": [sensor.sigma for sensor in sensors],
        "sigma_varies": any(sensor.curve.varies for sensor in sensors),
        "sigma_curves": curves,
        "neighbour_correlation": round(float(np.mean(neighbours)), 3),
        "channel_correlation": round(float(np.mean(channels)), 3),
        "clipped_below": min(filter(math.isfinite, lows), default=None),
        "clipped_above": max(filter(math.isfinite, highs), default=None),
        "impulse_rate": sum(rates) / len(rates),
    }
    return {"noise_model": _line(found), **found}


def _correlations(model: NoiseModel) -> tuple[float, float]:
    """The mean correlation between neighbouring pixels, and between channels at one pixel."""
    correlation = model.correlation
    same = correlation.between_channels()
    deviations = np.sqrt(np.diag(same))
    pairs = (same / np.outer(deviations, deviations))[np.triu_indices(len(same), 1)]
    axes = [axis for axis, side in enumerate(correlation.spectra.shape[1:]) if side > 1]
    along = [np.trace(correlation.between_channels(axis)) / np.trace(same) for axis in axes]
    return sum(along) / max(len(along), 1), pairs.sum() / max(len(pairs), 1)


def _line(found: dict[str, Any]) -> str:
    sigmas = [sigma for curve in found["sigma_curves"] for sigma in curve["sigma"]]
    # Three digits, written out in full for the thousands of a 16-bit image.
    least, most = (f"{float(f'{sigma:.3g}'):g}" for sigma in (min(sigmas), max(sigmas)))
    parts = [f"σ {most}" if least == most else f"σ {least} to {most}"]
    if found["sigma_varies"]:
        parts[0] += " with brightness"
    if max(sigmas):
        near = found["neighbour_correlation"]
        parts.append(f"correlation {near:.2f} between neighbours" if near > _NOTABLE else "white")
        if abs(across := found["channel_correlation"]) > _NOTABLE:
            parts.append(f"correlation {across:.2f} between channels")
        bounds = [found[key] for key in ("clipped_below", "clipped_above")]
        if clips := " and ".join(f"{bound:g}" for bound in bounds if bound is not None):
            parts.append(f"clipped at {clips}")
    if found["impulse_rate"]:
        parts.append(f"{found['impulse_rate']:.2%} outliers")
    return ", ".join(parts)
