"""Tries the settings of a solver, until it reaches the optimum or its budget is spent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from .answers import RUN_LIMIT, Answer
from .binding import Binding
from .calls import FIRST_EFFORT, GUESSES, SHORT_EFFORT, UNSTEERED, Effort, Recipe, Steering
from .code import OPTIMISERS, is_named
from .kernels import spellings
from .layouts import Layout, layouts_for
from .optimum import (
    APPROXIMATE,
    EXACT,
    FAR,
    HARD,
    AllowedConventions,
    Convention,
    Fit,
    Optimum,
    solve,
)
from .problems import Problem, tiny
from .roles import Role
from .trainers import SOLVER

_PROGRESS = 0.8  # other settings count as better if they cut the miss to this share
_WORK_IF_NEAR, _WORK_IF_FAR = 60_000_000, 20_000_000  # operations for all runs together
_WORK_TO_SURVEY = 300_000  # operations for one run, while every rate is tried
# None keeps the code's own rate. The large ones suit code that shrinks it.
_RATES = (0.03, None, 3e-3, 0.3, 3e-4, 3.0, 3e-5, 30.0)
_SMALL_RATES = (3e-3, None, 1e-3, 3e-4)  # for code that was best with its own rate
_RATE_CHANGES = (1, 1 / 3, 3, 0.1)  # for a run that is ten times as long
_FORGETTING = 20  # a good run shrinks its start by e to this power
_MAJORITY = 5
_RESCALES = r"\bmin\((\w+, *)?axis *= *0|\.min\(0|ptp|MinMax"
_RANDOM = r"random|randint|randrange|choice|shuffle|permutation|integers|randperm"
# Scaling the data changes how soft a fixed C is, and how wide a fixed RBF kernel is.
_ZOOMS = (5, 0.2, 10, 20)


@dataclass(frozen=True)
class Series:
    """One recipe's answers to all the problems, or else the run that gave no answer."""

    recipe: Recipe
    answers: list[Answer]
    fit: Fit
    direction: Fit  # the fit if b is left aside
    unanswered: Answer | None = None

    @property
    def promise(self) -> tuple[bool, float]:
        """A key for sorting. A tiny C comes near at once, but never proves an SVM right."""
        return self.fit.convention.factor <= 0.1, self.fit.miss

    @property
    def longer_must_beat(self) -> float:
        """The miss below which a run that is ten times as long is worth going on with.

        A short run may have been lucky, unless its steps faded. Then a longer one must gain.
        """
        has_faded = self.recipe.effort.steering.last_work > 0
        return max(0.95 * self.fit.miss, FAR / 2) if has_faded else max(1.5 * self.fit.miss, FAR)

    def miss(self, answer: Answer) -> float:
        return solve(answer.problem, self.fit.convention).miss(answer)


def _stepped(binding: Binding) -> tuple[str, ...]:
    """Return the variables that the steps of a descent change, if its w is among them."""
    answer, moved = binding.answer, {n for f in binding.recipe.trainer.reach for n in f.moved}
    w, b = ({value.name} if value else set() for value in (answer.weights, answer.bias))
    w |= {name for name in moved if is_named(name, "w|weights?|theta|omega|coefs?")}
    b |= {name for name in moved if is_named(name, "b|bias|intercept|w_?0")}
    w = w & moved or moved & {"a", "beta"}
    trainer = binding.recipe.trainer
    if not w and trainer.has_margin and not trainer.alpha_steps:
        # Then it is what a loop changes by a product, as in `v = v - rate * slope`.
        texts = "\n".join(f.text for f in trainer.reach if f.in_loops)
        w = {*re.findall(r"(?m)^ +(?:self\.)?(\w+) (?:-=|= (?:self\.)?\1 -) .* \* ", texts)}
    return tuple(sorted(w | b & moved)) if w else ()


