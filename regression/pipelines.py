"""Reach the estimator at the end of a scikit-learn pipeline, whose intervals it does not offer."""

import sys
from typing import Any

from numpy.typing import ArrayLike


def is_pipeline(model: object) -> bool:
    """Whether this is a ``Pipeline``. Importing that class would take longer than most fits."""
    return isinstance(model, getattr(sys.modules.get("sklearn.pipeline"), "Pipeline", ()))


def pipeline(steps: list[tuple[str, Any]]) -> Any:
    """A scikit-learn ``Pipeline`` of named steps."""
    from sklearn.pipeline import Pipeline

    return Pipeline(steps)


def final_estimator(model: Any) -> Any:
    """The last step of a pipeline, or the model itself."""
    return model[-1] if is_pipeline(model) else model


def expand(model: Any, X: ArrayLike) -> Any:
    """The inputs as the final estimator sees them."""
    return model[:-1].transform(X) if is_pipeline(model) and len(model) > 1 else X
