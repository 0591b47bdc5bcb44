"""What the library says in Python's terms, put as the command's options and row numbers."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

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


def advise(kind: str, sentence: str, choice: Choice, classifies: bool) -> str:
    """A finding, with the option that addresses it in place of the library's advice."""
    finding, _, remedy = sentence.rpartition("; try ")
    textbook = choice.method != "additive"
    automatic = not textbook and choice.terms is None and choice.basis.family == "auto"
    term = re.match(r"(s|gp)\((?!\.\.\.).*\)(?=\.$|, or)", remedy)
    if kind == "uneven noise":
        remedy = "--noise varying" + " with the default model" * textbook
    elif term and choice.terms is None and not automatic and kind == "curvature":
        # A shell would run what stands in backticks within double quotes.
        terms = shlex.quote(f"{term[0]} + .") if "`" in term[0] else f'"{term[0]} + ."'
        remedy = f"-b auto or --terms {terms}" + " with the default model" * textbook
    elif term and kind == "curvature":
        remedy = f"{term[0]} in --terms"
    elif kind == "curvature":
        remedies = ["-b auto" + " with the default model" * textbook] * (not automatic)
        remedies += ["--log-target"] * (not classifies and not textbook)
        remedy = ", ".join(remedies) + " or " * bool(remedies) + "an interaction a:b in --terms"
    else:
        time = term[0] if term else "gp(time)"
        remedy = f"{time} in --terms, or (1|group) for rows that belong together"
    return f"{finding}; try {remedy}."
