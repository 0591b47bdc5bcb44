"""Running each method on the whole model, timed and scored."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np

from mrf.checks import Array
from mrf.models import Model
from mrf.result import Result
from mrf.studies.baselines import independent_labels
from mrf.studies.crop import cropped
from mrf.studies.effort import quick_options, short_runs
from mrf.studies.own_methods import Method
from mrf.studies.runs import run, timed
from mrf.studies.scores import Calibration, Score, Stage

_WARM_UP_SITES = 1 << 18  # enough for a cut to reach all its kernels
_OWN_WARM_UP_SITES = 64


class Scorer:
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
        options = quick_options(name, model)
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
            calibration = Calibration.of(result, self.truth)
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

    def _stage(self, labels: Array, seconds: float) -> Stage:
        wrong = None
        if self.truth is not None:
            wrong = int(np.count_nonzero(labels != self.truth)) / self.model.lattice.n_sites
        return Stage(seconds, self.model.energy(labels), wrong)
