"""Belief propagation, the samplers' extras, annealed importance sampling and the studies.

The input is that of the sweeps: the horse with unit Gaussian noise, and coupling 0.8. One thread,
except for the commands. A sweep's cost is the whole public call over its sweeps and sites, so it
includes the set-up and the final marginals and log Z. Gibbs runs on the same model, but with one
coupling. Errors in log Z are against `exact`. Rows with three times are at 32², 512² and 1619². The
commands run in a fresh process with their kernels compiled.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import mrf
from benchmarks.harness import Call, Row, duration, python, scaling, seconds
from benchmarks.sweeps import COUPLING, USUAL, noisy_horse, warm_seconds
from mrf.runtime.threads import limit_threads


def sweep_rows() -> Iterator[Row]:
    field = noisy_horse(USUAL)
    model, small = mrf.Ising(field, COUPLING), field[::3, ::4]
    four = mrf.Potts(np.stack([small, -small, 0 * small, small**2 / 3], axis=-1), 2 * COUPLING)
    propagate = partial(mrf.belief_propagation, tol=0)
    per_edge = mrf.Ising(field, list(np.random.default_rng(1).random((2, *field.shape))))
    cases = {
        "`belief_propagation`, 3 MP, per-edge couplings": (propagate, per_edge, 50),
        "`belief_propagation`, 512², 4 labels": (propagate, four, 10),
        "`swendsen_wang`, 3 MP": (partial(mrf.swendsen_wang, burn_in=0, init=field > 0), model, 10),
    }
    for name, (method, each, sweeps) in cases.items():
        taken = warm_seconds(partial(method, each, sweeps=sweeps)) / sweeps / np.prod(each.shape)
        plain = model if each is per_edge else each
        gibbs = warm_seconds(partial(mrf.gibbs, plain, sweeps=50, burn_in=0)) / 50
        gibbs /= np.prod(each.shape)
        peer, ratio = f"our Gibbs {duration(gibbs)}", f"{taken / gibbs:.2g} Gibbs sweeps"
        yield Row(f"{name}, one site in one sweep", duration(taken), peer, ratio)


def annealing_rows() -> Iterator[Row]:
    mrf.annealed_importance(mrf.Ising(np.zeros((9, 9)), 2.0), sweeps=10)  # compiles
    for shape, coupling, seeds in (((20, 20), 0.4, 5), ((12, 300), 0.8, 1)):
        model = mrf.Ising(np.zeros(shape), coupling)
        start = time.perf_counter()
        results = [mrf.annealed_importance(model, rng=seed) for seed in range(seeds)]
        taken = (time.perf_counter() - start) / seeds
        worst = np.abs(np.array([each.log_z for each in results]) - mrf.exact(model).log_z).max()
        stated = np.mean([each.standard_error for each in results])
        yield Row(
            f"`annealed_importance`, {shape[0]}×{shape[1]}, coupling {coupling}",
            duration(taken),
            "",
            f"worst error of {seeds} seeds {worst:.2g}; standard error {stated:.2g}",
        )


def growth_rows() -> Iterator[Row]:
    fields = [noisy_horse(shape) for shape in ((32, 32), (512, 512), (1619, 1619))]
    methods = {
        "`belief_propagation`": mrf.belief_propagation,
        "`swendsen_wang`, 10 sweeps": partial(mrf.swendsen_wang, sweeps=10, burn_in=0),
        "`annealed_importance`, 4 runs of 10": partial(mrf.annealed_importance, runs=4, sweeps=10),
        "`perturb_and_map`": partial(mrf.perturb_and_map, rng=0),
    }
    for name, method in methods.items():
        calls = [partial(method, mrf.Ising(field, COUPLING)) for field in fields]
        yield scaling(name, *calls)
    images = [noisy_horse(shape) for shape in ((12, 12), (128, 128), (405, 405))]
    calls = [partial(mrf.marginal_likelihood, image, sweeps=100) for image in images]
    yield scaling("`marginal_likelihood`, 100 sweeps, at 12² (exact), 128², 405²", *calls)


def command_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def command(*words: str) -> Call:
            return partial(python, "-m", "mrf", *words, "-o", folder)

        calls = []
        for side in (32, 512, 1619):
            mrf.write_image(path := Path(folder) / f"{side}.npy", noisy_horse((side, side)))
            calls.append(command("compare", str(path)))
        yield scaling("`mrf compare`", *calls)
        yield Row("`mrf intractable`", duration(seconds(command("intractable"))))


def rows(data: Path | None) -> Iterator[Row]:
    with limit_threads(1):
        yield from sweep_rows()
        yield from annealing_rows()
        yield from growth_rows()
    yield from command_rows()
