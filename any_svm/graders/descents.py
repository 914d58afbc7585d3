"""Finds the mistakes of a linear descent that its boundaries need not show."""

from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from svmgrade.checks import Failure

from . import mistakes
from .answers import Answer
from .calls import SHORT_EFFORT, Effort, Recipe, Steering
from .code import QP
from .mistakes import plain
from .problems import SLOPES, STEPPED, Problem, pulled, tiny, weighing
from .tuning import Tuner

# A step that matches this need not grow with w. Adam's does not, nor does that of a dual.
_BOUNDED_STEP = r"sqrt|norm\(|clip|\bmin\(|\*\* ?\(?-?0?\.5"


class _Shrinking(NamedTuple):
    """What the steps do to a weight that was set to 1000."""

    first: float  # what the first step takes away
    more: np.ndarray  # how much more the first two take from a weight of 2000
    is_kept: bool  # the trained model still has all of the weight

    @property
    def is_in_proportion(self) -> bool:
        return bool(abs(self.more[0] - self.first) < 0.1 * abs(self.first))


def _is_linear_descent(tuner: Tuner) -> bool:
    is_linear = tuner.kind == "linear" and not tuner.best.direction.convention.rescales
    # An ascent on multipliers that the grader cannot see has no w, and tests no margin.
    is_primal = tuner.trainer.has_margin or tuner.binding.answer.weights is not None
    is_dual = tuner.is_dual or tuner.trainer.alpha_steps
    return is_linear and is_primal and not (is_dual or tuner.trainer.words & QP)


@lru_cache(maxsize=1)
def wrong_regulariser(tuner: Tuner) -> Failure | None:
    """Watch the steps shrink a large weight, with the points inside the margin and outside it.

    That shows a mistake even if the descent never gets far enough to feel it.
    """
    if not (_is_linear_descent(tuner) and tuner.stepped and tuner.best.answers):
        return None
    short = replace(tuner.best.recipe, effort=SHORT_EFFORT)
    # Code may take its first or last feature for a column of ones, so the middle one is watched.
    features = 3 if tuner.runner.probe(short, tiny(0.01, 3)).is_finite else 2
    may_stop = tuner.trainer.lines_with(r"\b(break|while)\b")
    inside = _shrinking(tuner, tiny(1e-5, features), fewest_steps=6)
    outside = _shrinking(tuner, tiny(0.01, features), fewest_steps=6 if may_stop else 1)
    if not (inside and outside) or inside.more[0] > 999.99:  # then w is made anew at each step
        return None
    shrinking = [each for each in (inside, outside) if each.more[0]]
    is_linear = bool(shrinking) and all(each.is_in_proportion for each in shrinking)
    if is_linear and not np.allclose(inside.more, outside.more, rtol=0.2, atol=0):
        seen = f"A step takes {inside.more[0]:.3g} from a weight of 1000 if the points are inside "
        seen += f"the margin, and {outside.more[0]:.3g} if they are outside."
        return plain(seen, mistakes.UNEVEN_STRENGTH)
    below = is_linear and _shrinking(tuner, tiny(1e-5, features), fewest_steps=6, start=-1000)
    if below and below.is_in_proportion and below.first * inside.first > 0:
        seen = f"A step takes {inside.first:.3g} from a weight of 1000, and also from one of -1000."
        return plain(seen, mistakes.WRONG_REGULARISER)
    is_constant = inside.is_kept and outside.is_kept and not tuner.trainer.lines_with(_BOUNDED_STEP)
    # With momentum, w is worked out from other variables, and the jump to 1000 carries on.
    is_plain = all(any(name in f.changed for f in tuner.trainer.reach) for name in tuner.stepped)
    if is_constant or (is_linear and is_plain and outside.first < 0):
        first, second = outside.first + 0, outside.first + outside.more[0] + 0
        seen = f"A step takes {first:.3g} from a weight of 1000, and {second:.3g} from one of 2000."
        return plain(seen, mistakes.WRONG_REGULARISER)
    return None


def hidden_mistake(tuner: Tuner) -> Failure | None:
    """Return the first failure of a descent whose boundaries are right."""
    tests = (wrong_regulariser, _averaged_pull, _ignored_outliers, _never_shrunk)
    if tuner.trainer.option or not _is_linear_descent(tuner):
        return None
    return next(filter(None, (test(tuner) for test in tests)), None)


