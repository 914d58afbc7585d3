"""Checks on what else a submission exposes: its kernels, its other predictors and unusual data."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from svmgrade.checks import Failure, Mistake

from . import causes, certificates
from .calling import kernels
from .calling.code import Function, is_named
from .calling.predictors import DECISION
from .calling.runner import Runner
from .calling.values import read_answer
from .theory.answers import overlap
from .theory.problems import Problem
from .tuning import APPROXIMATE, Tuner

_DISAGREES = Mistake("parts-disagree", "The parts of one model must all describe the same f(x).")


def wrong_kernel(runner: Runner, tuner: Tuner, easy: Problem) -> Failure | None:
    """Call each function that is named as a kernel. A Gaussian must be one, and all obey Mercer."""
    for family in kernels.NAMES:
        for function in kernels.own_kernels(runner.code, family):
            if function.name == "__call__" or not kernels.takes_two_points(function):
                continue
            failures = list(_kernel_verdicts(runner, tuner, function, family, easy))
            if failures and all(failures):  # one right result shows that the rest were miscalled
                return failures[0]
    return None


def _kernel_verdicts(
    runner: Runner, tuner: Tuner, function: Function, family: str, easy: Problem
) -> Iterator[Failure | None]:
    problem = replace(easy, points=easy.X)
    needs_model = bool(function.owner) and not function.is_static
    if needs_model and (function.home != tuner.trainer.home or tuner.is_rbf != (family == "rbf")):
        return
    training = replace(tuner.binding.recipe, prediction=()).lines + "\n" if needs_model else ""
    for line in kernels.gram_lines(function):
        run = runner.run(function.home, training + line, problem)
        grams = [v.numbers for v in run.values if v.path == "gram" and v.size == problem.n**2]
        if not grams:
            continue
        K = grams[0].reshape(problem.n, problem.n)
        if family == "rbf":
            failure = certificates.not_gaussian(function.title, K, problem.X)
        else:
            failure = certificates.not_mercer(function.title, K)
        if failure and failure.mistake:
            lines = [statement.line for statement in reversed(function.statements)]
            failure.mistake, failure.call = failure.mistake.at(*lines), run.script()
        yield failure
        if failure is None:
            return


def disagreement(runner: Runner, tuner: Tuner) -> Failure | None:
    """Compare the predictions with the model's decision values and its w."""
    recipe, run, answer = tuner.best.recipe, tuner.best.runs[0], tuner.best.answers[0]
    if answer.predictions is None or recipe.layout.points != "{0}":
        return None
    optimum = tuner.best.optima[0]
    is_clear = np.abs(optimum.decisions) > 2 * APPROXIMATE * optimum.spread
    for name, lines in tuner.binding.others:
        if lines and is_named(name, DECISION):
            other = replace(recipe, prediction=(*recipe.prediction[:-1], lines[0]))
            second = runner.run(recipe.trainer.home, other.lines, answer.problem)
            values = read_answer(second.values, answer.problem).predictions
            if values is not None and ((values > 0) != (answer.predictions > 0))[is_clear].any():
                failure = Failure(f"The sign of {name} is not the predicted class.", _DISAGREES)
                failure.call = second.script()
                return failure
    if answer.w is not None and len(answer.w) == 2 and answer.w.any() and not tuner.is_rbf:
        along = answer.problem.points @ answer.w / np.linalg.norm(answer.w)
        if min(overlap(sign * along, answer.predictions > 0) for sign in (1, -1)) > APPROXIMATE:
            seen = f"w is {answer.w.round(3).tolist()}, which is not the w of the predictions."
            failure = Failure(seen, _DISAGREES)
            failure.call = run.script()
            return failure
    return None


def ignored_strength(runner: Runner, tuner: Tuner) -> Failure | None:
    """A tiny or a huge C must move the boundary. For a dual solver, the box has shown that."""
    if tuner.is_dual or tuner.is_rbf or not tuner.has_sure_strength:
        return None
    for C, optimum in product((1e4, 1e-4), tuner.best.optima):
        problem = replace(optimum.problem, C=C)
        run = runner.run(tuner.trainer.home, tuner.best.recipe.lines, problem)
        answer = read_answer(run.values, problem)
        if not answer.is_finite or answer.miss(optimum) > tuner.tolerance:
            return None
    seen = f"On {problem.summary}, the boundary is the same as with C = {optimum.problem.C:g}."
    failure = Failure(seen, causes.C_IGNORED)
    failure.call = run.script()
    return failure


def stumble(runner: Runner, tuner: Tuner, problems: list[Problem]) -> Failure | None:
    """Return the first of the unusual problems on which the code raises, hangs or gives NaN."""
    if not tuner.is_right or tuner.is_hard_margin:
        return None
    recipe = replace(tuner.best.recipe, effort=tuner.binding.recipe.effort)
    for problem in problems:
        run = runner.run(recipe.trainer.home, recipe.lines, problem)
        answer = read_answer(run.values, problem)
        if run.failure or not answer.is_finite or not np.isfinite(answer.b or 0):
            what = run.failure.seen if run.failure else "The answer is not finite."
            failure = Failure(f"On {problem.summary}: {what}", causes.NOT_ROBUST)
            failure.call = run.script()
            return failure
    return None
