"""The model files in models/, a folder for each format, which every later version must open whole.

``python -m tests.test_regression.released_models`` writes those that are missing. Never rewrite
one: if the schema changes after a release, raise the format version and add a migration.
"""

import inspect
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import regression as r
from regression.basis import WithInputs
from regression.estimators.extrapolating import ExtrapolatingRegression
from regression.model_file import FORMAT_VERSION
from regression.pipelines import expand, final_estimator

FOLDER = Path(__file__).parent / "models"
MODELS = {
    "conjugate": r.ConjugateRegression(prior_mean=[1, 0], prior_covariance=np.eye(2) + 1),
    "evidence": make_pipeline(r.PolynomialBasis(2), r.EvidenceRegression()),
    "em": make_pipeline(r.SigmoidBasis(9), r.EMRegression()),
    "variational": make_pipeline(r.GaussianBasis(4), r.VariationalRegression()),
    "gibbs": make_pipeline(r.FourierBasis(1), r.GibbsRegression(n_samples=400, burn_in=10)),
    "sparse": make_pipeline(r.PartialBasis(r.PolynomialBasis(3), [0]), r.ARDRegression()),
    "dual": r.DualRegression("polynomial"),
    "process": r.GaussianProcessRegression("matern", per_input=True),
    "relevance": r.RelevanceVectorRegression(),
    "ranked": make_pipeline(
        WithInputs(r.SigmoidBasis(3)), ExtrapolatingRegression(r.EvidenceRegression(), 2)
    ),
    "additive": r.AdditiveRegression("s(a, k=6) + gp(b, k=5) + (1 + b|site)", noise="varying"),
    "streamed": r.AdditiveRegression("site + ridge(a, b)"),
    "classifier": r.AdditiveClassifier("a * b + (1|site)"),
}
FILES = [path for path in sorted(FOLDER.glob("*/*.npz")) if path.stem in MODELS]
_STEPS = np.arange(16.0)
X = pd.DataFrame({"a": _STEPS / 3, "b": np.cos(5 * _STEPS)})
Y, BARS = np.sin(X.a) + X.b + np.sin(_STEPS**2) / 5, 1 + _STEPS / 9
SITES = X.assign(site=list("pqrs") * 4)


def fit(model):
    if isinstance(model, r.AdditiveClassifier):
        return model.fit(SITES, np.where(Y > 0, "high", "low"))
    if isinstance(model, r.AdditiveRegression):
        return (model.partial_fit if model.noise == "auto" else model.fit)(SITES, Y)
    bars = f"{model.steps[-1][0]}__y_std" if hasattr(model, "steps") else "y_std"
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, Y, **{bars: BARS})


def answers(model):
    """Every public number of a fitted model, and what it predicts."""
    if isinstance(model, r.AdditiveRegression | r.AdditiveClassifier):
        new = SITES[:3].assign(a=[-1.0, 2.1, 7.0])
        found = {
            "predict": getattr(model, "predict_proba", model.predict)(new),
            "predict_interval": model.predict_interval(new),
            "coefficients": list(model.coefficients().values()),
            "log_evidence": model.summary().log_evidence,
        }
        return {name: np.asarray(value).tolist() for name, value in found.items()}
    estimator, new = final_estimator(model), expand(model, X[:3] + 0.1)
    found = {
        "predict": estimator.predict(new, return_std=True),
        "predict_interval": estimator.predict_interval(new),
        "log_evidence": estimator.log_evidence(1, 2),
    }
    if hasattr(estimator, "coef_"):
        found["coef_interval"] = estimator.coef_interval()
    for name, value in inspect.getmembers(estimator):
        if name.endswith("_") and name[0] != "_" and np.asarray(value).dtype.kind in "bif":
            found[name] = value
    return {name: np.asarray(value).tolist() for name, value in found.items()}


if __name__ == "__main__":
    (current := FOLDER / str(FORMAT_VERSION)).mkdir(exist_ok=True)
    for name, model in MODELS.items():
        if not (current / f"{name}.npz").exists():
            r.save(fit(model), current / f"{name}.npz", answers(model))
