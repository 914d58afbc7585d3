"""Gives a solver its best chance: tries its settings until it reaches the optimum, if it can."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from .answers import Answer
from .binding import RUN_LIMIT, Binding, Runner
from .calls import EFFORTS, GUESSES, Effort, Layout, Recipe, layouts, spellings, strengths
from .code import Role, is_named
from .optimum import HARD, Convention, Fit, Freedom, Optimum, nearest, solve, worst_miss
from .problems import N, Problem

# How far a boundary may be from the optimum's: for a QP solver or SMO, and for a descent.
EXACT, APPROXIMATE, FAR = 0.05, 0.1, 0.4
BALANCE = 0.01  # of the largest multiplier
_PROGRESS = 0.8  # other settings count as better if they cut the miss to this share
# In operations: the longest run that is planned while far from the optimum, and all runs together.
_USUAL_RUN, _ALL_RUNS = 8_000_000, 90_000_000
_MAJORITY = 5
_RESCALES = r"\bmin\((\w+, *)?axis *= *0|\.min\(0|ptp|MinMax"
_RANDOM = r"random|randint|randrange|choice|shuffle|permutation|integers|randperm"
# For a learning rate that shrinks with each step, and so must start far larger.
_BOLD_EFFORTS = [Effort(3000, rate) for rate in (1.0, 30.0)]
# The size of the data decides how soft a fixed C is, and how wide a fixed RBF kernel is.
_ZOOMED = [Layout(f"{factor} * {{0}}") for factor in (5, 0.2, 10, 20)]


@dataclass(frozen=True)
class Series:
    """One recipe's runs on a series of problems."""

    recipe: Recipe
    answers: list[Answer]  # none, if a run gave no answer
    fit: Fit
    unanswered: Answer | None = None  # that run

    @property
    def optima(self) -> list[Optimum]:
        return [solve(answer.problem, self.fit.convention) for answer in self.answers]


