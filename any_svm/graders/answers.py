"""Runs the grader's lines on a submission, and finds alpha, w, b and predictions in the results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from svmgrade.checks import Failure, Mistake, SourceLine, Student, TimedOut, Undecided

from . import in_worker
from .calls import UNSTEERED, Recipe, Steering
from .code import ALPHA, BIAS, WEIGHTS, Code, Function, Parameter, is_named
from .problems import Problem, problems_of
from .roles import Role, role_of

# Budgets are counted in operations of the student's code, so no clock decides a mark.
RUN_LIMIT = 20_000_000
_ENDLESS_LIMIT = 500_000  # for lines that are known not to end
_MOST_FUNCTIONS = 500

NAMELESS = r"(result\d*|[pvxz]|sol(ution)?|params?|out|model|beta)?"
_NOT_W = r".*(loss|cost|obj|acc|err|score|count|class|label|mean|std|mu|sd|scale).*"
_NOT_B = (
    r"(?!resid).*(loss|cost|obj|acc|err|time|gap|margin|iter|count|val|dual|norm|score).*|[cjd]"
)


class Value(msgspec.Struct):
    """A variable, or a part of one. `path` is an expression for it, and `kind` its type."""

    path: str
    name: str
    kind: str
    numbers: Any = None

    @property
    def size(self) -> int:
        return self.numbers.size if isinstance(self.numbers, np.ndarray) else 0

    @property
    def is_result(self) -> bool:
        """Whether a call returned it, alone or in a tuple."""
        return self.path.split(".value")[0].isidentifier() or not (self.name or "][" in self.path)


@dataclass
class Answer:
    """What some lines did on one problem. Predictions may be labels or decision values."""

    lines: str
    problem: Problem
    values: list[Value] = field(default_factory=list)
    work: int = 0
    stopped_at: SourceLine | None = None  # the loop that the grader ended, if it did
    trail: list[float] = field(default_factory=list)  # w[1] after the first steps and the last
    has_run_exp: bool = False
    failure: Failure | None = None
    width: int = 0  # the number of features, if the lines add columns of zeros

    @cached_property
    def predictions(self) -> np.ndarray | None:
        """One number for each point, picked out of whatever else the predictor returns."""
        count = len(self.problem.points)
        for value in (value for value in self.values if re.match(r"predictions\b", value.path)):
            if value.size == 2 * count:  # a score for each class, or a label with its score
                first, second = value.numbers.reshape(count, 2).T
                if value.kind == "list" or np.mean(first * second < 0) > 0.95:
                    return np.asarray(second - first if np.mean(first * second) < 0 else first)
            elif value.size == count:
                return np.asarray(value.numbers.ravel())
        return None

    @cached_property
    def model(self) -> list[Value]:
        """The values that the training left, without old copies and gradients."""
        own = [value for value in self.values if not re.match(r"(predictions|X)\b", value.path)]
        return [value for value in own if not is_named(value.name, ".*(old|prev|hist|init|grad).*")]

    @cached_property
    def weights(self) -> Value | None:
        features = self.width or self.problem.X.shape[1]
        vectors = [v for v in self.model if v.size in (features, features + 1)]
        results = [v for v in vectors if v.is_result and is_named(v.name, f"{NAMELESS}|w_.*")]
        returned = [v for v in vectors if v.path.isidentifier() and v.kind == "ndarray"]
        results += [v for v in returned if not is_named(v.name, _NOT_W)]
        results = [v for v in results if (v.numbers % 1).any() or v.numbers.max() < 2]  # no indices
        return next(iter([v for v in vectors if is_named(v.name, WEIGHTS)] + results), None)

    @cached_property
    def bias(self) -> Value | None:
        """The value that holds b. A matrix comes last, since CVXOPT has a b in its constraints."""
        numbers = [v for v in self.model if v.size == 1 and v.kind != "bool"]
        numbers.sort(key=lambda value: value.kind == "matrix")
        named = [v for v in numbers if is_named(v.name, BIAS) and not v.path.endswith(".rho")]
        results = [v for v in numbers if v.is_result and not is_named(v.name, _NOT_B)]
        results = [v for v in results if role_of(Parameter(v.name, None)) is Role.UNKNOWN]
        # Some code keeps the b of each support vector. Any of them must do.
        several = [v for v in self.model if v.size > 1 and v.name == "b" and v.kind == "ndarray"]
        firsts = [Value(f"np.ravel({v.path})[0]", "b", "", v.numbers.ravel()[:1]) for v in several]
        return next(iter(named + firsts + [v for v in results if v.kind != "int"]), None)

    @cached_property
    def alpha(self) -> np.ndarray | None:
        """The multipliers, with one for each point. Of several candidates, the best balanced."""
        found, n, y = [], self.problem.n, self.problem.y
        for value in self.model:
            other = ".*(ind|idx|mask).*" + (f"|{WEIGHTS}|beta" if value.size < 4 else "")
            if not 2 <= value.size <= n or is_named(value.name, other):
                continue
            for rows in reversed([*self._row_orders(value.size)]):  # the code's own order first
                alpha = np.zeros(n)
                alpha[rows] = value.numbers.ravel()
                holds_labels = min((alpha * y).max(), (-alpha * y).max()) < 1e-6 < -alpha.min()
                alpha = np.abs(alpha) if holds_labels else alpha
                imbalance = abs(alpha @ y) / (np.abs(alpha).sum() + 1e-12)
                looks_so = alpha.min() > -1e-6 and imbalance < 1e-3 and (alpha % 1).any()
                is_called_so = is_named(value.name, f"{ALPHA}|lam(_.*)?") and value.name != "A"
                if is_called_so or (looks_so and value.size == n and np.ptp(alpha) > 1e-3):
                    found.append((np.nan_to_num(imbalance, nan=9).round(3), -value.size, alpha))
        return min(found, key=lambda entry: entry[:2])[2] if found else None

    def _row_orders(self, size: int) -> Iterator[np.ndarray]:
        """Yield the rows of X that a vector of this size may belong to."""
        X, n = self.problem.X, self.problem.n
        yield from [np.arange(n)] if size == n else []
        for numbers in (value.numbers for value in self.values if value.size):
            if numbers.shape in ((size, X.shape[1]), (X.shape[1], size)):
                rows = numbers if len(numbers) == size else numbers.T
                rows = rows * X.std() / (rows.std() or 1) if size == n else rows  # undo a zoom
                matches = np.abs(rows[:, None] - X).max(axis=2) < 0.01
                yield from [matches.argmax(axis=1)] if matches.any(axis=1).all() else []
            elif numbers.size == size == len(set(numbers.flat) & set(range(n))) < n:
                yield numbers.ravel().astype(int)

    @property
    def w(self) -> np.ndarray | None:
        return self.weights.numbers.ravel() if self.weights else None

    @property
    def b(self) -> float | None:
        return self.bias.numbers.item() if self.bias else None

    @property
    def is_finite(self) -> bool:
        used = [self.alpha, self.b or 0] if self.predictions is None else [self.predictions]
        return all(part is not None and np.isfinite(part).all() for part in used)

    @property
    def has_one_class(self) -> bool:
        return self.predictions is not None and len(np.unique(self.predictions > 0)) == 1

    @property
    def is_balanced(self) -> bool:
        """Whether |sum(alpha y)| is at most 1% of the largest multiplier."""
        alpha = self.alpha
        return alpha is None or bool(abs(alpha @ self.problem.y) <= 0.01 * np.abs(alpha).max())

    @property
    def has_box(self) -> bool:
        """Whether several multipliers rest on one upper bound, as they do with a moderate C."""
        if (alpha := self.alpha) is None or not 0 < alpha.max() <= 100:
            return False
        return bool(np.sum(alpha > 0.9999 * alpha.max()) > 2)

    @property
    def rests_on_c(self) -> bool:
        """Whether the largest multiplier is the problem's C."""
        return self.alpha is not None and bool(abs(self.alpha.max() / self.problem.C - 1) < 1e-3)

    def disagrees_with(self, scores: np.ndarray | None) -> bool:
        """Whether no b turns these scores into the predictions."""
        if scores is None or self.predictions is None or not scores.std() > 1e-9:
            return False
        return bool(overlap(scores, self.predictions > 0) > 0.1 * scores[: self.problem.n].std())

    def implied_bias(self, scores: np.ndarray) -> float:
        """Return the b that turns these scores into the predictions."""
        if self.predictions is None:
            return self.b or 0
        below, above = scores[self.predictions <= 0], scores[self.predictions > 0]
        return -float(below.max(initial=scores.min()) + above.min(initial=scores.max())) / 2

    def failing(self, seen: str, mistake: Mistake | None = None, points: object = "X") -> Failure:
        return self.shown_in(Failure(f"On {self.problem.summary}, {seen}", mistake), points)

    def shown_in(self, failure: Failure, points: object = "X") -> Failure:
        """Give a failure the lines that repeat this run, if a student can run them."""
        X, y, C = self.problem.X.tolist(), self.problem.y.astype(int).tolist(), self.problem.C
        data = f"X = np.array({X})\ny, C, points = np.array({y}, float), {C}, np.array({points})"
        is_runnable = len(y) < 50 and not re.search("import student|locals_of", self.lines)
        shown = "\nprint(predictions)" if "predictions = " in self.lines else ""
        failure.call = f"import numpy as np\n{data}\n{self.lines}{shown}" if is_runnable else ""
        return failure


