"""From a table to a `Problem`: the variables, the scale of the target, and the choice of terms."""

from dataclasses import dataclass, replace

import numpy as np

from regression.additive import reweighting
from regression.additive.automatic import Candidates, expand_dot
from regression.additive.classifying import Guess, maximise_evidence
from regression.additive.model import Scale
from regression.additive.problem import Problem, Settings
from regression.additive.reweighting import CLEARLY, Weighted
from regression.checks import MAX_SIDE, Array
from regression.terms.design import Design
from regression.terms.linear import Linear
from regression.terms.parser import Call, parse
from regression.terms.process import Process, learn_kernel
from regression.terms.table import Indices, Table, canonical_order, evenly
from regression.terms.variables import TooLittleData, Variable, usual_range

#: Centres, scales and kernels are learned on this many rows, and logarithms are chosen on fewer.
_SAMPLE_ROWS = 10_000
_CHOICE_ROWS = 2_000
#: With more rows than this, the automatic model's process must first win on the sample. That adds
#: at most a fifth to the time if it does, and saves most of the time if it does not.
_SCREENED_ROWS = 5 * _SAMPLE_ROWS
#: The rows times the square of the inducing rows, above which a process takes fewer of the latter.
_PROCESS_BUDGET = 1.7e10
#: The least standard deviation from which a process starts.
_LEAST_START = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Built:
    """The terms as text, the target's scale, the problem, and a fit."""

    terms: str
    scale: Scale
    problem: Problem
    fit: Weighted


