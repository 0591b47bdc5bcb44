"""Which model a command's options ask for: an additive one, or one of the textbook's."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import click

from regression.cli.model_options import METHODS, SOLVERS

_PARAMETERS = (
    *("fit_intercept", "weight_precision", "noise_precision", "kernel", "degree", "per_input"),
    *("n_samples", "random_state", "noise", "log_target"),
)
#: The options that only the textbook's estimators take, and the parameters that they set.
_TEXTBOOK_ONLY = ("sigma", "weights", "fit_intercept")


class BasisChoice(NamedTuple):
    """The basis options of the command line."""

    family: str = "none"
    size: int | None = None
    expand: tuple[str, ...] = ()
    period: float | None = None
    monomials: bool = False


@dataclass(frozen=True)
class Choice:
    """A model, before any data are read.

    Attributes
    ----------
    method : str
        A key of `METHODS`, or "additive".
    parameters : dict
        Those of the estimator that were given.
    terms : str or None
        The value of --terms.
    reason : str
        Why this method is used, if the user did not name it and it is not the default.
    """

    method: str
    parameters: dict[str, Any] = field(default_factory=dict)
    basis: BasisChoice = field(default_factory=BasisChoice)
    terms: str | None = None
    reason: str = ""

    def estimator(self) -> Any:
        """The textbook's estimator, not yet fitted."""
        import regression

        fixed = {"weight_precision": 0.0} if self.method == "least-squares" else {}
        estimator = getattr(regression, METHODS[self.method])(**fixed)
        refuse_others(self.parameters, {*estimator.get_params()} - {*fixed}, self.name)
        return estimator.set_params(**self.parameters)

    @property
    def name(self) -> str:
        return f"--method {self.method}"

    @property
    def as_number(self) -> bool:
        """Whether an option describes the additive model's noise, which a classifier has not."""
        return "noise" in self.parameters or "log_target" in self.parameters


def flag(name: str) -> str:
    """The option that sets a parameter."""
    params = click.get_current_context().command.params
    return next((param.opts[0] for param in params if param.name == name), f"--{name}")


def refuse_others(given: dict[str, Any], allowed: set[str], model: str) -> None:
    for name in sorted(given.keys() - allowed):
        raise ValueError(f"{flag(name)} does not apply to {model}")


def take_choice(method: str | None, options: dict[str, Any]) -> Choice:
    """Remove the options that describe the model from a command's options."""
    if options.get("kernel") == "polynomial":
        options["degree"], options["size"] = options["size"], None
    basis, terms = _take_basis(options), options.pop("terms")
    special = [flag(name) for name in _TEXTBOOK_ONLY if options[name] is not None]
    given = {name: value for name in _PARAMETERS if (value := options.pop(name, None)) is not None}
    if terms is not None:
        if basis.family != "none":
            raise ValueError("--terms takes no basis; write a curve as s(x) in the terms")
        if special or method not in (None, *SOLVERS):
            raise ValueError(f"{(special or [f'--method {method}'])[0]} does not apply to --terms")
        return Choice("additive", given | {"solver": method or "evidence"}, terms=terms)
    if method:
        return Choice(method, given, basis)
    if basis.family not in ("none", "auto"):
        return Choice("evidence", given, basis)
    if special:
        method = "least-squares" if basis.family == "none" else "evidence"
        reason = f"the method is {method}, as the additive model does not take {special[0]}"
        return Choice(method, given, basis, reason=reason)
    return Choice("additive", given, basis)


def _take_basis(options: dict[str, Any]) -> BasisChoice:
    family, size, expand, period, monomials = (
        options.pop(name) for name in ("basis", "size", "expand", "period", "monomials")
    )
    implied = "fourier" if period else "polynomial" if monomials or size is not None else None
    family = family or implied or ("auto" if expand else "none")
    for option, given, fits in (
        ("--size", size is not None, family not in ("none", "auto")),
        ("--expand", expand, family != "none"),
        ("--period", period, family == "fourier"),
        ("--monomials", monomials, family == "polynomial"),
    ):
        if given and not fits:
            raise ValueError(f"{option} does not apply to --basis {family}")
    return BasisChoice(family, size, expand, period, monomials)
