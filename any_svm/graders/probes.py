"""Further problems, for the mistakes that the boundaries on the usual ones need not show."""

import ast
import re
from dataclasses import replace
from itertools import product

import numpy as np

from svmgrade.checks import Failure

from . import descents, mistakes
from .answers import RUN_LIMIT, Answer
from .calls import FIRST_EFFORT, SHORT_EFFORT, Effort, Recipe
from .code import OPTIMISERS, is_named
from .layouts import ROWS, ZERO_ONE
from .optimum import FAR, HARD, solve
from .problems import LARGE_SIZES, N, Problem
from .roles import Role
from .tuning import Tuner

# Lines that may centre or scale the data, and the names of what they keep.
PREPARES = r"axis *= *0|\.(mean|min)\((0|[Xx]\w*)\)|\.std\(|Scaler|scale\("
_OF_DATA = r".*(mean|mu|std|sd|sigma|scale|cent|min|max).*"
_MAKES_ZEROS = (
    r"[\w.]*(make_(classification|blobs|moons|circles)\(|\.target(\[[\d:]*\])?$)"  # as labels
)
_CONVERTS_LABELS = r"np\.where\( *{} *(<=|==) *0 *, *-1"


def of_margin(tuner: Tuner, remarks: list[str]) -> Failure | None:
    """Return the first failure of a solver whose boundaries are right."""
    failure = _on_more_data(tuner, remarks) or descents.hidden_mistake(tuner)
    return failure or _with_zero_one_labels(tuner) or _too_long_w(tuner)


def ignored_strength(tuner: Tuner) -> Failure | None:
    """Return a failure if the code clearly takes a C, but a tiny or huge C has no effect."""
    best, names = tuner.best.recipe, r"c|cost|penalty|lam.*|lmb.*|reg.*"
    is_clear = sum(is_named(p.name, names) for p in tuner.trainer.parameters) == 1
    if tuner.trainer.is_script:  # then such a variable may belong to another method
        is_clear &= not tuner.trainer.code.has_other_method
    if not (is_clear and best.takes_c) or (tuner.is_dual and tuner.is_right):
        return None
    # If the term for ||w||^2 is missing, C may still act as a factor of the rate.
    plain = replace(best, effort=tuner.binding.recipe.effort)
    recipes = {r.lines: r for r in (plain, replace(plain, divides_rate=True), best)}
    failures = filter(None, (_alike_for_any_c(tuner, recipe) for recipe in recipes.values()))
    return next(failures, None) or descents.same_tilt_for_any_c(tuner)


def _alike_for_any_c(tuner: Tuner, recipe: Recipe) -> Failure | None:
    for C, problem in product((1e-4, 1e4), [answer.problem for answer in tuner.best.answers[:4]]):
        old, new = (tuner.runner.probe(recipe, p) for p in (problem, replace(problem, C=C)))
        if new.stopped_at or not all(map(tuner.is_whole, (old, new))):
            return None
        if tuner.is_right and tuner.trainer.has_kernel and tuner.best.miss(old) > FAR / 2:
            return None  # the multipliers of this short run have not yet come up to C
        if tuner.is_right and _has_same_w(old, new):
            continue  # C may still act on the steps of b
        sides = solve(problem, tuner.best.direction.convention).sides
        sizes = [1 if each.w is None else np.abs(each.w).max() for each in (old, new)]
        is_alike = sizes[1] > sizes[0] / 2 and np.mean(sides(new) != sides(old)) <= 0.01
        if old.has_one_class or not is_alike:
            return None
    return new.failing(f"the direction is as with C = {problem.C:g}.", mistakes.C_IGNORED)


def _has_same_w(one: Answer, other: Answer) -> bool:
    if one.w is None or other.w is None or one.w.shape != other.w.shape:
        return False
    a, b = _length_of_w(one), np.linalg.norm(other.w)
    return bool(0.2 * a < b < 5 * a and one.w @ other.w > 0.8 * a * b)


def _length_of_w(answer: Answer) -> float:
    """Return ||w||, or 0 if that shows nothing: w is not the boundary's, or is scaled to 1."""
    if answer.w is None or answer.disagrees_with(answer.problem.points @ answer.w[:2]):
        return 0
    return length if abs((length := float(np.linalg.norm(answer.w))) - 1) > 1e-6 else 0


def _too_long_w(tuner: Tuner) -> Failure | None:
    """On data that a line separates, no C gives an SVM a longer w than the hard margin has."""
    answer, convention = tuner.best.answers[-1], tuner.best.fit.convention
    is_plain = (tuner.kind, convention.bias, tuner.best.recipe.layout) == ("linear", "free", ROWS)
    if not (is_plain and tuner.trainer.words & OPTIMISERS) or convention.rescales:
        return None
    problem, hard = answer.problem, replace(convention, factor=HARD, has_fixed_c=True)
    longest = np.linalg.norm(solve(problem, hard).alpha * problem.y @ problem.X)
    if answer.w is None or len(answer.w) != 2 or _length_of_w(answer) < 1.5 * longest:
        return None
    seen = f"||w|| is {_length_of_w(answer):.3g}, but margins of 1 need only {longest:.3g}."
    return answer.failing(seen, mistakes.WRONG_OBJECTIVE)


