"""From a dataset to a fitted model: choose the basis, and stream the rows through it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

import regression
from regression import Summary
from regression.checks import check_size
from regression.pipelines import pipeline
from regression.tables import Batch, Dataset
from regression.tables.batch import join, sample
from regression.tables.spelling import name_key
from regression.tables.table import block_rows
from regression.tables.wording import listing

if TYPE_CHECKING:
    from regression.ranking import Ranking

RANKED_ROWS = 50_000  # some thirty bases are fitted to them, in about a second
SAMPLED_CELLS = 5_000_000  # 40 MB


@dataclass(frozen=True)
class BasisChoice:
    """The basis options of the command line."""

    family: str
    size: int | None
    expand: tuple[str, ...]
    period: float | None
    monomials: bool

    def candidates(self, rows: int, columns: int) -> list[Any]:
        from regression.ranking import default_bases

        if self.family == "auto":
            return default_bases(rows, columns)
        kind = getattr(regression, f"{self.family.title()}Basis")
        if self.size is not None:
            bases = [kind(self.size)]
        else:
            bases = [each for each in default_bases(rows, columns) if type(each) is kind]
        options = {"period": self.period, "monomials": self.monomials}
        given = {name: value for name, value in options.items() if value}
        return [basis.set_params(**given) for basis in bases or [kind(1)]]

    def features(self, data: Dataset) -> list[int]:
        """Where the features to expand are. Categories never are."""
        places = {data.names[at]: int(at) for at in np.flatnonzero(data.design.continuous)}
        if not places:
            raise ValueError("a basis needs an input that is a number or a date")
        by_key = {name_key(name): place for name, place in places.items()}
        chosen = set()
        for entry in self.expand:
            for name in [entry] if name_key(entry) in by_key else entry.split(","):
                if name_key(name) not in by_key:
                    raise ValueError(f"--expand: {name!r} is not among {listing(list(places))}")
                chosen.add(places.get(name, by_key[name_key(name)]))
        return sorted(chosen or places.values())


def sample_rows(data: Dataset, most: int, extremes_of: list[int]) -> Batch:
    return sample(data.batches(), min(most, SAMPLED_CELLS // len(data.names)), extremes_of[:500])


def choose_basis(
    data: Dataset, choice: BasisChoice, estimator: Any
) -> tuple[Any, "Ranking | None"]:
    """A fitted basis, or None for the plain columns, and the ranking if there was a contest."""
    if choice.family == "none" or (choice.family == "auto" and not data.design.continuous.any()):
        return None, None
    features = choice.features(data)
    rows = sample_rows(data, RANKED_ROWS, features)
    bases = choice.candidates(len(rows.y), len(features))
    if len(features) < len(data.names):
        bases = [regression.PartialBasis(basis, features) for basis in bases]
    if len(bases) == 1 and choice.family != "auto":
        return bases[0].fit(rows.X), None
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
    return None if straight and estimator.fit_intercept else best, ranking


def summarise(data: Dataset, basis: Any) -> Summary:
    summaries = (Summary.of(*batch) for batch in _tall_batches(data, basis))
    return reduce(Summary.__add__, summaries)


def _tall_batches(data: Dataset, basis: Any) -> Iterator[Batch]:
    """Rows through the basis. Merging summaries costs M³, so a batch has over 2M rows if it can."""
    width = len(basis.get_feature_names_out() if basis else data.names)
    waiting: list[Batch] = []
    rows, step = 0, block_rows(width)
    for batch in data.batches():
        for start in range(0, len(batch.y), step):
            part = batch.take(slice(start, start + step))
            waiting.append(part._replace(X=basis.transform(part.X)) if basis else part)
            rows += len(part.y)
            check_size(rows, width)
            if rows > 2 * width:
                yield join(waiting)
                waiting, rows = [], 0
    if waiting:
        yield join(waiting)


def train(data: Dataset, basis: Any, estimator: Any) -> Any:
    """The fitted estimator, in a pipeline after its basis if it has one."""
    if hasattr(estimator, "fit_summary"):
        estimator.fit_summary(summarise(data, basis))
    elif data.held:
        estimator.fit(*data.load())
    else:
        raise ValueError("the table is too large for a kernel method; use --basis gaussian instead")
    return pipeline([("basis", basis), ("estimator", estimator)]) if basis else estimator
