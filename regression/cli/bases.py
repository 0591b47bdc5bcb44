"""Choose the basis of a textbook method, by the evidence where the options leave a choice."""

from typing import TYPE_CHECKING, Any, NamedTuple

import regression
from regression.cli.choice import BasisChoice
from regression.cli.fitted import sample_of
from regression.tables import Dataset
from regression.tables.batch import join

if TYPE_CHECKING:
    from regression.ranking import Ranking

RANKED_ROWS = 50_000  # some thirty bases are fitted to them, in about a second


class Chosen(NamedTuple):
    """A fitted basis, or None for the plain columns, and the ranking if there was a contest."""

    basis: Any = None
    ranking: "Ranking | None" = None

    def describe(self) -> dict[str, Any]:
        report: dict[str, Any] = {"basis": _name(self.basis) if self.basis else None}
        if self.ranking:
            report["bases"] = [
                {"basis": _name(each.basis), "score": each.score, "probability": each.probability}
                for each in self.ranking
            ]
        return report


def _name(basis: Any) -> str:
    """Its --basis and its --size."""
    inner = getattr(basis, "basis", basis)
    size = inner.degree if hasattr(inner, "degree") else inner.n
    return f"{type(inner).__name__.removesuffix('Basis').lower()} {size}"


def _candidates(choice: BasisChoice, rows: int, columns: int) -> list[Any]:
    from regression.ranking import default_bases

    if choice.family == "auto":
        return default_bases(rows, columns)
    kind = getattr(regression, f"{choice.family.title()}Basis")
    if choice.size is not None:
        bases = [kind(choice.size)]
    else:
        bases = [each for each in default_bases(rows, columns) if type(each) is kind]
    options = {"period": choice.period, "monomials": choice.monomials}
    given = {name: value for name, value in options.items() if value}
    return [basis.set_params(**given) for basis in bases or [kind(1)]]


def choose_basis(data: Dataset, choice: BasisChoice, estimator: Any) -> Chosen:
    if choice.family == "none" or (choice.family == "auto" and not data.design.continuous.any()):
        return Chosen()
    features = [data.names.index(name) for name in data.design.numbers_named(choice.expand)]
    if not features:
        raise ValueError("a basis needs an input that is a number or a date")
    sample = sample_of(data, RANKED_ROWS)
    for records in data.records():
        sample.add(records)
    rows = join(list(data.encode(sample.rows())))
    bases = _candidates(choice, len(rows.y), len(features))
    if len(features) < len(data.names):
        bases = [regression.PartialBasis(basis, features) for basis in bases]
    if len(bases) == 1 and choice.family != "auto":
        return Chosen(bases[0].fit(rows.X))
    judge = regression.EvidenceRegression(fit_intercept=estimator.fit_intercept)
    by_bound = isinstance(estimator, regression.VariationalRegression)
    ranking = regression.rank_bases(
        rows.X,
        rows.y,
        bases,
        estimator if by_bound else judge,
        sample_weight=rows.sample_weight,
        y_std=rows.y_std,
    )
    if len(rows.y) < data.rows:
        data.note(f"the bases were ranked on {len(rows.y):,} of the rows")
    best = ranking[0].basis
    # A straight line is reported in the table's own units, unless the origin would then matter.
    straight = getattr(getattr(best, "basis", best), "degree", None) == 1
    return Chosen(None if straight and estimator.fit_intercept else best, ranking)
