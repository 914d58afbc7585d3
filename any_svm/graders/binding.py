"""Finds the lines that call one trainer with one kernel, and confirms them on easy data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from svmgrade.checks import Banned, Failure

from . import calls
from .answers import Answer, Runner, overlap
from .calls import FIRST_EFFORT, GUESSES, SHORT_EFFORT, Effort, Recipe
from .code import Function, is_named
from .endings import PREDICT, Endings
from .kernels import spellings
from .layouts import layouts_for
from .roles import Role
from .trainers import Trainer

_FASTER = [Effort(3000, rate) for rate in (0.03, None, 1.0)]
# Errors that right code can get from a newer NumPy than its author had.
OLD_NUMPY = re.compile(r"NumPy [12]|deprecated alias|element with a sequence\.\n|only 0-dim|on 0d")


@dataclass(frozen=True)
class Binding:
    """A recipe that runs, and what it did on the easy problem."""

    runner: Runner
    recipe: Recipe
    answer: Answer
    formulas: Sequence[str] = ()  # last lines that predict from w and b
    others: tuple[tuple[Function, list[str]], ...] = ()  # the other predictors, with their lines
    broken_predictor: Failure | None = None

    @property
    def has_own_predictor(self) -> bool:
        is_formula = set(self.recipe.prediction[-1:]) & set(self.formulas)
        return self.answer.predictions is not None and not is_formula

    @property
    def lacks_predictor(self) -> bool:
        """Whether the code has a function that predicts, and no such function has answered."""
        functions = self.recipe.trainer.code.top_level
        return not self.has_own_predictor and any(function.predicts for function in functions)

    @property
    def has_predictions(self) -> bool:
        """Whether it predicted. A function that also takes labels may count errors instead."""
        is_sure = calls.ANY_LABELS not in self.recipe.lines or self.is_confirmed
        return self.answer.predictions is not None and is_sure

    @property
    def is_confirmed(self) -> bool:
        """Whether it puts the easy points in their classes, which shows that it got the data."""
        if (f := self.answer.predictions) is None or not self.answer.is_finite:
            return self.answer.is_finite and self.has_separating_alpha
        return bool(np.mean((f > 0) == (self.answer.problem.y[: len(f)] > 0)) > 0.85)

    @property
    def has_separating_alpha(self) -> bool:
        alpha, X, y = self.answer.alpha, self.answer.problem.X, self.answer.problem.y
        is_varied = alpha is not None and np.ptp(alpha) > 1e-6
        return bool(is_varied) and not overlap(X @ X.T @ (alpha * y), y > 0)

    @property
    def has_bias(self) -> bool:
        """Whether the code uses a b anywhere. Only code that uses none may do without one."""
        trainer, b = self.recipe.trainer, self.answer.bias
        after = trainer.code.called_in("\n".join(self.recipe.prediction), ())
        takes_b = any(p.name in ("b", "bias") for f in after[:1] for p in f.parameters)
        is_result = b is not None and b.name not in trainer.roles
        is_result &= not (trainer.is_adapter and self.answer.b == 0)  # it may fill the place
        return trainer.has_bias or takes_b or is_result or (trainer.adds_ones and not self.is_dual)

    @property
    def is_dual(self) -> bool:
        """Whether its alpha can be the dual's multipliers. Pegasos counts its steps there."""
        alpha, recipe = self.answer.alpha, self.recipe
        if alpha is None or not recipe.strength.startswith("C"):
            return False
        if recipe.trainer.name_of(Role.RATE) and not 0.2 < np.abs(alpha).sum() < 20:
            return False
        return bool((alpha % 1).any() or (recipe.takes_c and alpha.max() <= self.answer.problem.C))