def _with_zero_one_labels(tuner: Tuner) -> Failure | None:
    """Code that turns the label 0 into -1, or is given it, must be as right with 0 as with -1."""
    trainer, best, name = tuner.trainer, tuner.best, tuner.trainer.name_of(Role.LABELS)
    passed = {name if trainer.is_script else p.alias for p in trainer.parameters if p.name == name}
    statements = (statement for script in trainer.code.scripts for statement in script.statements)
    made = [statement for statement in statements if (passed - {""}) & {*statement.targets}]
    is_given = len(made) == 1 and re.match(_MAKES_ZEROS, ast.unparse(made[0].value))
    is_meant = is_given or trainer.lines_with(_CONVERTS_LABELS.format(name))
    if best.recipe.layout.labels != "y" or not is_meant:
        return None
    recipe = replace(best.recipe, layout=best.recipe.layout._replace(labels=ZERO_ONE))
    answers = [tuner.runner.probe(recipe, answer.problem) for answer in best.answers]
    wrong = [a for a in answers if tuner.is_whole(a) and not a.stopped_at and best.miss(a) > FAR]
    seen = "the answer is right for the labels -1 and +1, but not for 0 and 1."
    return wrong[0].failing(seen, mistakes.UNCONVERTED_LABELS) if len(wrong) > 1 else None


def unprepared_points(tuner: Tuner) -> Failure | None:
    """If the training undoes a shift or a scaling of the data, the predictor must do so too."""
    trainer, best, problem = tuner.trainer, tuner.best, tuner.best.answers[0].problem
    is_own = tuner.binding.has_own_predictor and not trainer.runs_script
    is_exact = not (tuner.stepped or tuner.is_descent or tuner.is_random)
    is_exact &= (tuner.kind, best.fit.convention.bias) == ("linear", "free")
    # Exact code that scales may put its w and b back into the units of the data.
    may_convert = is_exact and trainer.standardises
    recipe = best.recipe if may_convert else replace(best.recipe, effort=SHORT_EFFORT)
    if not (is_own and trainer.lines_with(PREPARES)):
        return None
    old = tuner.runner.probe(recipe, problem)
    for new in (tuner.runner.probe(recipe, problem.moved(scale)) for scale in (1, 3)):
        if not (tuner.is_whole(old) and tuner.is_whole(new)):
            continue
        sides = solve(problem, best.fit.convention).sides
        is_wrong = is_same_model(old, new) or (may_convert and best.miss(new) > FAR)
        if is_wrong and np.mean(sides(old) != sides(new)) > 0.02:
            seen = "the same points get other classes than before they were moved."
            return new.failing(seen, mistakes.UNPREPARED_POINTS)
    return None


def is_same_model(one: Answer, other: Answer) -> bool:
    """Whether two runs have left the same numbers, apart from the data and its mean and scale."""
    few = ([v for v in each.model if 0 < v.size < N] for each in (one, other))
    a, b = ({v.path: v.numbers for v in values if not is_named(v.name, _OF_DATA)} for values in few)
    has_model = any(v.size > 1 for v in a.values()) or one.b is not None
    is_whole = one.is_finite and other.is_finite and a.keys() == b.keys() and has_model
    return is_whole and all(a[k].shape == b[k].shape and np.allclose(a[k], b[k], 1e-3) for k in a)


def _on_more_data(tuner: Tuner, remarks: list[str]) -> Failure | None:
    """Train on the largest problem that fits the budget. Code may refuse a third feature."""
    work, runner = tuner.binding.answer.work, tuner.runner
    sizes = [n for n in LARGE_SIZES if work * (n / N) ** 2 < 4 * RUN_LIMIT] or LARGE_SIZES[-1:]
    for problem in (runner.problems.large[key] for key in product(sizes, (4, 2))):
        if (too_slow := f"It is too slow to be tried on {problem.n} points.") in remarks:
            continue
        # With a high degree, the multipliers for full-sized points fall below the usual threshold.
        smaller = replace(problem, X=problem.X / 2, points=problem.points / 2)
        answer = _wrong_answer(tuner, problem)
        if answer is None or (tuner.kind == "poly" and not _wrong_answer(tuner, smaller)):
            return None
        error = answer.failure.seen if answer.failure else ""
        # If only the predictor raises, the training has left out a feature.
        training = (
            error and runner.probe(replace(tuner.best.recipe, prediction=()), problem).failure
        )
        is_refused = training or re.search("positional|unpack", error)
        if answer.stopped_at:
            remarks.append(too_slow)
        elif is_refused and problem.X.shape[1] > 2:
            remarks.append("It takes only two features.")
        else:
            return answer.failing(f"the answer is wrong. {error}", mistakes.PART_OF_THE_DATA)
    return None


def _wrong_answer(tuner: Tuner, problem: Problem) -> Answer | None:
    """Return an answer that misses the optimum, unless some effort gives one that does not."""
    best, convention = tuner.best.recipe, tuner.best.direction.convention
    rate = min(best.effort.rate or 1, 0.01) / 10
    efforts = [SHORT_EFFORT, FIRST_EFFORT, best.effort, Effort(300, rate), Effort(3000, rate / 3)]
    if (steering := best.effort.steering).names:  # with more points, a mean's steps are shorter
        longer = steering._replace(gain=steering.gain * problem.n / N)
        efforts.append(best.effort._replace(steering=longer))
    recipes = {(recipe := replace(best, effort=effort)).lines: recipe for effort in efforts}
    # C may depend on the number of points, and gamma on the number of features.
    growth, shrink = problem.n / N, 2 / problem.X.shape[1] if tuner.kind != "linear" else 1
    conventions = [
        replace(convention, factor=convention.factor * factor, gamma=convention.gamma * gamma)
        for gamma, factor in product((1, shrink), (1, 1 / growth, growth))
    ]
    repeats = [best, best] if tuner.is_random else []
    for attempt, recipe in enumerate([*recipes.values(), *repeats]):
        answer = tuner.runner.probe(recipe, problem, attempt)
        optima = (solve(problem, each) for each in conventions if tuner.is_whole(answer))
        if any(optimum.miss(answer) <= FAR for optimum in optima):
            return None
        if answer.stopped_at:
            break
    return answer
