"""What each special case of the additive model earns, on real tables that it was not written for.

The score is the mean log density of held-out rows under the automatic model, and higher is better.
Each table is split into halves three times, with at most 300 rows in each. A row says how the
training half was changed, if at all, and gives the mean gain over the same fit without the special
case, with the range over the tables. The tables are airquality, birthwt, diamonds, dnase, engel,
radon and toothgrowth from R, diabetes and wine from scikit-learn, and UCI's concrete and yacht,
which were in view when the automatic model was designed.
"""

import functools
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.harness import Row
from regression import AdditiveRegression

#: Each table's target, and the columns that repeat it or another input.
TARGETS = {
    "airquality": ["Ozone"],
    "birthwt": ["bwt", "low"],
    "diamonds": ["price"],
    "dnase": ["density"],
    "engel": ["foodexp"],
    "radon": ["log.radon", "county"],
    "toothgrowth": ["len"],
    "uci/concrete": ["y"],
    "uci/yacht": ["y"],
}


def tables(folder):
    for name, (target, *others) in TARGETS.items():
        table = pd.read_csv(folder / f"{name}.csv").dropna().filter(regex="^(?!rownames|test)")
        yield table.drop(columns=[target, *others]), table[target].to_numpy(float)
    wine, diabetes = datasets.load_wine(as_frame=True).data, datasets.load_diabetes(as_frame=True)
    yield wine.iloc[:, 1:], wine.alcohol.to_numpy()
    yield diabetes.data, diabetes.target.to_numpy()


def unchanged(X, y, new):
    return X, y, new


def few_rows(X, y, new):
    return X[:30], y[:30], new


def mistyped_target(X, y, new):
    return X, np.append(1000 * np.abs(y).max(), y[1:]), new


def mistyped_input(X, y, new):
    name = X.select_dtypes("number").corrwith(pd.Series(y, X.index)).abs().idxmax()
    return X.assign(**{name: np.append(1000.0 * X[name].abs().max(), X[name][1:])}), y, new


def many_ties(X, y, new):
    floor = np.quantile(y, 0.4)
    return X, y.clip(floor), new[new > floor]


def pasted_twice(X, y, new):
    return pd.concat([X, X]), np.tile(y, 2), new


CHANGES = {
    unchanged: "",
    few_rows: ", 30 rows",
    mistyped_target: ", one target mistyped",
    mistyped_input: ", the strongest input mistyped once",
    many_ties: ", 40% of targets at a detection limit, scored above it",
    pasted_twice: ", table pasted twice",
}
#: The special case, the change that calls for it, and the attribute and value that switch it off.
CASES = (
    ("logs of skewed inputs", unchanged, "additive.automatic._WIDE_RATIO", np.inf),
    ("curves expected straight", unchanged, "additive.problem.Settings.automatic", lambda s, _: s),
    ("slopes share a precision", few_rows, "additive.automatic._ROWS_A_SLOPE", 1),
    (
        "remote targets make no choice",
        mistyped_target,
        "additive.building.Builder._usual",
        lambda _, r: r,
    ),
    ("knots stop short of remote values", mistyped_input, "terms.variables._REMOTE", 1e9),
    ("ties have a least error", many_ties, "noise.ties.least_squared_errors", lambda *_: 0.0),
    ("copies count once", pasted_twice, "reduction.duplicates._ROWS_A_WEIGHT", -1),
)


def score(kind, X, y, change, seed):
    order = np.random.default_rng(seed).permutation(len(y))[:600]
    train, test = np.array_split(order, 2)
    inputs, target, kept = change(X.iloc[train], y[train], pd.Series(y[test], test))
    new = X.iloc[kept.index]
    seen = np.ones(len(new), bool)  # A label that training did not see has no prediction.
    for name in X.select_dtypes(exclude="number"):
        seen &= new[name].isin(inputs[name]).to_numpy()
    model = kind().fit(inputs, target)
    return model.log_density(new[seen], kept[seen]).mean(), model.summary().target == "y"


def scores(kind, sets, change):
    """By table and split: the log density, and whether the target kept its own scale."""
    found = [[score(kind, *each, change, seed) for seed in range(3)] for each in sets]
    return np.moveaxis(found, -1, 0)


def gain(case, ours, without):
    gains = (ours[0] - without[0]).mean(axis=1)
    return Row(case, f"{gains.mean():+.3f} ({gains.min():+.2f} to {gains.max():+.2f})")


def identifier_row(sets, is_sorted):
    """What numbering the rows does to the strongest input's slope, if the numbers are an input."""
    shifts = []
    widths = []
    for X, y in sets:
        numbers = X.select_dtypes("number")
        strongest = numbers.corrwith(pd.Series(y, X.index)).abs().idxmax()
        X = X.rename(columns={strongest: "strongest"})
        order = X.strongest.to_numpy().argsort(kind="stable") if is_sorted else np.arange(len(y))
        plain, numbered = (
            AdditiveRegression(".").fit(table, y[order]).coefficients()["strongest"]
            for table in (X.iloc[order], X.iloc[order].assign(number=np.arange(len(y))))
        )
        shifts.append(abs(numbered.mean - plain.mean) / plain.std)
        widths.append(numbered.std / plain.std)
    rows_are = "sorted by the strongest input" if is_sorted else "in the file's order"
    return Row(
        f"the command leaves out an ID column, rows {rows_are}",
        "",
        f"as an input, it moves the strongest slope by {np.median(shifts):.1f} standard deviations "
        f"and widens its interval {np.median(widths):.1f} times (medians)",
    )


def rows(data: Path | None) -> Iterator[Row]:
    if data is None:
        return
    warnings.simplefilter("ignore")
    sets = list(tables(data / "tables"))
    ours = functools.cache(lambda change: scores(AdditiveRegression, sets, change))
    for case, change, name, value in CASES:
        with patch(f"regression.{name}", value):
            without = scores(AdditiveRegression, sets, change)
        yield gain(case + CHANGES[change], ours(change), without)
        if change is mistyped_target:
            first, second = (
                (each[1] != ours(unchanged)[1]).sum() for each in (ours(change), without)
            )
            case = "fits in which that error changes whether the target's log is taken"
            yield Row(case, f"{first} of {without[1].size}", f"without the rule {second}")
    slopes = functools.partial(AdditiveRegression, ".", noise="robust")
    with patch("regression.additive.reweighting._FAR", 1e30):
        without = scores(slopes, sets, mistyped_input)
    case = "far rows start with low weights, slopes only" + CHANGES[mistyped_input]
    yield gain(case, scores(slopes, sets, mistyped_input), without)
    yield from (identifier_row(sets, is_sorted) for is_sorted in (False, True))