def _shrinking(
    tuner: Tuner, problem: Problem, fewest_steps: int, start: int = 1000
) -> _Shrinking | None:
    """Return what the steps do, if they can be seen. Two runs differ by the regulariser alone."""
    steerings = (Steering(tuner.stepped, start=value) for value in (start, 2 * start))
    efforts = (SHORT_EFFORT._replace(steering=steering) for steering in steerings)
    recipes = (replace(tuner.best.recipe, effort=effort) for effort in efforts)
    low, high = (tuner.runner.probe(recipe, problem) for recipe in recipes)
    count = min(len(low.trail), len(high.trail))
    if count < fewest_steps:
        return None
    falls, larger = (-np.diff(answer.trail[:count]) for answer in (low, high))
    moves = np.flatnonzero(abs(larger - falls) > 1e-6)[:2]
    first = falls[moves[0]] if moves.size else falls.max(initial=0)
    is_kept = low.w is not None and high.w is not None and max(abs(high.w - low.w)) > 999.99
    return _Shrinking(first, np.r_[(larger - falls)[moves], 0, 0][:2], is_kept and not moves.size)


def _tilt(answer: Answer) -> float:
    """Return the slope w[1] / w[0] of the answer to a `weighing` problem, or 0 if it has none."""
    if answer.predictions is None or answer.stopped_at or not answer.is_finite:
        return 0
    return float(SLOPES[np.sum(answer.predictions[1:] > 0)])


def same_tilt_for_any_c(tuner: Tuner) -> Failure | None:
    """Return a failure if two points inside the margin pull as hard with a tenth of the C."""
    if not (tuner.is_right and _is_linear_descent(tuner)):
        return None
    best = tuner.best
    for sign in (1, -1):
        values = (float(f"{C / best.fit.convention.factor:.2g}") for C in (1, 0.1))
        answers = [tuner.runner.probe(best.recipe, weighing(2, sign, C)) for C in values]
        strong, weak = map(_tilt, answers)
        if not (strong == weak and 0.2 < weak < 5):
            return None
    return answers[1].failing("they pull as hard as with 10 times that C.", mistakes.C_IGNORED)


def _averaged_pull(tuner: Tuner) -> Failure | None:
    """Return a failure if 20 points inside the margin pull hardly more than 2 of them."""
    best = tuner.best
    for C in (0.2 / best.fit.convention.factor, 0.04 / best.fit.convention.factor):
        # A start that the descent has not yet forgotten tilts only one way, so try both.
        for sign in (1, -1):
            problems = [weighing(count, sign, float(f"{C:.2g}")) for count in (2, 20)]
            answers = [tuner.runner.probe(best.recipe, problem) for problem in problems]
            few, many = map(_tilt, answers)
            if not (few and many):
                return None
            if many > 3.5 * few:
                return None
            if not 0.03 < few < 1.2:
                break  # a small tilt is noise, and a large one is slow to grow tenfold
        else:
            seen = "they should tilt the boundary 10 times as much as 2 of them, but do not."
            return answers[1].failing(seen, mistakes.AVERAGED_PULL)
    return None


def _ignored_outliers(tuner: Tuner) -> Failure | None:
    """Return a failure if the loss levels off. With no b, other problems can miss that."""
    if tuner.best.direction.convention.bias != "none":
        return None
    best = tuner.best.recipe
    longer = replace(best, effort=best.effort.tenfold())
    runs = [(recipe, pulled(C)) for recipe, C in [(best, 1), (best, 10), (longer, 1), (longer, 10)]]
    seen = "w[1] is above 0, but a hinge lets the outliers pull it down."
    return _always_tilted(tuner, runs, seen)


def _never_shrunk(tuner: Tuner) -> Failure | None:
    """Return a failure if code with no C has no regulariser, and keeps any w that separates."""
    if (best := tuner.best.recipe).takes_c:
        return None
    if (seen := _shrinking(tuner, tiny(0.01, 2), fewest_steps=1)) and seen.is_in_proportion:
        return None
    layout = best.layout._replace(is_repeated=tuner.trainer.may_want_more_rows)
    efforts = [best.effort, *(Effort(*each) for each in product((300, 3000), (0.03, 0.3, 3.0)))]
    runs = [(replace(best, layout=layout, effort=effort), STEPPED) for effort in efforts]
    return _always_tilted(tuner, runs, "w[1] stays far from 0, where the margin is widest.")


def _always_tilted(tuner: Tuner, runs: list[tuple[Recipe, Problem]], seen: str) -> Failure | None:
    """Return a failure unless some run gives -1 for all the points, three times in a row."""
    failure = None
    for k, (recipe, problem) in enumerate(runs):
        for attempt in range(3 * k, 3 * k + 3):  # a random start may be right by luck
            answer = tuner.runner.probe(recipe, problem, attempt)
            if answer.predictions is None or answer.stopped_at or not answer.is_finite:
                break
            if (answer.predictions > 0).any():
                points = problem.points[:2].tolist()
                failure = failure or answer.failing(seen, mistakes.WRONG_OBJECTIVE, points)
                break
        else:
            return None
    return failure
