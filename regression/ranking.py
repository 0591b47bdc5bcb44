"""Bayesian comparison of bases (PRML 3.4)."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import check_array

from regression.basis import (
    Basis,
    FourierBasis,
    GaussianBasis,
    PartialBasis,
    PolynomialBasis,
    SigmoidBasis,
    WithInputs,
)
from regression.estimators.evidence import EvidenceRegression
from regression.estimators.extrapolating import ExtrapolatingRegression
from regression.estimators.linear import LinearRegressor
from regression.extrapolation import Extrapolation, extrapolation_of
from regression.pipelines import pipeline
from regression.warnings import DuplicateRowsWarning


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
        one's warnings are raised. Each ``model`` is a pipeline of two steps. Its intervals widen
        beyond the range of X, unless its basis has a given period or is from another package.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, sections 3.4 and 3.5.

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
    fits = [_Fit(clone(basis), estimator, X, y, sample_weight, y_std) for basis in bases]
    # Evidences compare only on the same observations, and the largest basis counts the fewest.
    strictest = min(fits, key=lambda fit: fit.estimator.n_observations_)
    for fit in fits:
        fit.count_as(strictest)
    scores = [getattr(fit.estimator, "elbo_", fit.estimator.log_evidence_) for fit in fits]
    if not np.isfinite(scores).all():
        raise ValueError("least squares has no evidence to rank by; use a proper prior")
    order = np.argsort(np.negative(scores), kind="stable")
    probabilities = special.softmax(scores).tolist()
    for warning in fits[order[0]].warnings:
        warnings.warn(warning, stacklevel=2)
    extrapolation = functools.cache(lambda: extrapolation_of(X, y, sample_weight, y_std))
    models = [widening_pipeline(fit.basis, fit.estimator, extrapolation) for fit in fits]
    return Ranking(Candidate(fits[i].basis, scores[i], probabilities[i], models[i]) for i in order)


class _Fit:
    """A basis and an estimator, fitted, with the warnings of the fit held back."""

    def __init__(self, basis: Any, estimator: Any, X: ArrayLike, *targets: Any) -> None:
        self.basis = basis
        self.estimator = EvidenceRegression() if estimator is None else clone(estimator)
        self.warnings = _caught(lambda: self.estimator.fit(basis.fit_transform(X), *targets))

    def count_as(self, other: "_Fit") -> None:
        """Fit again, if `other` counts duplicate rows as fewer observations."""
        count = other.estimator.n_observations_
        if count < self.estimator.n_observations_ * (1 - 1e-9):
            summary = self.estimator.summary_.with_count(count)
            self.warnings = [w for w in other.warnings if isinstance(w, DuplicateRowsWarning)]
            self.warnings += _caught(lambda: self.estimator.fit_summary(summary))


def widening_pipeline(basis: Any, fitted: Any, extrapolation: Callable[[], Extrapolation]) -> Any:
    """A fitted basis and estimator as one model, whose intervals widen beyond the data."""
    inner = basis.basis if isinstance(basis, PartialBasis) else basis
    # A given period says how the function goes on, and a foreign transformer may take text.
    if not isinstance(inner, Basis) or getattr(inner, "period", None):
        return pipeline([("basis", basis), ("estimator", fitted)])
    first = WithInputs(clone(basis))
    first.basis_ = basis
    last = ExtrapolatingRegression(clone(fitted), basis.n_features_in_)
    last.wrap(fitted, extrapolation())
    return pipeline([("basis", first), ("estimator", last)])


def _caught(call: Callable[[], object]) -> list[Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [each.message for each in caught]
