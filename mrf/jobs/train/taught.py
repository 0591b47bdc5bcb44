"""Everything that training leaves, and the field that it puts on a new image."""

from typing import Any, NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.taught.classifier import TaughtField
from mrf.fields.taught.exposure import Exposure, Histogram, Survey
from mrf.fields.taught.features import Components
from mrf.fields.taught.learning import Learned
from mrf.imaging.prepare import PreparedImage
from mrf.jobs.train.layout import Layout


class Taught(NamedTuple):
    classes: Array
    layout: Layout
    learned: Learned
    histograms: tuple[Histogram, ...]
    """Of some of the training images. The first's normalised values are the model's."""
    matches_exposure: bool
    seeks_padding: bool

    def exposure(self, image: PreparedImage) -> Exposure:
        """From an image's own values to the model's."""
        exposure = self.histograms[0].unchanged(image)
        if self.matches_exposure:
            survey = Survey.of(image)
            matches = (each.matched(survey) for each in self.histograms)
            exposure = max(matches, key=lambda match: match.log_posterior).exposure
        return exposure.after(Exposure.restoring(image).inverse())

    def in_training_units(self, exposure: Exposure) -> dict[str, Any] | None:
        """For a summary: any change that takes an image's values to the first training image's."""
        gains, offsets = self.histograms[0].to_own_units.after(exposure)
        if np.allclose([gains - 1, offsets / self.histograms[0].to_own_units.gains], 0, atol=1e-6):
            return None
        return {"gain": gains.squeeze().tolist(), "offset": offsets.squeeze().tolist()}

    def field(
        self, image: PreparedImage, exposure: Exposure, steps: tuple[float, ...], coupling: float
    ) -> TaughtField:
        from_normalised = exposure.after(Exposure.restoring(image))
        components = Components.of(image, from_normalised, self.learned.mixing, steps)
        return TaughtField.on(components, self.learned.classifier, coupling)
