"""The options that choose a model."""

import click

from regression.cli.options import together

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
SOLVERS = ("evidence", "em", "variational", "gibbs")
POSITIVE = click.FloatRange(0, min_open=True)

terms_option = click.option(
    "--terms", metavar="TERMS", help='The model, such as "dose + sex + s(day) + (1|patient)".'
)
noise_options = together(
    click.option(
        "--noise",
        type=click.Choice(["auto", "robust", "gaussian", "student", "varying"]),
        help="robust is Gaussian or Student-t, as the data support, and auto may also vary with "
        "the inputs. [default: robust; auto with -b auto or --terms]",
    ),
    click.option(
        "--log-target/--no-log-target",
        default=None,
        help="Fit the log of the target. [default: only where -b auto chooses to]",
    ),
)
basis_options = together(
    click.option(
        "-b",
        "--basis",
        type=click.Choice(["none", "auto", "polynomial", "gaussian", "sigmoid", "fourier"]),
        help="auto finds curves, seasons and logs; the others are the textbook's. [default: none]",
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
        help="One of the textbook's estimators, or the solver of --terms.",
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
