"""scikit-learn's own checks of estimators and transformers."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from regression import GibbsRegression

from .reference import BASES, KERNEL, LINEAR


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", LINEAR + KERNEL + BASES)
def test_scikit_learn_checks(kind):
    estimator = kind(n_samples=80, burn_in=5) if kind is GibbsRegression else kind()
    results = check_estimator(estimator, on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert len(results) > 30 and not failed
