"""Arithmetic, random numbers, threads, memory and the compile cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import mrf
from mrf.runtime import memory
from mrf.runtime.jit import borrowing_kernel, inline, kernel
from mrf.runtime.loops import wide_loop
from mrf.runtime.random import bits_buffer, fill_uniforms, splitmix
from mrf.runtime.threads import limit_threads, parallel_map
from mrf.runtime.vector_math import exp32, log64, tanh32

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@kernel
def evaluate(x, exps, tanhs, logs):
    for i in range(len(x)):
        exps[i], tanhs[i], logs[i] = exp32(x[i]), tanh32(x[i]), log64(np.exp(8.0 * x[i]))


@kernel
def word(seed, index):
    return splitmix(seed, index)


@kernel
def uniforms(out, sweep):
    fill_uniforms(out, np.uint64(7), bits_buffer(len(out)), sweep, 0, len(out))


def test_vector_math_meets_its_stated_accuracy():
    x = np.linspace(-86, 86, 400_001, dtype=np.float32)
    exps, tanhs, logs = np.empty((3, len(x)))
    evaluate(x, exps, tanhs, logs)
    exact = x.astype(float)
    np.testing.assert_allclose(exps, np.exp(exact), rtol=3e-7)
    np.testing.assert_allclose(tanhs, np.tanh(exact), atol=4e-7, rtol=0)
    np.testing.assert_allclose(logs, 8 * exact, atol=1e-12, rtol=0)


@inline
def double_and_count_large(i, large, values, limit):
    values[i] *= 2
    return np.int32(large + (values[i] > limit))


@kernel
def doubled(values, count):
    return wide_loop(double_and_count_large, count, np.int32(5), (values, np.float32(21)))


@pytest.mark.parametrize("count", [0, 1, 31, 32, 77])
def test_a_wide_loop_visits_each_index_once_and_carries_its_value(count):
    values = np.arange(100, dtype=np.float32)
    assert doubled(values, count) == 5 + max(count - 11, 0)
    assert np.array_equal(values, np.arange(100) * np.where(np.arange(100) < count, 2, 1))


def test_splitmix_gives_the_published_answers():
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [word(np.uint64(1234567), index) for index in range(3)] == expected


def test_uniforms_are_uniform_and_differ_by_sweep():
    first, second = np.empty((2, 1 << 18), np.float32)
    uniforms(first, 0), uniforms(second, 1)
    error = 1 / np.sqrt(len(first))
    assert -1 < first.min() < first.max() < 1
    assert np.abs(np.sort(first) - np.linspace(-1, 1, len(first))).max() < 4 * error
    for other in (second, np.roll(first, 1), np.roll(first, 2), np.roll(first, 8)):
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
    done = python(ICM, **nowhere)
    assert (done.stdout, done.stderr.count("compiling")) == ("[1 1 1]\n", 1)


@pytest.fixture
def triple(tmp_path):
    """Calls a small kernel in a new process. It gives the answer, and whether it was compiled."""
    source = "from mrf.runtime.jit import kernel\n@kernel\ndef triple(x):\n    return 3 * x\n"
    (tmp_path / "small.py").write_text(source)

    def call(argument, first=""):
        code = f"import sys; sys.path.append({str(tmp_path)!r}); import small\n{first}\n"
        done = python(code + f"print(small.triple({argument}))", NUMBA_CACHE_DIR=str(tmp_path))
        return done.stdout.strip(), "compiling" in done.stderr

    return call


def overwrite_machine_code(data):
    """The pickle stays valid, so that only a checksum can tell."""
    start = len(data) // 8
    return data[:start] + bytes(len(data) // 4) + data[start + len(data) // 4 :]


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.nbc", lambda data: b""),
        ("*.nbc", overwrite_machine_code),
        ("*.nbi", lambda data: data[: len(data) // 2]),
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, triple, files, damage):
    assert triple(2) == ("6", True)
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert [triple(2), triple(2)] == [("6", True), ("6", False)]


@posix_only
def test_a_write_that_fails_neither_stops_the_job_nor_leaves_the_wrong_code(tmp_path, triple):
    assert triple(2) == ("6", True)
    next(tmp_path.rglob("*.nbi")).unlink()
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    no_room += "; sys.dont_write_bytecode = True"  # or .pyc files would be left cut short
    assert triple(0.5, no_room) == ("1.5", True)
    assert list(tmp_path.rglob("*.nbi"))  # it now names the file that holds the integers' code
    assert triple(0.5) == ("1.5", True)


def test_the_callers_own_numba_code_is_not_watched():
    code = """
