"""Judges each part of one tuned solver by itself: predictions, margin, bias and multipliers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from graders.theory import formulas
from svmgrade.checks import Failure, Mistake, show

from . import mistakes
from .answers import Answer, overlap
from .binding import RUN_LIMIT
from .calls import EFFORTS, SHORT_EFFORT, STRENGTHS, Effort, Recipe
from .code import ALPHA, BIAS, Statement, is_named, words_in
from .optimum import Convention, Fit, Optimum, nearest, solve
from .problems import LARGE_SIZES, N, Problem, Problems
from .tuning import APPROXIMATE, EXACT, FAR, Tuner, is_balanced

# The share of a part that a failure still earns.
_ATTEMPT = 1 / 3  # for the margin of a solver that is built like an SVM
_WORKED_OUT = 1 / 4  # for a b that comes from the data, but by a wrong formula
_BOX = 1e-3
_NO_VERDICT = RUN_LIMIT - 1  # a run that is stopped at this limit does not count as endless


@dataclass(frozen=True)
class Finding:
    """The verdict on one part. The search for the line runs `recipe` until `holds` is true."""

    failure: Failure | None = None
    credit: float = 1
    recipe: Recipe | None = None
    problems: Sequence[Problem] = ()
    holds: Callable[[Answer], bool] = bool


def failed(failure: Failure, credit: float = 0) -> Finding:
    return Finding(failure, credit)


class Parts:
    """`found` has a finding for each part that the solver has."""

    def __init__(self, tuner: Tuner, problems: Problems, *, is_first: bool) -> None:
        self._tuner, self._trainer, self._problems = tuner, tuner.trainer, problems
        self._best, self._answers, self._recipe = tuner.best, tuner.best.answers, tuner.best.recipe
        self.found, self.remarks = {"predictions": Finding(), "margin": Finding()}, list[str]()
        has_kernel = tuner.kind != "linear" or any("ernel" in f.source for f in self._trainer.reach)
        is_logistic = self._trainer.words & {"exp", "expit"} and not (has_kernel or tuner.is_dual)
        is_built_so = tuner.trainer.has_margin and not is_logistic
        self.is_svm = tuner.is_right or is_built_so or tuner.has_optimal_direction
        if last := self._best.unanswered:
            # With no predictor, a missing w makes the grader's own formula raise.
            own = last.failure if last.failure and last.failure.suspects else None
            missing = last.failing("the answer is missing, or it is not finite.")
            self.found["margin"] = failed(own or missing, _ATTEMPT)
        elif tuner.is_right:
            self._judge_right_boundary(is_first)
        else:
            self._judge_wrong_boundary()
        if tuner.is_dual and self._answers:
            self.found["multipliers"] = self._constraints
        for answer in self._answers[::-1]:
            if answer.stopped_at:
                mistake = mistakes.NEVER_ENDS.at(answer.stopped_at)
                failure = answer.failing("the training does not end, so it was stopped.", mistake)
                self.found["margin"] = failed(failure, _ATTEMPT)
        first = next(filter(None, (finding.failure for finding in self.found.values())), None)
        if is_first and first and not tuner.binding.is_confirmed:
            self.found["predictions"] = failed(first)
        if (broken := tuner.binding.broken_predictor) and broken.failure:
            self.found["predictions"] = failed(broken.failure)

    def _judge_right_boundary(self, is_first: bool) -> None:
        answer, optimum = self._answers[0], self._best.optima[0]
        has_b = answer.predictions is not None or answer.b is not None
        if has_b and optimum.convention.bias != "none":
            self.found["bias"] = Finding()
        along = self._along_w(answer, optimum)
        if along is not None and _is_apart(along, answer) and _is_apart(-along, answer):
            seen = f"w is {show(np.asarray(answer.w))}, which is not the w of the predictions."
            self.found["predictions"] = failed(answer.failing(seen, mistakes.PARTS_DISAGREE))
        if is_first and (failure := self._ignored_strength() or self._on_more_data()):
            self.found["margin"] = failed(failure, _ATTEMPT)

    def _judge_wrong_boundary(self) -> None:
        tuner, answers, direction = self._tuner, self._answers, self._tuner.direction_fit()
        optima = [solve(answer.problem, direction.convention) for answer in answers]
        free = tuner.freedom(self._best)
        fixed = replace(free, plain=replace(free.plain, has_fixed_c=True), is_factor_free=True)
        if self._recipe.takes_c and nearest(answers, fixed, EXACT).miss <= tuner.tolerance:
            self.found["margin"] = self._boundary(direction, mistakes.C_IGNORED, _ATTEMPT)
            return
        if not (is_optimal := direction.miss <= EXACT):
            is_feasible = not tuner.is_dual or all(map(is_balanced, answers))
            if is_feasible and tuner.fit_without_bias().miss <= tuner.tolerance:
                self.found["bias"] = self._boundary(self._best.fit, mistakes.BIAS_LEFT_OUT, 0)
                return
            self.found["margin"] = self._wrong_direction(direction)
        scores = list(map(self._own_scores, answers, optima))
        if is_apart := any(map(_is_apart, scores, answers)):
            is_sure = tuner.is_dual and is_optimal
            mistake = mistakes.PREDICTS_OTHERWISE if is_sure else mistakes.PARTS_DISAGREE
            self.found["predictions"] = self._boundary(direction, mistake, 0)
        if is_optimal and not is_apart:
            mistake = _cause_of_wrong_bias(answers, optima)
            if mistake is mistakes.WRONG_BIAS and tuner.is_descent and self._best.fit.miss < FAR:
                mistake = mistakes.NOT_CONVERGED
            biases = [_implied_bias(o.scores, a) for a, o in zip(answers, optima, strict=True)]
            is_made_up = mistake is mistakes.BIAS_LEFT_OUT or np.ptp(biases) < 0.1
            self.found["bias"] = self._boundary(
                direction, mistake, 0 if is_made_up else self._for_b
            )
        elif scores[0] is not None and tuner.has_bias and not (is_apart and answers[0].b is None):
            failure = next(filter(None, map(self._own_bias, answers, scores, optima)), None)
            self.found["bias"] = failed(failure, self._for_b) if failure else Finding()

    @cached_property
    def _setting_b(self) -> list[Statement]:
        functions = self._trainer.reach + self._trainer.code.called_in(self._recipe.lines, ())
        found = [statement for function in functions for statement in function.assigning(BIAS)]
        return [s for s in found if s.computes] or found[-1:] or functions[-1].assigning("return")

    @property
    def _for_b(self) -> float:
        """The credit for a wrong b."""
        is_made_up = all(words_in(s.value) <= {"np", "random", "rand"} for s in self._setting_b)
        return 0 if self._setting_b and is_made_up else _WORKED_OUT

    def _along_w(self, answer: Answer, optimum: Optimum) -> np.ndarray | None:
        is_plain = self._tuner.kind == "linear" and self._recipe.layout.points == "{0}"
        has_w = answer.w is not None and len(answer.w) == 2 and not optimum.convention.rescales
        return answer.problem.points @ answer.w if is_plain and has_w else None

    def _own_scores(self, answer: Answer, optimum: Optimum) -> np.ndarray | None:
        """Return f without b, as the code's own alpha or w has it."""
        if self._tuner.is_dual and answer.alpha is not None:
            return optimum.scores_of(answer.alpha)
        return self._along_w(answer, optimum)

    def _own_bias(self, answer: Answer, own: np.ndarray | None, optimum: Optimum) -> Failure | None:
        """Judge b against the code's own alpha or w, whether or not those are optimal."""
        if own is None:
            return None
        y = answer.problem.y
        # Each point is on the margin for one b. The sum of hinges is least between these two.
        limits = [*np.sort(y - own[:N])[int(np.sum(y > 0)) - 1 :][:2]]
        if self._tuner.is_dual and answer.alpha is not None:
            limits += _limits_of_b(answer.alpha, optimum)
        low, high, slack = min(limits), max(limits), 2 * APPROXIMATE * max(own[:N].std(), 1)
        values = [_implied_bias(own, answer)]
        if answer.b is not None and (answer.predictions is None or _is_apart(own, answer)):
            values = [answer.b, -answer.b]
        if any(low - slack <= b <= high + slack for b in values):
            return None
        seen = f"b is near {values[0]:.2g}, but your own alpha or w needs {low:.2g} to {high:.2g}."
        return answer.failing(seen, _at(mistakes.WRONG_BIAS, self._setting_b))

    @cached_property
    def _constraints(self) -> Finding:
        """Each of the box and the balance is half of this part."""
        tuner, recipe, answers = self._tuner, self._recipe, list(self._answers)
        if tuner.is_right and (tuner.is_descent or tuner.is_hard_margin):
            return Finding()  # a descent meets its constraints only roughly
        is_free = self._best.fit.convention.bias == "free" if tuner.is_right else tuner.has_bias

        def broken(answer: Answer) -> Iterator[Failure]:
            if (alpha := answer.alpha) is None:
                return
            C = STRENGTHS[recipe.strength](answer.problem.C, N) if recipe.takes_c else np.inf
            k = int(np.maximum(-alpha, alpha - C).argmax())
            if not -_BOX * np.abs(alpha).max() <= alpha[k] <= C * (1 + _BOX):
                side = "below 0" if alpha[k] < 0 else f"above C = {C:g}"
                yield answer.failing(f"alpha[{k}] is {alpha[k]:.4g}, {side}.", mistakes.OUTSIDE_BOX)
            if is_free and not is_balanced(answer):
                seen = f"sum(alpha * y) is {alpha @ answer.problem.y:.4g}, but it must be 0."
                hints = [s for f in self._trainer.reach for s in f.statements if _may_unbalance(s)]
                yield answer.failing(seen, _at(mistakes.UNBALANCED, hints))

        for problem in self._problems.further * (
            tuner.is_right and answers[0].work < RUN_LIMIT / 20
        ):
            answers.append(tuner.runner.answer(recipe, problem, 0, RUN_LIMIT // 4))
        if not (found := [failure for answer in answers for failure in broken(answer)]):
            return Finding()
        credit = 1 - len({failure.mistake for failure in found}) / 2
        problems = [answer.problem for answer in answers if any(broken(answer))]
        short = replace(recipe, effort=SHORT_EFFORT)
        return Finding(found[0], credit, short, problems, lambda answer: not any(broken(answer)))

    def _wrong_direction(self, direction: Fit) -> Finding:
        tuner, answers, kind = self._tuner, self._answers, self._tuner.kind
        mistake = mistakes.WRONG_OBJECTIVE
        if kind != "linear":
            mistake = mistakes.WRONG_WITH_RBF if kind == "rbf" else mistakes.WRONG_WITH_POLY
        elif not self.is_svm and self._trainer.words & {"lstsq", "solve", "inv", "pinv"}:
            mistake = mistakes.LEAST_SQUARES
        elif tuner.is_dual and all(answer.alpha is not None for answer in answers):
            return self._not_optimal(direction.convention)
        elif self.is_svm and self._best.fit.miss < FAR:
            mistake = mistakes.NOT_CONVERGED
        return self._boundary(direction, mistake, _ATTEMPT)

    def _not_optimal(self, convention: Convention) -> Finding:
        """Say how far alpha is from optimal: by the dual's value, and by the KKT conditions."""
        convention = replace(convention, factor=1) if self._recipe.takes_c else convention
        answer = max(self._answers, key=lambda one: solve(one.problem, convention).alpha_miss(one))
        optimum, alpha = solve(answer.problem, convention), np.asarray(answer.alpha)
        y, (lower, upper) = answer.problem.y, _limits_of_b(alpha, optimum)
        own, best = (formulas.dual(optimum.K[:N], y, each) for each in (alpha, optimum.alpha))
        seen = (
            f"D(alpha) is {own:.5g}, and CVXOPT's optimum is {best:.5g}. With the best b, the KKT "
            f"conditions are still violated by {max(lower - upper, 0) / 2:.3g}."
        )
        if self._constraints.failure:  # that is the cause
            return failed(answer.failing(seen), _ATTEMPT)
        tests = [line for function in self._trainer.reach for line in function.kkt_tests]
        failure = answer.failing(seen, mistakes.NOT_OPTIMAL.at(*tests))
        return self._retested(failed(failure, _ATTEMPT), convention)

    def _boundary(self, fit: Fit, mistake: Mistake, credit: float) -> Finding:
        """Show the point at which the answer is furthest from the optimum."""
        answer = max(self._answers, key=lambda one: solve(one.problem, fit.convention).miss(one))
        optimum = solve(answer.problem, fit.convention)
        at = int(optimum.errors(answer).argmax())
        point = answer.problem.points[at].tolist()
        seen = f"the optimum has f(x) = {optimum.decisions[at]:.3g} at x = {point}, but your SVM "
        seen += "puts that point in the other class."
        if (is_bias := "bias" in mistake.name) and not answer.has_one_class:
            b = round(_implied_bias(optimum.scores, answer), 1) + 0
            seen += f" Your boundary has b near {b:g}, not {optimum.b:.3g}."
        failure = answer.failing(seen, _at(mistake, self._setting_b * is_bias))
        new = f"points = np.array([{point}])\nX ="
        failure.call = (failure.call or "").replace("X = points =", new)
        if is_bias and mistake not in (mistakes.WRONG_BIAS, mistakes.BIAS_SIGN):
            return failed(failure, credit)  # no single edit mends such a formula
        return self._retested(failed(failure, credit), fit.convention)

    def _retested(self, finding: Finding, convention: Convention) -> Finding:
        def holds(answer: Answer) -> bool:
            optimum = solve(answer.problem, convention)
            return answer.is_finite and optimum.miss(answer) <= self._tuner.tolerance

        recipe = replace(self._recipe, effort=self._tuner.binding.recipe.effort)
        problems = [answer.problem for answer in self._answers]
        return replace(finding, recipe=recipe, problems=problems, holds=holds)

    def _ignored_strength(self) -> Failure | None:
        """A tiny or a huge C must move the boundary. For a dual solver, the box has shown that."""
        tuner, sure = self._tuner, r"c|cost|penalty|lam.*|lmb.*|reg.*"
        is_sure = sum(is_named(p.name, sure) for p in self._trainer.parameters) == 1
        if tuner.is_dual or tuner.kind != "linear" or not (is_sure and self._recipe.takes_c):
            return None
        for C, optimum in product((1e-4, 1e4), self._best.optima):
            answer = tuner.runner.answer(
                self._recipe, replace(optimum.problem, C=C), 0, _NO_VERDICT
            )
            if not answer.is_finite or optimum.miss(answer) > tuner.tolerance:
                return None
        seen = f"the boundary is the same as with C = {optimum.problem.C:g}."
        return answer.failing(seen, mistakes.C_IGNORED)

    def _on_more_data(self) -> Failure | None:
        """Train on the largest problem that fits the budget. Code may be for two features only."""
        work, runner = self._tuner.binding.answer.work, self._tuner.runner
        sizes = [n for n in LARGE_SIZES if work * (n / N) ** 2 < 4 * RUN_LIMIT]
        for n in sizes or LARGE_SIZES[-1:]:
            for problem in (self._problems.large[n, features] for features in (4, 2)):
                if (answer := self._wrong_answer(problem)) is None:
                    return None
                if answer.stopped_at:
                    break
                training = replace(self._recipe, prediction=())
                takes_two = answer.failure and re.search("positional|unpack", answer.failure.seen)
                if problem.X.shape[1] == 2 or not (
                    takes_two or runner.answer(training, problem).failure
                ):
                    seen = f"the answer is wrong. {answer.failure.seen if answer.failure else ''}"
                    return answer.failing(seen.strip(), mistakes.PART_OF_THE_DATA)
                self.remarks.append("It takes only two features.")
        self.remarks.append(f"It is too slow to be tried on {LARGE_SIZES[-1]} points.")
        return None

    def _wrong_answer(self, problem: Problem) -> Answer | None:
        """Return an answer that misses the optimum, if all do. More losses need finer steps."""
        tuner, best, convention = self._tuner, self._recipe, self._best.fit.convention
        efforts = [SHORT_EFFORT, EFFORTS[0], Effort(300, 0.001), best.effort, Effort(3000, 0.0003)]
        recipes = {(recipe := replace(best, effort=effort)).lines: recipe for effort in efforts}
        growth, shrink = problem.n / N, 2 / problem.X.shape[1]
        conventions = [
            replace(convention, factor=convention.factor * factor, gamma=convention.gamma * gamma)
            for gamma, factor in product((1, shrink), (1, 1 / growth, growth))
        ]
        for attempt, recipe in enumerate([*recipes.values(), *[best] * 2 * tuner.is_random]):
            answer = tuner.runner.answer(recipe, problem, attempt, _NO_VERDICT)
            optima = (solve(problem, each) for each in conventions if tuner.is_whole(answer))
            if any(optimum.miss(answer) <= FAR for optimum in optima):
                return None
            if answer.stopped_at:
                break
        return answer


def _at(mistake: Mistake, statements: list[Statement]) -> Mistake:
    return mistake.at(*(statement.line for statement in statements if statement.line))


def _may_unbalance(statement: Statement) -> bool:
    """Whether it solves a QP, or starts alpha at other values than 0."""
    words, is_alpha = words_in(statement.value), is_named(statement.targets[0], ALPHA)
    return "qp" in words or (is_alpha and bool(words & {"ones", "full", "random"}))


def _is_apart(scores: np.ndarray | None, answer: Answer) -> bool:
    """Whether the predictions are not those of these scores, with any b."""
    if scores is None or answer.predictions is None or not scores.std() > 1e-9:
        return False
    return bool(overlap(scores, answer.predictions > 0) > APPROXIMATE * scores[:N].std())


def _implied_bias(scores: np.ndarray, answer: Answer) -> float:
    """Return the b that gives the predictions with these scores."""
    if answer.predictions is None:
        return answer.b or 0
    sides = answer.predictions > 0
    below, above = scores[~sides], scores[sides]
    return -float(below.max(initial=scores.min()) + above.min(initial=scores.max())) / 2


def _limits_of_b(alpha: np.ndarray, optimum: Optimum) -> tuple[float, float]:
    """Each point sets a lower or an upper limit for b. At the optimum, no two of them conflict."""
    y, C = optimum.problem.y, optimum.convention.c_for(optimum.problem)
    on_margin, slack = y - optimum.scores_of(alpha)[: len(y)], 0.01 * np.abs(alpha).max()
    may_rise, may_fall = alpha < C - slack, alpha > slack
    lower = on_margin[np.where(y > 0, may_rise, may_fall)].max(initial=on_margin.min())
    upper = on_margin[np.where(y > 0, may_fall, may_rise)].min(initial=on_margin.max())
    return float(lower), float(upper)


def _wrong_biases(optimum: Optimum) -> list[tuple[Mistake, float]]:
    y, scores = optimum.problem.y, optimum.scores[: optimum.problem.n]
    own = (y - scores)[optimum.alpha > 1e-5]
    return [
        (mistakes.MEAN_OVER_SUPPORT, own.mean()),
        (mistakes.MEAN_OVER_ALL, np.mean(y - scores)),
        (mistakes.ANY_SUPPORT_VECTOR, own[0]),
        (mistakes.ANY_SUPPORT_VECTOR, own[-1]),
        (mistakes.BIAS_LEFT_OUT, 0.0),
        (mistakes.BIAS_SIGN, -optimum.b),
        (mistakes.EXTREME_POINTS, -(scores[y < 0].max() + scores[y > 0].min()) / 2),
    ]


def _cause_of_wrong_bias(answers: list[Answer], optima: list[Optimum]) -> Mistake:
    """Return the wrong formula for b that gives these answers on every problem."""

    def fits(answer: Answer, optimum: Optimum, b: float) -> bool:
        if answer.predictions is None:
            return abs(abs(answer.b or 0) - abs(b)) < 0.03
        f = optimum.scores + b
        return bool(np.abs(f[(f > 0) != (answer.predictions > 0)]).max(initial=0) < 0.03)

    formula: tuple[tuple[Mistake, float], ...]
    for formula in zip(*map(_wrong_biases, optima), strict=True):
        if all(map(fits, answers, optima, (b for _, b in formula))):
            return formula[0][0]
    return mistakes.WRONG_BIAS
