"""Checks what a student's estimator passes to the student's own solver and kernels.

A right solver fails on wrong arguments. The mistake is then in the caller, and so is the suspect.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from graders.theory.core.estimators import SOLVERS, first_call, is_number
from graders.theory.core.svm_cases import Fit
from graders.theory.diagnoses.matching import agree
from svmgrade.checks import Failure, Mistake, RecordedCall, Student, Watch, array

ESTIMATOR = "handout/model.md#the-estimator"
LABELS = "handout/model.md#labels"
KERNEL_OPTIONS = {
    "linear_kernel": (),
    "polynomial_kernel": ("degree", "gamma", "coef0"),
    "rbf_kernel": ("gamma",),
}
_KERNEL_OF = dict(zip(("linear", "poly", "rbf"), KERNEL_OPTIONS, strict=True))
_TOL = 2e-3  # no other number of a problem has this value


def in_fit(student: Student, p: Fit, classes: tuple[int, int] = (0, 1)) -> Mistake | None:
    """Fit the student's SVM with these two labels, and look at what its solver is given."""

    def train() -> None:
        student.SVM(**p.asked, tol=_TOL).fit(p.X, np.where(p.y > 0, *classes[::-1]))

    call = first_call(student, SOLVERS, train)
    kernel = first_call(student, tuple(KERNEL_OPTIONS), train)
    if call is None or len(call.args) < 3:
        # The kernel may have raised, on an option such as gamma="scale" that is no number.
        has_numbers = kernel is None or all(map(is_number, kernel.args[2:]))
        return None if has_numbers else _of_kernel(kernel, p)
    K, y, *_ = call.args
    if found := _of_labels(call, y, classes) or _of_options(call, p.C, _TOL):
        return found
    if not _is_matrix(K, p.K):
        return _of_points(kernel, p) or _of_kernel(kernel, p) or _of_matrix(call, p)
    return _of_label_type(student, call)


def gets_right_problem(student: Student, p: Fit) -> bool:
    """Whether fit calls one of the student's solvers with the right K, y and C."""
    call = first_call(student, SOLVERS, lambda: p.trained(student))
    K, y, C = [*(call.args if call else ()), None, None, None][:3]
    return _is_matrix(K, p.K) and _are_numbers(y) and agree(array(y).ravel(), p.y) and _is(C, p.C)


def in_decisions(student: Student, p: Fit) -> Mistake | None:
    """Look at what a fitted SVM with wrong decision values passes to its kernel."""
    model = p.trained(student)
    call = first_call(student, tuple(KERNEL_OPTIONS), lambda: model.decision_function(p.new))
    return _of_kernel(call, p)


def solver_returns_column(student: Student, p: Fit) -> Mistake | None:
    """Explain an SVM that breaks down, if its solver returns alpha as a column."""
    with student.watching(Watch(tasks=SOLVERS)) as recording:
        p.trained(student)
    for call in recording.calls[:1]:
        has_parts = call.task != "solve_qp" and isinstance(call.result, list) and call.result
        alpha = call.result[0] if has_parts else call.result
        if isinstance(alpha, np.ndarray) and alpha.ndim == 2:
            cause = (
                f"Your {call.task} returns alpha with shape {alpha.shape}. That is allowed, but "
                "SVM then uses it like a flat array, and NumPy broadcasts the two."
            )
            return _at(call, Mistake("svm-expects-flat-alpha", cause, ESTIMATOR))
    return None


def to_machines(
    student: Student, train: Callable[[], object], C: float, gamma: float
) -> Mistake | None:
    """Look at the C and gamma that reach the first RBF machine of an elective task."""
    solver = first_call(student, SOLVERS, train)
    if solver and len(solver.args) >= 3 and (found := _of_options(solver, C, None)):
        return found
    kernel = first_call(student, ("rbf_kernel",), train)
    if kernel and len(kernel.args) >= 3 and not _is(kernel.args[2], gamma):
        cause = (
            f"With gamma = {gamma:g}, rbf_kernel gets gamma = {_show(kernel.args[2])}. Check the "
            "order of the options that you give to SVM."
        )
        return Mistake("kernel-gets-other-option", cause, ESTIMATOR)
    return None


def _of_labels(call: RecordedCall, y: object, classes: tuple[int, int]) -> Mistake | None:
    values = np.unique(y) if isinstance(y, np.ndarray | list) and _are_numbers(y) else None
    if values is None or set(values.tolist()) == {-1, 1}:
        return None
    listed = "only " * (len(values) == 1) + " and ".join(f"{value:g}" for value in values[:3])
    cause = (
        f"For the labels {classes[0]} and {classes[1]}, fit gives {call.task} a y that holds "
        f"{listed}. A solver needs -1 and +1. With other values it may hang, or learn nothing."
    )
    return _at(call, Mistake("labels-not-mapped", cause, LABELS))


