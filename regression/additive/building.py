"""From a table to a `Problem`: the variables, the scale of the target, and the choice of terms."""

from dataclasses import dataclass, replace

import numpy as np

from regression.additive import reweighting
from regression.additive.automatic import Candidates, expand_dot
from regression.additive.model import Scale
from regression.additive.problem import Problem, Settings
from regression.additive.reweighting import CLEARLY, Weighted
from regression.checks import MAX_SIDE, Array
from regression.terms.design import Design
from regression.terms.linear import Linear
from regression.terms.parser import Call, parse
from regression.terms.process import Process
from regression.terms.table import Table, canonical_order, evenly
from regression.terms.variables import TooLittleData, Variable

#: Centres, scales and kernels are learned on this many rows, and logarithms are chosen on fewer.
_SAMPLE_ROWS = 10_000
_CHOICE_ROWS = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class Built:
    """The terms as text, the target's scale, the problem, and its fit under the plainest noise."""

    terms: str
    scale: Scale
    problem: Problem
    plain: Weighted


class Builder:
    def __init__(self, table: Table, y: Array, settings: Settings) -> None:
        self.table = table
        self.y = y
        self.settings = settings
        self.order = canonical_order(table, y)
        self.sample = evenly(self.order, _SAMPLE_ROWS)
        self._variables: dict[str, Variable] = {}
        self._roots: dict[str, Array] = {}
        self._beta = 1.0

    def build(self, terms: str | None, log: bool | None) -> Built:
        """Without terms, the automatic model. A `log` of None is chosen by the evidence."""
        if terms is not None:
            terms = expand_dot(terms, self.table, self.sample)
            return self._with_processes(terms, bool(log))
        candidates = Candidates(self.table, self.sample, len(self.y))
        logged, log = self._choose_logs(candidates, log)
        additive = self._with_processes(candidates.terms(logged, process=False), log, soft=True)
        if (terms := candidates.terms(logged, process=True)) == additive.terms:
            return additive
        full = self._with_processes(terms, log, soft=True)
        # The kernel's lengths were chosen on these rows, and each is worth about half a nat.
        lengths = full.problem.design.curves[-1].inputs.size  # type: ignore[union-attr]
        wins = full.plain.log_evidence > additive.plain.log_evidence + CLEARLY + lengths / 2
        return full if wins else additive

    def _plain(self, problem: Problem, tol: float) -> Weighted:
        """Terms start from the precisions that they had in the last model tried."""
        if self.settings.logistic:
            return reweighting.fit_logistic(problem, "em", tol=0.05)
        names, start = [term.name for term in problem.design.terms], None
        if self._roots:
            pairs = zip(names, problem.design.blocks, strict=True)
            start = [self._roots.get(n, 4 * np.eye(block.size)) for n, block in pairs], self._beta
        fit = reweighting.gaussian(problem, tol, start)
        self._roots = dict(zip(names, fit.solution.top.roots, strict=True))
        self._beta = fit.solution.top.beta
        return fit

    def _choose_logs(self, candidates: Candidates, log: bool | None) -> tuple[list[str], bool]:
        """Take the log of the target, and of each skewed input, where the evidence gains."""
        rows = evenly(self.order, _CHOICE_ROWS)

        def evidence(logged: list[str], log: bool) -> float:
            scale, problem = self._problem(candidates.terms(logged, process=False), log, soft=True)
            some = problem.on(rows)
            return self._plain(some, 0.05).log_evidence + float(
                scale.log_jacobian(some.target).sum()
            )

        logged, free = (
            list(candidates.skewed),
            log is None and self.y.min() > 0 and np.ptp(self.y) > 0,
        )
        if not (logged or free):
            return [], bool(log)
        best = evidence(logged, bool(log))
        if free and (tried := evidence(logged, True)) > best + CLEARLY:
            best, log = tried, True
        for name in candidates.skewed:
            fewer = [each for each in logged if each != name]
            if (tried := evidence(fewer, bool(log))) > best - 1:
                best, logged = tried, fewer
        return logged, bool(log)

    def _problem(self, terms: str, log: bool, soft: bool) -> tuple[Scale, Problem]:
        """Without the processes. If `soft`, logarithms go on below the training rows."""
        formula, variables = parse(terms), {}
        for source in formula.sources():
            if (key := str(source)) not in self._variables:
                variable = Variable.learn(source, self.table, self.sample)
                if soft and source.function == "log":
                    variable = replace(
                        variable, floor=float(self.table[source.columns[0]].values.min())
                    )
                self._variables[key] = variable
            variables[key] = self._variables[key]
        data = {key: variable.encode(self.table) for key, variable in variables.items()}
        design = Design.of(formula, variables, data)
        if not self.settings.logistic and len(self.y) <= design.linear.size:
            raise TooLittleData(
                f"{len(self.y)} sample{'s' * (len(self.y) > 1)} cannot show {design.linear.size} "
                "coefficients and the noise; give more rows, or shrink slopes with ridge(...)"
            )
        if log and self.y.min() <= 0:
            raise ValueError(
                f"log_target needs a positive y, but row {self.y.argmin()} holds {self.y.min():g}"
            )
        ends = [self.y.argmin(), self.y.argmax()] if np.ptp(self.y[self.sample]) == 0 else []
        seen = self.y[np.append(self.sample, ends).astype(np.intp)]
        scale = Scale() if self.settings.logistic else Scale.of(seen, log)
        return scale, Problem(design, data, scale.forward(self.y), self.order, self.settings)

    def _with_processes(self, terms: str, log: bool, soft: bool = False) -> Built:
        scale, problem = self._problem(terms, log, soft)
        for call in parse(terms).calls:
            if call.function == "gp":
                process = _learn_process(call, problem.on(self.sample), len(self.y))
                design = replace(problem.design, curves=[*problem.design.curves, process])
                problem = replace(problem, design=design)
        return Built(terms, scale, problem, self._plain(problem, 0.1 if soft else 1e-4))


def _learn_process(call: Call, sample: Problem, rows: int) -> Process:
    """Its lengths are learned on what the other terms leave of the target."""
    size = int(call.options.get("k", np.clip(8 * rows**0.5, 500, 750)))
    if size > MAX_SIDE // 2:
        raise ValueError(f"k must be at most {MAX_SIDE // 2:,} in {call.name}, not {size:,}")
    names = [str(source) for source in call.sources]
    others = replace(sample, settings=Settings())
    residuals = others.target - others.fitted(reweighting.gaussian(others, 0.05).solution.top)
    inputs = Linear.without_intercept(names, sample.design.variables)
    return Process.of(call.name, inputs, sample.data, residuals, size)
