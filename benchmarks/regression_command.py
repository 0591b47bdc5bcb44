"""The `regression` command and its table reader.

Commands are timed from start to exit, imports included. The tiny table is the 60-row sample; the
usual and ten-times ones have 100,000 and 1,000,000 rows of 20 inputs, with five decimals. The peer
of `fit` is a script that calls `pandas.read_csv` and scikit-learn's `BayesianRidge`. Reading alone
is timed within one process, from the file to a float64 matrix. Memory is the command's peak.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Row, duration, growth, python, race, seconds
from regression.tables import SAMPLE, Dataset

PEER = """
import sys, pandas
from sklearn.linear_model import BayesianRidge
table = pandas.read_csv(sys.argv[1])
BayesianRidge().fit(table.iloc[:, :-1], table.iloc[:, -1])
"""
PEAK = """
import sys
from regression.cli import main
main(sys.argv[1:], standalone_mode=False)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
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


def command(*arguments: object) -> float:
    return seconds(partial(python, "-m", "regression", *map(str, arguments)))


def reading(folder: Path, table: pd.DataFrame) -> Iterator[Row]:
    def against(case: str, path: Path, peer: object, **options: str) -> Row:
        ours = seconds(lambda: Dataset(path).load())
        theirs = seconds(lambda: peer(path, **options).to_numpy(float))
        return race(f"read {case}", ours, "pandas", theirs)

    plain = write_csv(table, folder / "plain.csv")
    yield against("CSV, 100,000 × 21", plain, pd.read_csv)
    (path := folder / "european.csv").write_text(plain.read_text().translate({44: ";", 46: ","}))
    yield against("the same with decimal commas", path, pd.read_csv, sep=";", decimal=",")
    (path := folder / "spaced.txt").write_text(plain.read_text().replace(",", "  "))
    yield against("the same with spaces", path, pd.read_csv, sep=r"\s+")
    table.to_parquet(path := folder / "table.parquet")
    yield against("the same as Parquet", path, pd.read_parquet)
    table[:5000].to_excel(path := folder / "table.xlsx", index=False)
    yield against("xlsx, 5,000 × 21", path, pd.read_excel)
    path = write_csv(made_up(500, 5000), folder / "wide.csv")
    yield against("CSV, 500 × 5,001", path, pd.read_csv)


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), made_up(100_000, 20)
        yield from reading(folder, table)
        usual, tenfold = (write_csv(table, folder / f"{n}.csv", n) for n in (1, 10))
        sizes = (SAMPLE, usual, tenfold)
        models = [folder / f"{path.stem}.npz" for path in sizes]
        fits = [
            command("fit", path, "-o", model) for path, model in zip(sizes, models, strict=True)
        ]
        yield growth("`fit`", *fits)
        peer = seconds(partial(python, "-c", PEER, str(tenfold)))
        yield race("`fit`, 1,000,000 rows", fits[-1], "pandas + BayesianRidge", peer)
        yield growth("`fit --basis auto`", *(command("fit", path, "-b", "auto") for path in sizes))
        yield growth("`compare`", *(command("compare", path) for path in sizes))
        pairs, output = zip(models, sizes, strict=True), folder / "out.csv"
        yield growth("`predict`", *(command("predict", *pair, "-o", output) for pair in pairs))
        yield Row("`demo`, all nine", duration(command("demo", "-o", folder)))
        yield Row("`--help`", duration(command("--help")))
        if sys.platform == "linux":
            for path in (usual, tenfold, write_csv(table, folder / "50.csv", 50)):
                peak = int(python("-c", PEAK, "fit", str(path)).split()[-1]) / 1000
                yield Row(
                    f"memory of `fit`, {path.stat().st_size / 1e6:.0f} MB file", f"{peak:.0f} MB"
                )
