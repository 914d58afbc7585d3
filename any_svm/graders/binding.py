"""Runs lines beside a submission, and searches for those that call one of its trainers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TypeVar

import msgspec
import numpy as np

from graders.theory import formulas
from svmgrade.checks import Banned, Failure, SourceLine, Student, TimedOut, Undecided

from . import answers, in_worker
from .answers import PREDICT, Answer, Value, overlap
from .calls import EFFORTS, GUESSES, SHORT_EFFORT, Recipe, Trainer, layouts, spellings, strengths
from .code import Code, Function, is_named
from .problems import Problem

T = TypeVar("T")
# Budgets are counted in operations of the student's code, so no clock decides a mark.
RUN_LIMIT = 20_000_000
_ENDLESS_LIMIT = 500_000  # for lines that were seen not to end
_MOST_ENDLESS = 3
_MOST_FUNCTIONS = 500


class _Outcome(msgspec.Struct):
    values: list[Value]
    work: int
    stopped_at: SourceLine | None


class Runner:
    """Runs lines beside one submission. `stated` is the adapter that the course's settings make."""

    def __init__(self, student: Student) -> None:
        self._student, self.stated = student, _stated(student)
        self._endless: set[str] = set()
        self.missing_modules: set[str] = set()
        self.time_out: Failure | None = None  # the clock has ended a run whose work was not counted

    @cached_property
    def code(self) -> Code:
        try:
            found = self._student.run_helper(in_worker.describe, self.stated)
        except Failure as failure:
            raise Undecided(f"The code could not be loaded. {failure.seen}") from None
        if len(functions := _checked(found, list[Function])) > _MOST_FUNCTIONS:
            raise Undecided(
                f"The submission is past the limit of {_MOST_FUNCTIONS} functions and methods. "
                "Submit only the files of the SVM."
            )
        return Code(functions)

    @property
    def has_given_up(self) -> bool:
        """Whether so many runs had no end that no further way to call the code is tried."""
        return len(self._endless) >= _MOST_ENDLESS or self.time_out is not None

    def run(
        self, home: int, lines: str, problem: Problem, attempt: int = 0, limit: int = RUN_LIMIT
    ) -> Answer:
        """Run lines at the end of a definition's file. Each attempt has other random numbers.

        A training that does not end is run again and stopped early, so that it gives an answer.
        """
        is_full = limit == RUN_LIMIT
        if is_full and lines in self._endless:
            limit, is_full = -_ENDLESS_LIMIT, False
        run = Answer(lines, problem)
        given = {"X": problem.X, "y": problem.y, "C": problem.C, "points": problem.points}
        self._student.about(problem)
        try:
            text = lines + "\n" * attempt
            found = self._student.run_helper(in_worker.run, self.stated, home, text, given, limit)
            run = Answer(lines, problem, *msgspec.structs.astuple(_checked(found, _Outcome)))
        except Failure as failure:
            self.missing_modules.update(failure.missing_modules)
            run.failure = run.shown_in(failure)
        is_proved = isinstance(run.failure, TimedOut) and run.failure.mistake is not None
        if isinstance(run.failure, TimedOut) and not is_proved:
            self.time_out = run.failure
        elif is_full and (is_proved or run.stopped_at):
            self._endless.add(lines)
            # Loops in script code are not counted, so they cannot be stopped early.
            return run if "student" in lines else self.run(home, lines, problem, attempt)
        return run

    def answer(
        self, recipe: Recipe, problem: Problem, attempt: int = 0, limit: int = RUN_LIMIT
    ) -> Answer:
        answer = self.run(recipe.trainer.home, recipe.lines, problem, attempt, limit)
        return replace(answer, width=recipe.layout.width)


def _stated(student: Student) -> str:
    train, predict = (str(student.options[key]).strip() for key in ("train", "predict"))
    used = [name for name in ("kernel", "gamma") if name in _names_read(train)]
    body = [
        *train.split("\n"),
        f"return lambda points: {predict}" if predict else "return locals()",
    ]
    head = f"def {in_worker.ADAPTER}({', '.join(['X', 'y', 'C', *used])}):"
    return "\n    ".join([head, *body]) if train else ""


def _names_read(lines: str) -> tuple[str, ...]:
    try:
        return compile(lines, "train", "exec").co_names
    except SyntaxError as error:
        raise Undecided(f"`train` in assignment.toml is not Python: {error.msg}.") from None


