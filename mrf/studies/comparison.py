"""Every method on one model: how fast, how right, and how honest about its doubt."""

import itertools
from collections.abc import Callable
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
from mrf.studies.baselines import filters, own_labels, true_labels
from mrf.studies.crop import COUPLINGS, CropStudy, cropped, doubtful_window, study_crop
from mrf.studies.effort import allowance, short_runs
from mrf.studies.runs import METHODS, run, timed
from mrf.studies.scores import Calibration, Score, Stage, table

_WARM_UP_SITES = 1 << 18  # enough for a cut to reach all its kernels


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Printed, it is the table; `mrf.plots.show` draws it.

    Attributes
    ----------
    scores : dict of Score
        By the method's name, after "unsmoothed", "median" and "blur".
    results : dict of Result
        Of those that took the model.
    crop : CropStudy
    model : Ising or Potts
    learned : dict
        The summary of the job that made the model.
    image, truth : array or None
        The input in grey, and the true labels.
    """

    scores: dict[str, Score]
    results: dict[str, Result]
    crop: CropStudy
    model: Model
    learned: dict[str, Any]
    image: Array | None
    truth: Array | None

    def summary(self) -> dict[str, Any]:
        """Every number, in types that JSON can hold."""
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
    n_labels : int, optional
        Compare on the model that `segment` learns with this many labels instead.
    noise, coupling, mask, channel_axis
        As for `denoise` or `segment`.
    rng : int or numpy.random.Generator
        A seed repeats every number but the times.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Examples
    --------
    >>> import mrf
    >>> scores = mrf.compare(mrf.Ising([[0.7, -0.3], [-0.3, 0.7]], 0.4)).scores
    >>> scores["mean_field"].log_z < scores["exact"].log_z, scores["icm"].log_z
    (True, None)
    """
    random = generator(rng)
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
    model, seed = subject.model, int(random.integers(2**63))
    if model.lattice.n_sites == 0:
        raise ValueError("mask leaves no pixel to compare the methods on")
    judge = _Judge(model, None if truth is None else true_labels(truth, model), seed)
    steps, total = itertools.count(1), len(METHODS) + len(COUPLINGS)

    def step() -> None:
        if progress is not None:
            progress("comparing", next(steps), total)

    for name, labels_of in filters(subject).items():
        judge.add_filter(name, labels_of)
    for name in METHODS:
        judge.add_method(name)
        step()
    crop = study_crop(model, doubtful_window(model, judge.doubt()), seed, step)
    scores = judge.scores | {
        name: replace(judge.scores[name], crop_marginal_error=e.marginals, crop_log_z_error=e.log_z)
        for name, e in crop.errors.items()
    }
    return Comparison(
        scores, judge.results, crop, model, subject.learned, subject.grey, judge.truth
    )


class _Judge:
    """Runs methods on the whole model, and keeps their results and scores."""

    def __init__(self, model: Model, truth: Array | None, seed: int) -> None:
        self.model, self.truth, self._seed = model, truth, seed
        self.scores: dict[str, Score] = {}
        self.results: dict[str, Result] = {}

    def add_filter(self, name: str, labels_of: Callable[[], Array]) -> None:
        labels, seconds = timed(labels_of)
        stage = self._stage(labels, seconds)
        self.results[name] = Result(labels=labels)
        self.scores[name] = Score(**asdict(stage), stages=[stage])

    def add_method(self, name: str) -> None:
        model, options = self.model, allowance(name, self.model)
        result = None
        if options is not None:
            # Its own start is a graph cut, which would hide what the sampler does.
            start = own_labels(model) if name == "swendsen_wang" else None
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
        last, calibration = self._stage(result.labels, seconds), None
        if self.truth is not None and result.marginals is not None:
            calibration = Calibration.of(result.labels, result.marginals, self.truth)
        self.results[name] = result
        self.scores[name] = Score(
            **asdict(last),
            sweeps=None if name in ("graph_cut", "exact", "brute_force") else result.sweeps,
            converged=result.converged,
            log_z=result.log_z,
            log_z_standard_error=getattr(result, "standard_error", None),
            calibration=calibration,
            stages=[*stages, last],
        )

    def _warm_up(self, name: str) -> None:
        """Compiling must not be timed."""
        axes = len(self.model.shape)
        side = round(_WARM_UP_SITES ** (1 / axes)) if name == "graph_cut" else 2
        run(name, cropped(self.model, (slice(side),) * axes), sweeps=2)

    def doubt(self) -> Array:
        chances = self.results["gibbs"].marginals
        assert chances is not None
        is_ising = chances.ndim == len(self.model.shape)
        return np.minimum(chances, 1 - chances) if is_ising else 1 - chances.max(axis=-1)

    def _stage(self, labels: Array, seconds: float) -> Stage:
        wrong = None
        if self.truth is not None:
            wrong = int(np.count_nonzero(labels != self.truth)) / self.model.lattice.n_sites
        return Stage(seconds, self.model.energy(labels), wrong)
