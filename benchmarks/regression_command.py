"""The `regression` command and its table reader.

Commands are timed from start to exit, imports included, with Python's bytecode cached. The tiny
table is the 60-row sample; the usual and ten-times ones have 100,000 and 1,000,000 rows of 20
inputs, with five decimals. The peers of `fit` and `predict` are scripts that call `pandas.read_csv`
and scikit-learn's `BayesianRidge`; the second writes a mean and a standard deviation, but no
interval. `fit` is the default additive model, which also tests for outliers and checks its
residuals. Reading alone is timed within one process, from the file to a float64 matrix. Both sides
use all cores, but pandas is told the delimiter and the decimal mark, and looks for no titles,
totals or stray cells. Memory is the command's peak.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Call, Row, duration, python, race, scaling, seconds
from regression.tables import SAMPLE, Dataset

PEER = """
import sys, pandas
from sklearn.linear_model import BayesianRidge
table = pandas.read_csv(sys.argv[1])
BayesianRidge().fit(table.iloc[:, :-1], table.iloc[:, -1])
"""
PEER_PREDICT = """
import sys, pandas
from sklearn.linear_model import BayesianRidge
table = pandas.read_csv(sys.argv[1])
X = table.iloc[:, :-1]
model = BayesianRidge().fit(X[:100], table.iloc[:100, -1])
table["prediction"], table["std"] = model.predict(X, return_std=True)
table.to_csv(sys.argv[2], index=False)
"""
PEAK = """
import atexit
from regression.cli import main
status = lambda: next(line for line in open("/proc/self/status") if "VmHWM" in line)
atexit.register(lambda: print(status().split()[1]))
main()
"""


def made_up(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    table = np.c_[X, X @ rng.normal(size=columns) + rng.normal(size=rows)].round(5)
    return pd.DataFrame(table).add_prefix("c")


def write_csv(table: pd.DataFrame, path: Path, repeats: int = 1) -> Path:
    pyarrow.csv.write_csv(pa.table(table), path)
    body = path.read_bytes().split(b"\n", 1)[1]
    with path.open("ab") as file:
        file.writelines([body] * (repeats - 1))
    return path


def process(*arguments: object) -> Call:
    return partial(python, *map(str, arguments), PYTHONDONTWRITEBYTECODE="")


def command(*arguments: object) -> Call:
    return process("-m", "regression", *arguments)


def in_turns(case: str, ours: Call, peer_name: str, peer: Call, turns: int) -> Row:
    times = [(seconds(ours, 0), seconds(peer, 0)) for _ in range(turns)]
    best, peer_best = map(min, zip(*times, strict=True))
    return race(case, best, peer_name, peer_best)


def reading(folder: Path, table: pd.DataFrame) -> Iterator[Row]:
    def against(case: str, path: Path, peer: Callable, turns: int = 8, **options: str) -> Row:
        ours, theirs = lambda: Dataset(path).load(), lambda: peer(path, **options).to_numpy(float)
        return in_turns(f"read {case}", ours, "pandas", theirs, turns)

    plain = write_csv(table, folder / "plain.csv")
    yield against("CSV, 100,000 × 21", plain, pd.read_csv)
    (path := folder / "european.csv").write_text(plain.read_text().translate({44: ";", 46: ","}))
    yield against("the same with decimal commas", path, pd.read_csv, sep=";", decimal=",")
    (path := folder / "spaced.txt").write_text(plain.read_text().replace(",", "  "))
    yield against("the same with spaces", path, pd.read_csv, sep=r"\s+")
    table.to_parquet(path := folder / "table.parquet")
    yield against("the same as Parquet", path, pd.read_parquet)
    table[:5000].to_excel(path := folder / "table.xlsx", index=False)
    yield against("xlsx, 5,000 × 21", path, pd.read_excel, 2)
    path = write_csv(made_up(500, 5000), folder / "wide.csv")
    yield against("CSV, 500 × 5,001", path, pd.read_csv, 3)


def commands(folder: Path, sizes: tuple[Path, Path, Path]) -> Iterator[Row]:
    peer, output = "pandas + BayesianRidge", folder / "out.csv"
    models = {path: folder / f"{path.stem}.npz" for path in sizes}
    yield scaling("`fit`", *(command("fit", path, "-o", models[path]) for path in sizes))
    for case, path in (("100,000", sizes[1]), ("1,000,000", sizes[2])):
        theirs = process("-c", PEER, path)
        yield in_turns(f"`fit`, {case} rows", command("fit", path), peer, theirs, 3)
    yield scaling("`fit -m evidence`", *(command("fit", path, "-m", "evidence") for path in sizes))
    smooths = ("--terms", "s(c0) + s(c1) + .")
    for case, options in (
        ("two smooths", smooths),
        ("`-b auto` on 3 inputs", ("-b", "auto", "-c", "1,2,3")),
    ):
        taken = seconds(command("fit", sizes[1], *options), 0)
        yield Row(f"`fit`, 100,000 rows, {case}", duration(taken))
    yield scaling("`compare`", *(command("compare", path) for path in sizes))
    predictions = [command("predict", models[path], path, "-o", output) for path in sizes]
    yield scaling("`predict`", *predictions)
    theirs = process("-c", PEER_PREDICT, sizes[1], output)
    yield in_turns("`predict`, 100,000 rows", predictions[1], peer, theirs, 2)
    yield Row("`demo`, all of them", duration(seconds(command("demo", "-o", folder), 0)))
    yield Row("`--help`", duration(seconds(command("--help"))))


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), made_up(100_000, 20)
        yield from reading(folder, table)
        usual, tenfold = (write_csv(table, folder / f"{n}.csv", n) for n in (1, 10))
        sizes = (SAMPLE, usual, tenfold)
        yield scaling("`Dataset.load`", *(lambda p=path: Dataset(p).load() for path in sizes))
        yield from commands(folder, sizes)
        if sys.platform == "linux":
            for path in (usual, tenfold, write_csv(table, folder / "50.csv", 50)):
                peak = int(python("-c", PEAK, "fit", str(path)).split()[-1]) / 1000
                size = path.stat().st_size / 1e6
                yield Row(f"memory of `fit`, {size:.0f} MB file", f"{peak:.0f} MB")
