"""What the two packages share, and that neither changes the process that calls it."""

import inspect
import os
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401 (loads the second BLAS)
from click.testing import CliRunner
from threadpoolctl import threadpool_info, threadpool_limits

import mrf
import regression.cli
from mrf.inference import methods
from mrf.plumbing.blas import one_blas_thread
from mrf.plumbing.files import atomic_write
from regression.tables import SAMPLE

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def python(code, folder, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "-c", code], cwd=folder, text=True, **options)


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Set by a thread that then ends, so that threadpoolctl lets any other thread change them."""

    def set_limit(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    before = max(blas_threads(), default=1)
    set_limit(2)
    if blas_threads() != {2}:
        pytest.skip("needs a BLAS with one pool of threads for the process")
    yield
    set_limit(before)


@pytest.mark.parametrize("first_in_is_first_out", [True, False])
def test_overlapping_limits_on_blas_are_lifted(two_blas_threads, first_in_is_first_out):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        holders = [(one, one_blas_thread()), (other, one_blas_thread())]
        assert [pool.submit(limit.__enter__).result() for pool, limit in holders] == [2, 1]
        assert blas_threads() == {1}
        for pool, limit in holders if first_in_is_first_out else holders[::-1]:
            pool.submit(limit.__exit__, None, None, None).result()
        assert blas_threads() == {2}
        with threadpool_limits(1, "blas"):  # neither thread has kept control
            assert blas_threads() == {1}


def test_limits_on_blas_nest_and_outlive_no_error(two_blas_threads):
    with pytest.raises(KeyError), one_blas_thread():
        with one_blas_thread() as allowed:
            assert allowed == 2
        assert blas_threads() == {1}
        raise KeyError
    with one_blas_thread(when=False) as allowed:
        assert (allowed, blas_threads()) == (1, {2})


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link.csv"])
@pytest.mark.parametrize("mode", ["a", "w"])
def test_stdout_is_written_where_it_stands(tmp_path, name, mode):
    (tmp_path / "link.csv").symlink_to("/dev/stdout")
    code = "from mrf.plumbing.files import atomic_write as write\n"
    code += f"with write({name!r}) as file: file.write(b'ours ')"
    with (tmp_path / "all.csv").open(mode) as file:
        print("before ", end="", file=file, flush=True)
        python(code, tmp_path, stdout=file, check=True)
        file.write("after")
    assert (tmp_path / "all.csv").read_text() == "before ours after"


@posix
def test_predictions_are_appended_through_a_descriptor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "data.csv")

    def run(line):
        return CliRunner().invoke(regression.cli.main, line.split(), catch_exceptions=False).stdout

    run("fit data.csv -c light -o model.npz")
    with (tmp_path / "all.csv").open("ab") as file:
        for _ in range(2):
            run(f"predict model.npz data.csv -o /dev/fd/{file.fileno()}")
    assert (tmp_path / "all.csv").read_text() == 2 * run("predict model.npz data.csv")


@posix
def test_a_format_that_would_seek_is_whole_when_appended(tmp_path):
    with (tmp_path / "a.npz").open("ab") as file, atomic_write(f"/dev/fd/{file.fileno()}") as out:
        np.savez(out, values=np.arange(3))
    assert zipfile.ZipFile(tmp_path / "a.npz").testzip() is None


@posix
def test_a_named_pipe_is_written_to_but_takes_no_image(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(OSError, match="not an ordinary file"):
        mrf.write_image(tmp_path / "pipe.png", np.eye(2, dtype=bool))
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit((tmp_path / "pipe.png").read_bytes)
        with atomic_write(tmp_path / "pipe.png") as file:
            file.write(b"whole")
    assert read.result() == b"whole"


STOPPED = """
import signal, click, {package}.cli
from mrf.plumbing.files import atomic_write
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.{hangup})
@click.command()
def slow():
    with atomic_write("old") as file:
        file.write(b"new")
        try:
            signal.raise_signal(signal.{name})
        finally:
            if "{name}" != "SIGINT":
                signal.raise_signal(signal.SIGHUP)
