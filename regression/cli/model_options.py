"""The options that choose an estimator and a basis."""

from typing import TYPE_CHECKING, Any

import click

from regression.cli.options import together

if TYPE_CHECKING:
    from regression.cli.training import BasisChoice

METHODS = {
    "evidence": "EvidenceRegression",
    "em": "EMRegression",
    "variational": "VariationalRegression",
    "gibbs": "GibbsRegression",
    "conjugate": "ConjugateRegression",
    "least-squares": "ConjugateRegression",
    "ard": "ARDRegression",
    "rvm": "RelevanceVectorRegression",
    "dual": "DualRegression",
    "gp": "GaussianProcessRegression",
}
PARAMETERS = (
    *("fit_intercept", "weight_precision", "noise_precision"),
    *("kernel", "degree", "per_input", "n_samples", "random_state"),
)
POSITIVE = click.FloatRange(0, min_open=True)

basis_options = together(
    click.option(
        "-b",
        "--basis",
        type=click.Choice(["none", "auto", "polynomial", "gaussian", "sigmoid", "fourier"]),
        help="Functions of the inputs; auto picks them by the evidence. [default: none]",
    ),
    click.option(
        "--size",
        "--degree",
        type=click.IntRange(0),
        help="The degree, or how many bumps, steps or harmonics. [default: by the evidence]",
    ),
    click.option(
        "--expand", metavar="COLUMNS", multiple=True, help="Apply the basis to these inputs only."
    ),
    click.option("--period", type=POSITIVE, help="Of the Fourier basis; in days for a date."),
    click.option("--monomials", is_flag=True, help="Use x, x^2... for Legendre polynomials."),
)
intercept_option = click.option(
    "--no-intercept", "fit_intercept", flag_value=False, default=None, help="Fit no constant term."
)
sampler_options = together(
    click.option("--samples", "n_samples", type=click.IntRange(16), help="Gibbs draws to keep."),
    click.option("--seed", "random_state", type=click.IntRange(0), help="Of the Gibbs sampler."),
)
estimator_options = together(
    click.option(
        "-m",
        "--method",
        type=click.Choice(list(METHODS), case_sensitive=False),
        default="evidence",
        show_default=True,
    ),
    intercept_option,
    click.option("--weight-precision", type=click.FloatRange(0), help="Fix Bishop's alpha."),
    click.option("--noise-precision", type=POSITIVE, help="Fix Bishop's beta."),
    click.option(
        "--kernel",
        type=click.Choice(["linear", "polynomial", "rbf", "matern"]),
        help="For rvm, dual and gp.",
    ),
    click.option("--per-input", is_flag=True, default=None, help="A gp length for each input."),
    sampler_options,
)


def take_basis(options: dict[str, Any]) -> "BasisChoice":
    """Remove the values of `basis_options` from a command's options."""
    from regression.cli.training import BasisChoice

    family, size, expand, period, monomials = (
        options.pop(name) for name in ("basis", "size", "expand", "period", "monomials")
    )
    implied = "fourier" if period else "polynomial" if monomials or size is not None else None
    family = family or implied or ("auto" if expand else "none")
    for flag, given, fits in (
        ("--size", size is not None, family not in ("none", "auto")),
        ("--expand", expand, family != "none"),
        ("--period", period, family == "fourier"),
        ("--monomials", monomials, family == "polynomial"),
    ):
        if given and not fits:
            raise ValueError(f"{flag} does not apply to --basis {family}")
    return BasisChoice(family, size, expand, period, monomials)


def take_estimator(method: str, options: dict[str, Any]) -> Any:
    """Remove the options that are an estimator's parameters. None leaves the default."""
    import regression

    fixed = {"weight_precision": 0.0} if method == "least-squares" else {}
    estimator = getattr(regression, METHODS[method])(**fixed)
    given = {name: value for name in PARAMETERS if (value := options.pop(name, None)) is not None}
    for name in sorted(given.keys() - (estimator.get_params().keys() - fixed.keys())):
        params = click.get_current_context().command.params
        flag = next((param.opts[0] for param in params if param.name == name), f"--{name}")
        raise ValueError(f"{flag} does not apply to --method {method}")
    return estimator.set_params(**given)
