"""The mistakes that this course can name, and the lines of a submission where each may be."""

from collections.abc import Callable, Iterable

import numpy as np

from svmgrade.checks import Mistake

from .calling.code import Function, is_named
from .calling.roles import ALPHA, BIAS, WEIGHTS
from .theory.answers import Answer, overlap
from .theory.optimum import Optimum

WRONG_BIAS = Mistake(
    "wrong-bias",
    "The boundary has the right direction, but b is wrong. b must put the support vectors with "
    "0 < alpha < C exactly on the margin.",
)
BIAS_LEFT_OUT = Mistake("bias-left-out", "b is always 0, or the predictions leave it out.")
OUTSIDE_BOX = Mistake(
    "outside-the-box",
    "Nothing keeps alpha between 0 and C. In a QP, look at G and h. In SMO, look at L and H.",
)
UNBALANCED = Mistake(
    "not-balanced",
    "A model with a free b needs sum(alpha * y) = 0. In a QP, that is the equality constraint. "
    "In SMO, the two multipliers of a step must move together.",
)
C_IGNORED = Mistake(
    "c-has-no-effect",
    "C, or lambda, has no effect. The value is not used, or the term for ||w||^2 is missing.",
)
NOT_OPTIMAL = Mistake(
    "alpha-not-optimal",
    "alpha meets its constraints, but it does not maximise the dual. The objective or a step is "
    "wrong, or the solver stops while the KKT conditions are still violated.",
)
LEAST_SQUARES = Mistake(
    "least-squares",
    "This is a least-squares fit. An SVM uses the hinge loss, which ignores the points that lie "
    "beyond the margin.",
)
WRONG_OBJECTIVE = Mistake(
    "not-the-svm-objective",
    "The code separates easy data, but it does not minimise ||w||^2 / 2 + C * (sum of hinge "
    "losses). Check each test of y * f(x) against 1, the steps for w and b, and when it stops. A "
    "perceptron, least squares and logistic regression are not SVMs.",
)
PREDICTS_OTHERWISE = Mistake(
    "predictions-ignore-alpha",
    "alpha is optimal, but the predictions are not the sign of sum(alpha_i y_i K(x_i, x)) + b. "
    "They must use the kernel and the scaling of the training. Only a linear kernel has a w.",
)
NOT_GAUSSIAN = Mistake(
    "not-a-gaussian",
    "An RBF kernel is exp(-gamma * d^2), where d is the distance between the two points. Check "
    "that d is squared exactly once, and the sign.",
)
WRONG_WITH_RBF = Mistake(
    "wrong-with-rbf",
    "With the RBF kernel, the answer is not the optimum for any gamma. Check the kernel's "
    "formula, and that training, b and predictions all use it. If they do, the solver stops "
    "before the optimum.",
)
NOT_ROBUST = Mistake(
    "unusual-problem",
    "With equal points, eta can be 0. With a small C, there may be no multiplier strictly between "
    "0 and C. A solver needs a way through both cases.",
)
READY_MADE = Mistake(
    "ready-made-solver",
    "This is a wrapper around a library's solver. The task is to write the solver yourself.",
)

# For each mistake, the names that the statements behind it usually assign to.
_TARGETS = {
    OUTSIDE_BOX: r"g|h|l|lo|hi|low|high|bounds",
    UNBALANCED: rf"a|h|l|{ALPHA}",
    NOT_OPTIMAL: r"p|q|eta|e_?[ij12k]?|errors?|passes",
    WRONG_OBJECTIVE: rf"cond.*|margins?|d[wb]|grad.*|{WEIGHTS}|{BIAS}",
}


def _own_biases(optimum: Optimum) -> np.ndarray:
    """Return, for each support vector, the b that would put it on the margin."""
    problem = optimum.problem
    return np.asarray((problem.y - optimum.scores[: problem.n])[optimum.alpha > 1e-5])


def _between_extremes(optimum: Optimum) -> float:
    y, scores = optimum.problem.y, optimum.scores[: optimum.problem.n]
    return -float(scores[y < 0].max() + scores[y > 0].min()) / 2


_WRONG_BIASES: dict[Mistake, list[Callable[[Optimum], float]]] = {
    Mistake(
        "bias-mean-over-support-vectors",
        "Your b is the mean over all support vectors. Those with alpha = C are not on the margin.",
    ): [lambda o: float(_own_biases(o).mean())],
    Mistake(
        "bias-mean-over-all-points",
        "Your b is a mean over all points. Only those with 0 < alpha < C are on the margin. A QP "
        "solver never returns exactly 0 or C, so that test needs a tolerance.",
    ): [lambda o: float(np.mean(o.problem.y - o.scores[: o.problem.n]))],
    Mistake(
        "bias-from-any-support-vector",
        "Your b comes from one support vector, even if it has alpha = C and so is off the margin.",
    ): [lambda o: _own_biases(o)[0], lambda o: _own_biases(o)[-1]],
    BIAS_LEFT_OUT: [lambda o: 0.0],
    Mistake("bias-sign", "b has one sign in the training and the other sign in the predictions."): [
        lambda o: -o.b
    ],
    Mistake(
        "bias-from-extreme-points",
        "Your b is halfway between the most extreme points of the two classes. That holds for a "
        "hard margin only.",
    ): [_between_extremes],
}


def cause_of_wrong_bias(answers: list[Answer], optima: list[Optimum]) -> Mistake:
    """Return the wrong formula for b that gives these predictions on every problem."""
    for mistake, formulas in _WRONG_BIASES.items():
        for formula in formulas:
            if all(_fits_bias(*pair, formula) for pair in zip(answers, optima, strict=True)):
                return mistake
    return WRONG_BIAS


def _fits_bias(answer: Answer, optimum: Optimum, formula: Callable[[Optimum], float]) -> bool:
    b = formula(optimum)
    if answer.predictions is None:
        return abs(abs(answer.b or 0) - abs(b)) < 0.03
    f = optimum.scores + b
    return bool(np.abs(f[(f > 0) != (answer.predictions > 0)]).max(initial=0) < 0.03)


def is_least_squares(answer: Answer) -> bool:
    """The data has mean 0 and no correlation, so the w of least squares is just X'y."""
    problem = answer.problem
    if answer.predictions is None or answer.has_one_class:
        return False
    return (
        overlap(problem.points @ problem.X.T @ problem.y / problem.n, answer.predictions > 0) < 0.01
    )


def with_suspects(mistake: Mistake, functions: Iterable[Function], target: str = "") -> Mistake:
    """Add the statements that compute something under the names that go with the mistake."""
    pattern = target or _TARGETS.get(mistake, "")
    statements = [
        statement
        for function in functions
        for statement in function.statements
        if (pattern and any(is_named(name, pattern) for name in statement.targets))
        or (mistake == UNBALANCED and "qp" in statement.words)
    ]
    # A line that only stores, wraps or starts a value is seldom the wrong one.
    computing = [
        s for s in statements if len(set(s.words) - {"np", "self", "cvxopt", "matrix"}) > 1
    ]
    return mistake.at(*(statement.line for statement in computing))
