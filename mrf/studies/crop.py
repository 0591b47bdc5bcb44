"""Each method against the exact answer, on a piece of the model that is small enough to sum."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

import mrf
from mrf.arrays import Window, box_shape, box_sum
from mrf.checks import Array
from mrf.inference.methods import ATTRACTIVE_ONLY
from mrf.models import Ising, Model, Potts
from mrf.result import Result, label_probabilities
from mrf.studies.own_methods import Method
from mrf.studies.runs import SAMPLERS, run

COUPLINGS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.25, 1.5)
CONVERGENCE_COUPLINGS = (0.2, 0.6, 1.25)

_APPROXIMATIONS = ("mean_field", "belief_propagation", *SAMPLERS, "annealed_importance")
_DRAWS = {
    "gibbs": (10, 30, 100, 300, 1000, 3000, 10_000, 30_000),
    "swendsen_wang": (10, 30, 100, 300, 1000),
}
_REPEATS = 3  # runs of each length, whose mean error makes a steadier line
_SIDE = 12  # an exact sum of this width takes milliseconds


@dataclass(frozen=True)
class Errors:
    """How far a method is from the exact answer; None where it gives no such thing."""

    marginals: float | None = None
    """The mean over the sites of the probability that is on the wrong labels."""
    log_z: float | None = None
    """The method's value less the exact one."""
    log_z_standard_error: float | None = None
    """For a method whose log Z is a random estimate."""


@dataclass(frozen=True)
class CropStudy:
    """Couplings here are the mean nearest-neighbour Ising J, which is half of a Potts J."""

    window: list[tuple[int, int]]
    """The start and stop along each axis."""
    coupling: float
    errors: dict[str, Errors]
    """For each method, at the model's own coupling."""
    by_coupling: dict[float, dict[str, Errors]]
    by_draws: dict[float, dict[str, dict[int, float]]]
    """For some couplings and each sampler, the error in the marginals after so many sweeps."""


def most_uncertain_window(model: Model, result: Result) -> Window:
    """The narrow box with the most uncertainty, since all methods agree where there is none."""
    reach = int(np.abs(model.offsets).max(initial=1))
    width = max(1, int(_SIDE / math.log2(model.n_labels) / reach))
    longest = int(np.argmax(model.shape))
    sides = list(box_shape(width, model.shape[:longest] + model.shape[longest + 1 :]))
    sides.insert(longest, min(_SIDE, model.shape[longest]))
    error = 1 - label_probabilities(result).max(axis=-1)
    # The 0.001 keeps the box inside the mask where every label is certain.
    weights = box_sum((error + np.float32(1e-3)) * (result.labels >= 0), tuple(sides))
    middle = np.unravel_index(weights.argmax(), model.shape)
    starts = np.clip(np.subtract(middle, np.array(sides) // 2), 0, np.subtract(model.shape, sides))
    return tuple(slice(at, at + side) for at, side in zip(starts.tolist(), sides, strict=True))


def cropped(model: Model, window: Window, coupling: float | None = None) -> Model:
    """A piece with free borders. Its couplings are scaled to have a given mean, if one is given."""
    mask = None if model.mask is None else model.mask[window]
    couplings = [each[window] if isinstance(each, np.ndarray) else each for each in model.coupling]
    if coupling is not None:
        if (own := _mean_coupling(model, couplings)) == 0:
            couplings = [1.0] * len(couplings)
            own = _mean_coupling(model, [1.0])
        couplings = [each * (coupling / own) for each in couplings]
    if isinstance(model, Ising):
        return Ising(model.field[window], couplings, offsets=model.offsets, mask=mask)
    return Potts(model.log_likelihood[window], couplings, offsets=model.offsets, mask=mask)


def study_crop(
    model: Model,
    window: Window,
    seed: int,
    methods: Mapping[str, Method],
    step: Callable[[], object],
) -> CropStudy:
    """``methods`` are the caller's own, and ``step`` is called after each coupling."""
    own = cropped(model, window)
    by_coupling = {}
    by_draws = {}
    # Each coupling has its own seed, or the random errors along a curve would look like a bias.
    for number, coupling in enumerate(COUPLINGS, 1):
        piece = cropped(model, window, coupling)
        truth = mrf.exact(piece)
        by_coupling[coupling] = _all_errors(piece, truth, seed + number, methods)
        if coupling in CONVERGENCE_COUPLINGS:
            by_draws[coupling] = _errors_by_draws(piece, truth, seed)
        step()
    return CropStudy(
        window=[(part.start, part.stop) for part in window],
        coupling=_mean_coupling(own, own.coupling),
        errors=_all_errors(own, mrf.exact(own), seed, methods) | {"exact": Errors(0.0, 0.0)},
        by_coupling=by_coupling,
        by_draws=by_draws,
    )


def _mean_coupling(model: Model, couplings: Sequence[float | Array]) -> float:
    """The mean size of those along the axes, which come first in a stencil."""
    sizes = [float(np.mean(np.abs(each))) for each in couplings[: len(model.shape)]]
    return sum(sizes) / max(len(sizes), 1) / (1 if isinstance(model, Ising) else 2)


def _all_errors(
    piece: Model, truth: Result, seed: int, methods: Mapping[str, Method]
) -> dict[str, Errors]:
    # Annealing's defaults would spend seconds here, for more digits than a figure shows.
    brief = {"annealed_importance": {"runs": 16, "sweeps": 1000}}
    results = {name: run(name, piece, rng=seed, **brief.get(name, {})) for name in _APPROXIMATIONS}
    results |= {name: method(piece) for name, method in methods.items()}
    return {name: _errors(result, truth) for name, result in results.items() if result}


def _errors_by_draws(piece: Model, truth: Result, seed: int) -> dict[str, dict[int, float]]:
    random = np.random.default_rng(seed)
    curves = {}
    for name, lengths in _DRAWS.items():
        if name in ATTRACTIVE_ONLY and not piece.lattice.is_attractive:
            continue
        sampler = partial(getattr(mrf, name), piece, rng=random)
        errors = [
            [_marginal_error(sampler(sweeps=n), truth) for _ in range(_REPEATS)] for n in lengths
        ]
        curves[name] = dict(zip(lengths, np.mean(errors, axis=1).tolist(), strict=True))
    return curves


def _errors(result: Result, truth: Result) -> Errors:
    assert truth.log_z is not None
    return Errors(
        None if result.marginals is None else _marginal_error(result, truth),
        None if result.log_z is None else result.log_z - truth.log_z,
        getattr(result, "standard_error", None),
    )


def _marginal_error(result: Result, truth: Result) -> float:
    """The total variation distance between the marginals, as a mean over the sites."""
    gaps = np.abs(label_probabilities(result) - label_probabilities(truth))[truth.labels >= 0]
    return float(gaps.sum(axis=1).mean() / 2)