def _of_label_type(student: Student, call: RecordedCall) -> Mistake | None:
    """A solver may rely on a flat y of floats. Another y is a mistake only if it does."""
    K, y, *rest = call.args
    if not isinstance(y, np.ndarray) or (y.dtype == float and y.ndim == 1):
        return None
    solve = getattr(student, call.task)
    with_floats = array(solve(K, y.astype(float).ravel(), *rest)[0])
    with suppress(Failure):
        if agree(array(solve(K, y, *rest)[0]), with_floats, 0.01):
            return None
    seen = "integers" if y.ndim == 1 else f"shape {y.shape}"
    cause = f"fit gives {call.task} a y of {seen}. Your solver works only with a flat y of floats."
    return _at(call, Mistake("solver-gets-other-type", cause, LABELS))


def _of_options(call: RecordedCall, C: float, tol: float | None) -> Mistake | None:
    given_c, given_tol = [*call.args[2:], None][:2]
    if _is(given_c, C):
        return None
    if tol is not None and _is(given_c, tol) and _is(given_tol, C):
        cause = f"fit passes C and tol to {call.task} in the wrong order."
        return _at(call, Mistake("svm-swaps-options", cause, ESTIMATOR))
    cause = f"With C = {C:g}, {call.task} gets C = {_show(given_c)}."
    # In an elective task the caller is SVM, which is not at fault.
    mistake = Mistake("svm-ignores-option", cause, ESTIMATOR)
    return mistake if tol is None else _at(call, mistake)


def _of_points(call: RecordedCall | None, p: Fit) -> Mistake | None:
    if call is None or not call.args or getattr(call.args[0], "shape", None) != p.X.shape:
        return None
    cause = f"{call.task} gets other points than fit was given. SVM must not scale its data."
    mistake = _at(call, Mistake("svm-standardises", cause, ESTIMATOR))
    return None if _is_matrix(call.args[0], p.X) else mistake


def _of_kernel(call: RecordedCall | None, p: Fit) -> Mistake | None:
    if call is None or call.task == "linear_kernel":  # other kernels may be built on that one
        return None
    if call.task != _KERNEL_OF[p.kernel]:
        cause = f'With kernel="{p.kernel}", SVM calls {call.task}.'
        return _at(call, Mistake("svm-other-kernel", cause, ESTIMATOR))
    given = dict(zip(KERNEL_OPTIONS[call.task], call.args[2:], strict=False))
    wrong = [name for name, value in given.items() if not _is(value, getattr(p, name))]
    if not wrong:
        return None
    cause = (
        f"{call.task} should get {', '.join(f'{n} = {getattr(p, n):.4g}' for n in wrong)}, but "
        f"SVM gives it {', '.join(f'{n} = {_show(given[n])}' for n in wrong)}."
    )
    return _at(call, Mistake("kernel-gets-other-option", cause, ESTIMATOR))


def _of_matrix(call: RecordedCall, p: Fit) -> Mistake | None:
    K = call.args[0]
    if not isinstance(K, np.ndarray) or not _are_numbers(K):
        return None
    if K.shape != p.K.shape:
        seen = f"has shape {K.shape}, but the kernel matrix of {p.n} points is square"
    elif _is_matrix(np.abs(K), np.abs(p.K)):
        seen = "has other signs than the kernel matrix. The solver applies the labels itself"
    else:
        return None
    cause = f"The K that {call.task} gets {seen}."
    return _at(call, Mistake("solver-gets-other-matrix", cause, ESTIMATOR))


def _is_matrix(K: object, wanted: np.ndarray) -> bool:
    """Whether K has these entries. The student may have put the points in another order."""
    return _are_numbers(K) and agree(np.sort(array(K), axis=None), np.sort(wanted, axis=None))


def _are_numbers(value: object) -> bool:
    with suppress(Failure):
        return array(value).size > 0
    return False


def _is(value: Any, wanted: float) -> bool:
    return is_number(value) and agree(value, wanted)


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray | list):
        return "an array"
    return f"{value:.4g}" if is_number(value) else f"{value!r:.20}"


def _at(call: RecordedCall, mistake: Mistake) -> Mistake:
    return mistake.at(call.caller) if call.caller else mistake
