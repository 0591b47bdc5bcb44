"""Teaching demos. Each is a module of this package with one function, `demo`."""

import importlib
from typing import TYPE_CHECKING

from mrf.plumbing.figures import load_matplotlib

if TYPE_CHECKING:
    from regression.demos.slide import Demo

TOPICS = {
    "coin": "from prior to posterior, with right and wrong priors",
    "line": "learning a straight line point by point",
    "bands": "predictive bands as the data grow",
    "bases": "basis functions, eigenvalues and the effective number of parameters",
    "occam": "the evidence as Occam's razor",
    "surface": "three solvers' paths over the evidence",
    "sampling": "variational Bayes and Gibbs against the exact posterior",
    "logistic": "Laplace's approximation and the variational bound against the exact posterior",
    "dual": "the primal and dual forms, and a kernel",
    "sparsity": "relevance vectors beside a Gaussian process",
    "conditioning": "conditioning a two-dimensional Gaussian",
}


def run(name: str) -> "Demo":
    """Run one of the `TOPICS`, and return its figure, its numbers and its lesson.

    Parameters
    ----------
    name : str
        A key of `TOPICS`.

    Returns
    -------
    figure : matplotlib Figure
    numbers : dict of str to float
    lesson : str

    Examples
    --------
    >>> from regression import demos
    >>> round(float(demos.run("conditioning").numbers["std of y given x"]), 2)
    0.6
    """
    if name not in TOPICS:
        raise ValueError(f"there is no demo {name!r}; choose from {', '.join(TOPICS)}")
    load_matplotlib()
    from matplotlib import rc_context

    from regression.demos.slide import STYLE

    with rc_context(STYLE):
        return importlib.import_module(f"regression.demos.{name}").demo()