class Runner:
    """Runs lines beside one submission, within a budget of operations."""

    def __init__(self, student: Student) -> None:
        self._student, self.problems = student, problems_of(student.bank)
        self._stated = _stated(*(str(student.options[key]).strip() for key in ("train", "predict")))
        self.endless: set[str] = set()  # the lines that used up a full budget
        self.missing_modules: set[str] = set()
        self.time_out: Failure | None = None  # the clock has ended a run whose work was not counted

    @cached_property
    def code(self) -> Code:
        try:
            functions = self._ask(list[Function], in_worker.describe)
        except Failure as failure:
            raise Undecided(f"The code could not be loaded. {failure.seen}") from None
        if len(functions) > _MOST_FUNCTIONS:
            limit = f"The submission is past the limit of {_MOST_FUNCTIONS} functions and methods."
            raise Undecided(f"{limit} Submit only the files of the SVM.")
        return Code(functions)

    def run(
        self,
        home: int,
        lines: str,
        problem: Problem,
        limit: int = RUN_LIMIT,
        steering: Steering = UNSTEERED,
    ) -> Answer:
        """Run lines in a definition's file. If they do not end, run them again and stop early."""
        limit = -_ENDLESS_LIMIT if limit and lines.strip() in self.endless else limit
        run = Answer(lines.strip(), problem)
        # As an array, C has no effect on the random numbers that the run gets.
        given = {"X": problem.X, "y": problem.y, "C": np.array(problem.C), "points": problem.points}
        self._student.about(problem)
        try:
            kind = tuple[list[Value], int, SourceLine | None, list[float], bool]
            found = self._ask(kind, in_worker.run, home, lines, given, limit, tuple(steering))
            run.values, run.work, run.stopped_at, run.trail, run.has_run_exp = found
        except Failure as failure:
            self.missing_modules.update(failure.missing_modules)
            run.failure = run.shown_in(failure)
        is_proved = isinstance(run.failure, TimedOut) and run.failure.mistake is not None
        if isinstance(run.failure, TimedOut) and not is_proved:
            self.time_out = run.failure
        elif limit > 0 and (is_proved or run.stopped_at):
            self.endless.update([run.lines] if limit == RUN_LIMIT else [])
            return self.run(home, lines, problem, -_ENDLESS_LIMIT, steering)
        return run

    def answer(
        self, recipe: Recipe, problem: Problem, attempt: int = 0, limit: int = RUN_LIMIT
    ) -> Answer:
        """Run a recipe. Random numbers are seeded from the text, so each attempt gets others."""
        home, lines = recipe.trainer.calls[0].home, recipe.lines + "\n" * attempt
        answer = self.run(home, lines, problem, limit, recipe.effort.steering)
        return replace(answer, width=recipe.layout.width)

    def probe(self, recipe: Recipe, problem: Problem, attempt: int = 0) -> Answer:
        """Run on an extra problem. If that does not end, other runs keep their full budget."""
        return self.answer(recipe, problem, attempt, RUN_LIMIT // (4 if problem.n < 50 else 2))

    def _ask(self, kind: Any, function: Any, *arguments: object) -> Any:
        found = self._student.run_helper(function, self._stated, *arguments)
        try:
            return msgspec.convert(found, kind)
        except msgspec.ValidationError:
            raise Undecided("The code has changed how the grader's own lines run.") from None


def _stated(train: str, predict: str) -> str:
    """Return the adapter that the course's options state, or else ""."""
    try:
        used = [n for n in ("kernel", "gamma") if n in compile(train, "train", "exec").co_names]
    except SyntaxError as error:
        raise Undecided(f"`train` in assignment.toml is not Python: {error.msg}.") from None
    head = f"def {in_worker.ADAPTER}({', '.join(['X', 'y', 'C', *used])}):"
    last = f"return lambda points: {predict}" if predict else "return locals()"
    return "\n    ".join([head, *train.split("\n"), last]) if train else ""


def overlap(scores: np.ndarray, sides: np.ndarray) -> float:
    """Return how far the scores are from having a threshold with just these points above it."""
    gap = scores[~sides].max(initial=-np.inf) - scores[sides].min(initial=np.inf)
    return max(float(gap) / 2, 0)
