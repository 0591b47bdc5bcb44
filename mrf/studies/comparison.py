"""Every method on one model: its time, its errors and the calibration of its probabilities."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED
from mrf.checks import Array, Seed, generator
from mrf.learning.noise import Noise
from mrf.models import Model
from mrf.result import Progress, Result
from mrf.studies import subject as subjects
from mrf.studies.baselines import filters, independent_labels, true_labels
from mrf.studies.crop import COUPLINGS, CropStudy, cropped, most_uncertain_window, study_crop
from mrf.studies.effort import quick_options, short_runs
from mrf.studies.own_methods import Method, checked_methods
from mrf.studies.runs import METHODS, TITLES, run, timed
from mrf.studies.scores import Calibration, Score, Stage, table

_WARM_UP_SITES = 1 << 18  # enough for a cut to reach all its kernels
_OWN_WARM_UP_SITES = 64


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
        subject = subjects.segmenting(pixels, n_labels, coupling, mask, random)
    else:
        raise ValueError("noise is for two-level images; a segmentation learns its own")
    model = subject.model
    seed = int(random.integers(2**63))
    if model.lattice.n_sites == 0:
        raise ValueError("mask leaves no pixel to compare the methods on")
    scorer = _Scorer(model, None if truth is None else true_labels(truth, model), seed)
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
    window = most_uncertain_window(model, scorer.uncertainty())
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


class _Scorer:
    """Runs methods on the whole model, and keeps their results and scores."""

    def __init__(self, model: Model, truth: Array | None, seed: int) -> None:
        self.model = model
        self.truth = truth
        self._seed = seed
        self.scores: dict[str, Score] = {}
        self.results: dict[str, Result] = {}

    def add_filter(self, name: str, labels_of: Callable[[], Array]) -> None:
        labels, seconds = timed(labels_of)
        stage = self._stage(labels, seconds)
        self.results[name] = Result(labels=labels)
        self.scores[name] = Score(**asdict(stage), stages=[stage])

    def add_method(self, name: str) -> None:
        model = self.model
        options = quick_options(name, self.model)
        result = None
        if options is not None:
            # Its own start is a graph cut, which would hide what the sampler does.
            start = independent_labels(model) if name == "swendsen_wang" else None
            solve = partial(run, name, model, rng=self._seed, init=start)
            self._warm_up(name)
            result, seconds = timed(partial(solve, **options))
        if result is None:
            self.scores[name] = Score()
            return
        stages = []
        for shorter in short_runs(name, model, result.sweeps):
            short, taken = timed(partial(solve, **shorter))
            assert short is not None
            stages.append(self._stage(short.labels, taken))
        self._add_result(name, result, seconds, stages)

    def add_own_method(self, name: str, method: Method) -> None:
        method(self._corner(_OWN_WARM_UP_SITES))  # it may compile on its first call
        self._add_result(name, *timed(partial(method, self.model)), stages=[])

    def _add_result(self, name: str, result: Result, seconds: float, stages: list[Stage]) -> None:
        last = self._stage(result.labels, seconds)
        calibration = None
        if self.truth is not None and result.marginals is not None:
            calibration = Calibration.of(result.labels, result.marginals, self.truth)
        self.results[name] = result
        self.scores[name] = Score(
            **asdict(last),
            sweeps=None if name == "graph_cut" else result.sweeps or None,
            converged=result.converged,
            log_z=result.log_z,
            log_z_standard_error=getattr(result, "standard_error", None),
            calibration=calibration,
            stages=[*stages, last],
        )

    def _warm_up(self, name: str) -> None:
        """Compiling must not be timed."""
        sites = _WARM_UP_SITES if name == "graph_cut" else 2 ** len(self.model.shape)
        run(name, self._corner(sites), sweeps=2)

    def _corner(self, sites: int) -> Model:
        axes = len(self.model.shape)
        return cropped(self.model, (slice(round(sites ** (1 / axes))),) * axes)

    def uncertainty(self) -> Array:
        probabilities = self.results["gibbs"].marginals
        assert probabilities is not None
        is_ising = probabilities.ndim == len(self.model.shape)
        return (
            np.minimum(probabilities, 1 - probabilities)
            if is_ising
            else 1 - probabilities.max(axis=-1)
        )

    def _stage(self, labels: Array, seconds: float) -> Stage:
        wrong = None
        if self.truth is not None:
            wrong = int(np.count_nonzero(labels != self.truth)) / self.model.lattice.n_sites
        return Stage(seconds, self.model.energy(labels), wrong)
