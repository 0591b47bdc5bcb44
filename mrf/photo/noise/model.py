"""The noise model: y = clip(x + σ(x) n), unless an outlier has replaced the pixel.

σ is each channel's `VarianceCurve`, and n has unit variance and a `Correlation`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array, children
from mrf.photo.kernels.cliques import flat, patch_shape
from mrf.photo.noise.correlation import Correlation
from mrf.photo.noise.correlation_fitting import fit_correlation, white_correlation
from mrf.photo.noise.histogram import Histogram, learn_histogram
from mrf.photo.noise.sensor import Sensor, sensor_of
from mrf.photo.noise.survey import survey
from mrf.photo.noise.variance import VarianceCurve, fit_variance, level_between_lines
from mrf.photo.sample import Windows
from mrf.runtime.threads import parallel_map

_AREA = 64  # pixels in a patch of the survey
_SMALL_AREA = 16  # such a patch fits between lines of small print
_RESOLUTION = 2e-6  # of the range; weaker noise is lost in float32, and counts as none


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """The noise of a few channels."""

    sensors: tuple[Sensor, ...]
    correlation: Correlation

    @property
    def is_noisy(self) -> bool:
        return any(sensor.sigma for sensor in self.sensors)

    def stabilise(self, block: Array) -> Array:
        """Each channel with noise of unit variance, and NaN where it is missing or an outlier."""
        pairs = zip(self.sensors, block, strict=True)
        return np.array([sensor.stabilise(plane) for sensor, plane in pairs])

    def binned(self, box: Shape) -> "NoiseModel":
        """The noise of the means of bins, from which outliers have been left out."""
        count = math.prod(box)
        sensors = []
        for sensor in self.sensors:
            histogram = replace(sensor.histogram, step=sensor.histogram.step / count, outliers={})
            curve = replace(sensor.curve, deviation=sensor.curve.deviation / math.sqrt(count))
            sensors.append(sensor_of(histogram, curve, sensor.sigma / math.sqrt(count)))
        return NoiseModel(tuple(sensors), self.correlation.binned(box))


def learn_noise(
    sample: Array, windows: Windows, sigma: float | None, rng: np.random.Generator
) -> NoiseModel:
    """Learn the model from what `draw_sample` gave. A given ``sigma`` is constant and white."""
    tasks = zip(sample, children(rng, len(sample)), strict=True)
    histograms, planes = zip(*parallel_map(lambda task: learn_histogram(*task), tasks), strict=True)
    patch = patch_shape(_AREA, windows.shape)
    levels = [sigma or 0.0] * len(sample)
    if sigma is None and math.prod(patch) > 1:
        if model := _fit(histograms, planes, patch, windows, rng):
            return model
        patch = patch_shape(_SMALL_AREA, windows.shape)
        levels = [
            histogram.span * level_between_lines(survey(plane, patch, windows, rng), histogram)
            for histogram, plane in zip(histograms, planes, strict=True)
        ]
    sensors = []
    for histogram, level in zip(histograms, levels, strict=True):
        level = level if level > _RESOLUTION * histogram.span else 0.0
        sensors.append(sensor_of(histogram, VarianceCurve.constant(level), level))
    # The channels have about the same noise, so the detail is weighed in the image's units.
    spans = np.array([histogram.span for histogram in histograms])
    detail = _detail(np.array(planes), spans.max() / spans)
    pixel = (1,) * len(windows.shape)
    return NoiseModel(tuple(sensors), white_correlation(np.eye(len(sample)), detail, pixel))


def _fit(
    histograms: tuple[Histogram, ...],
    planes: tuple[Array, ...],
    patch: Shape,
    windows: Windows,
    rng: np.random.Generator,
) -> NoiseModel | None:
    """The model that patches of this shape show, if they show any noise."""
    channels = range(len(planes))
    rngs = children(rng, len(planes))
    surveys = parallel_map(lambda c: survey(planes[c], patch, windows, rngs[c]), channels)
    fits = parallel_map(lambda c: fit_variance(surveys[c], histograms[c]), channels)
    curves, seen = zip(*fits, strict=True)
    noisy = [c for c in channels if curves[c].deviation.max() > _RESOLUTION]
    if not noisy:
        return None
    deviations = np.array([seen[c].at(surveys[c].brightness) for c in noisy])
    found = fit_correlation(
        [surveys[c] for c in noisy],
        deviations,
        _detail(np.array(planes)[noisy], deviations.mean(axis=1)),
        float(np.mean([histograms[c].grey_level for c in noisy])),
    )
    if found is None:
        return None
    # A channel without noise keeps an axis to itself.
    levels = np.zeros(len(planes))
    ceilings = np.full(len(planes), np.inf)
    correlation, levels[noisy], ceilings[noisy] = found
    colours = np.zeros((len(planes), len(planes)))
    colours[: len(noisy), noisy] = correlation.colours
    colours[len(noisy) :, levels == 0] = np.eye(len(planes) - len(noisy))
    spectra = np.ones((len(planes), *patch))
    spectra[: len(noisy)] = correlation.spectra

    sensors = []
    for c, histogram in enumerate(histograms):
        brightness = curves[c].brightness
        deviation = levels[c] * np.minimum(curves[c].deviation, ceilings[c])
        seen_at = surveys[c].brightness[surveys[c].present] if curves[c].varies else brightness
        sigma = histogram.span * math.sqrt(np.mean(np.interp(seen_at, brightness, deviation) ** 2))
        curve = VarianceCurve(
            histogram.dark + histogram.span * brightness, histogram.span * deviation
        )
        sensors.append(sensor_of(histogram, curve if sigma else VarianceCurve.constant(0), sigma))
    return NoiseModel(tuple(sensors), Correlation(colours, spectra))


def _detail(planes: Array, units: Array) -> Array:
    """The covariance between channels of the steps between neighbours, each in its own unit."""
    steps = np.nan_to_num(np.diff(flat(planes))[:, ::7]) / units[:, None]
    return np.asarray(np.einsum("ap,bp->ab", steps, steps) / max(steps.shape[1], 1))
