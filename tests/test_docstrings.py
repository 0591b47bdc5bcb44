"""Every public name of both packages has a complete docstring in NumPy style."""

import inspect
import re

import pytest

import mrf
import regression

# The names in these modules are published methods or models, so they must give their source.
PUBLISHED = ("mrf.inference.", "mrf.models", "mrf.textbook.", "regression.estimators.")
NOT_PUBLISHED = {"mrf.AnnealedResult", "mrf.textbook.Graph"}
# These fall short. Complete one and take it off the list; add none.
INCOMPLETE = {
    *("mrf.Binarized", "mrf.JobResult"),
    *("regression.DuplicateRowsWarning", "regression.NoiseWarning"),
}


def public_names(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_names(value) if hasattr(value, "__all__") else ()
        elif callable(value):
            yield f"{module.__name__}.{name}", value


def sections(docstring):
    _, *parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def undocumented(function):
    """The parameters and the return value that a function's docstring leaves out."""
    found = sections(function.__doc__)
    signature = inspect.signature(function)
    named = re.findall(
        r"\w+", " ".join(re.findall(r"(?m)^[^\s:][^:\n]*", found.get("Parameters", "")))
    )
    missing = [f"parameter {p}" for p in signature.parameters if p not in (*named, "self", "cls")]
    if signature.return_annotation not in (None, "None") and not {"Returns", "Yields"} & set(found):
        missing.append("Returns")
    return missing


def omissions(name, value):
    found = sections(value.__doc__)
    missing = [] if ">>>" in found.get("Examples", "") else ["Examples"]
    if inspect.isclass(value) and issubclass(value, Exception):
        return missing
    if value.__module__.startswith(PUBLISHED) and name not in NOT_PUBLISHED:
        missing += [] if "References" in found else ["References"]
    if not inspect.isclass(value):
        return missing + undocumented(value)
    if not {"Parameters", "Attributes"} & set(found):
        missing.append("Parameters or Attributes")
    return missing


NAMES = dict([*public_names(mrf), *public_names(regression)])


@pytest.mark.parametrize("name", NAMES)
def test_a_public_docstring_is_complete(name):
    missing = omissions(name, NAMES[name])
    if missing and name in INCOMPLETE:
        pytest.xfail(f"it lacks {', '.join(missing)}")
    assert missing == []


def test_the_check_finds_what_is_left_out():
    def half(first, second) -> int:
        """A summary.

        Parameters
        ----------
        first : int
            Comes before second.
        """

    assert omissions("half", half) == ["Examples", "parameter second", "Returns"]
