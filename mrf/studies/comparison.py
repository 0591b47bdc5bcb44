"""Every method on one model: its time, its errors and the calibration of its probabilities."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED
from mrf.checks import Array, Seed, generator
from mrf.learning.noise import Noise
from mrf.models import Model
from mrf.result import Progress, Result
from mrf.studies import subject as subjects
from mrf.studies.baselines import filters, true_labels
from mrf.studies.crop import COUPLINGS, CropStudy, most_uncertain_window, study_crop
from mrf.studies.own_methods import Method, checked_methods
from mrf.studies.runs import METHODS, TITLES
from mrf.studies.scorer import Scorer
from mrf.studies.scores import Score, table


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Printed, it is the table; `mrf.plots.show` draws it.

    Attributes
    ----------
    scores : dict of Score
        By name: "unsmoothed" (each pixel alone), "median", "blur", the methods, and your own.
        Each has ``seconds``, ``energy``, ``wrong``, ``log_z``, ``crop_marginal_error`` and the
        other columns of the table, which are None where a method gives no such thing.
    results : dict of Result
        The answers of those that could take the whole model.
    crop : CropStudy
        The errors on the crop: its ``window``, ``errors``, ``by_coupling`` and ``by_draws``.
    model : Ising or Potts
        The model that every method was given.
    learned : dict
        The summary of the job that made the model.
    image, truth : array or None
        The input in grey, and the true labels.

    Examples
    --------
    >>> import mrf
    >>> found = mrf.compare(mrf.Ising([[0.7, -0.3], [-0.3, 0.7]], 0.4))
    >>> found.results["graph_cut"].labels.tolist(), round(found.scores["graph_cut"].energy, 1)
    ([[1, 1], [1, 1]], -2.4)
    """

    scores: dict[str, Score]
    results: dict[str, Result]
    crop: CropStudy
    model: Model
    learned: dict[str, Any]
    image: Array | None
    truth: Array | None

    def summary(self) -> dict[str, Any]:
        """Every number, in types that JSON can hold.

        Returns
        -------
        dict
            With the keys "model", "methods" and "crop".
        """
        methods = {
            name: {"right_at_90": score.right_at_90, **asdict(score)}
            for name, score in self.scores.items()
        }
        model = {"shape": list(self.model.shape), "labels": self.model.n_labels, **self.learned}
        return {"model": model, "methods": methods, "crop": asdict(self.crop)}

    def __repr__(self) -> str:
        return table(self.scores)


def compare(
    image: ArrayLike | Model,
    truth: ArrayLike | None = None,
    *,
    methods: Mapping[str, Method] | None = None,
    n_labels: int | None = None,
    noise: Noise | None = None,
    coupling: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = UNSTATED,
    spacing: ArrayLike | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Run every method on one model of an image, and on a crop of it against the exact answer.

    On a large model the methods get fewer sweeps than their defaults, and those that would still
    take long are run only on the crop.

    Parameters
    ----------
    image : array, Ising or Potts
        A noisy two-level image, whose nearest-neighbour model `denoise` learns; or a model.
    truth : array, optional
        The clean image, or the true labels. Its values count in order, from dark to bright.
    methods : dict of functions, optional
        Your own methods by name, to be scored beside the others. Each takes a model and returns a
        `Result` with ``labels``, and ``marginals`` and ``log_z`` if it has them. It is called on
        the whole model, and on small crops of it at ten couplings.
    n_labels : int, optional
        Compare on the model that `segment` learns with this many labels instead.
    noise, coupling, mask, channel_axis
        As for `denoise` or `segment`.
    spacing : sequence of numbers, optional
        As for `segment`. The two-level model has no need of it: it learns a coupling for each axis.
    rng : int or numpy.random.Generator
        A seed repeats every number but the times.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Comparison
        Print it for the table, or draw it with `mrf.plots.show`.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> def no_neighbours(model):
    ...     return mrf.Result(labels=model.field > 0, marginals=(1 + np.tanh(model.field)) / 2)
    >>> model = mrf.Ising([[0.7, -0.3], [-0.3, 0.7]], 0.4)
    >>> scores = mrf.compare(model, methods={"mine": no_neighbours}).scores
    >>> scores["mine"].crop_marginal_error > scores["belief_propagation"].crop_marginal_error
    True
    """
    random = generator(rng)
    methods = checked_methods(methods)
    if isinstance(image, Model):
        subjects.refuse_options(n_labels=n_labels, noise=noise, coupling=coupling, mask=mask)
        subject = subjects.Subject(image, {})
    elif n_labels is None:
        pixels = subjects.channels_last(image, channel_axis)
        subject = subjects.denoising(pixels, noise, coupling, mask, random)
    elif noise is None:
        pixels = subjects.channels_last(image, channel_axis)
        subject = subjects.segmenting(pixels, n_labels, coupling, mask, spacing, random)
    else:
        raise ValueError("noise is for two-level images; a segmentation learns its own")
    model = subject.model
    seed = int(random.integers(2**63))
    if model.lattice.n_sites == 0:
        raise ValueError("mask leaves no pixel to compare the methods on")
    scorer = Scorer(model, None if truth is None else true_labels(truth, model), seed)
    steps = itertools.count(1)
    total = len(methods) + len(METHODS) + len(COUPLINGS)

    def step() -> None:
        if progress is not None:
            progress("comparing", next(steps), total)

    for name, labels_of in filters(subject).items():
        scorer.add_filter(name, labels_of)
    for name, method in methods.items():  # first, so that a mistake in one shows at once
        scorer.add_own_method(name, method)
        step()
    for name in METHODS:
        scorer.add_method(name)
        step()
    window = most_uncertain_window(model, scorer.results["gibbs"])
    crop = study_crop(model, window, seed, methods, step)
    scores = {name: scorer.scores[name] for name in (*TITLES, *methods) if name in scorer.scores}
    for name, errors in crop.errors.items():
        scores[name] = replace(
            scores[name],
            crop_marginal_error=errors.marginals,
            crop_log_z_error=errors.log_z,
            crop_log_z_standard_error=errors.log_z_standard_error,
        )
    return Comparison(
        scores, scorer.results, crop, model, subject.learned, subject.grey, scorer.truth
    )
