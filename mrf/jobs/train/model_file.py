"""A taught model as an ``.npz`` file of plain arrays, with no pickle.

The weights mean nothing without the features of `mrf.fields.taught.features`. A change to those,
like a change to the arrays here, needs a new format version and a way to read the old.
"""

import os
import zipfile
import zlib
from typing import Any

import numpy as np

from mrf.checks import Array
from mrf.fields.taught.basis import Basis
from mrf.fields.taught.classifier import Classifier
from mrf.fields.taught.exposure import Exposure, Histogram
from mrf.fields.taught.features import Feature
from mrf.fields.taught.learning import Learned
from mrf.fields.taught.validation import Validation
from mrf.jobs.train.layout import Layout
from mrf.jobs.train.taught import Taught
from mrf.models import MAX_LABELS
from mrf.plumbing.files import atomic_write

FORMAT_VERSION = 1

_KIND = "mrf.Segmenter"
_NONE = -1
_HISTOGRAM = ("shares", "means", "variances", "noise", "to_own_units", "to_model")


def save(path: str | os.PathLike[str], taught: Taught, validation: Validation) -> None:
    layout, learned, classifier = taught.layout, taught.learned, taught.learned.classifier
    arrays: dict[str, Any] = {
        "kind": _KIND,
        "format_version": FORMAT_VERSION,
        "classes": taught.classes,
        "dimensions": layout.ndim,
        "channel_axis": _NONE if layout.channel_axis is None else layout.channel_axis,
        "spacing": layout.spacing or (),
        "matches_exposure": taught.matches_exposure,
        "seeks_padding": taught.seeks_padding,
        "mixing": learned.mixing,
        "coupling": learned.coupling,
        "shares": learned.shares,
        "strokes": validation.strokes,
        "recalls": validation.recalls,
        "feature_components": [component for component, _ in classifier.keys],
        "feature_kinds": [feature.kind for _, feature in classifier.keys],
        "feature_scales": [feature.scale for _, feature in classifier.keys],
        "step_features": classifier.basis.sources,
        "step_centres": classifier.basis.centres,
        "step_widths": classifier.basis.widths,
        "weights": classifier.weights,
        "biases": classifier.biases,
        "histograms": len(taught.histograms),
    }
    for number, histogram in enumerate(taught.histograms):
        arrays |= {f"histogram_{number}_{name}": getattr(histogram, name) for name in _HISTOGRAM}
    with atomic_write(path, parents=True) as file:
        np.savez_compressed(file, **arrays)


def load(path: str | os.PathLike[str]) -> tuple[Taught, Validation]:
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            arrays = {}
    if str(arrays.get("kind")) != _KIND:
        raise ValueError(f"{path} is not a model from mrf train, or it is damaged")
    try:
        version = int(arrays["format_version"])
        if version == FORMAT_VERSION:
            return _taught(arrays), Validation(arrays["strokes"], arrays["recalls"])
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error})") from None
    raise ValueError(
        f"{path} has format version {version}, and this mrf-bayes reads {FORMAT_VERSION}; "
        "upgrade mrf-bayes"
    )


def _taught(arrays: dict[str, Array]) -> Taught:
    """Kernels have no bounds checks, so every array that reaches one is given its shape here."""
    classes, sources = arrays["classes"], arrays["step_features"]
    if not 2 <= len(classes) <= MAX_LABELS:
        raise ValueError(f"it has {len(classes)} classes")

    def floats(name: str, *shape: int) -> Array:
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} must be finite, and of shape {shape}")
        return np.ascontiguousarray(arrays[name], np.float32)

    names = (arrays[f"feature_{name}"].tolist() for name in ("components", "kinds", "scales"))
    keys = tuple((own, Feature(kind, scale)) for own, kind, scale in zip(*names, strict=True))
    basis = Basis(
        sources, *(floats(f"step_{name}", len(sources)) for name in ("centres", "widths"))
    )
    weights = floats("weights", len(classes) - 1, len(sources))
    classifier = Classifier(keys, basis, weights, floats("biases", len(classes) - 1))
    learned = Learned(arrays["mixing"], classifier, arrays["shares"], float(arrays["coupling"]))
    axis = int(arrays["channel_axis"])
    layout = Layout(
        ndim=int(arrays["dimensions"]),
        channels=learned.mixing.shape[1] - 1,
        channel_axis=None if axis == _NONE else axis,
        spacing=tuple(arrays["spacing"].tolist()) or None,
    )
    histograms = tuple(_histogram(arrays, number) for number in range(int(arrays["histograms"])))
    switches = (bool(arrays[name]) for name in ("matches_exposure", "seeks_padding"))
    return Taught(classes, layout, learned, histograms, *switches)


def _histogram(arrays: dict[str, Array], number: int) -> Histogram:
    shares, means, variances, noise, *exposures = (
        arrays[f"histogram_{number}_{name}"] for name in _HISTOGRAM
    )
    if not means.shape == variances.shape == (len(shares), arrays["mixing"].shape[1] - 1):
        raise ValueError(f"histogram {number} does not fit the channels")
    return Histogram(shares, means, variances, noise, *(Exposure(*each) for each in exposures))
