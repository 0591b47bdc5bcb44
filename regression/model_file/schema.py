"""What a model file holds for each class: the name of each field, and the attribute it fills.

The kinds and the field names are the format, which docs/regression-model-file.md describes. The
attributes are not, so a class can be reorganised as long as this table follows it. An estimator
or a basis also stores its constructor's options, under their public names.

To store a new class, add a line to `SCHEMA`. A dataclass is rebuilt by passing its fields to its
constructor. A field can hold numbers, strings, arrays, lists, tuples, dicts with string keys, and
any class in this table.
"""

from typing import Any, NamedTuple

from regression import basis
from regression.additive.criticism import Checks
from regression.additive.finishing import Coefficients
from regression.additive.model import Model, Noise, Scale
from regression.estimators.additive import AdditiveRegression
from regression.estimators.additive_classifier import AdditiveClassifier
from regression.estimators.conjugate import ConjugateRegression
from regression.estimators.dual import DualRegression
from regression.estimators.evidence import EMRegression, EvidenceRegression
from regression.estimators.extrapolating import ExtrapolatingRegression
from regression.estimators.extrapolation import Extrapolation
from regression.estimators.hierarchical import GibbsRegression, VariationalRegression
from regression.estimators.process import GaussianProcessRegression
from regression.estimators.relevance import KernelFeatures, RelevanceVectorRegression
from regression.estimators.sparse import ARDRegression
from regression.kernels import Kernel
from regression.kernels.axes import KernelAxes
from regression.kernels.rows import Rows
from regression.noise.varying import VarianceCurves
from regression.pipelines import PartialBasis, WithInputs
from regression.posterior.conditional import Gaussian
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Axes
from regression.reduction.duplicates import Duplicates
from regression.reduction.spectrum import Spectrum
from regression.reduction.summary import Summary
from regression.terms.design import Design
from regression.terms.groups import Group
from regression.terms.linear import Factor, Linear, Ridge
from regression.terms.process import Process
from regression.terms.spline import Spline
from regression.terms.sums import Sums
from regression.terms.table import Column
from regression.terms.variables import Variable

Fields = dict[str, str]


class Record(NamedTuple):
    """A class, and for each of its fields in the file, the attribute that holds it."""

    cls: Any
    fields: Fields


def same(names: str, **others: str) -> Fields:
    """Fields whose attributes have the same names, and `others` as field=attribute."""
    return {name: name for name in names.split()} | others


def fitted(names: str, **others: str) -> Fields:
    """Fields whose attributes end in scikit-learn's underscore, and `others` as field=attribute."""
    return {name: f"{name}_" for name in names.split()} | others


#: The only field that a fitted model may lack: a model that was fitted to an array has no names.
OPTIONAL = "feature_names_in"

_INPUTS = fitted("n_features_in feature_names_in")
_BASIS = _INPUTS | fitted("low span n_functions", has_bias="_has_bias")
_ESTIMATOR = _INPUTS | fitted(
    "weight_precision noise_precision log_evidence trace n_iter converged",
    axes="_axes",
    typical_variance="_typical_variance",
)
_LINEAR = _ESTIMATOR | fitted("coef intercept summary", spectrum="_spectrum")
_ONE_ALPHA = _LINEAR | fitted("precision_trace")
_GAMMA_PRIORS = _ONE_ALPHA | fitted(
    "weight_prior noise_prior weight_precision_std noise_precision_std"
)
_KERNEL = _ESTIMATOR | fitted("dual_coef", intercept="_constant")
_DUAL = _KERNEL | fitted("regularization precision_trace", row_coef="_row_coef")
_ADDITIVE = _INPUTS | fitted(
    "terms checks n_rows log_evidence trace n_iter converged",
    model="_model",
    coefficients="_coefficients",
)

