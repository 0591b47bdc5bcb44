"""What a model file holds for each class: the name of each field, and the attribute it fills.

The kinds and the field names are the format, which docs/regression-model-file.md describes. The
attributes are not, so a class can be reorganised as long as this table follows it. An estimator
or a basis also stores its constructor's options, under their public names.

To store a new class, add a line to `SCHEMA`. A dataclass is rebuilt by passing its fields to its
constructor. A field can hold numbers, strings, arrays, lists, tuples, dicts with string keys, and
any class in this table.
"""

from typing import NamedTuple

Fields = dict[str, str]


class Record(NamedTuple):
    """Where a class is defined, and for each of its fields in the file, the attribute to fill.

    The class is imported only for a file that holds one, since most of them need scikit-learn.
    """

    place: str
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
    "ConjugateRegression": Record(
        "estimators.conjugate:ConjugateRegression", _ONE_ALPHA | {"dof": "_dof"}
    ),
    "EvidenceRegression": Record("estimators.evidence:EvidenceRegression", _ONE_ALPHA),
    "EMRegression": Record("estimators.evidence:EMRegression", _ONE_ALPHA),
    "VariationalRegression": Record(
        "estimators.hierarchical:VariationalRegression", _GAMMA_PRIORS | fitted("elbo")
    ),
    "GibbsRegression": Record(
        "estimators.hierarchical:GibbsRegression",
        _GAMMA_PRIORS
        | fitted("precision_draws ess r_hat", gaussians="_gaussians", students="_students"),
    ),
    "ARDRegression": Record("estimators.sparse:ARDRegression", _LINEAR | fitted("active")),
    "DualRegression": Record("estimators.dual:DualRegression", _DUAL),
    "GaussianProcessRegression": Record(
        "estimators.process:GaussianProcessRegression", _DUAL | {"extrapolation": "_extrapolation"}
    ),
    "RelevanceVectorRegression": Record(
        "estimators.relevance:RelevanceVectorRegression",
        _KERNEL
        | fitted(
            "relevance", spectrum="_spectrum", sample="_sample", extrapolation="_extrapolation"
        ),
    ),
    "ExtrapolatingRegression": Record(
        "estimators.extrapolating:ExtrapolatingRegression",
        fitted("n_features_in estimator", extrapolation="_extrapolation"),
    ),
    "PolynomialBasis": Record("basis.polynomial:PolynomialBasis", _BASIS | {"terms": "_terms"}),
    "GaussianBasis": Record(
        "basis.local:GaussianBasis", _BASIS | {"unit_centres": "_unit_centres", "widths": "_widths"}
    ),
    "SigmoidBasis": Record("basis.local:SigmoidBasis", _BASIS),
    "FourierBasis": Record("basis.fourier:FourierBasis", _BASIS | {"rounded": "_rounded"}),
    "PartialBasis": Record("basis.combined:PartialBasis", _INPUTS | fitted("basis")),
    "WithInputs": Record("basis.combined:WithInputs", fitted("basis")),
    "Summary": Record(
        "reduction.summary:Summary",
        same("count weight mean factor log_std_sum variance_sum duplicates"),
    ),
    "Duplicates": Record("reduction.duplicates:Duplicates", same("copies replicates suspect_rows")),
    "Spectrum": Record(
        "reduction.spectrum:Spectrum",
        same("eigenvalues projections residual n_observations n_weights log_jacobian"),
    ),
    "Axes": Record(
        "reduction.axes:Axes",
        same("centre prior_mean scale vectors rows target_mean target_mean_variance"),
    ),
    "Mixture": Record(
        "posterior.mixture:Mixture", same("probabilities ratios variances noise_variances dof")
    ),
    "Kernel": Record("kernels.kernel:Kernel", same("name centre lengths order")),
    "Rows": Record(
        "kernels.rows:Rows",
        same(
            "inputs targets counts has_intercept log_jacobian rounding target_mean",
            root_weights="roots",
        ),
    ),
    "Extrapolation": Record("extrapolation:Extrapolation", same("low high rows process")),
    "KernelAxes": Record("kernels.axes:KernelAxes", same("kernel rows")),
    "KernelFeatures": Record("estimators.relevance:KernelFeatures", same("kernel centres axes")),
    "AdditiveRegression": Record(
        "estimators.additive:AdditiveRegression", _ADDITIVE | {"sums": "_sums", "held": "_held"}
    ),
    "AdditiveClassifier": Record(
        "estimators.additive:AdditiveClassifier", _ADDITIVE | fitted("classes")
    ),
    "AdditiveModel": Record(
        "additive.model:Model", same("design scale weights noise covariances determined means")
    ),
    "Scale": Record("additive.model:Scale", same("log centre unit")),
    "Gaussian": Record(
        "posterior.conditional:Gaussian", same("mean root coupling level_covariances shifts")
    ),
    "Noise": Record("additive.model:Noise", same("variance dof tails curves")),
    "VarianceCurves": Record(
        "noise.varying:VarianceCurves", same("names knots heights offset dof")
    ),
    "Coefficients": Record("additive.finishing:Coefficients", same("names means stds dofs")),
    "Checks": Record(
        "additive.criticism:Checks",
        same("r_squared loo_log_density loo_error outliers findings rows fitted residuals"),
    ),
    "Terms": Record("terms.design:Design", same("variables linear implied curves groups")),
    "Variable": Record(
        "terms.variables:Variable", same("function columns kind levels low high centre scale floor")
    ),
    "Factor": Record("terms.linear:Factor", same("variable level centre scale")),
    "Linear": Record("terms.linear:Linear", same("products columns")),
    "Ridge": Record("terms.linear:Ridge", same("name inputs")),
    "Spline": Record("terms.spline:Spline", same("name variable size origin step periodic first")),
    "Process": Record(
        "terms.process:Process", same("name inputs kernel inducing whitener typical")
    ),
    "Group": Record("terms.groups:Group", same("name variable levels effects")),
    "Sums": Record("terms.sums:Sums", same("functions cross places values count")),
    "Column": Record("terms.table:Column", same("kind values levels")),
}
#: The base classes that hold all of these kinds' fields and methods, and need no scikit-learn.
PLAIN = {
    "AdditiveRegression": "additive.regressor:Regressor",
    "AdditiveClassifier": "additive.classifier:Classifier",
}
