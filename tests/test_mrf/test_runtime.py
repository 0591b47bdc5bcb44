"""Arithmetic, random numbers, threads and the compile cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mrf
from mrf.runtime.jit import kernel
from mrf.runtime.philox import fill_uniforms, philox, room_for_bits
from mrf.runtime.threads import limit_threads, parallel_map
from mrf.runtime.vector_math import exp32, log64, tanh32

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@kernel
def evaluate(x, exps, tanhs, logs):
    for i in range(len(x)):
        exps[i], tanhs[i], logs[i] = exp32(x[i]), tanh32(x[i]), log64(np.exp(8.0 * x[i]))


@kernel
def words(key, first, second):
    return philox(key, first, second)


@kernel
def uniforms(out, sweep):
    fill_uniforms(out, np.uint64(7), room_for_bits(len(out)), sweep, 0, len(out))


def test_vector_math_meets_its_stated_accuracy():
    x = np.linspace(-86, 86, 400_001, dtype=np.float32)
    exps, tanhs, logs = np.empty((3, len(x)))
    evaluate(x, exps, tanhs, logs)
    exact = x.astype(float)
    np.testing.assert_allclose(exps, np.exp(exact), rtol=3e-7)
    np.testing.assert_allclose(tanhs, np.tanh(exact), atol=2e-7, rtol=0)
    np.testing.assert_allclose(logs, 8 * exact, atol=1e-12, rtol=0)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0, 0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((2**64 - 1,) * 3, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    ],
)
def test_philox_gives_the_published_answers(arguments, expected):
    assert tuple(w & 0xFFFFFFFF for w in words(*map(np.uint64, arguments))) == expected


def test_uniforms_are_uniform_and_differ_by_sweep():
    first, second = np.empty((2, 1 << 18), np.float32)
    uniforms(first, 0), uniforms(second, 1)
    error = 1 / np.sqrt(len(first))
    assert -1 < first.min() < first.max() < 1
    assert np.abs(np.sort(first) - np.linspace(-1, 1, len(first))).max() < 4 * error
    for other in (second, np.roll(first, 1), np.roll(first, 4), np.roll(first, 8)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 4 * error


def test_parallel_map_keeps_order_nests_and_passes_errors_on():
    with limit_threads(3):
        assert parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(6)) == [
            0,
            0,
            1,
            3,
            6,
            10,
        ]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda n: 1 / n, range(-5, 5))


def test_parallel_map_really_uses_the_threads():
    everyone = threading.Barrier(3, timeout=30)
    with limit_threads(3):
        assert sorted(parallel_map(lambda _: everyone.wait(), range(3))) == [0, 1, 2]


def sampled(seed):
    model = mrf.Ising(np.random.default_rng(0).normal(size=(700, 700)), 0.5)
    with limit_threads(2):
        return float(mrf.gibbs(model, sweeps=5, burn_in=0, rng=seed).marginals.sum(dtype=float))


def test_calls_from_several_threads_agree_with_calls_in_turn():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sampled, range(8))) == [sampled(seed) for seed in range(8)]


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_calls_work_after_fork():
    expected = sampled(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(sampled, (0,)).get(timeout=60) == expected


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


ICM = "import mrf; print(mrf.icm(mrf.Ising([1.0, -0.5, 1.0], 0.4)).labels)"


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    first, second = (python(ICM, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""
    assert first.stdout == second.stdout == "[1 1 1]\n"


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
    }
    assert python(ICM, **nowhere).stdout == "[1 1 1]\n"


def test_the_thread_count_follows_numba_s_variable():
    code = "from mrf.runtime.threads import thread_count; print(thread_count())"
    assert python(code, NUMBA_NUM_THREADS="3").stdout == "3\n"


@posix_only
@pytest.mark.parametrize("side", [8, 1500])
def test_ctrl_c_stops_an_endless_run(side):
    code = (
        f"import mrf, numpy; model = mrf.Ising(numpy.zeros(({side}, {side})), 0.4)\n"
        "mrf.gibbs(model, sweeps=1); print(flush=True); mrf.gibbs(model, burn_in=10**12)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
