"""Linear regression with default settings, on standard normal X and weights with unit noise.

The floor is NumPy's Gram product of the smaller side and its `eigh`. Times are the best of repeated
calls on all cores; a peer that takes seconds runs once, as do `rank_bases` and the figures.
mlpack runs in a process of its own, with its AVX-512 kernels switched on. Rows with three times are
for 100, 100,000 and 1,000,000 rows of 10 columns, unless they say otherwise. The middle table fits
in this machine's cache and the large one does not, which shows in work as light as `predict`:
NumPy's bare product stands beside it.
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
    """With an intercept and without."""
    import mlpack

    X, y = table(rows, columns)
    kinds = (partial(mlpack.BayesianLinearRegression, center=each) for each in (True, False))
    return [rested(lambda kind=kind: kind().fit(X, y)) for kind in kinds]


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
    (X, y), size = table(rows, columns), f"{rows:,} × {columns:,}"
    ours = {name: rested(lambda k=kind: k().fit(X, y), 0.5) for name, kind in SOLVERS.items()}
    floor = rested(lambda: np.linalg.eigh(X.T @ X if rows > columns else X @ X.T), 0.5)
    peer = rested(lambda: BayesianRidge().fit(X, y), 0.3 if rows == 100 else 0)
    for name, taken in ours.items():
        yield race(f"{name} fit, {size}", taken, "BayesianRidge", peer)
    if rows == 100:
        return
    name, slowest = max(ours.items(), key=lambda each: each[1])
    case = f"slowest of those, {size}"
    yield Row(case, duration(slowest), f"floor {duration(floor)}", f"{slowest / floor:.2f}x floor")
    if rows > columns:
        if find_spec("mlpack"):
            centred, plain = apart(time_mlpack, rows, columns)
            yield race(case, slowest, "mlpack", centred)
            yield race(case, slowest, "mlpack with no intercept", plain)
        tracemalloc.start()
        SOLVERS[name]().fit(X, y)
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(
            f"extra memory, {size}", f"{extra / 1e6:.1f} MB", "", f"{extra / X.nbytes:.1%} of X"
        )


def grow(case, call, inputs):
    """A row for a call on each of a tiny, a usual and a ten-times tuple of arguments."""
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
    for name in ("Conjugate", "Evidence", "EM", "Variational", "Gibbs", "ARD"):
        kind = getattr(regression, f"{name}Regression")
        yield grow(f"`{kind.__name__}.fit`", kind().fit, tables)
    barred = [(X, y, None, 1 + X[:, 0] ** 2) for X, y in tables]
    yield grow("fit with error bars", SOLVERS["EM"]().fit, barred)
    repeated = [(np.column_stack([X, X[:, 0]]), y) for X, y in tables]
    yield grow("fit with a repeated column", SOLVERS["EM"]().fit, repeated)
    yield grow("`partial_fit`", SOLVERS["EM"]().partial_fit, tables)
    yield grow("`Summary.of`", regression.Summary.of, tables)


def predictions(tables):
    small, large = (regression.EvidenceRegression().fit(*each) for each in tables[:2])
    inputs = [each[:1] for each in tables]
    yield grow("`predict`", large.predict, inputs)
    yield grow("NumPy's `X @ w`, which checks nothing", lambda X: X @ large.coef_, inputs)
    yield grow("`predict` with spreads", partial(large.predict, return_std=True), inputs)
    yield grow("`predict_interval`", large.predict_interval, inputs)
    yield grow("`predict_interval` of a 100-row fit", small.predict_interval, inputs)
    few = regression.EvidenceRegression().fit(*table(15, 10))
    case = "`predict_interval` of a 15-row fit, up to 10,000 rows"
    yield grow(case, few.predict_interval, [table(rows, 10)[:1] for rows in (10, 1000, 10_000)])
    yield grow("`draw_functions`, 10 draws", partial(large.draw_functions, n=10), inputs)
    yield grow("`draw_weights`, up to 1,000,000 draws", large.draw_weights, [(n,) for n in SIZES])
    grids = [(np.geomspace(0.1, 10, size), 1.0) for size in SIZES]
    yield grow("`log_evidence`, up to 1,000,000 precisions", large.log_evidence, grids)


def bases(tables):
    curves = [(X[:, :1], np.sin(X[:, 0]) + X[:, 1]) for X, _ in tables]
    for name in ("Polynomial", "Gaussian", "Sigmoid", "Fourier"):
        basis = getattr(regression, f"{name}Basis")(9)
        yield grow(f"`{name}Basis(9)` on one column", basis.fit_transform, curves)
    cubic = regression.PartialBasis(regression.PolynomialBasis(3))
    yield grow("`PartialBasis`, a cubic in one column", cubic.fit_transform, tables)
    short = [(curves[1][0][:rows], curves[1][1][:rows]) for rows in (100, 10_000, 100_000)]
    yield grow_once("`rank_bases` on one column, up to 100,000 rows", regression.rank_bases, short)


def weights():
    """What depends on the columns alone. 316 have ten times the covariances of 100."""
    models = [(SOLVERS["EM"]().fit(*table(2 * m, m)),) for m in (5, 100, 316)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        for name, call in {
            "`fit_summary`": lambda model: SOLVERS["EM"]().fit_summary(model.summary_),
            "`covariance_`": lambda model: model.covariance_,
            "`coef_interval`": lambda model: model.coef_interval(),
            "`intercept_interval`": lambda model: model.intercept_interval(),
            "`save`, `load` and `load_metadata`": lambda model: (
                regression.save(model, path),
                regression.load(path),
                regression.load_metadata(path),
            ),
        }.items():
            yield grow(f"{name}, 5, 100 and 316 columns", call, models)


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
