"""Judges each part of one tuned solver by itself, and tells what kind of method it is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graders.theory import formulas
from svmgrade.checks import Failure, Mistake, SourceLine, show

from . import descents, mistakes, probes
from .answers import RUN_LIMIT, Answer
from .calls import SHORT_EFFORT, Recipe
from .code import BIAS, QP
from .optimum import APPROXIMATE, FAR, Convention, Optimum, solve
from .problems import N, Problem
from .roles import Role
from .tuning import Tuner

# The share of a part's points that a failure still earns.
_ATTEMPT = 1 / 3  # for the margin of an SVM with a mistake
_WORKED_OUT = 1 / 4  # for a b that comes from the data, but by a wrong formula
_CLOCK = r"\b(time|perf_counter|monotonic|process_time|now)\(\)"  # such a loop does end
# Patterns of lines that are shown beside those that the engine's search finds.
_KKT_TEST = r"(?i)if .*tol.* and .*alph"
_MAY_UNBALANCE = r"(?i)qp\(|alph\w* = .*(ones|full|random)"


@dataclass(frozen=True)
class Finding:
    """The verdict on one part. To find the line, the engine edits the code until `holds`."""

    failure: Failure | None = None
    credit: float = 1
    recipe: Recipe | None = None
    problems: Sequence[Problem] = ()
    holds: Callable[[Answer], bool] = bool


class Parts:
    """`found` has a finding for each part that the solver has."""

    def __init__(self, tuner: Tuner, *, is_first: bool) -> None:
        self._tuner, self._trainer, self._best = tuner, tuner.trainer, tuner.best
        self._answers, self._recipe = tuner.best.answers, tuner.best.recipe
        self._convention, self.remarks = tuner.best.direction.convention, list[str]()
        self._optima = [solve(answer.problem, self._convention) for answer in self._answers]
        self.found = {"predictions": Finding(), "margin": Finding()}
        if last := self._best.unanswered:
            # An error with no line of the student's comes from the grader's formula for w and b.
            own = last.failure if last.failure and last.failure.suspects else None
            missing = last.failing("the answer is missing, or it is not finite.")
            name = self._trainer.name_of(Role.STRENGTH)
            if name and self._recipe.takes_c and self._trainer.ignores(name):
                own = last.failing(
                    f"there is no answer. {own.seen if own else ''}", mistakes.C_IGNORED
                )
            self.found["margin"] = Finding(own or missing, _ATTEMPT)
        elif failure := is_first and probes.ignored_strength(tuner):
            self.found["margin"] = Finding(failure, _ATTEMPT)
        elif tuner.is_right:
            self._judge_right_boundary(is_first)
        else:
            self._judge_wrong_boundary()
        if tuner.is_dual and self._answers and not self._has_coefficients():
            self.found["multipliers"] = self._constraints
        # With a fixed rate, no descent meets a tiny tolerance. Then its adapter is the cause.
        is_too_fine = any(0 < number < 1e-5 for number in self._trainer.calls[0].numbers)
        is_excused = is_too_fine and self._trainer.is_adapter and tuner.stepped and tuner.is_right
        for answer in () if is_excused else self._answers[::-1]:
            if answer.stopped_at and not re.search(_CLOCK, answer.stopped_at.text):
                mistake = mistakes.NEVER_ENDS.at(answer.stopped_at)
                failure = answer.failing("the training does not end, so it was stopped.", mistake)
                self.found["margin"] = Finding(failure, _ATTEMPT)
        first = next(filter(None, (finding.failure for finding in self.found.values())), None)
        fails_easy_data = first if is_first and not tuner.binding.is_confirmed else None
        if failure := tuner.binding.broken_predictor or fails_easy_data:
            self.found["predictions"] = Finding(failure, 0)

    @cached_property
    def kind_of_method(self) -> str:
        """What its answers show it to be: "dual" (SMO or a QP), "primal" or "other"."""
        tuner, answers = self._tuner, self._answers or [self._tuner.binding.answer]
        alpha = np.abs([answer.alpha for answer in answers if answer.alpha is not None])
        if self._trainer.is_smo:
            return "dual"  # an SMO, even if its alpha is hidden or never moves
        if alpha.size and np.ptp(alpha) > 1e-6:
            # Many of an SVM's multipliers rest on a bound. Those of least squares do not.
            share = alpha / (alpha.max(axis=1, keepdims=True) + 1e-12)
            if np.mean((share < 1e-4) | (share > 0.999)) < 0.15 and not tuner.has_optimal_direction:
                return "other"
            if tuner.is_dual and (alpha.max() <= 3 or (alpha % 1).any()):  # a perceptron counts
                return "dual"
        solves_qp = self._trainer.words & QP or self._trainer.lines_with("constraints *=")
        if tuner.has_optimal_direction or tuner.fits_without_bias or solves_qp:
            return "primal"
        if self._trainer.has_margin and self._recipe.takes_c and not tuner.binding.is_confirmed:
            return "primal"  # another method would separate easy data, so this SVM is broken
        if not self._answers or all(answer.has_one_class for answer in answers):
            return "primal" if self._recipe.takes_c and tuner.binding.is_confirmed else "other"
        # The problems are such that other methods miss the direction by more than 0.2 on most.
        textbook = Convention() if tuner.kind == "linear" else self._convention
        misses = sorted(solve(a.problem, textbook).direction_miss(a) for a in answers[:4])
        most = 0.16 if self._recipe.takes_c else 0.1 if tuner.kind == "linear" else 0
        return "primal" if np.mean(misses[:3]) < most and self._trainer.has_margin else "other"

    def _judge_right_boundary(self, is_first: bool) -> None:
        along = self._along_w(answer := self._answers[0])
        if (answer.predictions is not None or answer.bias) and self._convention.bias != "none":
            self.found["bias"] = Finding()
        if along is not None and answer.disagrees_with(along) and answer.disagrees_with(-along):
            seen = f"w is {show(np.asarray(answer.w))}, which is not the w of the predictions."
            self.found["predictions"] = Finding(answer.failing(seen, mistakes.PARTS_DISAGREE), 0)
        elif is_first and (failure := probes.unprepared_points(self._tuner)):
            self.found["predictions"] = Finding(failure, 0)
        if is_first and (failure := probes.of_margin(self._tuner, self.remarks)):
            self.found["margin"] = Finding(failure, _ATTEMPT)

    def _judge_wrong_boundary(self) -> None:
        tuner, answers = self._tuner, self._answers
        if not (is_optimal := tuner.has_optimal_direction):
            is_feasible = not tuner.is_dual or all(answer.is_balanced for answer in answers)
            if is_feasible and tuner.fits_without_bias:
                self.found["bias"] = self._boundary(mistakes.BIAS_LEFT_OUT, 0)
                return
            self.found["margin"] = self._wrong_direction()
        # These are f without b, as the code's own alpha or w has it.
        scores = list(map(self._along_w, answers))
        if tuner.is_dual and all(answer.alpha is not None for answer in answers):
            scores = [o.scores_of(a.alpha) for o, a in zip(self._optima, answers, strict=True)]
        if disagrees := any(map(Answer.disagrees_with, answers, scores)):
            is_sure = tuner.is_dual and is_optimal
            mistake = mistakes.PREDICTS_OTHERWISE if is_sure else mistakes.PARTS_DISAGREE
            self.found["predictions"] = self._boundary(mistake, 0)
        if is_optimal and not disagrees:
            mistake = _cause_of_wrong_bias(answers, self._optima)
            if mistake is mistakes.WRONG_BIAS and tuner.is_descent and self._best.fit.miss < FAR:
                mistake = mistakes.NOT_CONVERGED
            if not (credit := self._credit_for_b()) and mistake is mistakes.MEAN_OVER_ALL:
                mistake = mistakes.WRONG_BIAS  # the mean of the labels has the same value
            self.found["bias"] = self._boundary(mistake, credit)
        elif scores[0] is not None and tuner.has_bias and not (disagrees and answers[0].b is None):
            failure = next(filter(None, map(self._own_bias, answers, scores)), None)
            self.found["bias"] = Finding(failure, self._credit_for_b() if failure else 1)

    def _has_coefficients(self) -> bool:
        """Whether its alpha is that of the primal form f = K alpha, which has no constraints."""
        pairs = zip(self._answers, self._optima, strict=True)
        known = [(a, o, a.alpha) for a, o in pairs if a.alpha is not None and self._tuner.is_right]
        is_primal = all(not answer.disagrees_with(o.K @ alpha) for answer, o, alpha in known)
        return is_primal and any(a.disagrees_with(o.scores_of(alpha)) for a, o, alpha in known)

    def _has_other_unit(self) -> bool:
        """Whether right predictions come from a multiple of alpha, such as alpha / C."""
        if not self._tuner.is_right:
            return False
        pairs = zip(self._answers, self._optima, strict=True)
        known = [(a, o) for a, o in pairs if a.has_box and a.predictions is not None]
        ratios = [np.max(np.asarray(answer.alpha)) / o.alpha.max() for answer, o in known]
        return any(not 1 / 2.5 < ratio < 2.5 for ratio in ratios)

    def _credit_for_b(self) -> float:
        """Return the credit for a wrong b. One that is constant or random is made up."""
        first, biases = self._answers[0], [answer.b for answer in self._answers]
        if self._tuner.has_optimal_direction:
            biases = [*map(Answer.implied_bias, self._answers, (o.scores for o in self._optima))]
        again = self._tuner.runner.answer(self._recipe, first.problem, attempt=1)
        is_same = str([again.alpha, again.w]) == str([first.alpha, first.w])
        is_made_up = np.ptp(np.array(biases, float)) < 0.1 or (is_same and again.b != first.b)
        if first.predictions is not None and not self._trainer.lines_with(probes.PREPARES):
            moved = self._tuner.runner.probe(self._recipe, first.problem.moved(1))
            is_made_up |= probes.is_same_model(first, moved)  # a b must follow the points
        return 0 if is_made_up else _WORKED_OUT

    @cached_property
    def _lines_for_b(self) -> list[SourceLine]:
        functions = self._trainer.reach + self._trainer.code.called_in(self._recipe.lines, ())
        found = [statement for function in functions for statement in function.assigning(BIAS)]
        found = [s for s in found if s.computes] or found[-1:] or functions[-1].assigning("return")
        return [statement.line for statement in found if statement.line]

    def _along_w(self, answer: Answer) -> np.ndarray | None:
        is_plain = self._tuner.kind == "linear" and self._recipe.layout.points_from("X") == "X"
        has_w = answer.w is not None and len(answer.w) == 2 and not self._convention.rescales
        return answer.problem.points @ answer.w if is_plain and has_w else None

    def _own_bias(self, answer: Answer, own: np.ndarray | None) -> Failure | None:
        """Judge b against the code's own alpha or w, whether or not those are optimal."""
        if own is None:
            return None
        # Each point is on the margin for one b. The sum of hinges is least between two of these.
        y, on_margin = answer.problem.y, answer.problem.y - own[:N]
        limits = [*np.sort(on_margin)[int(np.sum(y > 0)) - 1 :][:2]]
        if self._tuner.is_dual and answer.alpha is not None:  # b may come from any free multiplier
            limits += [*on_margin[(answer.alpha > 1e-5) & (answer.alpha < answer.problem.C - 1e-5)]]
        low, high, slack = min(limits), max(limits), 2 * APPROXIMATE * max(own[:N].std(), 1)
        values = [answer.implied_bias(own)]
        if answer.b is not None and (answer.predictions is None or answer.disagrees_with(own)):
            values = [answer.b, -answer.b]
        if any(low - slack <= b <= high + slack for b in values):
            return None
        seen = f"b is near {values[0]:.2g}, but your own alpha or w needs {low:.2g} to {high:.2g}."
        return answer.failing(seen, mistakes.WRONG_BIAS.at(*self._lines_for_b))

    @cached_property
    def _constraints(self) -> Finding:
        """Judge the box and the balance. Each is half of this part."""
        tuner, recipe, answers = self._tuner, self._recipe, list(self._answers)
        if tuner.is_right and (tuner.is_descent or tuner.is_hard_margin):
            return Finding()  # a descent meets its constraints only roughly
        is_free = self._convention.bias == "free" if tuner.is_right else tuner.has_bias
        has_bound = recipe.takes_c and not (self._convention.is_squared or self._has_other_unit())
        scale = (1 if recipe.strength == "C" else N) if has_bound else np.inf

        def broken(answer: Answer) -> Iterator[Failure]:
            if (alpha := answer.alpha) is None:
                return
            k = int(np.maximum(-alpha, alpha - (C := scale * answer.problem.C)).argmax())
            if not -0.001 * np.abs(alpha).max() <= alpha[k] <= 1.001 * C:
                side = "below 0" if alpha[k] < 0 else f"above C = {C:g}"
                yield answer.failing(f"alpha[{k}] is {alpha[k]:.4g}, {side}.", mistakes.OUTSIDE_BOX)
            if is_free and not answer.is_balanced:
                seen = f"sum(alpha * y) is {alpha @ answer.problem.y:.4g}, but it must be 0."
                lines = self._trainer.lines_with(_MAY_UNBALANCE)
                yield answer.failing(seen, mistakes.UNBALANCED.at(*lines))

        if tuner.is_right and answers[0].work < RUN_LIMIT / 20:
            answers += [tuner.runner.probe(recipe, each) for each in tuner.runner.problems.further]
        if not (found := [failure for answer in answers for failure in broken(answer)]):
            return Finding()
        credit = 1 - len({failure.mistake for failure in found}) / 2
        problems = [answer.problem for answer in answers if any(broken(answer))]
        short = replace(recipe, effort=SHORT_EFFORT)
        return Finding(found[0], credit, short, problems, lambda answer: not any(broken(answer)))

    def _wrong_direction(self) -> Finding:
        tuner, mistake = self._tuner, mistakes.WRONG_OBJECTIVE
        if tuner.kind != "linear":
            mistake = replace(mistakes.WRONG_WITH_KERNEL, name=f"wrong-with-{tuner.kind}")
        elif self.kind_of_method == "other":
            return self._boundary(mistake, 0)
        elif tuner.is_dual and all(answer.alpha is not None for answer in self._answers):
            return self._not_optimal()
        elif failure := descents.wrong_regulariser(tuner):
            return Finding(failure, _ATTEMPT)
        elif self._best.fit.miss < FAR:
            mistake = mistakes.NOT_CONVERGED
        return self._boundary(mistake, _ATTEMPT)

    def _not_optimal(self) -> Finding:
        """Say how far alpha is from optimal, by the dual's value."""
        factor = 1 if self._recipe.takes_c else self._convention.factor
        convention = replace(self._convention, factor=factor)
        answer = max(self._answers, key=lambda one: solve(one.problem, convention).alpha_miss(one))
        optimum, alpha = solve(answer.problem, convention), np.asarray(answer.alpha)
        K, y = optimum.K[:N], answer.problem.y
        own, best = formulas.dual(K, y, alpha), formulas.dual(K, y, optimum.alpha)
        seen = f"D(alpha) is {own:.5g}, and CVXOPT's optimum is {best:.5g}."
        if self._constraints.failure:  # the broken constraint is the cause
            return Finding(answer.failing(seen), _ATTEMPT)
        mistake = mistakes.NOT_OPTIMAL.at(*self._trainer.lines_with(_KKT_TEST))
        return self._searchable(answer.failing(seen, mistake), _ATTEMPT, convention)

    def _boundary(self, mistake: Mistake, credit: float) -> Finding:
        """Show the point at which the answer is furthest from the optimum."""
        k = int(np.argmax([*map(Optimum.miss, self._optima, self._answers)]))
        answer, optimum = self._answers[k], self._optima[k]
        at = int(optimum.misses(answer, optimum.b).argmax())
        point, f = answer.problem.points[at].tolist(), optimum.scores[at] + optimum.b
        seen = f"the optimum has f(x) = {f:.3g} at x = {point}, but your SVM gives the other class."
        if (is_bias := "bias" in mistake.name) and not answer.has_one_class:
            b = round(answer.implied_bias(optimum.scores), 1) + 0
            seen += f" Your boundary has b near {b:g}, not {optimum.b:.3g}."
        failure = answer.failing(seen, mistake.at(*(self._lines_for_b if is_bias else [])), [point])
        if is_bias and mistake not in (mistakes.WRONG_BIAS, mistakes.BIAS_SIGN):
            return Finding(failure, credit)  # no single edit mends such a formula
        return self._searchable(failure, credit, self._convention)

    def _searchable(self, failure: Failure, credit: float, convention: Convention) -> Finding:
        def holds(answer: Answer) -> bool:
            optimum = solve(answer.problem, convention)
            return answer.is_finite and optimum.miss(answer) <= self._tuner.tolerance

        recipe = replace(self._recipe, effort=self._tuner.binding.recipe.effort)
        return Finding(failure, credit, recipe, [answer.problem for answer in self._answers], holds)


def _cause_of_wrong_bias(answers: list[Answer], optima: list[Optimum]) -> Mistake:
    """Return the wrong formula for b that gives these answers on every problem."""
    fitting = []
    for answer, optimum in zip(answers, optima, strict=True):
        y, scores = optimum.problem.y, optimum.scores[:N]
        own = (y - scores)[optimum.alpha > 1e-5]
        biases = [
            (mistakes.MEAN_OVER_SUPPORT, own.mean()),
            (mistakes.MEAN_OVER_ALL, np.mean(y - scores)),
            *((mistakes.ANY_SUPPORT_VECTOR, own[k]) for k in (0, -1)),
            (mistakes.BIAS_LEFT_OUT, 0.0),
            (mistakes.BIAS_SIGN, -optimum.b),
            (mistakes.EXTREME_POINTS, -(scores[y < 0].max() + scores[y > 0].min()) / 2),
        ]
        fitting.append([m for m, b in biases if optimum.misses(answer, b).max() < 0.03])
    return next((m for m in fitting[0] if all(m in each for each in fitting)), mistakes.WRONG_BIAS)