type({package}.cli.main).get_command = lambda *_: slow
{package}.cli.main(["slow"])
"""


@posix
@pytest.mark.parametrize(
    ("package", "name", "status"),
    [
        ("mrf", "SIGINT", 130),
        ("mrf", "SIGTERM", 143),
        ("mrf", "SIGHUP", 129),
        ("regression", "SIGTERM", 143),
        ("regression", "SIGHUP", 129),
    ],
)
def test_a_stopped_write_leaves_the_old_file_and_no_traceback(tmp_path, package, name, status):
    (tmp_path / "old").write_text("old")
    run = python(STOPPED.format(package=package, name=name, hangup="SIG_DFL"), tmp_path)
    assert run.returncode == status and "Traceback" not in run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix
def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    python(STOPPED.format(package="mrf", name="SIGHUP", hangup="SIG_IGN"), tmp_path, check=True)
    assert (tmp_path / "old").read_text() == "new"


def test_a_command_can_be_called_from_another_thread():
    results = []
    call = CliRunner().invoke
    thread = threading.Thread(target=lambda: results.append(call(regression.cli.main, ["--help"])))
    before = signal.getsignal(signal.SIGTERM)
    thread.start()
    thread.join()
    assert (results[0].exit_code, signal.getsignal(signal.SIGTERM)) == (0, before)


def test_calls_leave_the_process_as_they_found_it(tmp_path):
    code = f"""
import atexit, gc, logging, os, signal, sys, warnings
import imagecodecs, matplotlib.figure, numpy, PIL.Image, tifffile
def state():
    loggers = [logging.getLogger(name) for name in (None, "tifffile", "imagecodecs", "PIL")]
    return repr((
        gc.get_threshold(), [signal.getsignal(each) for each in signal.Signals], sys.stdout.errors,
        [(each.level, each.filters, each.handlers) for each in loggers], sys.meta_path,
        warnings.filters, warnings.showwarning, dict(os.environ), PIL.Image.MAX_IMAGE_PIXELS,
        numpy.geterr(), dict.items(matplotlib.rcParams), atexit._ncallbacks(),
    ))
import mrf.jobs.corrupt
before = state()
import mrf.cli
for source, target in [({str(mrf.sample("horse"))!r}, "a.tif"), ("a.tif", "b.png")]:
    mrf.cli.main(["corrupt", source, "-o", target, "--flip", "0.1", "-q"], standalone_mode=False)
assert state() == before, (before, state())
"""
    assert python(code, tmp_path).stderr == ""
    assert (tmp_path / "b.png").exists()


def test_regression_loads_no_numba(tmp_path):
    code = "import sys, regression.cli, regression.plots; regression.save, regression.rank_bases\n"
    assert python(code + "print('numba' in sys.modules)", tmp_path).stdout == "False\n"


@pytest.mark.parametrize(
    "code",
    [
        "import mrf; mrf.plots.show(mrf.icm(mrf.Ising([1.0, -1.0], 0.1)), path='coin.png')",
        "from regression.plots import save_figure, style\n"
        "save_figure(style.new_figure(1, 1, (2, 2))[0], 'coin.png')",
        "import regression.cli; regression.cli.main(['demo', 'coin', '-o', '.'])",
        "import mrf.cli, numpy; numpy.save('a', numpy.eye(24) > 0)\n"
        "mrf.cli.main('denoise a.npy -o b.npy --method icm --figure coin.png'.split())",
    ],
    ids=["mrf", "regression", "regression command", "mrf command"],
)
def test_figures_are_saved_under_an_unknown_backend(tmp_path, code):
    run = python(code, tmp_path, env=os.environ | {"MPLBACKEND": "nonsense"})
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "coin.png").read_bytes().startswith(b"\x89PNG")


def test_a_valid_backend_still_takes_effect(tmp_path):
    code = "import os, mrf; mrf.plots.save; import matplotlib\n"
    code += "print(matplotlib.get_backend(), os.environ['MPLBACKEND'])"
    assert python(code, tmp_path, env=os.environ | {"MPLBACKEND": "svg"}).stdout == "svg svg\n"


def test_an_option_that_no_method_takes_is_an_error():
    signatures = (inspect.signature(getattr(mrf, name)) for name in methods.CUT_OUT_METHODS)
    taken = {option for each in signatures for option in each.parameters} - {"model"}
    assert set(methods.OPTIONS) == taken
    model = mrf.Ising([1.0, -0.1, 1.0], 0.4)
    assert methods.solve(model, "icm", burn_in=3, tol=0.1).labels.tolist() == [1, 1, 1]
    with pytest.raises(TypeError, match="no method takes 'sweps'"):
        methods.solve(model, "icm", sweps=3)


@pytest.mark.parametrize(
    "name", [*methods.METHODS, "exact", "brute_force", "annealed_importance", "denoise", "segment"]
)
def test_a_public_function_refuses_a_misspelt_option(name):
    with pytest.raises(TypeError, match="sweps"):
        getattr(mrf, name)(mrf.Potts(np.zeros((3, 2)), 0.4), sweps=3)
