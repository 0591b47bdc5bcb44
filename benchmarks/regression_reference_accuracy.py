"""Agreement of the additive estimators with lme4 and mgcv, under `prior="flat"`.

Each REML fit in `tables/reference.json` is repeated with the same basis. The figure is
the largest difference among its coefficients, its fitted values and their standard errors, as a
share of the standard error. The thin-plate and tensor-product fits use bases that are not offered.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.harness import Row
from regression import AdditiveClassifier, AdditiveRegression

#: The target, as an expression for pandas, and the terms of each reference fit.
FITS = {
    "dyestuff": ("Yield", "(1|Batch)"),
    "dyestuff2": ("Yield", "(1|Batch)"),
    "penicillin": ("diameter", "(1|plate) + (1|sample)"),
    "sleepstudy": ("Reaction", "Days + (Days||Subject)"),
    "sleepstudy_gam": ("Reaction", "Days + (Days||Subject)"),
    "sleepstudy_corr": ("Reaction", "Days + (Days|Subject)"),
    "insteval": ("y", "service + (1|s) + (1|d) + (1|dept)"),
    "mcycle": ("accel", "s(times, k=20)"),
    "co2": ("co2", "s(time, k=40) + s(phase, period=12, k=10)"),
    "airquality": ("log(Ozone)", "s(Solar.R, k=10) + s(Wind, k=10) + s(Temp, k=10)"),
    "trees": ("log(Volume)", "s(Girth, k=10) + s(Height, k=10)"),
    "pima": ("type == 'Yes'", "s(glu, k=10) + s(bmi, k=10) + s(ped, k=10) + s(age, k=10)"),
    "birthwt": ("low == 1", "smoke + ht + s(lwt, k=10) + s(age, k=10)"),
}


def difference(name: str, folder: Path) -> float:
    reference = json.loads((folder / "reference.json").read_text())["models"][name]
    table = pd.read_csv(folder / f"{reference['table']}.csv").dropna()
    if "month" in table:
        table["phase"] = table.month - 0.5  # mgcv's knots start there
    target, terms = FITS[name]
    y, rows = table.eval(target), table.iloc[reference["rows0"]]
    one_std = special.erf(0.5**0.5)
    if y.dtype == bool:
        model = AdditiveClassifier(terms, prior="flat").fit(table, y)
        low, high = special.logit(model.predict_interval(rows, one_std))
        fits, stds = (low + high) / 2, (high - low) / 2
    else:
        model = AdditiveRegression(terms, noise="gaussian", prior="flat").fit(table, y)
        fits, total = model.predict(rows, return_std=True)
        stds = np.sqrt(total**2 - model.summary().noise.scale ** 2)
    gaps = [(fits - reference["fit"]) / stds, stds / reference.get("se", stds) - 1]
    fixed = [reference["fixed"], reference["fixed_se"]]
    means, errors = (
        np.array([*each.values()] if isinstance(each, dict) else each) for each in fixed
    )
    ours = np.array(list(model.coefficients().values()))
    gaps += [(ours[:, 0] - means) / errors, ours[:, 1] / errors - 1]
    return float(np.abs(np.concatenate(gaps)).max())


def rows(data: Path | None) -> Iterator[Row]:
    for case, grouped in (("random effects", True), ("smooths", False)) if data else ():
        names = [name for name, (_, terms) in FITS.items() if ("|" in terms) == grouped]
        worst = max(difference(name, data / "tables") for name in names)
        yield Row(f"{case}, the worst of {len(names)} fits", f"{worst:.1g}")