class Builder:
    def __init__(self, table: Table, y: Array, settings: Settings, noise: str = "gaussian") -> None:
        self.table = table
        self.y = y
        self.settings = settings
        self.noise = noise
        self.order = canonical_order(table, y)
        self.sample = evenly(self.order, _SAMPLE_ROWS)
        self._variables: dict[str, Variable] = {}
        self._roots: dict[str, Array] = {}
        self._beta = 1.0
        self._guesses: dict[int, Guess] = {}

    def build(self, terms: str | None, log: bool | None) -> Built:
        """Without terms, the automatic model. A `log` of None is chosen by the evidence."""
        built = self._choose(terms, log)
        return replace(built, fit=reweighting.for_means(built.problem, self.noise, built.fit))

    def _choose(self, terms: str | None, log: bool | None) -> Built:
        if terms is not None:
            terms = expand_dot(terms, self.table, self.sample)
            scale, problem = self._with_processes(terms, bool(log), automatic=False)
            return self._with_noise(Built(terms, scale, problem, self._plain(problem, 1e-4)))
        candidates = Candidates(self.table, self.sample, len(self.y), self.settings.logistic)
        logged, log = self._choose_logs(candidates, log)
        terms = candidates.terms(logged, process=False)
        additive = self._rough(terms, *self._problem(terms, log, automatic=True))
        if (terms := candidates.terms(logged, process=True)) == additive.terms:
            return self._with_noise(additive)
        scale, problem = self._with_processes(terms, log, automatic=True)
        if len(self.y) > _SCREENED_ROWS:
            full = self._rough(terms, scale, problem.on(self.sample))
            plain = self._rough(additive.terms, scale, additive.problem.on(self.sample))
            if self._better(plain, full).terms != terms:
                return self._with_noise(additive)
        return self._better(additive, self._rough(terms, scale, problem))

    def _rough(self, terms: str, scale: Scale, problem: Problem) -> Built:
        return Built(terms, scale, problem, self._plain(problem, 0.1))

    def _with_noise(self, plain: Built) -> Built:
        return replace(plain, fit=reweighting.fit_noise(plain.problem, self.noise, plain.fit))

    def _better(self, additive: Built, full: Built) -> Built:
        """Whether the process earns its place. Both models come with Gaussian fits.

        Outliers can hide a process from Gaussian noise, or pass for one among few rows, so the
        two are compared under the noise that each supports.
        """
        # The kernel's lengths were chosen on these rows, and each is worth about half a nat.
        margin = CLEARLY + full.problem.design.curves[-1].inputs.size / 2  # type: ignore[union-attr]
        promising = full.fit.log_evidence > additive.fit.log_evidence + margin
        if promising and len(self.y) > _CHOICE_ROWS:
            return self._with_noise(full)
        additive = self._with_noise(additive)
        if not promising and additive.fit.reweighted:
            weighted = reweighting.solve(full.problem, full.fit, additive.fit.weights).trace[-1]
            promising = weighted > additive.fit.solution.trace[-1] + margin
        if not promising:
            return additive
        full = self._with_noise(full)
        return full if full.fit.log_evidence > additive.fit.log_evidence + margin else additive

    def _plain(self, problem: Problem, tol: float) -> Weighted:
        """The Gaussian or logistic fit. It starts where the last model tried had ended."""
        names = [term.name for term in problem.design.terms]
        pairs = zip(names, problem.design.blocks, strict=True)
        roots = [self._roots.get(name, 4 * np.eye(block.size)) for name, block in pairs]
        if self.settings.logistic:
            rows = len(problem.target)
            fit = maximise_evidence(problem, 0.2, roots, self._guesses.get(rows))
            self._guesses[rows] = Guess.of(problem, fit)
        else:
            fit = reweighting.gaussian(problem, tol, (roots, self._beta) if self._roots else None)
        self._roots |= dict(zip(names, fit.solution.top.roots, strict=True))
        self._beta = fit.solution.top.beta
        return fit

    def _usual(self, rows: Indices) -> Indices:
        """Those whose target is not remote on every scale, since one such row can make a choice."""
        y, usual = self.y[rows], np.zeros(len(rows), bool)
        for values in (y, np.log(y)) if y.min() > 0 else (y,):
            low, high = usual_range(values, values)
            usual |= (low <= values) & (values <= high)
        return rows[usual]

    def _choose_logs(self, candidates: Candidates, log: bool | None) -> tuple[list[str], bool]:
        """Take the log of the target, and of each skewed input, where the evidence gains."""
        rows = self._usual(evenly(self.order, _CHOICE_ROWS))

        def evidence(logged: list[str], log: bool) -> float:
            terms = candidates.terms(logged, process=False)
            scale, problem = self._problem(terms, log, automatic=True)
            some = problem.on(rows)
            return self._plain(some, 0.05).log_evidence + scale.log_jacobian(some.target).sum()

        logged = list(candidates.skewed)
        free = log is None and self.y.min() > 0 and np.ptp(self.y) > 0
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

    def _problem(self, terms: str, log: bool, automatic: bool) -> tuple[Scale, Problem]:
        """Without the processes. An `automatic` model's logs go on below the training rows."""
        formula, variables = parse(terms), {}
        for source in formula.sources():
            if (key := str(source)) not in self._variables:
                variable = Variable.learn(source, self.table, self.sample)
                if automatic and source.function == "log":
                    variable = replace(
                        variable, floor=float(self.table[source.columns[0]].values.min())
                    )
                self._variables[key] = variable
            variables[key] = self._variables[key]
        data = {key: variable.encode(self.table) for key, variable in variables.items()}
        design = Design.of(formula, variables, data, self.sample)
        if not self.settings.logistic and len(self.y) <= design.linear.size:
            raise TooLittleData(
                f"{len(self.y)} sample{'s' * (len(self.y) > 1)} cannot show {design.linear.size} "
                "coefficients and the noise; give more rows, or shrink slopes with ridge(...)"
            )
        if log and self.y.min() <= 0:
            raise ValueError(
                f"log_target needs a positive y, but row {self.y.argmin()} holds {self.y.min():g}"
            )
        # The priors follow the target's scale, which a typing error must not set.
        seen = self.y[self._usual(self.sample)]
        if np.ptp(seen) == 0:
            seen = np.append(seen, [self.y.min(), self.y.max()])
        scale = Scale() if self.settings.logistic else Scale.of(seen, log)
        settings = self.settings.automatic(design) if automatic else self.settings
        return scale, Problem(design, data, scale.forward(self.y), self.order, settings)

    def _with_processes(self, terms: str, log: bool, automatic: bool) -> tuple[Scale, Problem]:
        scale, problem = self._problem(terms, log, automatic)
        for call in parse(terms).calls:
            if call.function == "gp":
                process = self._learn_process(call, problem)
                design = replace(problem.design, curves=[*problem.design.curves, process])
                problem = replace(problem, design=design)
        return scale, problem

    def _learn_process(self, call: Call, problem: Problem) -> Process:
        """Its lengths are learned on what the other terms leave of the target."""
        affordable = (_PROCESS_BUDGET / len(self.y)) ** 0.5
        usual = np.clip(min(8 * len(self.y) ** 0.5, affordable), 500, 750)
        size = int(call.options.get("k", usual))
        if size > MAX_SIDE // 2:
            raise ValueError(f"k must be at most {MAX_SIDE // 2:,} in {call.name}, not {size:,}")
        sample = replace(problem.on(self._usual(self.sample)), settings=Settings())
        fit = reweighting.gaussian(sample, 0.05)
        residuals = sample.target - sample.fitted(fit.solution.top)
        names = [str(source) for source in call.sources]
        inputs = Linear.without_intercept(names, sample.design.variables)
        points = inputs.values(sample.data, len(residuals)).T
        kernel, std = learn_kernel(points, residuals, size)
        # A long kernel needs a large amplitude, which a climb from the usual start can miss.
        self._roots[call.name] = np.array([[1 / max(std, _LEAST_START)]])
        return Process.of(call.name, inputs, kernel, points, size)
