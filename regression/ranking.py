"""Bayesian comparison of bases (PRML 3.4)."""

import math
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import check_array

from regression.basis import Basis, FourierBasis, GaussianBasis, PolynomialBasis, SigmoidBasis
from regression.estimators.evidence import EvidenceRegression
from regression.estimators.linear import LinearRegressor
from regression.pipelines import pipeline


class Candidate(NamedTuple):
    """A fitted basis, its log evidence or ELBO, its posterior probability and its pipeline."""

    basis: Basis
    score: float
    probability: float
    model: Any


class Ranking(tuple[Candidate, ...]):
    """Candidates from the most probable to the least. It prints as a table."""

    def __repr__(self) -> str:
        names = [type(each.basis).__name__ + _options(each.basis) for each in self]
        width = max(map(len, names))
        lines = [
            f"{name:{width}} {each.score:12.2f} {each.probability:12.3f}"
            for name, each in zip(names, self, strict=True)
        ]
        return "\n".join([f"{'basis':{width}} {'score':>12} {'probability':>12}", *lines])


def _options(basis: Any) -> str:
    """The size, which scikit-learn's repr hides at its default, and any other changed option."""
    if not isinstance(basis, Basis):
        return ""
    options, defaults = basis.get_params(), type(basis)().get_params()
    size = options.pop("degree" if "degree" in options else "n")
    changed = [f"{name}={value}" for name, value in options.items() if value != defaults[name]]
    return f"({', '.join([str(size), *changed])})"


def default_bases(rows: int, columns: int) -> list[Basis]:
    """A straight line, and bases of each kind with fewer functions than there are rows."""
    most = min(rows - 2, 300)
    bases: list[Basis] = [PolynomialBasis(1)]
    bases += [PolynomialBasis(d) for d in range(2, 10) if math.comb(columns + d, d) - 1 <= most]
    sizes = (4, 6, 9, 14, 20, 30, 50, 100, 200) if columns == 1 else (10, 30, 100, 300)
    bases += [GaussianBasis(n) for n in sizes if n <= most]
    bases += [SigmoidBasis(n) for n in (4, 8, 16, 32) if n * columns <= most]
    return bases + [FourierBasis(n) for n in (1, 2, 4, 8, 16) if 2 * n * columns <= most]


def rank_bases(
    X: ArrayLike,
    y: ArrayLike,
    bases: Iterable[Basis] | None = None,
    estimator: LinearRegressor | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    y_std: ArrayLike | None = None,
) -> Ranking:
    """Fit each basis, and rank them by evidence, taking all as equally probable beforehand.

    Parameters
    ----------
    X, y, sample_weight, y_std
        As in the estimators' ``fit``.
    bases : iterable of transformers, optional
        By default, polynomial, Gaussian, sigmoid and Fourier bases of sizes that suit the table.
    estimator : linear estimator, optional
        `EvidenceRegression` by default. `VariationalRegression` ranks by the ELBO.

    Returns
    -------
    Ranking
        A tuple of ``Candidate(basis, score, probability, model)``, best first. Only the best
        one's warnings are raised.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import PolynomialBasis, rank_bases
    >>> x = np.linspace(-1, 1, 40)
    >>> y = x**3 - x + np.random.default_rng(0).normal(0, 0.05, 40)
    >>> rank_bases(x[:, None], y, [PolynomialBasis(degree) for degree in range(8)])[0].basis.degree
    3
    """
    bases = default_bases(*check_array(X).shape) if bases is None else list(bases)
    if not bases:
        raise ValueError("there are no bases to rank")
    models, scores, raised = [], [], []
    for basis in bases:
        basis = clone(basis)
        model = EvidenceRegression() if estimator is None else clone(estimator)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(basis.fit_transform(X), y, sample_weight, y_std)
        models.append(pipeline([("basis", basis), ("estimator", model)]))
        scores.append(getattr(model, "elbo_", model.log_evidence_))
        raised.append(caught)
    if not np.isfinite(scores).all():
        raise ValueError("least squares has no evidence to rank by; use a proper prior")
    order, probabilities = np.argsort(np.negative(scores), kind="stable"), special.softmax(scores)
    for warning in raised[order[0]]:
        warnings.warn(warning.message, stacklevel=2)
    return Ranking(
        Candidate(models[i][0], scores[i], float(probabilities[i]), models[i]) for i in order
    )
