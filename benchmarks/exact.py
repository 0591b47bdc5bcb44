"""`exact` and `brute_force` on spin glasses, on one thread.

Our times cover log Z, all marginals and the most probable image. dwave-samplers gives log Z and the
marginals, with sites eliminated along diagonals, its best order here. The NumPy enumeration scores
65,536 images at a time with matrix products. The answers agree or the run stops.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dimod
import numpy as np
from dwave.samplers import TreeDecompositionSampler
from threadpoolctl import threadpool_limits

import mrf
from benchmarks.harness import Row, duration, race, scaling, seconds
from mrf.runtime.threads import limit_threads


def spin_glass(shape: tuple[int, ...]) -> mrf.Ising:
    rng = np.random.default_rng(0)
    return mrf.Ising(rng.normal(0, 0.5, shape), [rng.normal(0, 0.5, shape) for _ in shape])


def coupling_matrix(model: mrf.Ising) -> np.ndarray:
    numbers = np.arange(model.field.size).reshape(model.shape)
    matrix = np.zeros((numbers.size, numbers.size))
    for edges in model.lattice.edges():
        matrix[numbers[edges.source], numbers[edges.target]] = edges.coupling
    return matrix


def dwave_answers(model: mrf.Ising) -> tuple[float, np.ndarray]:
    problem = dimod.BinaryQuadraticModel(-model.field.ravel(), -coupling_matrix(model), 0, "SPIN")
    order = np.argsort(np.indices(model.shape).sum(axis=0).ravel(), kind="stable").tolist()
    found = TreeDecompositionSampler().sample(problem, elimination_order=order, beta=1.0).info
    marginals = [found["variable_marginals"][site] for site in range(model.field.size)]
    return found["log_partition_function"], np.array(marginals)


def numpy_answers(model: mrf.Ising) -> tuple[float, np.ndarray]:
    field, matrix, sites = model.field.ravel(), coupling_matrix(model), model.field.size
    total, up = 0.0, np.zeros(sites)
    for start in range(0, 2**sites, 1 << 16):
        bits = np.arange(start, start + (1 << 16))[:, None] >> np.arange(sites) & 1
        spins = 2.0 * bits - 1
        weights = np.exp(spins @ field + np.einsum("ij,ij->i", spins @ matrix, spins))
        total, up = total + weights.sum(), up + weights @ spins
    return np.log(total), (1 + up / total) / 2


def against(case: str, method, model: mrf.Ising, peer_name: str, peer) -> Row:
    ours, answers = method(model), []
    peer_time = seconds(lambda: answers.extend(peer(model)))
    np.testing.assert_allclose(ours.log_z, answers[0], rtol=1e-9)
    np.testing.assert_allclose(ours.marginals.ravel(), answers[1], atol=1e-9)
    return race(case, our_time(method, model, budget=1.5), peer_name, peer_time)


def our_time(method, model: mrf.Ising | mrf.Potts, budget: float = 0.3) -> float:
    return seconds(lambda: method(model), budget)


def cost(case: str, model: mrf.Ising | mrf.Potts, samples: int = 0) -> Row:
    tracemalloc.start()  # resident memory would hide what an earlier row left free
    taken = seconds(lambda: mrf.exact(model, samples=samples))
    _, size = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Row(f"exact, {case}", f"{duration(taken)}, {size / 1e6:.0f} MB")


def rows(data: Path | None) -> Iterator[Row]:
    square, small = spin_glass((20, 20)), spin_glass((4, 6))
    with limit_threads(1), threadpool_limits(1):
        yield against("exact, 20×20", mrf.exact, square, "dwave-samplers", dwave_answers)
        yield against("brute_force, N = 24", mrf.brute_force, small, "NumPy", numpy_answers)
        yield cost("20×20 with 1,000 samples", square, samples=1000)
        yield cost("22×22", spin_glass((22, 22)))
        scores = np.random.default_rng(0).normal(size=(10, 10, 4))
        yield cost("10×10, K = 4", mrf.Potts(scores, 1.0))
        for width, lengths in ((12, (2, 300, 3000)), (1, (10, 100_000, 1_000_000))):
            calls = (partial(mrf.exact, spin_glass((width, length))) for length in lengths)
            yield scaling(f"exact, {' / '.join(f'{width}×{n:,}' for n in lengths)}", *calls)
        times = [our_time(mrf.brute_force, spin_glass((2, n))) for n in (2, 12, 15)]
        yield Row("brute_force, N = 4 / 24 / 30", " / ".join(map(duration, times)))
