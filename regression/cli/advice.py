"""What the library says in Python's terms, put as the command's options and row numbers."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from regression.cli.choice import Choice


@contextmanager
def file_rows(numbers: np.ndarray) -> Iterator[None]:
    """Give an additive model's errors the file's row numbers, where it counts from 0."""
    try:
        yield
    except ValueError as error:
        place = r"\b(in|but) row (\d+)(?=, which| holds)"
        message = re.sub(place, lambda at: f"{at[1]} row {numbers[int(at[2])]}", str(error))
        raise ValueError(message) from error


def advise(kind: str, sentence: str, choice: Choice, report: dict[str, Any]) -> str:
    """A finding, with the option that addresses it in place of the library's advice."""
    finding, _, remedy = sentence.removesuffix(".").rpartition("; try ")
    textbook = choice.method != "additive"
    linear = choice.terms is None and (textbook or choice.basis.family == "none")
    if kind == "collinearity":
        return f"{finding}; leave one out with --exclude."
    if kind == "uneven noise":
        # Varying noise alone is Gaussian, so it would let the outliers pull the fit.
        robust = choice.method == "additive" and linear and report["outliers"]
        remedy = "--noise auto" if robust else "--noise varying"
    elif kind == "skew":
        remedy = remedy.replace('noise="gaussian"', "--noise gaussian")
        remedy += ", as with --log-target" * ("scale" in remedy and not report["log_target"])
    elif kind != "curvature":
        remedy = remedy.replace(", or (1|", " in --terms, or (1|")
    elif not remedy.startswith("s("):  # along the fitted value, so no one input is to blame
        may_log = not (report.get("classes") or report.get("log_target"))
        remedies = ["-b auto"] * linear + ["--log-target"] * may_log
        remedy = ", or ".join([*remedies, "an interaction a:b in --terms"])
    elif linear:
        # A shell would run what stands in backticks within double quotes.
        terms = shlex.quote(f"{remedy} + .") if "`" in remedy else f'"{remedy} + ."'
        remedy = f"-b auto or --terms {terms}"
    else:
        remedy += " in --terms"
    return f"{finding}; try {remedy}{', with the default model' * textbook}."