class Tuner:
    """Tunes one binding with one kind of kernel. `best` is the series nearest to the optimum.

    `is_settled` means that the solver is right with another kernel. Then the form of the data and
    the meaning of C are known, and are not changed.
    """

    def __init__(self, binding: Binding, plain: Convention, is_settled: bool = False) -> None:
        self.binding, self._plain, self._is_settled = binding, plain, is_settled
        self.runner, self.trainer = binding.runner, (trainer := binding.recipe.trainer)
        self.kind, self.is_hard_margin = plain.kernel, plain.factor == HARD
        has_choice = any(is_named(name, SOLVER) for name in trainer.roles)
        self.is_dual, has_qp = binding.is_dual, "qp" in trainer.words and not has_choice
        self.is_descent = trainer.name_of(Role.RATE) is not None and not has_qp
        # Steps that move towards a hard margin come near it only slowly.
        self._is_slow_ascent = self.is_hard_margin and not (
            trainer.words & OPTIMISERS or trainer.is_smo
        )
        is_exact = (self.is_dual or has_qp) and not (self.is_descent or self._is_slow_ascent)
        self.tolerance = EXACT if is_exact else APPROXIMATE
        self.is_random = any(is_named(word, _RANDOM) for word in trainer.words)
        self.has_bias = binding.has_bias
        self._problems = self._fitting_problems()
        self._work, self._work_an_iteration, self._tried = 0, 0.0, dict[str, float]()
        self._may_lack_b = not self.is_dual
        self._takes_iterations = bool({Role.ITERATIONS, Role.PASSES} & {*trainer.roles.values()})
        self.best = self._repeated = Series(binding.recipe, [], none := Fit(np.inf, plain), none)
        self.best = self._series(binding.recipe, np.inf) or self.best
        self.stepped = () if self.is_dual else _stepped(binding)
        self._lengths: dict[object, int] = {}
        self._tried[binding.recipe.lines] = self.best.fit.miss
        self._tune()
        self._may_lack_b = False
        if self.has_bias and self.best.fit.convention.bias == "none":
            self.best = self._fitted(self.best.recipe, self.best.answers)

    @property
    def is_right(self) -> bool:
        return self.best.fit.miss <= self.tolerance

    @property
    def has_optimal_direction(self) -> bool:
        return self.is_right or self.best.direction.miss <= EXACT

    @property
    def may_lack_setting(self) -> bool:
        """Whether a descent may have failed because its epochs or rate have an unknown name."""
        trainer, is_descent = self.trainer, self.trainer.has_margin and not self.is_dual
        unknown = [p for p in trainer.parameters if trainer.roles[p.name] is Role.UNKNOWN]
        kinds = {p.default for p in unknown if not (p.is_off or trainer.ignores(p.name))}
        lacks_epochs = "int" in kinds and not self._takes_iterations
        lacks_rate = "float" in kinds and not (trainer.takes_rate or self.stepped)
        is_exact = trainer.is_smo or trainer.words & OPTIMISERS
        return is_descent and (lacks_epochs or lacks_rate) and not is_exact

    @property
    def fits_without_bias(self) -> bool:
        allowed = replace(self._allowed(self.best.recipe, self.best.answers), biases=("none",))
        return bool(found := self.best.answers) and allowed.nearest(found).miss <= self.tolerance

    def _fitting_problems(self) -> list[Problem]:
        problems = self.runner.problems
        if not self.is_hard_margin:
            return problems.overlapping if self.kind == "linear" else problems.curved
        lacks_b = self._is_slow_ascent and not self.has_bias
        return problems.separable_without_b if lacks_b else problems.separable

    def _allowed(self, recipe: Recipe, answers: list[Answer]) -> AllowedConventions:
        numbers = [number for number in self.trainer.numbers if 0.01 <= number <= 10][:4]
        zoom = recipe.layout.zoom if self.kind == "linear" else 1
        kernels = replace(self._plain, bias_feature=1 / zoom).with_settings(recipe.width, numbers)
        if self.trainer.lines_with(_RESCALES):
            kernels += [replace(kernel, rescales=True) for kernel in kernels]
        if self.kind == "rbf" and "median" in self.trainer.words:
            kernels += [replace(kernel, by_median=True) for kernel in kernels]
        # Code whose b stays 0 is tuned as if it had none, so that the rest of it can be judged.
        stays_0 = self._may_lack_b and all(answer.b == 0 for answer in answers)
        biases = (("none",) if stays_0 or not self.has_bias else ()) + ("free", "regularised")
        return AllowedConventions(
            kernels,
            ("free",) if self.is_dual and all(a.is_balanced for a in answers) else biases,
            has_any_factor=not (self.is_hard_margin or (self.is_dual and recipe.takes_c)),
            # With a curved kernel, only a bound on alpha tells a squared hinge from least squares.
            may_square=self.kind == "linear" or (self.is_dual and self.trainer.has_margin),
            telling=None if self._is_settled or self.kind == "poly" else self._problems[0],
            tolerance=self.tolerance,
        )

    def _fitted(self, recipe: Recipe, answers: list[Answer], *known: Convention) -> Series:
        allowed = self._allowed(recipe, answers)
        fit = allowed.nearest(answers, *known)
        has_alpha = self.is_dual and all(answer.alpha is not None for answer in answers)
        has_boundary = has_alpha or sum(not answer.has_one_class for answer in answers) > 1
        if fit.miss <= self.tolerance or not has_boundary:
            return Series(recipe, answers, fit, fit)
        measure = Optimum.alpha_miss if has_alpha else Optimum.direction_miss
        strict = replace(allowed, may_square=False, tolerance=EXACT, measure=measure)
        strict = replace(strict, biases=("free",) if self.has_bias else allowed.biases)
        direction = strict.nearest(answers)
        if has_alpha and self.kind == "rbf" and direction.miss > EXACT / 2:
            # A factor in front of the kernel acts like one on C. Only alpha can prove it.
            scaled = [replace(k, factor=f) for f in (0.1, 0.35, 3.5) for k in allowed.kernels]
            strict = replace(strict, kernels=scaled, has_any_factor=True, tolerance=EXACT / 10)
            if (new := strict.nearest(answers)).miss <= min(EXACT, direction.miss / 2):
                direction, allowed = new, replace(allowed, has_any_factor=True)
        fit = allowed.nearest(answers, direction.convention)
        return Series(recipe, answers, fit, fit if fit.miss <= self.tolerance else direction)

    def _tune(self) -> None:
        """Try other forms of the call, then other meanings of its arguments, then more effort."""
        self._settle(self.best)
        first, forms = self.binding.recipe, [] if self._is_settled else layouts_for(self.trainer)
        forms = [form._replace(is_repeated=first.layout.is_repeated) for form in forms]
        if self.best.answers:  # then integers or columns of zeros would only be another attempt
            forms = [form for form in forms if form.labels != "y.astype(int)" and not form.width]
        if self.has_bias:  # a column of ones would make up for a mistake in the code's own b
            forms = [form for form in forms if first.layout.has_ones or not form.has_ones]
        if self.best.answers and self.trainer.makes_column:
            forms = [form for form in forms if not form.labels.endswith(("None]", ".T"))]
        for recipe in self._other_forms(first, forms):
            self._try(recipe)
        second = self.best.recipe
        # Multipliers that rest on the number passed for C prove what it means.
        is_proved = second.strength == "C" and any(a.rests_on_c for a in self.best.answers)
        strengths = [first.strength] if self._is_settled or is_proved else self.trainer.strengths
        guesses = [replace(second, guess=guess) for guess in GUESSES if not self._is_settled]
        # A wrong meaning of C can hide the right form of the labels, and the reverse.
        pairs = product([second.layout, first.layout, *forms[:2]], strengths)
        for recipe in [*(replace(second, layout=a, strength=b) for a, b in pairs), *guesses]:
            self._try(recipe)
        # With few iterations a wrong form can lead by luck, so the first one stays in.
        best = self.best.recipe
        pairs = product(
            [best.layout, first.layout, *self._zoomed(best)], [best.strength, *strengths]
        )
        self._climb([*(replace(best, layout=a, strength=b) for a, b in pairs), *guesses])
        self._repeat()

    def _climb(self, starts: list[Recipe]) -> None:
        """Try every rate in short runs. Then lengthen the best two, and adjust their rates."""
        is_slow = not self._takes_iterations and self._work_an_iteration > _WORK_TO_SURVEY * 3
        if self.trainer.may_want_more_rows and not (self.is_dual or is_slow):
            starts = [replace(r, layout=r.layout._replace(is_repeated=True)) for r in starts]
            self._try(replace(starts[0], effort=SHORT_EFFORT))  # this measures an iteration
        size, self._work = 3000, 0  # this search has a budget of its own
        while not self.is_dual and size > 30 and self._work_an_iteration * size > _WORK_TO_SURVEY:
            size //= 10
        plans: list[tuple[Recipe, Sequence[float | None], float]]
        distinct = {replace(r, effort=FIRST_EFFORT).lines: r for r in starts}.values()
        plans = [
            (start, [*self._fitting_rates(start, size), *_RATES], np.inf) for start in distinct
        ]
        while plans and size <= 300_000:
            leaders, most = dict[Recipe, Series](), self._work + _WORK_IF_FAR // 2
            # The likely rates come first for every start, in case the budget runs out.
            for k, (start, rates, to_beat) in product(range(len(_RATES) + 2), plans):
                to_beat = 0.9 * leaders[start].fit.miss if start in leaders else to_beat
                for rate in (
                    rates[k : k + 1] if k < 3 or self._work < most or not self.stepped else ()
                ):
                    if new := self._try(self._with_rate(start, size, rate), to_beat):
                        leaders[start] = new
            size, plans = size * 10, []
            for leader in sorted(leaders.values(), key=lambda series: series.promise)[:2]:
                _, rate, steering = leader.recipe.effort
                rate = rate and rate * (steering.gain if self.trainer.takes_rate else 1)
                rates = [rate * factor for factor in _RATE_CHANGES] if rate else _SMALL_RATES
                self._settle(leader)
                plans.append((leader.recipe, rates, leader.longer_must_beat))

    def _is_done(self) -> bool:
        if self.is_right:
            self._repeat()
        most = _WORK_IF_NEAR if self.best.fit.miss < FAR else _WORK_IF_FAR
        return self.is_right or self.runner.time_out is not None or self._work > most

    def _try(self, recipe: Recipe, to_beat: float = 0) -> Series | None:
        """Keep a recipe if it is clearly the best. Return its series if it beats `to_beat`."""
        if self._is_done() or not self._may_help(recipe):
            return None
        best = self.best
        # Other arguments must gain more than more steps.
        is_longer = replace(best.recipe, effort=recipe.effort) == recipe
        is_other_data = recipe.layout != best.recipe.layout
        to_keep = max(best.fit.miss * _PROGRESS ** (1 if is_longer else 2), self.tolerance)
        if is_other_data and not best.answers:
            to_keep = FAR
        elif recipe.prediction != best.recipe.prediction:  # far away, either sign of b may lead
            to_keep = min(to_keep, FAR)
        # A larger C can hide a wrong b. So a known meaning of C changes only for a right answer.
        is_c_known = self.is_dual or (self.tolerance == EXACT and self.has_optimal_direction)
        if is_other_c := is_c_known and recipe.strength != best.recipe.strength:
            to_keep = to_beat = self.tolerance
        if self._tried.get(recipe.lines, -1) >= (bar := max(to_keep, to_beat)):
            return None
        self._tried[recipe.lines] = bar
        new = self._series(recipe, bar)
        if not new or not new.answers or (is_other_c and not 0.5 <= new.fit.convention.factor <= 2):
            return None
        is_off = (
            self.is_dual and best.answers and is_other_data and new.direction.miss > APPROXIMATE
        )
        if new.fit.miss <= to_keep and not is_off:
            self.best = new
        return new if new.fit.miss <= to_beat else None

    def _other_forms(self, recipe: Recipe, forms: list[Layout]) -> Iterator[Recipe]:
        for line in () if self.binding.has_own_predictor else self.binding.formulas:
            yield recipe.ending(line)
        for kernel in spellings(self.trainer, recipe.kernel.kind):
            if recipe.kernel.is_guess or not kernel.is_guess:
                yield replace(self.best.recipe, kernel=kernel)
        yield from (replace(self.best.recipe, left_alone=name) for name in self.trainer.rivals)
        zoomed = (replace(self.best.recipe, layout=each) for each in self._zoomed(recipe))
        yield from zoomed if self._is_slow_ascent else ()
        yield from (replace(self.best.recipe, layout=layout) for layout in forms)
        for layout in self._zoomed(self.best.recipe):
            yield replace(self.best.recipe, layout=layout)

    def _zoomed(self, recipe: Recipe) -> Iterator[Layout]:
        # On larger data, the steps towards a hard margin go further. An optimiser gains nothing.
        is_exact = self.is_hard_margin and self.trainer.words & OPTIMISERS
        has_fixed_c = not (recipe.takes_c or self.kind != "linear" or is_exact)
        has_fixed_width = self.kind == "rbf" and recipe.takes_c and recipe.width is None
        zooms = _ZOOMS[: 2 if has_fixed_c else 4 if has_fixed_width else 0]
        for zoom in (2.5, *zooms) if has_fixed_c and self._is_slow_ascent else zooms:
            # A narrower kernel can hide a wrong b, so a width that explains the answers stays.
            if has_fixed_c or not (self.has_optimal_direction or self.fits_without_bias):
                yield recipe.layout._replace(zoom=zoom)

    def _may_help(self, recipe: Recipe) -> bool:
        """Whether this effort fits the budget, and may bring the answer nearer."""
        best, effort = self.best, recipe.effort
        if self.is_dual and not self.is_descent and best.answers and effort != FIRST_EFFORT:
            # More steps mend neither a broken constraint nor a wrong b after a right alpha.
            is_broken = self.has_bias and not all(answer.is_balanced for answer in best.answers)
            if is_broken or best.direction.miss < EXACT / 50:
                return False
        most = RUN_LIMIT * (0.9 if best.fit.miss < FAR else 0.4)
        return effort == FIRST_EFFORT or self._expected_work(recipe) < most

    def _repeat(self) -> None:
        """Run a random method several times on each problem, and keep the median attempt."""
        best = self.best
        is_hopeless = min(best.fit.miss, best.direction.miss) > 2 * FAR
        if not self.is_random or self._repeated is best or is_hopeless:
            return
        convention = (best.direction if self.has_optimal_direction else best.fit).convention
        typical = {answer.problem: answer for answer in best.answers}
        for first in sorted(best.answers, key=best.miss, reverse=True):
            optimum = solve(first.problem, convention)
            tries = [(optimum.miss(first), first)]
            right = int(tries[0][0] <= self.tolerance)
            # To pass, two more right than wrong attempts are enough. To fail takes five wrong ones.
            while 2 * right - len(tries) < 2 and max(right, len(tries) - right) < _MAJORITY:
                new = self._answer(best.recipe, first.problem, len(tries), RUN_LIMIT)
                tries.append((optimum.miss(new), new) if self.is_whole(new) else (np.inf, first))
                right += tries[-1][0] <= self.tolerance
            typical[first.problem] = sorted(tries, key=lambda entry: entry[0])[len(tries) // 2][1]
            if 2 * right < len(tries):
                break
        self.best = self._repeated = self._fitted(best.recipe, [*typical.values()], convention)

    def _fitting_rates(self, start: Recipe, iterations: int) -> list[float]:
        """Work good rates out from how much a run with a small one shrinks a large weight."""
        if not self.stepped or self.trainer.has_rate_from_strength or self._is_done():
            return []
        effort = Effort(iterations, 1e-4, Steering(self.stepped, start=1000))
        recipe = replace(start, effort=effort, prediction=())
        run = self.runner.answer(recipe, tiny(1e-5, 2), limit=RUN_LIMIT // 10)
        if run.stopped_at or not (run.trail and 0.01 < run.trail[-1] < 999.999):
            return []
        gain = _FORGETTING / np.log(1000 / run.trail[-1])
        rate = gain * (1e-4 if self.trainer.takes_rate else 0.01)
        return [float(f"{rate * factor:.1g}") for factor in (1, 10)]

    def _with_rate(self, start: Recipe, iterations: int, rate: float | None) -> Recipe:
        """Give a recipe a rate. What the code cannot take of it becomes a gain for its steps."""
        plain, taken, gain = replace(start, effort=Effort(iterations, rate)), rate, 1.0
        if rate and self.trainer.takes_rate:  # a schedule may put a cap on a large rate
            taken, gain = min(rate, 0.3), max(rate / 0.3, 1)
        elif rate:  # code that hardly trains is not made up for
            gain = min(max(100 * rate, 0.1), 100 if self._takes_iterations else 10)
        if self.trainer.has_rate_from_strength:
            return plain
        return self._fading(replace(start, effort=Effort(iterations, taken)), gain) or plain

    def _settle(self, series: Series) -> None:
        """If a descent has come near by itself, try it with steps that fade."""
        is_near = series.fit.miss < FAR and series.recipe.effort.steering == UNSTEERED
        gain = 1 if self.trainer.has_rate_from_strength else 3
        if recipe := is_near and self._fading(series.recipe, gain):
            self._try(recipe)

    def _fading(self, recipe: Recipe, gain: float) -> Recipe | None:
        """Scale the steps of a descent, and let them fade to 0 by the end of its run.

        It then ends where its steps balance. So neither noise nor a fixed rate costs a point, but
        a mistake in a step still does. Returns None if the steps cannot be reached.
        """
        if not self.stepped or self._is_done() or not self._may_help(recipe):
            return None
        if (key := (recipe.layout, self._iterations(recipe))) not in self._lengths:
            training = replace(recipe, prediction=())
            self._lengths[key] = self._answer(training, self._problems[0], 0, RUN_LIMIT // 2).work
        steering = Steering(self.stepped, gain, int(0.97 * self._lengths[key]))
        effort = recipe.effort._replace(steering=steering)
        return replace(recipe, effort=effort) if steering.last_work else None

    def _series(self, recipe: Recipe, to_beat: float) -> Series | None:
        """Run a recipe on the problems, the hardest first. Give up once it misses by `to_beat`."""
        hardest = sorted(self.best.answers, key=self.best.miss, reverse=True)
        found, known = dict[Problem, Answer](), [self.best.direction.convention] if hardest else []
        # Once there are answers, a recipe is dropped if it takes far more work than they did.
        most = min(2_000_000 + 5 * self._expected_work(recipe), RUN_LIMIT - 1)
        limit = most if hardest else RUN_LIMIT
        for problem in [answer.problem for answer in hardest] or self._problems:
            answer = self._answer(recipe, problem, 0, limit)
            if not self.is_whole(answer) or (hardest and answer.stopped_at):
                return None if hardest else replace(self.best, recipe=recipe, unanswered=answer)
            found[problem] = answer
            answers = [found[each] for each in self._problems if each in found]
            allowed = replace(self._allowed(recipe, answers), tolerance=to_beat)
            if allowed.nearest(answers, *known).miss > to_beat:
                return None
        return self._fitted(recipe, answers)

    def _answer(self, recipe: Recipe, problem: Problem, attempt: int, limit: int) -> Answer:
        """Run a recipe, and note its work."""
        answer = self.runner.answer(recipe, problem, attempt, limit)
        self._work += limit if answer.stopped_at else answer.work
        if not (answer.failure or answer.stopped_at):
            self._work_an_iteration = answer.work / self._iterations(recipe)
        return answer

    def _iterations(self, recipe: Recipe) -> int:
        """Return the iterations that the grader asks for, or 1 if the code sets them itself."""
        return recipe.effort.iterations if self._takes_iterations else 1

    def _expected_work(self, recipe: Recipe) -> int:
        return int(self._work_an_iteration * self._iterations(recipe))

    def is_whole(self, answer: Answer) -> bool:
        """Whether an answer is finite, and has predictions or a b if the first one had them."""
        first = self.binding.answer
        lacks_b = answer.predictions is None and answer.b is None and first.b is not None
        is_alike = (answer.predictions is None) == (first.predictions is None)
        return answer.is_finite and is_alike and not lacks_b
