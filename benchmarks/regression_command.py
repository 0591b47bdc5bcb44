"""The `regression` command and its table reader.

Commands are timed from start to exit, imports included, with Python's bytecode cached. Three times
are for 100, 100,000 and 1,000,000 rows of 20 inputs, with five decimals. The peers of `fit` and
`predict` are scripts that call `pandas.read_csv` and scikit-learn's `BayesianRidge`; the second
writes a mean and a standard deviation, but no interval. Our default `fit` also tests for outliers
and checks its residuals. `-m` and `compare` import scikit-learn, which is most of their time on a
small table. Reading alone is timed within one process, from the file to a float64 matrix. Both
sides use all cores, but pandas looks for no titles, totals or stray cells. Memory is the peak.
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

from benchmarks.harness import Call, Row, duration, growth, python, race, seconds
from regression.tables import Dataset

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
    table.to_parquet(path := folder / "table.parquet")
    yield against("the same as Parquet", path, pd.read_parquet)
    table[:5000].to_excel(path := folder / "table.xlsx", index=False)
    yield against("xlsx, 5,000 × 21", path, pd.read_excel, 2)
    path = write_csv(made_up(500, 5000), folder / "wide.csv")
    yield against("CSV, 500 × 5,001", path, pd.read_csv, 3)


def sized(case: str, calls: list[Call]) -> Row:
    """The best of two runs on each of the three tables."""
    return growth(case, *(seconds(call, 1e-9) for call in calls))


def commands(folder: Path, sizes: list[Path]) -> Iterator[Row]:
    peer, model, output = "pandas + BayesianRidge", folder / "model.npz", folder / "out.csv"
    yield sized("`fit`", [command("fit", path, "-o", model) for path in sizes])
    for case, path in (("100,000", sizes[1]), ("1,000,000", sizes[2])):
        theirs = process("-c", PEER, path)
        yield in_turns(f"`fit`, {case} rows", command("fit", path), peer, theirs, 2)
    predictions = [command("predict", model, path, "-o", output) for path in sizes]
    yield sized("`predict`", predictions)
    theirs = process("-c", PEER_PREDICT, sizes[1], output)
    yield in_turns("`predict`, 100,000 rows", predictions[1], peer, theirs, 2)
    for case, name, *options in (
        ("`fit --terms`, two smooths", "fit", "--terms", "s(c0) + s(c1) + ."),
        ("`fit -b auto`, 3 inputs", "fit", "-b", "auto", "-c", "1,2,3"),
        ("`fit -m evidence`", "fit", "-m", "evidence"),
        ("`compare`", "compare"),
    ):
        yield growth(case, *(seconds(command(name, path, *options), 0) for path in sizes))
    yield Row("`demo`, all of them", duration(seconds(command("demo", "-o", folder), 0)))


def write_sizes(table: pd.DataFrame, folder: Path) -> list[Path]:
    tiny = write_csv(table[:100], folder / "tiny.csv")
    return [tiny, *(write_csv(table, folder / f"{n}.csv", n) for n in (1, 10))]


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), made_up(100_000, 20)
        yield from reading(folder, table)
        sizes = write_sizes(table, folder)
        yield from commands(folder, sizes)
        if sys.platform == "linux":
            paths = [*sizes[1:], write_csv(table, folder / "30.csv", 30)]
            for options in ([], ["-m", "evidence"]):
                lines = (python("-c", PEAK, "fit", str(path), *options) for path in paths)
                peaks = " / ".join(f"{int(each.split()[-1]) / 1000:.0f}" for each in lines)
                case = f"memory of `{' '.join(['fit', *options])}`, 0.1, 1 and 3 million rows"
                yield Row(case, f"{peaks} MB")
        labelled = write_sizes(table.assign(c20=np.where(table.c20 > 0, "yes", "no")), folder)
        yield growth("`fit`, two labels", *(seconds(command("fit", each), 0) for each in labelled))
