"""The package's warnings, raised at the line of the caller's code."""

import inspect
import itertools
import traceback
import warnings


class NoiseWarning(UserWarning):
    """The data cannot tell the noise from the signal, so the fitted noise level means little.

    Examples
    --------
    >>> import warnings, regression
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = regression.EvidenceRegression().fit([[0.0], [1.0]], [1.0, 3.0])
    >>> caught[0].category is regression.NoiseWarning
    True
    """


class DuplicateRowsWarning(UserWarning):
    """More rows are exact copies of others than chance explains, as in a table pasted twice.

    Examples
    --------
    >>> import warnings, numpy as np, regression
    >>> table = np.tile(np.random.default_rng(0).normal(size=(30, 3)), (2, 1))
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = regression.EvidenceRegression().fit(table[:, :2], table[:, 2])
    >>> caught[0].category is regression.DuplicateRowsWarning
    True
    """


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    ours = itertools.takewhile(lambda name: name.startswith("regression."), modules)
    warnings.warn(message, category, stacklevel=1 + len(list(ours)))


def warn_unconverged(message: str) -> None:
    """Raise scikit-learn's ``ConvergenceWarning``, which a fit that converges need not import."""
    from sklearn.exceptions import ConvergenceWarning

    warn(message, ConvergenceWarning)
