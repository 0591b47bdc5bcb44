"""Closed-form updates that return frozen ``scipy.stats`` distributions (PRML 2.1 and 2.3)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from regression.checks import Array, check_finite, covariance_root, positive_pair, whole


def beta_bernoulli(tosses: ArrayLike, prior: tuple[float, float] = (1, 1)) -> Any:
    """The posterior Beta(a + heads, b + tails) of a coin's bias, PRML (2.18).

    Parameters
    ----------
    tosses : array-like of 0 and 1
    prior : (a, b)
        Of the Beta prior. A posterior's ``args`` can serve as the next prior.

    Returns
    -------
    frozen scipy.stats.beta

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 2.1.1.

    Examples
    --------
    >>> from regression import beta_bernoulli
    >>> float(beta_bernoulli([1, 1, 0]).mean())
    0.6
    """
    (a, b), outcomes = positive_pair("prior", prior), np.asarray(tosses)
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("tosses must all be 0 or 1")
    heads = int(np.count_nonzero(outcomes))
    return stats.beta(a + heads, b + (outcomes.size - heads))


def beta_bernoulli_log_evidence(tosses: ArrayLike, prior: tuple[float, float] = (1, 1)) -> float:
    """ln p of this very sequence of tosses: ln B(a + heads, b + tails) − ln B(a, b).

    Parameters
    ----------
    tosses : array-like of 0 and 1
    prior : (a, b)
        Of the Beta prior.

    Returns
    -------
    float

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 2.1.1.

    Examples
    --------
    >>> import math
    >>> from regression import beta_bernoulli_log_evidence
    >>> round(1 / math.exp(beta_bernoulli_log_evidence([1, 1, 0])))
    12
    """
    return float(special.betaln(*beta_bernoulli(tosses, prior).args) - special.betaln(*prior))


def gaussian_marginal(mean: ArrayLike, covariance: ArrayLike, keep: Sequence[int]) -> Any:
    """The ``multivariate_normal`` of the variables `keep`, in that order, PRML (2.98).

    Parameters
    ----------
    mean : array-like of shape (variables,)
    covariance : array-like of shape (variables, variables)
        Together these give the joint Gaussian.
    keep : sequence of int
        The positions of the variables to keep.

    Returns
    -------
    frozen scipy.stats.multivariate_normal

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 2.3.2.

    Examples
    --------
    >>> from regression import gaussian_marginal
    >>> gaussian_marginal([0, 1], [[1, 0.5], [0.5, 2]], keep=[1]).cov
    array([[2.]])
    """
    mean, covariance = _gaussian(mean, covariance)
    index = _variables("keep", keep, len(mean))
    return _normal(mean[index], covariance[np.ix_(index, index)])


def gaussian_conditional(mean: ArrayLike, covariance: ArrayLike, given: Mapping[int, float]) -> Any:
    """The ``multivariate_normal`` of the other variables, PRML (2.81) and (2.82).

    Parameters
    ----------
    mean : array-like of shape (variables,)
    covariance : array-like of shape (variables, variables)
        Together these give the joint Gaussian.
    given : dict
        The value of each observed variable, by its position.

    Returns
    -------
    frozen scipy.stats.multivariate_normal

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 2.3.1.

    Examples
    --------
    >>> from regression import gaussian_conditional
    >>> rest = gaussian_conditional([0, 1], [[1, 0.5], [0.5, 2]], given={0: 2.0})
    >>> rest.mean, rest.cov
    (array([2.]), array([[1.75]]))
    """
    mean, covariance = _gaussian(mean, covariance)
    seen = _variables("given", list(given), len(mean))
    rest = np.setdiff1d(np.arange(len(mean)), seen)
    values = np.array(list(given.values()), dtype=np.float64)
    check_finite("given", values)
    stds = np.sqrt(covariance.diagonal()[seen])
    stds[stds == 0] = 1.0
    correlation = covariance[np.ix_(seen, seen)] / stds / stds[:, None]
    inverse = np.linalg.pinv(correlation, rtol=1e-13, hermitian=True)
    offset, across = (values - mean[seen]) / stds, covariance[np.ix_(rest, seen)] / stds
    if not np.allclose(correlation @ (inverse @ offset), offset, atol=1e-6):
        raise ValueError("the given values are impossible under this singular covariance")
    remaining = covariance[np.ix_(rest, rest)] - across @ inverse @ across.T
    fixed = remaining.diagonal() <= 1e-14 * covariance.diagonal()[rest]
    remaining[fixed] = remaining[:, fixed] = 0.0
    return _normal(mean[rest] + across @ (inverse @ offset), (remaining + remaining.T) / 2)


def _gaussian(mean: ArrayLike, covariance: ArrayLike) -> tuple[Array, Array]:
    vector, matrix = np.asarray(mean, np.float64), np.asarray(covariance, np.float64)
    if vector.ndim != 1 or matrix.shape != vector.shape * 2:
        raise ValueError(f"a mean of shape {vector.shape} does not go with {matrix.shape}")
    check_finite("mean", vector)
    covariance_root("covariance", matrix)
    return vector, matrix


def _variables(name: str, positions: Sequence[int], size: int) -> np.ndarray:
    index = [whole(f"a position in {name}", each, 0) for each in positions]
    if len(set(index)) < len(index) or max(index, default=0) >= size:
        raise ValueError(f"{name} must name distinct variables from 0 to {size - 1}")
    return np.array(index, dtype=np.intp)


def _normal(mean: Array, covariance: Array) -> Any:
    if not len(mean):
        raise ValueError("no variable is left")
    try:  # SciPy's own factorisation takes variables in unlike units for a singular matrix
        factor = stats.Covariance.from_cholesky(np.linalg.cholesky(covariance))
    except np.linalg.LinAlgError:
        return stats.multivariate_normal(mean, covariance, allow_singular=True)
    return stats.multivariate_normal(mean, factor)
