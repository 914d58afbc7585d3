"""Searches for a way to call a trainer, and confirms it on a problem that any classifier solves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from svmgrade.checks import Banned

from ..theory.answers import Answer
from ..theory.optimum import Convention, solve
from ..theory.problems import Problem
from . import predictors
from .code import is_named
from .kernels import spellings
from .recipes import EFFORTS, GUESSES, LAYOUTS, STRENGTHS, TABLES, WITH_ONES, Kind, Layout, Recipe
from .roles import BIAS, Role
from .runner import Run, Runner
from .trainers import Trainer
from .values import read_answer

_MOST_FOLLOW_UPS = 2


@dataclass(frozen=True)
class Binding:
    """A recipe that runs, and what it did on the easy problem."""

    recipe: Recipe
    run: Run
    # Other last lines for the recipe: those that may be meant instead, and the other predictors.
    alternatives: tuple[str, ...] = ()
    others: tuple[tuple[str, list[str]], ...] = ()

    @property
    def answer(self) -> Answer:
        return read_answer(self.run.values, self.run.problem)

    @property
    def is_confirmed(self) -> bool:
        """Whether it has put the points in the right classes, so that it must have had the data."""
        answer, problem = self.answer, self.run.problem
        if not answer.is_finite:
            return False
        gamma = 0.6 if self.recipe.kernel.kind == "rbf" else None
        sides = replace(answer, b=None).sides(solve(problem, Convention(gamma=gamma)))
        is_idle = answer.predictions is None and not np.any(answer.alpha)
        return bool(np.mean(sides == (problem.y[: len(sides)] > 0)) > 0.85) and not is_idle

    @property
    def has_own_predictor(self) -> bool:
        return self.answer.predictions is not None and not self.alternatives

    @property
    def is_plain(self) -> bool:
        """Whether the names of the trainer, its data and its predictor leave no room for doubt."""
        recipe, ending = self.recipe, "".join(self.recipe.prediction[-1:])
        names = {p.name.lower() for p in recipe.trainer.parameters}
        has_data = any(n.startswith("x") for n in names) and any(n.startswith("y") for n in names)
        is_predict = re.search(rf"\b({predictors.PREDICT})\(", ending) is not None
        return recipe.trainer.is_named_so and has_data and is_predict and not recipe.is_guess

    def is_curved(self, runner: Runner, problem: Problem) -> bool:
        run = runner.run(self.recipe.trainer.home, self.recipe.lines, problem)
        return read_answer(run.values, problem).is_curved

    @property
    def is_dual(self) -> bool:
        """Whether its alpha has the size of the dual's multipliers. Pegasos counts steps in it."""
        alpha, has_c = self.answer.alpha, self.recipe.strength in ("C", "C * len(y)")
        most = np.inf if "qp" in self.recipe.trainer.words else 20
        return alpha is not None and has_c and bool(0.2 < np.abs(alpha).sum() < most)


