"""Says what is wrong with a tuned solver, and which part of an SVM that is."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from svmgrade.checks import Failure, Mistake, StudentError, Undecided

from . import causes, certificates
from .calling.code import is_named
from .calling.recipes import STRENGTHS
from .calling.roles import BIAS, Role
from .calling.runner import Run
from .theory.answers import Answer, overlap
from .theory.conventions import Fit, nearest
from .theory.optimum import Optimum, solve
from .theory.problems import Problem
from .tuning import APPROXIMATE, EXACT, Tuner

Part = Literal["predictions", "margin", "bias", "multipliers", "kernels"]


class Fault(NamedTuple):
    part: Part
    failure: Failure


def fault_of(tuner: Tuner, further: list[Problem]) -> Fault | None:
    """Raises `Undecided` if the answers are wrong, but the grader's choices may be the cause."""
    if not tuner.best.answers:
        return Fault("margin", _no_answer(tuner))
    infeasible = _infeasible(tuner, zip(tuner.best.runs, tuner.best.answers, strict=True))
    if tuner.is_right:
        if tuner.is_descent or tuner.is_hard_margin:  # a descent meets constraints only roughly
            return None
        infeasible = infeasible or _infeasible(tuner, tuner.answers_on(further))
        return Fault("multipliers", infeasible) if infeasible else None
    if infeasible:
        return Fault("margin", infeasible)
    if not tuner.is_hard_margin:
        freedom, answers = tuner.freedom(tuner.best), tuner.best.answers
        fixed = replace(freedom, takes_c=False, is_factor_free=True)
        if freedom.takes_c and nearest(answers, fixed, EXACT).miss <= tuner.tolerance:
            failure = _boundary(tuner, tuner.best.fit, causes.C_IGNORED)
            return Fault("margin", failure) if tuner.has_sure_strength else None
        if tuner.fits_without_bias:
            return Fault("bias", _boundary(tuner, tuner.best.fit, causes.BIAS_LEFT_OUT, BIAS))
    direction = tuner.direction_fit()
    if direction.miss <= EXACT:
        # A descent finds the direction long before it finds b.
        is_iterative = tuner.is_descent or tuner.trainer.name_of(Role.ITERATIONS)
        if is_iterative and tuner.tolerance != EXACT and tuner.binding.is_confirmed:
            _require_fair_chance(tuner)
        return _after_right_direction(tuner, direction)
    return Fault("margin", _wrong_direction(tuner, direction))


def _no_answer(tuner: Tuner) -> Failure:
    run = tuner.best.runs[-1]
    seen = f"On {run.problem.summary}, the answer is missing, or it is not finite."
    # With no predictor, a missing w makes the grader's own formula raise.
    is_ours = isinstance(run.failure, StudentError) and not run.failure.suspects
    failure = Failure(seen) if is_ours and tuner.binding.alternatives else run.failure
    failure = failure or Failure(seen)
    failure.call = run.script()
    return failure


def _infeasible(tuner: Tuner, answers: Iterable[tuple[Run, Answer]]) -> Failure | None:
    if not tuner.is_dual:
        return None
    recipe = tuner.best.recipe
    has_b = tuner.best.answers[0].b is not None
    needs_balance = tuner.best.fit.convention.bias == "free" if tuner.is_right else has_b
    for run, answer in answers:
        bound = STRENGTHS[recipe.strength](answer.problem.C) if recipe.takes_c else np.inf
        failure = certificates.outside_box(answer, bound)
        if needs_balance:
            failure = failure or certificates.unbalanced(answer)
        if failure and failure.mistake:
            failure.mistake = causes.with_suspects(failure.mistake, tuner.trainer.reach)
            failure.call = run.script()
            return failure
    return None


def _after_right_direction(tuner: Tuner, fit: Fit) -> Fault:
    """The solver found the optimal w. So b is wrong, or the predictions use another w."""
    answers = tuner.best.answers
    optima = [solve(answer.problem, fit.convention) for answer in answers]
    if any(_ignores_alpha(*pair) for pair in zip(answers, optima, strict=True)):
        predictors = tuner.trainer.code.called_in(tuner.best.recipe.prediction[-1])
        mistake = causes.with_suspects(causes.PREDICTS_OTHERWISE, predictors[::-1], ".*")
        return Fault("predictions", _boundary(tuner, fit, mistake))
    return Fault("bias", _boundary(tuner, fit, causes.cause_of_wrong_bias(answers, optima), BIAS))


