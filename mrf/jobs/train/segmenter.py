"""What `train` returns."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED
from mrf.checks import Array, Seed, is_lazy, real_array
from mrf.fields.taught.validation import Validation
from mrf.imaging.prepare import absolute_spacing, prepare
from mrf.imaging.solve import Inference, checked_coupling
from mrf.inference.methods import METHODS
from mrf.jobs.segment.job import Solution, described
from mrf.jobs.segment.limits import check_size
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.train import model_file
from mrf.jobs.train.lazy import segment_lazily
from mrf.jobs.train.taught import Taught
from mrf.plumbing.blas import one_blas_thread
from mrf.plumbing.text import plain
from mrf.result import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Segmenter:
    """Classes that were taught by strokes. `mrf.train` makes one, and `load` reads one.

    Attributes
    ----------
    classes : array
        The strokes' values, in order. They are the labels in every image.

    Examples
    --------
    >>> import mrf, tempfile
    >>> image, strokes = (mrf.read_image(mrf.sample(name)) for name in ("rock", "rock_strokes"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mrf.train(image, strokes).save(f"{folder}/rock.npz")
    ...     mrf.Segmenter.load(f"{folder}/rock.npz")
    Segmenter(classes=[1, 2, 3], dimensions=2, channels=1)
    """

    _taught: Taught
    _validate: Callable[[], Validation]

    @property
    def classes(self) -> Array:
        return self._taught.classes

    def segment(
        self,
        image: ArrayLike,
        *,
        method: str | None = None,
        mask: ArrayLike | None = None,
        spacing: ArrayLike | None = None,
        channel_axis: int | None = UNSTATED,
        sweeps: int | None = None,
        coupling: float | None = None,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Segmentation:
        """Give each pixel of an image one of the taught classes.

        Parameters
        ----------
        image : array
            With the dimensions and the channels of the training images. For a Dask array, the
            result's labels and marginals are Dask arrays, and nothing is computed yet.
        method : str, optional
            An inference function's name. The default is "mean_field".
        mask : array of bool, optional
            True where a pixel takes part.
        spacing : sequence of numbers, optional
            The distance between pixels, in the unit used in training. The default is training's.
        channel_axis : int or None
            The default is training's.
        sweeps, coupling, rng, progress
            As for `mrf.segment`.

        Returns
        -------
        Segmentation
            Its labels are values of ``classes``.
        """
        taught, layout = self._taught, self._taught.layout
        method = "mean_field" if method is None else method
        inference = Inference.checked(method, METHODS, sweeps, rng, progress)
        coupling = checked_coupling(coupling)
        array: Any = image if is_lazy(image) else real_array(image, "image")
        axis = layout.axis_of(array.shape, channel_axis)
        distances = absolute_spacing(spacing, layout.ndim) or layout.spacing
        steps = layout.steps(distances)
        if coupling is None:
            coupling = taught.learned.coupling / sum(min(steps) / step for step in steps)
        if is_lazy(array):
            return segment_lazily(taught, array, axis, mask, steps, coupling, inference, distances)
        channels = layout.channels
        check_size(array.size // channels, channels, len(self.classes), True, array.dtype)
        prepared = prepare(array, axis, mask, steps)
        if not taught.seeks_padding:
            prepared = prepared.with_padding_as_data()
        with one_blas_thread():
            exposure = taught.exposure(prepared)
            field = taught.field(prepared, exposure, steps, coupling)
            solution = Solution(prepared, field, inference.run(field), coupling, self.classes)
            result = described(solution, "taught", method, axis, distances)
        return replace(result, _exposure=taught.in_training_units(exposure))

    def summary(self) -> dict[str, Any]:
        """What was taught, and how well, in types that JSON can hold.

        Returns
        -------
        dict
            ``cross_validated_accuracy`` is the mean over the classes of ``accuracy_by_class``: the
            share of a class's marked pixels that a model trained without their stroke gets right.
            It is None for a class with one stroke. ``shares`` are EM's, in the training images.
        """
        layout, learned = self._taught.layout, self._taught.learned
        recalls = self._validation.recalls
        scored = recalls[~np.isnan(recalls)]
        summary = {
            "classes": self.classes,
            "strokes": self._validation.strokes,
            "cross_validated_accuracy": scored.mean() if len(scored) else None,
            "accuracy_by_class": recalls,
            "shares": learned.shares,
            "dimensions": layout.ndim,
            "channels": layout.channels,
            "spacing": layout.spacing,
        }
        return plain(summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, whole or not at all, as an ``.npz`` file of plain arrays.

        Parameters
        ----------
        path : path
            Missing folders are made.
        """
        model_file.save(path, self._taught, self._validation)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Segmenter":
        """Read a model that `save` or ``mrf train`` wrote. Nothing in the file is run.

        Parameters
        ----------
        path : path

        Returns
        -------
        Segmenter
        """
        taught, validation = model_file.load(path)
        return cls(taught, partial(Validation, *validation))

    @cached_property
    def _validation(self) -> Validation:
        with one_blas_thread():
            return self._validate()

    def __repr__(self) -> str:
        ndim, channels, *_ = self._taught.layout
        return f"Segmenter(classes={self.classes.tolist()}, dimensions={ndim}, channels={channels})"