import numba.experimental
from numba.core import event
before = {kind: list(listeners) for kind, listeners in event._registered.items() if listeners}
import mrf.runtime.jit
@numba.experimental.jitclass([("x", numba.float64)])
class Box:
    def __init__(self, x):
        self.x = x
print(Box(1.0).x, before == {kind: each for kind, each in event._registered.items() if each})
"""
    done = python(code)
    assert (done.stdout, done.stderr) == ("1.0 True\n", "")


def test_numba_still_has_the_private_cache_attributes_that_we_replace():
    plain = numba.njit(cache=True)(lambda: 0)
    assert hasattr(plain, "_cache"), "Numba has dropped Dispatcher._cache; mend runtime/jit.py"
    files = getattr(plain._cache, "_cache_file", None)
    for name in ("load", "save", "flush"):
        assert hasattr(files, name), f"Numba has dropped _cache_file.{name}; mend runtime/cache.py"


def test_numba_still_obeys_the_private_options_that_we_give():
    def swapped(first, second):
        return second, first

    def counts_references(decorator):
        compiled = decorator(swapped)
        compiled._cache.disable()  # code from the cache cannot be inspected
        compiled.compile((numba.float64[:], numba.float64[:]))
        return "call void @NRT_incref" in compiled.inspect_llvm(compiled.signatures[0])

    for option in ("_nrt", "forceinline"):
        known = hasattr(numba.core.cpu.CPUTargetOptions, option)
        assert known, f"Numba has dropped the option {option}; mend runtime/jit.py"
    assert counts_references(kernel)
    assert not counts_references(borrowing_kernel), "Numba ignores _nrt=False; mend runtime/jit.py"


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Makes a tree of control groups, with the process in those that ``membership`` names."""

    def make(membership, limits):
        for name, text in {"cgroup": membership, **limits}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    return make


@posix_only
@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/", {"memory.max": 5000}, 5000),
        ("0::/job/step", {"job/memory.max": 7000, "job/step/memory.max": "max"}, 7000),
        ("0::/job/step", {"job/memory.max": 7000, "job/step/memory.max": 6000}, 6000),
        ("0::/job", {"other/memory.max": 7000, "job/memory.max": "max"}, None),
        ("4:memory:/docker/a:b\n1:cpu:/\n0::/", {"memory/memory.limit_in_bytes": 8000}, 8000),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_memory_is_the_least_limit_above_the_process(cgroups, membership, limits, expected):
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert memory.available_memory() == installed
    cgroups(membership, limits)
    assert memory.available_memory() == (expected or installed)


@posix_only
def test_refusals_respect_a_containers_limit(cgroups, tmp_path):
    import regression

    cgroups("0::/", {"memory.max": 50_000_000})
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (4000, 4000)}
        np.lib.format.write_array_header_1_0(file, header)
    X = np.broadcast_to(1.0, (3000, 3000))
    for call in (
        lambda: mrf.read_image(tmp_path / "a.npy"),
        lambda: mrf.exact(mrf.Ising(np.zeros((22, 30)), 0.3)),
        lambda: regression.GaussianProcessRegression().fit(X[:, :1], X[0]),
        lambda: regression.EvidenceRegression().fit(X, X[0]),
    ):
        with pytest.raises(ValueError, match=r"GB of memory, and this process may use 0\.05 GB"):
            call()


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