def _checked(data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError:
        raise Undecided("The code disturbs the grader's own lines.") from None


@dataclass(frozen=True)
class Binding:
    """A recipe that runs, and what it did on the easy problem."""

    recipe: Recipe
    answer: Answer
    formulas: Sequence[str] = ()  # last lines that predict from w and b
    others: tuple[tuple[Function, list[str]], ...] = ()  # the other predictors, with their lines
    broken_predictor: Answer | None = None

    @property
    def has_own_predictor(self) -> bool:
        last = self.recipe.prediction[-1:]
        return self.answer.predictions is not None and not set(last) & set(self.formulas)

    @property
    def is_confirmed(self) -> bool:
        """Whether it has put the points in the right classes, so it must have had the data."""
        if self.answer.predictions is None or not self.answer.is_finite:
            return self.answer.is_finite and self.has_telling_alpha
        sides = self.answer.predictions > 0
        return bool(np.mean(sides == (self.answer.problem.y[: len(sides)] > 0)) > 0.85)

    @property
    def has_telling_alpha(self) -> bool:
        alpha, X, y = self.answer.alpha, self.answer.problem.X, self.answer.problem.y
        if alpha is None or not np.ptp(alpha) > 1e-6:
            return False
        return overlap(formulas.dots(X, X) @ (alpha * y), y > 0) == 0

    @property
    def is_dual(self) -> bool:
        """Whether its alpha has the size of the dual's multipliers. Pegasos counts steps in it."""
        alpha, trainer = self.answer.alpha, self.recipe.trainer
        if alpha is None or not self.recipe.strength.startswith("C"):
            return False
        most = np.inf if "qp" in trainer.words else 20
        return trainer.is_smo or bool(0.2 < np.abs(alpha).sum() < most and (alpha % 1).any())


class Binder:
    """Searches for the call of one trainer with one kind of kernel, and keeps what went wrong."""

    def __init__(self, runner: Runner, easy: Problem) -> None:
        self._runner, self._easy = runner, easy
        self.first: Recipe | None = None
        self.errors: list[Answer] = []
        self.unconfirmed: Binding | None = None  # the first that ran, but gave a wrong answer
        self.has_trained = False

    @property
    def banned(self) -> Banned | None:
        return next((r.failure for r in self.errors if isinstance(r.failure, Banned)), None)

    def bind(self, trainer: Trainer, kind: str, like: Recipe | None = None) -> Binding | None:
        """Return a confirmed binding. With `like`, only the kernel differs from that recipe."""
        spare = None
        for recipe in _recipes(trainer, kind, like):
            if self.banned or (self.first and self._runner.has_given_up):
                break
            self.first = self.first or recipe
            for binding in self._completions(recipe):
                if not binding.is_confirmed:
                    self.unconfirmed = self.unconfirmed or binding
                elif not binding.broken_predictor:
                    return binding
                else:  # another form of the data may suit the predictor too
                    spare = spare or binding
        return spare

    def _completions(self, recipe: Recipe) -> Iterator[Binding]:
        """Yield the recipe with each ending that gives an answer."""
        trained = self._run(recipe)
        short = replace(recipe, effort=SHORT_EFFORT)
        if trained and trained.answer.stopped_at and short.lines != recipe.lines:
            trained = self._run(short)
        for _ in ("w", "b"):
            if trained and (line := answers.follow_up(trained.recipe, trained.answer.values)):
                trained = self._run(trained.recipe, line) or trained
        if trained is None:
            return
        self.has_trained, recipe, values = True, trained.recipe, trained.answer.values
        own, formulas = answers.own_predictors(recipe, values), answers.formulas(recipe, values)
        if "{points}" in "".join(filter(None, map(recipe.argument, recipe.trainer.parameters))):
            count = len(self._easy.points)  # it was given the new points, and has predicted
            own[""] = [f"predictions = {value.path}" for value in values if value.size == count]
        broken = None
        for predictor, lines in own.items():
            others = tuple((f, own[f]) for f in own if isinstance(f, Function) and f != predictor)
            errors, has_answered = len(self.errors), False
            for binding in self._ending_with(recipe, lines):
                has_answered = True
                yield replace(binding, formulas=formulas, others=others, broken_predictor=broken)
            if isinstance(predictor, str) or is_named(predictor.name, PREDICT):
                if has_answered:
                    return  # its answer is the one that counts, so nothing may stand in for it
                broken = broken or next(iter(self.errors[errors:]), None)
        for binding in self._ending_with(recipe, formulas):
            yield replace(binding, formulas=formulas, broken_predictor=broken)
        if not formulas and trained.answer.alpha is not None:
            yield replace(trained, broken_predictor=broken)

    def _ending_with(self, recipe: Recipe, lines: list[str]) -> Iterator[Binding]:
        for line in lines:
            if (binding := self._run(recipe, line)) and binding.answer.predictions is not None:
                yield binding

    def _run(self, recipe: Recipe, *more: str) -> Binding | None:
        recipe = replace(recipe, prediction=(*recipe.prediction, *more))
        if (answer := self._runner.answer(recipe, self._easy)).failure:
            self.errors.append(answer)
        return None if answer.failure else Binding(recipe, answer)


def _recipes(trainer: Trainer, kind: str, like: Recipe | None) -> Iterator[Recipe]:
    """Yield the recipes to try, the plainest first, and none twice."""
    forms, seen = [like.layout] if like else layouts(trainer), set()
    tries = [*product(forms, EFFORTS[:1]), *product(forms[:3], EFFORTS[2:4])]
    guesses = [like.guess] if like else GUESSES
    for (layout, effort), kernel, guess in product(tries, spellings(trainer, kind), guesses):
        recipe = Recipe(trainer, kernel, layout, strengths(trainer)[0], effort, guess)
        if recipe.lines not in seen:
            seen.add(recipe.lines)
            yield recipe
