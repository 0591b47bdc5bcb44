"""The additive models as scikit-learn estimators.

Their methods are in `regression.additive`, so that the command can use them without importing
scikit-learn, which takes longer than reading and fitting a table of 100,000 rows.
"""

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from regression.additive.classifier import Classifier
from regression.additive.regressor import Regressor


class AdditiveRegression(Regressor, RegressorMixin, BaseEstimator):
    """y = slopes + categories + smooth curves + group effects + noise.

    Slopes and categories have a wide prior, so their coefficients are not shrunk. Each other term
    has its own precision, which is learned from the data, and intervals allow for its uncertainty.

    Parameters
    ----------
    terms : str, optional
        For example ``"dose + log(age) + sex + dose:sex + s(time) + gp(x, z) + (1 + day|subject)"``.
        ``"."`` stands for a slope of each other number and a term for each other category. The
        default is the automatic model. Columns that the terms do not name are ignored.
    noise : {"auto", "robust", "gaussian", "student", "varying"}
        "auto" is Gaussian unless the evidence clearly asks for Student-t tails, for a variance
        that changes with the inputs, or for both. "robust" considers only the tails.
    solver : {"evidence", "em", "variational", "gibbs"}
        How the precisions are found. Gibbs sampling, `partial_fit` and Dask need Gaussian noise,
        which is then what "auto" means.
    log_target : bool or "auto"
        Whether the terms add up to ln y. "auto" lets the automatic model choose by the evidence.
        Predictions are in the units of y either way.
    prior : {"weak", "flat"}
        "weak" is a half-Cauchy prior on each term's standard deviation. "flat" is flat in its log
        and takes the best value as known, which gives the REML fits of lme4 and mgcv.
    init : (float, float), optional
        Every term's α, and β, for a target of unit variance. The solver then makes its own way
        from there. By default it starts at the maximum, which Newton's method finds.
    random_state : int, Generator or None
        The seed of Gibbs sampling.

    Attributes
    ----------
    terms_ : str
        The terms, with "." or the automatic model written out.
    columns_ : list of str
        The columns that they read.
    checks_ : Checks
        R², leave-one-out scores, outlying rows, residuals and findings, as in `summary`.
    log_evidence_ : float
        ln p(y | precisions) plus the log prior of the precisions, or the variational lower bound.
    trace_ : ndarray
        The same at each iteration of the solver under the final weights of the rows, or at each
        Gibbs draw. Without `init`, the iterations of "evidence" are Newton's.
    n_rows_, n_iter_ : int
        The rows that count, and those iterations or draws.
    converged_ : bool

    References
    ----------
    Bishop, *Pattern Recognition and Machine Learning* (2006), 3.5, 9.3.4, 10.3 and 11.3.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import AdditiveRegression
    >>> rng = np.random.default_rng(0)
    >>> X = {"dose": rng.random(200), "hour": 24 * rng.random(200)}
    >>> y = 2 * X["dose"] + np.sin(X["hour"] / 4) + rng.normal(0, 0.1, 200)
    >>> model = AdditiveRegression("dose + s(hour)").fit(X, y)
    >>> round(model.coefficients()["dose"].mean, 1)
    2.0
    """


class AdditiveClassifier(Classifier, ClassifierMixin, BaseEstimator):
    """The log odds of the second of two classes is a sum of terms, as in `AdditiveRegression`.

    Each standardised slope has a Cauchy prior of scale 2.5. The fit therefore stays finite where an
    input separates the classes, and a strong effect is hardly shrunk.

    Parameters
    ----------
    terms : str, optional
        As in `AdditiveRegression`. The default is the automatic model.
    solver : {"evidence", "em", "variational"}
        The first two use Laplace's approximation (PRML 4.5). "variational" uses the bound of
        Jaakkola and Jordan (PRML 10.6), whose intervals are narrower than they should be.
    prior : {"weak", "flat"}
        "flat" removes the priors on the slopes and on the log precisions, as mgcv's REML does.
    init : (float, float), optional
        As in `AdditiveRegression`; β is not used. With it, "evidence" runs MacKay's updates, which
        like EM take the rows' weights as known, and so end a little short of the maximum.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The other attributes are those of `AdditiveRegression`.

    References
    ----------
    Bishop, *Pattern Recognition and Machine Learning* (2006), 4.5 and 10.6.

    Examples
    --------
    >>> from regression import AdditiveClassifier
    >>> X, y = {"dose": [1, 2, 3, 4, 5, 6]}, ["no", "no", "yes", "no", "yes", "yes"]
    >>> model = AdditiveClassifier("dose").fit(X, y)
    >>> model.predict({"dose": [1, 6]}).tolist()
    ['no', 'yes']
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
