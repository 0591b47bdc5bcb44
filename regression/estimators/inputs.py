"""How the estimators check their inputs, and work through them a block of rows at a time."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from regression.checks import Array, check_finite, check_size, check_unmasked, forget_fit
from regression.threads import block_height, share

#: Starting a thread costs about as much as the lightest work on this many blocks.
_BLOCKS_A_THREAD = 8


def _is_plain(values: Any, ndim: int = 2) -> bool:
    """Whether scikit-learn's checks, which cost more than a small fit, would change nothing."""
    if type(values) is not np.ndarray:
        return False
    return values.dtype.kind == "f" and values.ndim == ndim and values.size > 0


class TableEstimator(BaseEstimator):
    """An estimator of a table of numbers, which may be an array, a DataFrame or a Dask array."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "noise_precision_")

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[NDArray[Any], NDArray[Any]]:
        """Arrays of matching shapes. Their cells are checked later, in the pass that sums them."""
        if reset:
            forget_fit(self)
        if reset and _is_plain(X) and _is_plain(y, ndim=1) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            return X, y
        check_unmasked("X", X)
        check_unmasked("y", y)
        if hasattr(X, "to_dask_array"):  # converting it here would read it all into memory
            raise TypeError("pass a Dask DataFrame as X.to_dask_array(lengths=True)")
        if len(getattr(X, "shape", ())) == 2:
            check_size(*X.shape)
        return validate_data(self, X, y, reset=reset, y_numeric=True, ensure_all_finite=False)

    def _inputs(self, X: Any) -> NDArray[Any]:
        """New rows of the right width. `_by_blocks` checks their cells as it reads them."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        unnamed = not hasattr(self, "feature_names_in_")
        if unnamed and _is_plain(X) and X.shape[1] == self.n_features_in_:
            return X
        check_unmasked("X", X)
        inputs = validate_data(self, X, reset=False, ensure_all_finite=False)
        return inputs.astype(np.float64) if inputs.dtype == object else inputs

    def _by_blocks(
        self, X: NDArray[Any], work: Callable[[slice, Array], Any], outputs: int = 1, width: int = 1
    ) -> Array:
        """``work(rows, block)`` for checked float64 blocks of X, as an array (outputs, rows).

        `width` is how many numbers the work makes of each row on its way.
        """
        height = block_height(max(width, outputs, X.shape[1], len(getattr(self, "dual_coef_", ()))))
        answers = np.empty((outputs, len(X)))

        def fill(starts: range) -> None:
            for start in starts:
                rows = slice(start, start + height)
                block = X[rows].astype(np.float64, copy=False)
                if not np.isfinite(block).all():
                    check_finite("X", X)
                answers[:, rows] = work(rows, block)

        share(fill, range(0, len(X), height), len(X) // (_BLOCKS_A_THREAD * height))
        return answers

    def _one_block(self, X: ArrayLike) -> Array:
        """New rows that are needed all at once."""
        inputs = self._inputs(X).astype(np.float64, copy=False)
        check_finite("X", inputs)
        return inputs

    def _lazily(self, name: str, X: Any, y_std: Any, outputs: int, **options: Any) -> Any:
        """Apply a method to each block of a Dask array, as the model stands now."""
        from regression.reduction.blockwise import predict_blocks

        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        method = functools.partial(getattr(copy.copy(self), name), **options)
        return predict_blocks(method, X, y_std, outputs)