class Tuner:
    """Tunes one binding for one kind of kernel. `best` is the best series so far.

    With `is_settled`, the form of the data and the meaning of the strength are not changed.
    """

    def __init__(
        self,
        runner: Runner,
        binding: Binding,
        problems: Sequence[Problem],
        kind: str,
        *,
        is_hard_margin: bool = False,
        is_settled: bool = False,
    ) -> None:
        self.runner, self.binding, self._problems = runner, binding, problems
        self.kind, self.is_hard_margin, self._is_settled = kind, is_hard_margin, is_settled
        self.trainer = trainer = binding.recipe.trainer
        self.is_dual = binding.is_dual
        self.is_descent = trainer.name_of(Role.RATE) is not None and "qp" not in trainer.words
        is_exact = (self.is_dual or "qp" in trainer.words) and not self.is_descent
        self.tolerance = EXACT if is_exact else APPROXIMATE
        self.is_random = any(is_named(word, _RANDOM) for word in trainer.words)
        self._work, self._work_an_iteration = 0, 0.0
        self._tried = {binding.recipe.lines}
        self._repeated: Series | None = None
        self.best = self._series(binding.recipe, np.inf)
        self._tune()

    @property
    def is_right(self) -> bool:
        return self.best.fit.miss <= self.tolerance

    @property
    def has_optimal_direction(self) -> bool:
        return self.direction_fit().miss <= EXACT

    def fit_without_bias(self) -> Fit:
        answers, freedom = self.best.answers, replace(self.freedom(self.best), biases=("none",))
        return nearest(answers, freedom, EXACT) if answers else self.best.fit

    @cached_property
    def has_bias(self) -> bool:
        """Having no b is a convention only for code that uses none anywhere."""
        trainer = self.trainer
        after = trainer.code.called_in("\n".join(self.binding.recipe.prediction), ())
        is_taken = any(p.name in ("b", "bias") for f in after[:1] for p in f.parameters)
        return trainer.has_bias or is_taken or self.binding.answer.b is not None

    def freedom(self, series: Series) -> Freedom:
        biases = ("free", "regularised") + ("none",) * (not self.has_bias)
        if self.is_dual and all(map(is_balanced, series.answers)):
            biases = ("free",)
        takes_c, trainer = series.recipe.takes_c, self.trainer
        freedom = Freedom(
            Convention(HARD if self.is_hard_margin else 1, not takes_c, kernel=self.kind),
            biases=biases,
            width=series.recipe.width,
            numbers=tuple(number for number in trainer.numbers if 0.01 <= number <= 10)[:4],
            may_square=not self.is_dual and self.kind == "linear" and trainer.has_margin,
            may_rescale=any(re.search(_RESCALES, function.source) for function in trainer.reach),
            is_proved=self._is_settled,
            is_factor_free=not (self.is_hard_margin or (self.is_dual and takes_c)),
        )
        return _with_scaled_kernel(freedom, series.answers) if self.kind == "rbf" else freedom

    def direction_fit(self, series: Series | None = None) -> Fit:
        """Return how near a series, or else the best, is to the optimum if b is left aside."""
        answers = (series := series or self.best).answers
        has_alpha = self.is_dual and all(answer.alpha is not None for answer in answers)
        if not answers or (not has_alpha and sum(not a.has_one_class for a in answers) < 2):
            return Fit(np.inf, self.best.fit.convention)
        freedom = self.freedom(series)
        biases = ("free",) if self.has_bias else freedom.biases
        textbook = replace(freedom, biases=biases, may_square=False)
        measure = Optimum.alpha_miss if has_alpha else Optimum.direction_miss
        return nearest(answers, textbook, EXACT, measure)

    def _tune(self) -> None:
        self._try_mean_of_losses()
        for recipe in self._recipes():
            if self.is_right:
                self._repeat()
            if self.is_right or self.runner.has_given_up or self._work > _ALL_RUNS:
                break
            if recipe.lines not in self._tried:
                self._try(recipe)
        for search in (self.direction_fit, self.fit_without_bias)[: 2 - self.has_bias]:
            if self.best.answers and not self.is_right:  # these may find a better convention
                fit = self._fit(self.best, search().convention)
                self.best = replace(self.best, fit=fit)
        self._repeat()

    def _try(self, recipe: Recipe) -> None:
        self._tried.add(recipe.lines)
        to_beat = max(self._miss_to_beat(recipe), self.tolerance * 1.0001)
        series = self._series(recipe, to_beat)
        if series.fit.miss >= to_beat or any(answer.stopped_at for answer in series.answers):
            return
        is_other_data = (
            self.is_dual and self.best.answers and recipe.layout != self.best.recipe.layout
        )
        if not is_other_data or self.direction_fit(series).miss <= APPROXIMATE:
            self.best = series

    def _miss_to_beat(self, recipe: Recipe) -> float:
        """Changing the arguments needs a larger gain than adding iterations does."""
        miss = self.best.fit.miss
        if replace(self.best.recipe, effort=recipe.effort) == recipe:
            return miss * _PROGRESS
        if self.is_dual and recipe.strength != self.best.recipe.strength:
            return 0  # the box has shown what its C means, unless this makes it right
        is_other_data = recipe.layout != self.best.recipe.layout
        return FAR if is_other_data and not self.best.answers else miss * _PROGRESS**2

    def _try_mean_of_losses(self) -> None:
        """A solver that divides C by the number of points may seem right in all but its b."""
        recipe, mean = self.best.recipe, replace(self.best.recipe, strength="C * len(y)")
        if self.is_right or self._is_settled or self.tolerance != EXACT or recipe.strength != "C":
            return
        series = self._series(mean, np.inf) if mean.lines != recipe.lines else self.best
        is_same_c = 0.5 <= series.fit.convention.factor <= 2
        has_box = self._is_bounded_by_c(series) and not self._is_bounded_by_c(self.best)
        if has_box or (is_same_c and series.fit.miss <= self.tolerance):
            self.best = series

    def _is_bounded_by_c(self, series: Series) -> bool:
        alpha = series.answers[0].alpha if self.is_dual and series.answers else None
        return alpha is not None and bool(0.9 < alpha.max() / self._problems[0].C < 1.1)

    def _recipes(self) -> Iterator[Recipe]:
        """Yield changes to whichever recipe is the best at the time."""
        # With few iterations a wrong reading can lead by luck, so every leader gets more of them.
        leaders = [self.best.recipe]
        yield from self._other_forms(self.best.recipe)
        leaders.append(self.best.recipe)
        if self.tolerance == EXACT and (self._is_settled or self.has_optimal_direction):
            yield from self._with_efforts(leaders[1:], EFFORTS)
            return
        # A wrong strength can hide the right form of the labels, and the other way round.
        for layout in dict.fromkeys([leaders[1].layout, leaders[0].layout, *self._layouts[:3]]):
            yield from self._other_strengths(replace(leaders[1], layout=layout))
        leaders.append(self.best.recipe)
        yield from self._with_efforts(leaders[::-1], EFFORTS[:4])
        if self.is_descent and self.trainer.name_of(Role.ITERATIONS):
            yield from self._with_efforts(leaders[:2], _BOLD_EFFORTS)
        if not self.has_optimal_direction:
            yield from self._with_efforts(list(self._other_strengths(leaders[1])), EFFORTS[1:3])
        yield from self._with_efforts([self.best.recipe, leaders[0]], EFFORTS[1:])

    @property
    def _layouts(self) -> list[Layout]:
        return [] if self._is_settled else layouts(self.trainer)

    def _other_forms(self, recipe: Recipe) -> Iterator[Recipe]:
        for line in () if self.binding.has_own_predictor else self.binding.formulas:
            yield replace(recipe, prediction=(*recipe.prediction[:-1], line))
        for kernel in spellings(self.trainer, recipe.kernel.kind):
            if recipe.kernel.is_guess or not kernel.is_guess:
                yield replace(self.best.recipe, kernel=kernel)
        is_fixed = not (recipe.takes_c or self.kind != "linear" or self.is_hard_margin)
        for layout in self._layouts + _ZOOMED[:2] * is_fixed:
            yield replace(self.best.recipe, layout=layout)
        for layout in _ZOOMED * (self.kind == "rbf" and recipe.takes_c and recipe.width is None):
            # A narrower kernel can hide a wrong b, so a width that explains the answers stays.
            if not (self.has_optimal_direction or self.fit_without_bias().miss <= EXACT):
                yield replace(self.best.recipe, layout=layout._replace(labels=recipe.layout.labels))

    def _other_strengths(self, recipe: Recipe) -> Iterator[Recipe]:
        if not self._is_settled:
            yield from (replace(recipe, strength=text) for text in strengths(self.trainer))
            yield from (replace(recipe, guess=guess) for guess in GUESSES)

    def _with_efforts(self, recipes: list[Recipe], efforts: list[Effort]) -> Iterator[Recipe]:
        for effort, recipe in product(efforts, recipes):
            longer = replace(recipe, effort=effort)
            if longer.lines in self._tried:
                continue
            most = RUN_LIMIT if self.best.fit.miss < FAR and recipe is recipes[0] else _USUAL_RUN
            if self._is_beyond_help():
                return
            if self._work_an_iteration * effort.iterations < most * 0.9:
                yield longer

    def _is_beyond_help(self) -> bool:
        """More steps mend neither a broken constraint nor a wrong b after a right alpha."""
        answers = self.best.answers
        if not self.is_dual or self.is_descent or not answers:
            return False
        is_feasible = not self.has_bias or all(map(is_balanced, answers))
        return not is_feasible or self.direction_fit().miss < EXACT / 50

    def _repeat(self) -> None:
        """A random method must be right on most attempts. So a typical one stands for them all."""
        is_hopeless = self.best.fit.miss > 2 * FAR and not self.has_optimal_direction
        if not self.is_random or self._repeated is self.best or is_hopeless:
            return
        answers, is_wrong_b = (
            list(self.best.answers),
            not self.is_right and self.has_optimal_direction,
        )
        convention = (self.direction_fit() if is_wrong_b else self.best.fit).convention
        for k, optimum in enumerate([solve(answer.problem, convention) for answer in answers]):
            tries = [(optimum.miss(answers[k]), answers[k])]
            right = int(tries[0][0] <= self.tolerance)
            # Two more right than wrong attempts are enough, but only a majority of nine condemns.
            while 2 * right - len(tries) < 2 and max(right, len(tries) - right) < _MAJORITY:
                new = self._answer(self.best.recipe, optimum.problem, len(tries))
                tries.append(
                    (optimum.miss(new), new) if self.is_whole(new) else (np.inf, answers[k])
                )
                right += tries[-1][0] <= self.tolerance
            answers[k] = sorted(tries, key=lambda entry: entry[0])[len(tries) // 2][1]
            if 2 * right < len(tries):
                break
        typical = replace(self.best, answers=answers)
        self.best = self._repeated = replace(typical, fit=self._fit(typical, convention))

    def _series(self, recipe: Recipe, to_beat: float) -> Series:
        """Run a recipe on the problems, until it is clear that its miss is not below `to_beat`."""
        series = Series(recipe, [], Fit(np.inf, Convention(kernel=self.kind)))
        for problem in self._problems:
            if not self.is_whole(answer := self._answer(recipe, problem, 0)):
                return replace(series, answers=[], unanswered=answer)
            series.answers.append(answer)
            if len(series.answers) < 3 and to_beat < np.inf and self._fit(series).miss >= to_beat:
                return series
        return replace(series, fit=self._fit(series))

    def _answer(self, recipe: Recipe, problem: Problem, attempt: int) -> Answer:
        answer = self.runner.answer(recipe, problem, attempt)
        # The work of script code is not counted, so it is estimated.
        work = max(answer.work, 10 * N * recipe.effort.iterations * self.trainer.runs_script)
        self._work += work
        if answer.failure is None:
            self._work_an_iteration = work / recipe.effort.iterations
        return answer

    def is_whole(self, answer: Answer) -> bool:
        """Whether an answer is finite, and has predictions if the first one had them."""
        first = self.binding.answer
        return answer.is_finite and (answer.predictions is None) == (first.predictions is None)

    def _fit(self, series: Series, known: Convention | None = None) -> Fit:
        if known and (miss := worst_miss(series.answers, known)) <= self.tolerance:
            return Fit(miss, known)
        return nearest(series.answers, self.freedom(series), self.tolerance)


def _with_scaled_kernel(freedom: Freedom, answers: list[Answer]) -> Freedom:
    """Allow a factor in front of the kernel, if alpha is optimal with one and not without."""
    if freedom.is_factor_free or freedom.plain.factor == HARD or not answers:
        return freedom
    if nearest(answers, freedom, EXACT, Optimum.alpha_miss).miss <= EXACT / 2:
        return freedom
    scaled = replace(freedom, is_factor_free=True, is_kernel_scaled=True)
    fits = nearest(answers, scaled, EXACT / 2, Optimum.alpha_miss).miss <= EXACT
    return scaled if fits else freedom


def is_balanced(answer: Answer) -> bool:
    alpha = answer.alpha
    return alpha is None or bool(abs(alpha @ answer.problem.y) <= BALANCE * np.abs(alpha).max())