class Binder:
    """Finds bindings, and keeps what went wrong on the way."""

    def __init__(self, runner: Runner, easy: Problem) -> None:
        self._runner, self._easy = runner, easy
        # For each trainer and kernel: the first error, and the first recipe that
        # ran to the end with a wrong answer.
        self.errors: dict[tuple[Trainer, Kind], Run] = {}
        self.unconfirmed: dict[tuple[Trainer, Kind], Binding] = {}
        self.unread: dict[tuple[Trainer, Kind], Run] = {}  # it ran, but left nothing to judge
        self.wrappers: dict[Trainer, Banned] = {}  # the trainers that call a library's solver

    def bind(self, trainer: Trainer, kind: Kind) -> Binding | None:
        for recipe in _recipes(trainer, kind):
            if trainer in self.wrappers:
                break
            for binding in self._completions(recipe):
                if binding.is_confirmed:
                    return binding
                self.unconfirmed.setdefault((trainer, kind), binding)
        return None

    def bind_stated(self, recipe: Recipe) -> Binding | None:
        """Return the instructor's own recipe, confirmed or not, if it runs."""
        if not recipe.prediction:
            return next(self._completions(recipe), None)
        run = self._run(recipe)
        return Binding(recipe, run) if run else None

    @property
    def has_tried_all(self) -> bool:
        return not self._runner.is_out_of_time

    def has_failed(self, trainer: Trainer) -> bool:
        return any(key[0] is trainer for key in (*self.errors, *self.unconfirmed))

    def _completions(self, recipe: Recipe) -> Iterator[Binding]:
        """Yield the recipe with each ending that gives an answer."""
        run = self._run(recipe)
        for _ in range(_MOST_FOLLOW_UPS):
            if run and (line := predictors.follow_ups(recipe, run.values)):
                recipe = replace(recipe, prediction=(*recipe.prediction, line))
                run = self._run(recipe)
        if run is None:
            return
        own = predictors.own_predictors(recipe, run.values)
        if "{points}" in "".join(filter(None, map(recipe.argument, recipe.trainer.parameters))):
            own.append(("", predictors.returned_predictions(run.values, len(self._easy.points))))
        for name, lines in own:
            others = tuple(entry for entry in own if entry[0] != name)
            for binding in self._ending_with(recipe, lines):
                yield replace(binding, others=others)
            if is_named(name, predictors.PREDICT):
                return  # its answer is the one that counts, so nothing may stand in for it
        formulas = predictors.formulas(recipe, run.values)
        for binding in self._ending_with(recipe, formulas):
            yield replace(binding, alternatives=tuple(formulas))
        if not formulas and (binding := Binding(recipe, run)).answer.alpha is not None:
            yield binding
        if (key := (recipe.trainer, recipe.kernel.kind)) not in self.errors:
            self.unread.setdefault(key, run)

    def _ending_with(self, recipe: Recipe, lines: list[str]) -> Iterator[Binding]:
        for line in lines:
            whole = replace(recipe, prediction=(*recipe.prediction, line))
            if (run := self._run(whole)) and Binding(whole, run).answer.predictions is not None:
                yield Binding(whole, run)

    def _run(self, recipe: Recipe) -> Run | None:
        if self._runner.is_out_of_time:
            return None
        run = self._runner.run(recipe.trainer.home, recipe.lines, self._easy)
        if run.failure is None:
            return run
        key = recipe.trainer, recipe.kernel.kind
        if isinstance(run.failure, Banned):
            self.wrappers[recipe.trainer] = run.failure
        elif key not in self.errors:
            self.errors[key] = run
        return None


def layouts(trainer: Trainer) -> list[Layout]:
    if not trainer.name_of(Role.LABELS):
        return TABLES
    assigned = {name for f in trainer.reach for line in f.statements for name in line.targets}
    has_bias = any(is_named(name, BIAS) for name in assigned | trainer.words)
    return LAYOUTS + ([] if has_bias else WITH_ONES)


def strengths(trainer: Trainer) -> list[str]:
    """Return what may be passed for its C or lambda, the likeliest first."""
    name = trainer.name_of(Role.STRENGTH)
    if name is None:
        return ["C"]
    is_c = re.fullmatch(r"c|c_.*|.*_c|cost|penalty.*|box.*", name.lower())
    return sorted(STRENGTHS, key=lambda text: text.startswith("C") != bool(is_c))


def _recipes(trainer: Trainer, kind: Kind) -> Iterator[Recipe]:
    """Yield the recipes to try, the plainest first, and none twice."""
    forms, seen = layouts(trainer), set()
    tries = [*product(forms, EFFORTS[:1]), *product(forms[:3], EFFORTS[2:4])]
    for (layout, effort), kernel, guess in product(tries, spellings(trainer, kind), GUESSES):
        recipe = Recipe(trainer, kernel, layout, strengths(trainer)[0], effort, guess)
        if recipe.lines not in seen:
            seen.add(recipe.lines)
            yield recipe
