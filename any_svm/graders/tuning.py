"""Gives a solver its best chance: tries its settings until it reaches the optimum, if it can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from svmgrade.checks import TimedOut

from .calling.binding import Binding, layouts, strengths
from .calling.code import is_named
from .calling.kernels import spellings
from .calling.recipes import BOLD_EFFORTS, EFFORTS, GUESSES, Effort, Layout, Recipe
from .calling.roles import Role
from .calling.runner import Run, Runner
from .calling.values import read_answer
from .theory.answers import Answer
from .theory.conventions import Fit, Freedom, nearest
from .theory.optimum import HARD_MARGIN, Bias, Optimum, solve
from .theory.problems import Problem

# How far a boundary may be from the optimum's: for a QP solver or SMO, and for a descent.
EXACT, APPROXIMATE = 0.05, 0.1
BALANCE = 0.01  # of the largest multiplier
_PROGRESS = 0.8  # other settings count as better if they cut the miss to this share
_FAR = 0.4
_GROWTH = 1.3
_LONGEST_RUN = 2.0  # seconds
_ATTEMPTS = 5
_SURE_STRENGTH = r"c|cost|penalty|lam.*|lmb.*|reg.*"
_RANDOM_WORDS = {"random", "randint", "randrange", "choice", "shuffle", "permutation", "integers"}
# The size of the data decides how soft a fixed C is, and how wide a fixed RBF kernel is.
_ZOOMED = [Layout(f"{factor} * {{0}}") for factor in (5, 0.2, 10, 20)]


@dataclass(frozen=True)
class Trial:
    """One recipe on a series of problems."""

    recipe: Recipe
    runs: list[Run]
    answers: list[Answer]  # none, if the last run gave no answer
    fit: Fit

    @property
    def optima(self) -> list[Optimum]:
        return [solve(answer.problem, self.fit.convention) for answer in self.answers]


class Tuner:
    """Tunes one binding on one series of problems. `best` is the best trial so far."""

    def __init__(
        self,
        runner: Runner,
        binding: Binding,
        problems: Sequence[Problem],
        *,
        is_rbf: bool = False,
        is_hard_margin: bool = False,
    ) -> None:
        self._runner, self._problems = runner, problems
        self.binding, self.is_rbf, self.is_hard_margin = binding, is_rbf, is_hard_margin
        self.trainer = trainer = binding.recipe.trainer
        self.is_dual = binding.is_dual
        self.is_descent = trainer.name_of(Role.RATE) is not None and "qp" not in trainer.words
        is_exact = (self.is_dual or "qp" in trainer.words) and not self.is_descent
        self.tolerance = EXACT if is_exact else APPROXIMATE
        # It was still getting better when more iterations would have taken too long.
        self.was_cut_short = False
        self._seconds_an_iteration = 0.0
        self._most_iterations = EFFORTS[0].iterations
        self._sizes: dict[int, float] = {}  # ||w|| on the first problem, by the iterations
        self._tried = {binding.recipe.lines}
        self.best = self._trial(binding.recipe, np.inf)
        self._tune()

    @property
    def is_right(self) -> bool:
        return self.best.fit.miss <= self.tolerance

    @property
    def has_optimal_direction(self) -> bool:
        return self.direction_fit().miss <= EXACT

    @property
    def fits_without_bias(self) -> bool:
        answers, freedom = self.best.answers, replace(self.freedom(self.best), biases=("none",))
        return bool(answers) and nearest(answers, freedom, EXACT).miss <= self.tolerance

    @property
    def is_still_growing(self) -> bool:
        """Whether w grew much in the longest run, with steps whose size cannot be set."""
        sizes = [self._sizes[count] for count in sorted(self._sizes)]
        return not self.is_descent and len(sizes) > 1 and sizes[-1] > _GROWTH * sizes[-2]

    @property
    def has_sure_strength(self) -> bool:
        """Whether just one parameter is plainly called C or lambda, so that it must matter."""
        names = [p.name for p in self.trainer.parameters if is_named(p.name, _SURE_STRENGTH)]
        recipe = self.best.recipe
        return recipe.takes_c if recipe.stated else names == [self.trainer.name_of(Role.STRENGTH)]

    def freedom(self, trial: Trial) -> Freedom:
        biases: tuple[Bias, ...] = ("free", "regularised")
        if self.is_dual and all(map(is_balanced, trial.answers)):
            biases = ("free",)
        elif all(answer.b is None for answer in trial.answers):
            biases = ("free", "none", "regularised")
        takes_c = trial.recipe.takes_c
        freedom = Freedom(
            takes_c=takes_c,
            biases=biases,
            is_rbf=self.is_rbf,
            width=trial.recipe.width,
            may_square=not (self.is_dual or self.is_rbf),
            is_factor_free=not (self.is_hard_margin or (self.is_dual and takes_c)),
            is_hard_margin=self.is_hard_margin,
        )
        return _with_scaled_kernel(freedom, trial.answers) if self.is_rbf else freedom

    def direction_fit(self) -> Fit:
        """Return how near the best trial is to the textbook's SVM, if b is left aside."""
        answers = self.best.answers
        has_alpha = self.is_dual and all(answer.alpha is not None for answer in answers)
        measure = Answer.alpha_miss if has_alpha else Answer.direction_miss
        nothing = Fit(np.inf, self.best.fit.convention)
        if not answers or (not has_alpha and sum(not a.has_one_class for a in answers) < 2):
            return nothing
        textbook = replace(self.freedom(self.best), biases=("free",), may_square=False)
        return nearest(answers, textbook, EXACT, measure)

    def answers_on(self, problems: Sequence[Problem]) -> Iterator[tuple[Run, Answer]]:
        """Yield the best recipe's answers on other problems, as far as it is quick to give them."""
        for problem in problems:
            run, answer = self._answer(self.best.recipe, problem, 0)
            if answer:
                yield run, answer
            if isinstance(run.failure, TimedOut) or run.seconds > _LONGEST_RUN / 4:
                return

    def _tune(self) -> None:
        self._try_mean_of_losses()
        for recipe in self._recipes():
            if self.is_right or self._runner.is_out_of_time:
                self.was_cut_short = True
                return
            if recipe.lines not in self._tried:
                self._tried.add(recipe.lines)
                to_beat = max(self._miss_to_beat(recipe), self.tolerance * 1.0001)
                if (trial := self._trial(recipe, to_beat)).fit.miss < to_beat:
                    self.best = trial
        if self.trainer.words & _RANDOM_WORDS and self._is_feasible():
            self._try_other_random_numbers()

    def _miss_to_beat(self, recipe: Recipe) -> float:
        """Another reading of the code needs more evidence than more iterations do."""
        miss = self.best.fit.miss
        if replace(self.best.recipe, effort=recipe.effort) == recipe:
            return miss * _PROGRESS
        if self.is_dual and recipe.strength != self.best.recipe.strength:
            return 0  # the box has shown what its C means, unless this makes it right
        is_other_data = recipe.layout != self.best.recipe.layout
        return _FAR if is_other_data and not self.best.answers else miss * _PROGRESS**2

    def _try_mean_of_losses(self) -> None:
        """A solver that divides C by the number of points may seem right in all but its b."""
        recipe = self.best.recipe
        if self.is_right or self.tolerance != EXACT or recipe.strength != "C":
            return
        if (mean := replace(recipe, strength="C * len(y)")).lines != recipe.lines:
            trial = self._trial(mean, np.inf)
            is_same_c = 0.5 <= trial.fit.convention.factor <= 2
            has_box = self._is_bounded_by_c(trial) and not self._is_bounded_by_c(self.best)
            if has_box or (is_same_c and trial.fit.miss <= self.tolerance):
                self.best = trial

    def _is_bounded_by_c(self, trial: Trial) -> bool:
        alpha = trial.answers[0].alpha if self.is_dual and trial.answers else None
        return alpha is not None and bool(0.9 < alpha.max() / self._problems[0].C < 1.1)

    def _recipes(self) -> Iterator[Recipe]:
        """Yield changes to whichever recipe is the best at the time."""
        # With few iterations a wrong reading can lead by luck, so every leader gets more of them.
        leaders = [self.best.recipe]
        yield from self._other_forms(self.best.recipe)
        leaders.append(self.best.recipe)
        if self.tolerance == EXACT and self.has_optimal_direction:
            yield from self._with_efforts(leaders[1:], EFFORTS)
            return
        # A wrong strength can hide the right form of the labels, and the other way round.
        for layout in dict.fromkeys([leaders[1].layout, leaders[0].layout, *self._label_forms]):
            yield from self._other_strengths(replace(leaders[1], layout=layout))
        leaders.append(self.best.recipe)
        yield from self._with_efforts(leaders[::-1], EFFORTS[:4])
        if self.is_descent and self.trainer.name_of(Role.ITERATIONS):
            yield from self._with_efforts(leaders[:2], BOLD_EFFORTS)
        yield from self._with_efforts(list(self._other_strengths(leaders[1])), EFFORTS[1:3])
        yield from self._with_efforts([self.best.recipe, leaders[0]], EFFORTS[1:])

    @property
    def _label_forms(self) -> list[Layout]:
        return [] if self.best.recipe.stated else layouts(self.trainer)[:3]

    def _other_forms(self, recipe: Recipe) -> Iterator[Recipe]:
        for line in self.binding.alternatives:
            yield replace(recipe, prediction=(*recipe.prediction[:-1], line))
        if recipe.stated:
            return
        is_fixed = not (recipe.takes_c or self.is_rbf or self.is_hard_margin)
        for layout in layouts(self.trainer) + _ZOOMED[:2] * is_fixed:
            yield replace(self.best.recipe, layout=layout)
        for layout in _ZOOMED * (self.is_rbf and recipe.takes_c and recipe.width is None):
            # A narrower kernel can hide a wrong b, so a width that explains the answers stays.
            if not (self.has_optimal_direction or self.fits_without_bias):
                yield replace(self.best.recipe, layout=layout)
        for kernel in spellings(self.trainer, recipe.kernel.kind):
            if not kernel.is_guess:
                yield replace(self.best.recipe, kernel=kernel)

    def _other_strengths(self, recipe: Recipe) -> Iterator[Recipe]:
        yield from (replace(recipe, strength=strength) for strength in strengths(self.trainer))
        yield from (replace(recipe, guess=guess) for guess in GUESSES)

    def _with_efforts(self, recipes: list[Recipe], efforts: list[Effort]) -> Iterator[Recipe]:
        for effort, recipe in product(efforts, recipes):
            longer = replace(recipe, effort=effort)
            if longer.lines in self._tried:
                continue
            if self._is_beyond_help():
                return
            if self._seconds_an_iteration * effort.iterations > _LONGEST_RUN:
                is_slow = self._most_iterations == EFFORTS[0].iterations
                is_gaining = self.best.recipe.effort.iterations == self._most_iterations
                self.was_cut_short = is_slow or (is_gaining and self.best.fit.miss < _FAR)
                return
            self._most_iterations = max(self._most_iterations, effort.iterations)
            yield longer

    def _is_beyond_help(self) -> bool:
        """More steps mend neither a broken constraint nor a wrong b after a right alpha."""
        if not self.is_dual or self.is_descent or not self.best.answers:
            return False
        return not self._is_feasible() or self.direction_fit().miss < EXACT / 50

    def _is_feasible(self) -> bool:
        """Whether a solver of the dual that has a b keeps sum(alpha y) = 0."""
        answers = self.best.answers
        is_bound = self.is_dual and not self.is_descent
        return not is_bound or all(answer.b is None or is_balanced(answer) for answer in answers)

    def _try_other_random_numbers(self) -> None:
        """A random method may be unlucky, so each problem counts with its best attempt."""
        for attempt in range(1, _ATTEMPTS):
            if self.is_right or self._runner.is_out_of_time or not self.best.answers:
                return
            runs, answers = list(self.best.runs), list(self.best.answers)
            for k, optimum in enumerate(self.best.optima):
                if (miss := answers[k].miss(optimum)) > self.tolerance:
                    run, answer = self._answer(self.best.recipe, optimum.problem, attempt)
                    if answer and answer.miss(optimum) < miss:
                        runs[k], answers[k] = run, answer
            self.best = self._fitted(Trial(self.best.recipe, runs, answers, self.best.fit))

    def _trial(self, recipe: Recipe, to_beat: float) -> Trial:
        """Run a recipe on the problems, until it is clear that its miss is not below `to_beat`."""
        trial = Trial(recipe, [], [], Fit(np.inf, HARD_MARGIN))
        for problem in self._problems:
            run, answer = self._answer(recipe, problem, 0)
            trial.runs.append(run)
            if answer is None:
                return replace(trial, answers=[])
            trial.answers.append(answer)
            if (
                len(trial.runs) == 2
                and np.isfinite(to_beat)
                and self._fitted(trial).fit.miss >= to_beat
            ):
                return trial
        return self._fitted(trial)

    def _answer(self, recipe: Recipe, problem: Problem, attempt: int) -> tuple[Run, Answer | None]:
        run = self._runner.run(self.trainer.home, recipe.lines, problem, attempt)
        if run.failure is None:
            self._seconds_an_iteration = run.seconds / recipe.effort.iterations
        answer = read_answer(run.values, problem)
        is_first = replace(recipe, effort=self.binding.recipe.effort) == self.binding.recipe
        if is_first and problem is self._problems[0] and answer.w is not None:
            self._sizes[recipe.effort.iterations] = float(np.linalg.norm(answer.w))
        is_whole = (answer.predictions is None) == (self.binding.answer.predictions is None)
        return run, answer if is_whole and answer.is_finite else None

    def _fitted(self, trial: Trial) -> Trial:
        return replace(trial, fit=nearest(trial.answers, self.freedom(trial), self.tolerance))


def _with_scaled_kernel(freedom: Freedom, answers: list[Answer]) -> Freedom:
    """Allow a factor in front of the kernel, if alpha is optimal with one and not without."""
    if freedom.is_factor_free or freedom.is_hard_margin or not answers:
        return freedom
    if any(answer.alpha is None for answer in answers):
        return freedom
    if nearest(answers, freedom, EXACT, Answer.alpha_miss).miss <= EXACT / 2:
        return freedom
    scaled = replace(freedom, is_factor_free=True, is_kernel_scaled=True)
    return (
        scaled if nearest(answers, scaled, EXACT / 2, Answer.alpha_miss).miss <= EXACT else freedom
    )


def is_balanced(answer: Answer) -> bool:
    alpha = answer.alpha
    return alpha is None or bool(abs(alpha @ answer.problem.y) <= BALANCE * np.abs(alpha).max())