SCHEMA: dict[str, Record] = {
    "ConjugateRegression": Record(ConjugateRegression, _ONE_ALPHA | {"dof": "_dof"}),
    "EvidenceRegression": Record(EvidenceRegression, _ONE_ALPHA),
    "EMRegression": Record(EMRegression, _ONE_ALPHA),
    "VariationalRegression": Record(VariationalRegression, _GAMMA_PRIORS | fitted("elbo")),
    "GibbsRegression": Record(
        GibbsRegression,
        _GAMMA_PRIORS
        | fitted("precision_draws ess r_hat", gaussians="_gaussians", students="_students"),
    ),
    "ARDRegression": Record(ARDRegression, _LINEAR | fitted("active")),
    "DualRegression": Record(DualRegression, _DUAL),
    "GaussianProcessRegression": Record(GaussianProcessRegression, _DUAL),
    "RelevanceVectorRegression": Record(
        RelevanceVectorRegression,
        _KERNEL
        | fitted(
            "relevance", spectrum="_spectrum", sample="_sample", extrapolation="_extrapolation"
        ),
    ),
    "ExtrapolatingRegression": Record(
        ExtrapolatingRegression, fitted("n_features_in estimator", extrapolation="_extrapolation")
    ),
    "PolynomialBasis": Record(basis.PolynomialBasis, _BASIS | {"terms": "_terms"}),
    "GaussianBasis": Record(
        basis.GaussianBasis, _BASIS | {"unit_centres": "_unit_centres", "widths": "_widths"}
    ),
    "SigmoidBasis": Record(basis.SigmoidBasis, _BASIS),
    "FourierBasis": Record(basis.FourierBasis, _BASIS | {"rounded": "_rounded"}),
    "PartialBasis": Record(PartialBasis, _INPUTS | fitted("basis")),
    "WithInputs": Record(WithInputs, fitted("basis")),
    "Summary": Record(
        Summary, same("count weight mean factor log_std_sum variance_sum duplicates")
    ),
    "Duplicates": Record(Duplicates, same("copies replicates suspect_rows")),
    "Spectrum": Record(
        Spectrum, same("eigenvalues projections residual n_observations n_weights log_jacobian")
    ),
    "Axes": Record(
        Axes,
        same(
            "centre prior_mean scale vectors rows",
            target_mean="level",
            target_mean_variance="level_variance",
        ),
    ),
    "Mixture": Record(Mixture, same("probabilities ratios variances noise_variances dof")),
    "Kernel": Record(Kernel, same("name centre lengths order")),
    "Rows": Record(
        Rows,
        same(
            "inputs targets counts has_intercept log_jacobian rounding",
            root_weights="roots",
            target_mean="level",
        ),
    ),
    "Extrapolation": Record(Extrapolation, same("low high rows process")),
    "KernelAxes": Record(KernelAxes, same("kernel rows")),
    "KernelFeatures": Record(KernelFeatures, same("kernel centres axes")),
    "AdditiveRegression": Record(
        AdditiveRegression, _ADDITIVE | {"sums": "_sums", "held": "_held"}
    ),
    "AdditiveClassifier": Record(AdditiveClassifier, _ADDITIVE | fitted("classes")),
    "AdditiveModel": Record(Model, same("design scale weights noise covariances determined means")),
    "Scale": Record(Scale, same("log centre unit")),
    "Gaussian": Record(Gaussian, same("mean root coupling level_covariances shifts")),
    "Noise": Record(Noise, same("variance dof tails curves")),
    "VarianceCurves": Record(VarianceCurves, same("names knots heights offset dof")),
    "Coefficients": Record(Coefficients, same("names means stds dofs")),
    "Checks": Record(
        Checks, same("r_squared loo_log_density loo_error outliers findings rows fitted residuals")
    ),
    "Terms": Record(Design, same("variables linear implied curves groups")),
    "Variable": Record(Variable, same("function columns kind levels low high centre scale floor")),
    "Factor": Record(Factor, same("variable level centre scale")),
    "Linear": Record(Linear, same("products columns")),
    "Ridge": Record(Ridge, same("name inputs")),
    "Spline": Record(Spline, same("name variable size origin step periodic first")),
    "Process": Record(Process, same("name inputs kernel inducing whitener typical")),
    "Group": Record(Group, same("name variable levels effects")),
    "Sums": Record(Sums, same("functions cross places values count")),
    "Column": Record(Column, same("kind values levels")),
}
