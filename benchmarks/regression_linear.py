"""Linear regression with default settings, on standard normal X and weights with unit noise.

The floor is NumPy's Gram product of the smaller side and its `eigh`. Times are the best of repeated
calls on all cores; a peer that takes seconds runs once. mlpack runs in a process of its own, with
its AVX-512 kernels switched on. Rows with three times are for 100, 100,000 and
1,000,000 rows of 10 columns, unless they say otherwise.
"""

import ast
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.linear_model import BayesianRidge

import regression
from benchmarks.harness import Row, duration, growth, python, race, seconds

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


def time_mlpack(rows, columns, center):
    import mlpack

    X, y = table(rows, columns)
    return rested(lambda: mlpack.BayesianLinearRegression(center=center).fit(X, y))


def apart(function, *arguments):
    """Call a peer in its own process. Its old OpenBLAS must be told that there is AVX-512."""
    import cpuinfo

    wide = {"OPENBLAS_CORETYPE": "SkylakeX"} if "avx512f" in cpuinfo.get_cpu_info()["flags"] else {}
    name = function.__name__
    code = f"from {function.__module__} import {name}; print({name}(*{arguments}))"
    return ast.literal_eval(python("-c", code, **wide))


def races(rows, columns):
    (X, y), size = table(rows, columns), f"{rows:,} × {columns:,}"
    ours = {name: rested(lambda k=kind: k().fit(X, y), 0.5) for name, kind in SOLVERS.items()}
    floor = rested(lambda: np.linalg.eigh(X.T @ X if rows > columns else X @ X.T), 0.5)
    peer = rested(lambda: BayesianRidge().fit(X, y))
    for name, taken in ours.items():
        yield race(f"{name} fit, {size}", taken, "BayesianRidge", peer)
    if rows == 100:
        return
    name, slowest = max(ours.items(), key=lambda each: each[1])
    case = f"slowest of those, {size}"
    yield Row(case, duration(slowest), f"floor {duration(floor)}", f"{slowest / floor:.2f}x floor")
    if rows > columns:
        if find_spec("mlpack"):
            for peer_name, center in (("mlpack", True), ("mlpack with no intercept", False)):
                yield race(case, slowest, peer_name, apart(time_mlpack, rows, columns, center))
        tracemalloc.start()
        SOLVERS[name]().fit(X, y)
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(
            f"extra memory, {size}", f"{extra / 1e6:.1f} MB", "", f"{extra / X.nbytes:.1%} of X"
        )


def widths():
    tables = [table(rows, 10) for rows in SIZES]
    small = regression.EvidenceRegression().fit(*tables[0])
    large = regression.EvidenceRegression().fit(*tables[1])

    def grow(case, call, inputs=tables):
        call(*inputs[-1])  # imports, and the first touch of the memory
        return growth(case, *(seconds(lambda each=each: call(*each), 0.1) for each in inputs))

    for name in ("Conjugate", "Evidence", "EM", "Variational", "Gibbs", "ARD"):
        kind = getattr(regression, f"{name}Regression")
        yield grow(f"`{kind.__name__}.fit`", lambda X, y, kind=kind: kind().fit(X, y))
    yield grow(
        "fit with error bars", lambda X, y: SOLVERS["EM"]().fit(X, y, y_std=1 + X[:, 0] ** 2)
    )
    repeated = [(np.column_stack([X, X[:, 0]]), y) for X, y in tables]
    yield grow("fit with a repeated column", SOLVERS["EM"]().fit, repeated)
    yield grow("`partial_fit`", SOLVERS["EM"]().partial_fit)
    yield grow("`predict`", lambda X, y: large.predict(X))
    yield grow("`predict` with spreads", lambda X, y: large.predict(X, return_std=True))
    yield grow("`predict_interval`", lambda X, y: large.predict_interval(X))
    fewer = [table(rows, 10) for rows in (100, 10_000, 100_000)]
    case = "`predict_interval` of a 100-row fit, up to 100,000 rows"
    yield grow(case, lambda X, y: small.predict_interval(X), fewer)
    yield grow("`draw_functions`, 10 draws", lambda X, y: large.draw_functions(X, 10))
    curves = [(X[:, :1], np.sin(X[:, 0]) + X[:, 1]) for X, _ in tables]
    for name in ("Polynomial", "Gaussian", "Sigmoid", "Fourier"):
        basis = getattr(regression, f"{name}Basis")(9)
        yield grow(f"`{name}Basis(9)` on one column", basis.fit_transform, curves)
    short = [(X[:, :1], np.sin(X[:, 0]) + X[:, 1]) for X, _ in fewer]
    yield grow("`rank_bases` on one column, up to 100,000 rows", regression.rank_bases, short)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        models = [(SOLVERS["EM"]().fit(*table(2 * m, m)),) for m in (5, 100, 316)]
        case = "`save` and `load`, 5, 100 and 316 columns"
        yield grow(case, lambda m: (regression.save(m, path), regression.load(path)), models)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore", regression.NoiseWarning)
    for shape in ((100, 10), (1_000_000, 50), (100_000, 500), (500, 5000)):
        yield from races(*shape)
    yield from widths()
