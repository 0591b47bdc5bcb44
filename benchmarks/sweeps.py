"""ICM, mean field and Gibbs through the public calls, with the model's construction included.

The input is scikit-image's horse at 1536×2048 (3 MP), as spins plus unit Gaussian noise, with
coupling 0.8. One thread, unless the row says otherwise. Times are for one site in one sweep. Our
Gibbs and mean field run 100 and 50 sweeps, and return marginals. dwave-samplers is timed at 512²,
by the slope between two run lengths, so its set-up is left out; nipy's is left out too. Rows with
three times are whole calls at 32², 3 MP and 31 MP, on a model that is already built.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skimage import data as pictures
from skimage.transform import resize

import mrf
from benchmarks.harness import Row, duration, race, scaling, seconds
from mrf.lattice import box_offsets
from mrf.runtime.threads import limit_threads

COUPLING = 0.8
USUAL = (1536, 2048)


def noisy_horse(shape: tuple[int, int]) -> np.ndarray:
    spins = 2.0 * resize(pictures.horse(), shape, order=0) - 1
    return spins + np.random.default_rng(0).normal(size=shape)


def warm_seconds(call: Callable[[], object]) -> float:
    call()
    return seconds(call, budget=1.5)


def gibbs_per_site(build: Callable[[], mrf.Ising | mrf.Potts]) -> float:
    model = build()
    mrf.gibbs(model, sweeps=1, burn_in=0)
    taken = seconds(lambda: mrf.gibbs(build(), sweeps=100, burn_in=0, rng=0), budget=1.5)
    return taken / 100 / np.prod(model.shape)


def dwave_per_site() -> float:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    field = noisy_horse((512, 512))
    index = np.arange(field.size).reshape(field.shape)
    first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    edges = first, second, np.full(len(first), -COUPLING)
    problem = dimod.BQM.from_numpy_vectors(-field.ravel(), edges, 0.0, "SPIN")

    def run(sweeps: int) -> float:
        return seconds(
            lambda: SimulatedAnnealingSampler().sample(
                problem,
                beta_schedule_type="custom",
                beta_schedule=np.ones(sweeps),
                proposal_acceptance_criteria="Gibbs",
                seed=0,
            ),
            budget=1.0,
        )

    return (run(310) - run(10)) / 300 / field.size


def nipy_per_site(field: np.ndarray) -> float:
    from nipy.algorithms.segmentation._segmentation import _ve_step

    chance = 1 / (1 + np.exp(-2 * field))
    marginals = np.stack([1 - chance, chance], axis=-1)[:, :, None].copy()
    likelihood = marginals.reshape(-1, 2).copy()
    sites = np.ascontiguousarray(np.argwhere(np.ones((*field.shape, 1), bool)))
    cost = 1 - np.eye(2)
    return seconds(lambda: _ve_step(marginals, likelihood, sites, cost, 6, COUPLING)) / field.size


def dipy_run(field: np.ndarray) -> tuple[float, int]:
    """Time and sweeps until dipy's energy stops falling: its parallel updates never settle."""
    from dipy.segment.mrf import IteratedConditionalModes

    model = mrf.Ising(field, COUPLING)
    costs = np.stack([field, -field], axis=-1)[:, :, None].copy()
    labels = [(field > 0).astype(np.short)[:, :, None].copy()]
    energies, taken = [model.energy(labels[0][..., 0])], 0.0

    def step() -> None:
        labels.append(IteratedConditionalModes().icm_ising(costs, COUPLING, labels.pop())[0])

    while len(energies) < 2 or energies[-1] < energies[-2] - 1e-5 * abs(energies[-2]):
        taken += seconds(step, budget=0)
        energies.append(model.energy(labels[0][..., 0]))
    return taken, len(energies) - 1


def peer_rows(field: np.ndarray, plain: float) -> Iterator[Row]:
    yield race("Gibbs", plain, "dwave-samplers", dwave_per_site())
    ours = warm_seconds(lambda: mrf.mean_field(mrf.Ising(field, COUPLING), sweeps=50, tol=0))
    yield race("mean field", ours / 50 / field.size, "nipy", nipy_per_site(field))
    ours = warm_seconds(lambda: mrf.icm(mrf.Ising(field, COUPLING)))
    taken, sweeps = dipy_run(field)
    yield race("ICM, the whole run to convergence", ours, f"dipy, {sweeps} sweeps", taken)


def corner_rows(field: np.ndarray, plain: float) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    volume = field.reshape(96, 128, 256)
    mask = rng.random(field.shape) < 0.8
    weights = [rng.uniform(0, 1, field.shape) for _ in range(2)]
    five = rng.normal(size=(*field.shape, 5)).astype(np.float32)
    cases = {
        "3-D": lambda: mrf.Ising(volume, 0.4),
        "a mask": lambda: mrf.Ising(field, COUPLING, mask=mask),
        "per-edge couplings": lambda: mrf.Ising(field, weights),
        "24 neighbours": lambda: mrf.Ising(field, 0.1, offsets=box_offsets(2, 2)),
        "5 labels": lambda: mrf.Potts(five, 2 * COUPLING),
    }
    for name, build in cases.items():
        taken = gibbs_per_site(build)
        yield Row(f"Gibbs, {name}", duration(taken), "", f"{taken / plain:.2f}x the plain case")


def growth_rows(field: np.ndarray) -> Iterator[Row]:
    fields = noisy_horse((32, 32)), field, noisy_horse((4857, 6476))
    runs = {
        "`icm`": mrf.icm,
        "`mean_field`, 20 sweeps": partial(mrf.mean_field, sweeps=20, tol=0),
        "`gibbs`, 20 sweeps": partial(mrf.gibbs, sweeps=20, burn_in=0),
    }
    models = [mrf.Ising(each, COUPLING) for each in fields]
    for name, run in runs.items():
        yield scaling(name, *(partial(run, model) for model in models))


def thread_rows(field: np.ndarray) -> Iterator[Row]:
    def run(threads: int) -> None:
        with limit_threads(threads):
            mrf.gibbs(mrf.Ising(field, COUPLING), sweeps=100, burn_in=0, rng=0)

    turns = [[seconds(partial(run, threads), 0) for threads in (1, 2)] for _ in range(5)]
    one, two = np.min(turns, axis=0) / 100 / field.size
    yield race("Gibbs, two threads", two, "one thread", one)


def rows(data: Path | None) -> Iterator[Row]:
    field = noisy_horse(USUAL)
    with limit_threads(1):
        plain = gibbs_per_site(lambda: mrf.Ising(field, COUPLING))
        yield from peer_rows(field, plain)
        yield from corner_rows(field, plain)
        yield from growth_rows(field)
    yield from thread_rows(field)
