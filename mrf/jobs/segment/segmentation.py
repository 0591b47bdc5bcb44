"""What `segment` and `Segmenter.segment` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import border
from mrf.checks import Array, real_array
from mrf.fields.gaussian.bias import BiasField
from mrf.imaging.prepare import PreparedImage
from mrf.jobs.result import JobResult

_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Segmentation(JobResult):
    """An image's labels, how sure each is, and what its classes look like. A `JobResult`.

    Attributes
    ----------
    labels : array of signed integers
        A value of ``classes`` at each pixel, and -1 where a pixel takes no part.
    marginals : array of float32, or None
        Each class's probability, along a last axis in the order of ``classes``; 0 where a pixel
        takes no part. The model's label k stands for ``classes[k]``.
    classes : array
        0..K-1 from dark to bright; the strokes' values; or 0 outside and 1 inside a box's object.
    object_classes : tuple
        Those that `mrf.measure` measures: all, unless the model tells objects from their ground.
    likelihood : str
        "trained", "gaussian", "marks" for a cut-out, or "taught" from a `Segmenter`.
    means : array
        Each class's value on the image's scale, with a last axis for any channels. It is NaN for
        a class with no pixels.
    noise : array or None
        Without marks: the standard deviation about each of ``means``.
    background : array or None
        Without marks, under a bias field: the value that the largest class has at each pixel.
    coupling : float
        The Ising J between nearest neighbours, within a flat area. Of a trained field, the largest.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.segment(mrf.read_image(mrf.sample("nuclei")))
    >>> result.classes, result.marginals.shape
    (array([0, 1]), (300, 400, 2))
    """

    classes: Array
    object_classes: tuple[int, ...] = field(repr=False)
    likelihood: str
    means: Array
    noise: Array | None
    coupling: float
    _image: PreparedImage | None = field(repr=False)
    _bias: BiasField | None = field(repr=False)
    _channel_axis: int | None = field(repr=False)
    _spacing: tuple[float, ...] | None = field(repr=False)
    _exposure: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def indices(self) -> Array:
        """The labels as places in ``classes``, as the model numbers them; -1 outside the mask."""
        places = np.full(self.labels.shape, -1, np.int8)
        for place, value in enumerate(self.classes.tolist()):
            np.copyto(places, place, where=self.labels == value)
        return places

    @cached_property
    def background(self) -> Array | None:
        if self._bias is None or self._image is None:
            return None
        image, across = self._image, (slice(None), *(None,) * self.labels.ndim)
        medians, ranges = image.units
        level = (self.means[np.argmax(self._totals[0])] - medians) / ranges
        bias = self._bias.on_grid(tuple(map(np.arange, image.shape))).astype(image.precision)
        bias *= (ranges * (1 + self._bias.gains * level))[across]
        bias += (medians + ranges * level)[across]
        axis = self._channel_axis
        return bias[0] if axis is None else np.moveaxis(bias, 0, axis)

    def summary(self) -> dict[str, Any]:
        counts, right = self._totals
        total = max(sum(counts), 1)
        summary = {
            "classes": self.classes.tolist(),
            "classes_found": int(np.count_nonzero(counts)),
            "shares": [count / total for count in counts],
            "means": _listed(self.means),
            "noise": None if self.noise is None else _listed(self.noise),
            "uneven_light": None if self.noise is None else self._bias is not None,
            "padding_share": (self._image and self._image.padding_share) or None,
            "likelihood": self.likelihood,
            "coupling": self.coupling,
            **super().summary(),
            "expected_error": None if right is None else max(1 - right / total, 0.0),
        }
        if self.likelihood == "marks":
            summary["keeps"] = "only the marked objects; mrf train finds all that look like them"
        if self.likelihood == "taught":
            summary["exposure"] = self._exposure
        return summary

    def score(self, truth: ArrayLike) -> dict[str, dict[str, float]]:
        """Accuracy, Dice and IoU against true labels, beside those of Otsu's threshold.

        Parameters
        ----------
        truth : array
            A number or a colour for each class. Each label is paired with the one that it overlaps
            best. For two classes, 128 between 0 and 255 is not scored, and numbered objects count
            as one class.

        Returns
        -------
        dict
            ``score`` and ``otsu_score``. Of two classes, Dice and IoU are those of the higher true
            value; of more, the mean over all.

        Examples
        --------
        >>> import mrf
        >>> image, truth = (mrf.read_image(mrf.sample(name)) for name in ("nuclei", "nuclei_truth"))
        >>> mrf.segment(image).score(truth)["score"]["dice"] > 0.9
        True
        """
        from mrf.jobs.scores import scores_beside_otsu

        true, shape = real_array(truth, "truth"), self.labels.shape
        if shape not in (true.shape, true.shape[:-1]):
            raise ValueError(f"truth has shape {true.shape}, but the labels have {shape}")
        if true.shape != shape:
            true = np.unique(true.reshape(-1, true.shape[-1]), axis=0, return_inverse=True)[1]
        planes = self._planes()
        grey = planes[0] if len(planes) == 1 else planes.mean(axis=0)
        return scores_beside_otsu(self.indices, len(self.classes), grey, true.reshape(shape))

    def cut_out(self, keep: Sequence[int] = ()) -> Array:
        """The image with a last channel of alpha, which is opaque on some of the labels.

        Parameters
        ----------
        keep : list of int, optional
            The default is every label but the one that holds most of the image's border.

        Returns
        -------
        array of uint8 or uint16
            Values of any other type are stretched to fill it.

        Examples
        --------
        >>> import mrf
        >>> mrf.segment(mrf.read_image(mrf.sample("nuclei"))).cut_out().shape
        (300, 400, 2)
        """
        classes, pixels = self.classes.tolist(), np.moveaxis(self._planes(), 0, -1)
        if unknown := set(keep) - set(classes):
            raise ValueError(f"there is no label {min(unknown)} to keep; the labels are {classes}")
        if not len(keep):
            indices = self.indices
            ground = np.bincount(indices[border(indices >= 0)], minlength=1).argmax()
            keep = np.delete(classes, ground).tolist()
        dtype = np.uint8 if pixels.itemsize == 1 else np.uint16
        top = np.iinfo(dtype).max
        if pixels.dtype != dtype:
            values = pixels.astype(float)
            low, high = np.nanmin(values), np.nanmax(values)
            pixels = np.rint(np.nan_to_num((values - low) / (high - low or 1)) * top)
        alpha = np.isin(self.labels, keep)[..., None] * np.array(top, dtype)
        return np.concatenate([pixels.astype(dtype), alpha], axis=-1)

    def _planes(self) -> Array:
        if self._image is None:
            raise ValueError("this needs the image in memory; segment a NumPy array")
        return self._image.planes

    @cached_property
    def _totals(self) -> tuple[list[int], float | None]:
        """Each class's count of pixels, and how many pixels the marginals expect to be right."""
        counts = [int(np.count_nonzero(self.labels == value)) for value in self.classes.tolist()]
        if self.marginals is None:
            return counts, None
        rows, right = self.marginals.reshape(-1, len(self.classes)), 0.0
        for first in range(0, len(rows), _BLOCK):
            best = np.maximum.reduce(list(rows[first : first + _BLOCK].T))
            right += float(best.sum(dtype=np.float64))
        return counts, right


def class_values(classes: Array) -> Array:
    """A table from a model's labels, and from -1, to the classes' values."""
    values = np.append(classes, -1)
    return values.astype(np.min_scalar_type(-values.max() - 1))


def _listed(values: Array) -> list[Any]:
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
