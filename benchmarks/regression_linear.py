"""Linear regression with default settings, on standard normal X and weights with unit noise.

A fit's time is the slowest of the evidence, EM and variational estimators. The floor is NumPy's
Gram product of the smaller side and its `eigh`. Times are the best of repeated calls on all cores,
but a call that takes seconds runs once. mlpack runs in a process of its own, with AVX-512 if the
processor has it. Three times are for 100, 100,000 and 1,000,000 rows of 10 columns, unless the
row says otherwise. A row for several functions shows the one that is slowest on the largest input.
"""

import ast
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.linear_model import BayesianRidge

import regression
from benchmarks.harness import Row, duration, growth, python, race, scaling, seconds
from regression import plots

SOLVERS = {
    "evidence": regression.EvidenceRegression,
    "EM": regression.EMRegression,
    "variational": regression.VariationalRegression,
}
BASES = ("Polynomial", "Gaussian", "Sigmoid", "Fourier")
SIZES = (100, 100_000, 1_000_000)


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, X @ rng.standard_normal(columns) + rng.standard_normal(rows)


def rested(call, budget=0.3):
    """Time a call once the BLAS threads of the one before have stopped spinning."""
    time.sleep(0.15)
    return seconds(call, budget)


def time_mlpack(rows, columns):
    import mlpack

    X, y = table(rows, columns)
    return rested(lambda: mlpack.BayesianLinearRegression(center=True).fit(X, y))


@cache
def has_avx512():
    import cpuinfo

    return "avx512f" in cpuinfo.get_cpu_info()["flags"]


def apart(function, *arguments):
    """Call a peer in its own process. Its old OpenBLAS must be told that there is AVX-512."""
    wide = {"OPENBLAS_CORETYPE": "SkylakeX"} if has_avx512() else {}
    name = function.__name__
    code = f"from {function.__module__} import {name}; print({name}(*{arguments}))"
    return ast.literal_eval(python("-c", code, **wide))


def races(rows, columns):
    (X, y), case = table(rows, columns), f"fit, {rows:,} × {columns:,}"
    ours = max(rested(lambda kind=kind: kind().fit(X, y)) for kind in SOLVERS.values())
    peer = rested(lambda: BayesianRidge().fit(X, y), 0.3 if rows == 100 else 0)
    yield race(case, ours, "BayesianRidge", peer)
    if rows == 100:
        return
    if rows > columns and find_spec("mlpack"):
        yield race("the same", ours, "mlpack", apart(time_mlpack, rows, columns))
    floor = rested(lambda: np.linalg.eigh(X.T @ X if rows > columns else X @ X.T))
    tracemalloc.start()
    regression.EvidenceRegression().fit(X, y)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    case = f"the same, with {extra / 1e6:.0f} MB of extra memory"
    yield Row(case, duration(ours), f"floor {duration(floor)}", f"{ours / floor:.2f}x floor")


def grow(case, calls, inputs):
    """A row for the slowest of some calls, on a tiny, a usual and a ten-times tuple of inputs."""
    call = max(calls, key=lambda each: seconds(partial(each, *inputs[-1]), 1e-9))
    return scaling(case, *(partial(call, *each) for each in inputs))


def grow_once(case, call, inputs):
    """The same from one call on each, after one to warm up, for work that takes about a second."""
    call(*inputs[0])
    return growth(case, *(seconds(partial(call, *each), 0) for each in inputs))


def widths():
    tables = [table(rows, 10) for rows in SIZES]
    yield from fits(tables)
    yield from predictions(tables)
    yield from bases(tables)
    yield from weights()
    yield from figures(tables[-1])


def fits(tables):
    kinds = [*SOLVERS.values(), regression.ConjugateRegression, regression.ARDRegression]
    calls = [*(kind().fit for kind in kinds), kinds[0]().partial_fit, regression.Summary.of]
    yield grow("`fit` of the deterministic estimators, `partial_fit`, `Summary.of`", calls, tables)
    yield grow("`GibbsRegression.fit`", [regression.GibbsRegression().fit], tables)


def predictions(tables):
    model, inputs = regression.EvidenceRegression().fit(*tables[1]), [each[:1] for each in tables]
    yield grow("`predict`", [model.predict], inputs)
    calls = [partial(model.predict, return_std=True), partial(model.draw_functions, n=10)]
    yield grow(
        "`return_std`, `predict_interval`, 10 `draw_functions`",
        [*calls, model.predict_interval],
        inputs,
    )
    few = regression.EvidenceRegression().fit(*table(15, 10))
    case = "`predict_interval` of a 15-row fit, up to 10,000 rows"
    yield grow(case, [few.predict_interval], [table(rows, 10)[:1] for rows in (10, 1000, 10_000)])
    calls = [model.draw_weights, lambda n: model.log_evidence(np.linspace(0.1, 10, n), 1.0)]
    yield grow("so many `draw_weights`, or `log_evidence`", calls, [(n,) for n in SIZES])


def bases(tables):
    curves = [(X[:, :1], np.sin(X[:, 0]) + X[:, 1]) for X, _ in tables]
    kinds = [getattr(regression, f"{name}Basis")(9) for name in BASES]
    calls = [each.fit_transform for each in (*kinds, regression.PartialBasis(kinds[0]))]
    yield grow("each basis, of size 9, on one column", calls, curves)
    short = [(curves[1][0][:rows], curves[1][1][:rows]) for rows in (100, 10_000, 100_000)]
    yield grow_once("`rank_bases` on one column, up to 100,000 rows", regression.rank_bases, short)


def weights():
    """What depends on the columns alone. 316 have ten times the covariances of 100."""
    models = [(SOLVERS["EM"]().fit(*table(2 * m, m)),) for m in (5, 100, 316)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        calls = [
            lambda model: SOLVERS["EM"]().fit_summary(model.summary_),
            lambda model: (model.covariance_, model.coef_interval(), model.intercept_interval()),
            lambda model: (regression.save(model, path), regression.load(path)),
        ]
        case = "`fit_summary`, the weights' intervals, `save` and `load`; 5, 100 and 316 columns"
        yield grow(case, calls, models)


def figures(whole):
    X, y = whole[0][:, :1], whole[1]
    parts = [(X[:rows], y[:rows]) for rows in (100, 10_000, 100_000)]
    fitted = [(SOLVERS["EM"]().fit(*each), *each) for each in parts]
    kinds = {name.lower(): kind for name, kind in SOLVERS.items()}
    kinds["gibbs"] = regression.GibbsRegression
    sets = [({key: kind(init=(1, 1)).fit(*each) for key, kind in kinds.items()},) for each in parts]
    with tempfile.TemporaryDirectory() as folder:
        for plot, inputs in ((plots.plot_fit, fitted), (plots.plot_solvers, sets)):
            yield grow_once(
                f"`{plot.__name__}` and `save_figure`, up to 100,000 rows",
                lambda *each, plot=plot: plots.save_figure(plot(*each), Path(folder, "fit.png")),
                inputs,
            )


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore", regression.NoiseWarning)
    for shape in ((100, 10), (1_000_000, 50), (100_000, 500), (500, 5000)):
        yield from races(*shape)
    yield from widths()