def _ignores_alpha(answer: Answer, optimum: Optimum) -> bool:
    if answer.alpha is None or answer.predictions is None:
        return False
    return overlap(optimum.scores, answer.predictions > 0) > APPROXIMATE * optimum.spread


def _wrong_direction(tuner: Tuner, direction: Fit) -> Failure:
    answers, trainer = tuner.best.answers, tuner.trainer
    # A descent that has hardly begun has the same direction, so the code must show it too.
    if trainer.words & {"lstsq", "solve", "inv", "pinv"} and all(
        map(causes.is_least_squares, answers)
    ):
        return _boundary(tuner, direction, causes.LEAST_SQUARES)
    if tuner.binding.is_confirmed:
        _require_fair_chance(tuner)
    if tuner.is_rbf:
        mistake = causes.WRONG_WITH_RBF.at(
            *(s.line for f in trainer.reach for s in f.statements if "exp" in s.words)
        )
        return _boundary(tuner, direction, mistake)
    if not tuner.is_dual or any(answer.alpha is None for answer in answers):
        return _boundary(tuner, direction, causes.WRONG_OBJECTIVE)
    convention = direction.convention
    if tuner.best.recipe.takes_c:  # the dual's value must be compared for the C that was given
        convention = replace(convention, factor=1)
    optima = [solve(answer.problem, convention) for answer in answers]
    k = int(np.argmax([a.alpha_miss(o) for a, o in zip(answers, optima, strict=True)]))
    seen = certificates.describe_gap(np.asarray(answers[k].alpha), optima[k])
    failure = Failure(seen, causes.with_suspects(causes.NOT_OPTIMAL, trainer.reach))
    failure.call = tuner.best.runs[k].script()
    return failure


def _require_fair_chance(tuner: Tuner) -> None:
    """Refuse to blame a solver that may only have needed other settings."""
    trainer, recipe, miss = tuner.trainer, tuner.best.recipe, tuner.best.fit.miss
    doubt = ""
    is_exact = tuner.tolerance == EXACT
    if tuner.was_cut_short or (not is_exact and tuner.is_still_growing):
        doubt = "It was still getting nearer to the optimum when the time ran out."
    elif not is_exact and miss < 2 * APPROXIMATE:
        doubt = "It comes near the optimum, but not near enough."
    elif not recipe.takes_c and all(answer.has_one_class for answer in tuner.best.answers):
        doubt = "It puts all points in one class, and it has no parameter for C."
    elif any(is_named(word, r"min_?max.*|ptp") for word in trainer.words) or _rescales(tuner):
        doubt = "It rescales the data, and so solves another problem than the one it is given."
    if doubt:
        raise Undecided(f"{trainer} runs, but the grader cannot tell whether it is right. {doubt}")


def _rescales(tuner: Tuner) -> bool:
    """Whether the model keeps the smallest or the largest value of each feature."""
    run = tuner.best.runs[0]
    X = run.problem.X
    kept = [value.numbers.ravel() for value in run.values if value.size == 2]
    scales = [X.min(axis=0), X.max(axis=0), np.ptp(X, axis=0), np.abs(X).max(axis=0)]
    return any(np.allclose(numbers, scale) for numbers in kept for scale in scales)


def _boundary(tuner: Tuner, fit: Fit, mistake: Mistake, target: str = "") -> Failure:
    """Return a failure that shows the point at which the answer is furthest from the optimum."""
    answers = tuner.best.answers
    optima = [solve(answer.problem, fit.convention) for answer in answers]
    k = int(np.argmax([a.miss(o) for a, o in zip(answers, optima, strict=True)]))
    answer, optimum = answers[k], optima[k]
    at = int(answer.errors(optimum).argmax())
    point = answer.problem.points[at]
    seen = (
        f"On {answer.problem.summary}, the optimum has f(x) = {optimum.decisions[at]:.3g} at "
        f"x = {point.tolist()}, but your SVM puts that point in the other class."
    )
    if target == BIAS and (b := answer.implied_bias(optimum)) is not None:
        seen += f" Your boundary has b near {round(b, 1) + 0:g}, not {optimum.b:.3g}."
    functions = tuner.trainer.code.called_in(tuner.best.recipe.lines)
    failure = Failure(
        seen, mistake if mistake.suspects else causes.with_suspects(mistake, functions, target)
    )
    failure.call = tuner.best.runs[k].script(point)
    return failure