class Binder:
    """Searches for the call of one trainer with one kind of kernel, and keeps what went wrong.

    `found` is a confirmed binding, or None. With `like`, only the kernel differs from that recipe.
    """

    def __init__(self, runner: Runner, trainer: Trainer, kind: str, like: Recipe | None) -> None:
        self._runner, self.has_trained = runner, False
        self.errors: list[Failure] = []
        self.found: Binding | None = None
        self.unconfirmed: Binding | None = None  # the first that ran, but gave a wrong answer
        forms, guesses = ([like.layout], [like.guess]) if like else (layouts_for(trainer), GUESSES)
        forms = forms + [
            f._replace(is_repeated=True) for f in forms[:5] if trainer.may_want_more_rows
        ]
        tries = [*product(forms, [FIRST_EFFORT]), *product(forms[:3], _FASTER)]
        recipes = [
            Recipe(trainer, kernel, layout, trainer.strengths[0], effort, guess)
            for (layout, effort), kernel, guess in product(tries, spellings(trainer, kind), guesses)
        ]
        self.first, seen, endless_before = recipes[0], set[str](), len(runner.endless)
        has_predicted = False
        for recipe in chain(recipes, self._with_locals(recipes)):
            for binding in () if recipe.lines in seen else self._completions(recipe):
                if not binding.is_confirmed:
                    self.unconfirmed = self.unconfirmed or binding
                    has_predicted = self.unconfirmed.has_own_predictor
                elif has_predicted and not binding.has_own_predictor:
                    continue  # the code's own predictor has answered, so it is what counts
                elif binding.broken_predictor or binding.lacks_predictor:
                    # Another form of the data may suit the predictor.
                    self.found = self.found or binding
                else:
                    self.found = binding
                    return
            seen.add(recipe.lines)
            is_banned = any(isinstance(error, Banned) for error in self.errors)
            if is_banned or runner.time_out or len(runner.endless) > endless_before + 2:
                return

    def _with_locals(self, recipes: list[Recipe]) -> Iterator[Recipe]:
        """If the training has run but given no model, look among its own variables."""
        trainer, is_silent = self.first.trainer, self.has_trained and not self.unconfirmed
        if is_silent and not self.found and trainer.calls[-1].name and not trainer.is_adapter:
            yield from (replace(recipe, reads_locals=True) for recipe in recipes)

    def what_happened(self) -> str:
        trainer = self.first.trainer
        if self.unconfirmed:
            return f"{trainer} runs, but does not separate two classes that are far apart."
        if not self.errors or self.first.lines not in (self.errors[0].call or self.first.lines):
            return f"{trainer} runs, but the grader found no predictions, alpha or w after it."
        seen = self.errors[0].seen
        note = "\nIt may have run with an older NumPy." if OLD_NUMPY.search(seen) else ""
        return f"The grader tried to call {trainer}. {seen}{note}"

    def _completions(self, recipe: Recipe) -> Iterator[Binding]:
        """Yield the recipe with each ending that gives an answer."""
        trained, short = self._run(recipe), replace(recipe, effort=SHORT_EFFORT)
        if trained and trained.answer.stopped_at and short.lines != recipe.lines:
            trained = self._run(short)
        for _ in ("support vectors", "w", "b"):
            if trained and (line := Endings(trained.recipe, trained.answer).follow_up()):
                trained = self._run(trained.recipe, line) or trained
        if trained is None:
            return
        self.has_trained, endings, broken = True, Endings(trained.recipe, trained.answer), None
        own, formulas = endings.predictors(), endings.formulas()
        for line in () if own or (formulas and trained.answer.bias) else endings.last_resorts():
            run = self._run(trained.recipe, line)
            if run and run.has_predictions and run.is_confirmed:
                yield run
        every = [(f, own[f]) for f in own if isinstance(f, Function)]
        every += [*endings.counters(), *endings.script_formulas()]
        for predictor, lines in [*own.items(), ("formulas", formulas)]:
            others = tuple(pair for pair in every if pair[0] != predictor)
            errors, has_answered = len(self.errors), False
            takes_batch = False  # then being right for one point at a time is no excuse
            for line in (line for line in lines if not (takes_batch and " for x in " in line)):
                if (run := self._run(trained.recipe, line)) and run.has_predictions:
                    has_answered, takes_batch = True, " for x in " not in line
                    yield replace(run, formulas=formulas, others=others, broken_predictor=broken)
            if isinstance(predictor, str) or is_named(predictor.name, PREDICT):
                if has_answered:
                    return  # the main predictor has answered, so no other may replace it
                broken = broken or next(iter(self.errors[errors:]), None)
        if not formulas and trained.answer.alpha is not None:
            yield replace(trained, broken_predictor=broken)

    def _run(self, recipe: Recipe, *more: str) -> Binding | None:
        recipe = replace(recipe, prediction=(*recipe.prediction, *more))
        answer = self._runner.answer(recipe, self._runner.problems.easy)
        self.errors += filter(None, [answer.failure])
        return None if answer.failure else Binding(self._runner, recipe, answer)
