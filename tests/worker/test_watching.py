"""A check can watch the steps of a call, and the calls that it makes to other tasks."""

import numpy as np
import pytest

from svmgrade.checks import Flow, StudentError, Watch, ancestors

SOURCE = """
class Box:
    def __init__(self): self.total = [0.0, 0.0]
def add(box, k, step):
    box.total[k] += (
        step
    )
def linear_kernel(A, rounds):
    box = Box()
    for k in range(rounds):
        add(box, k % 2, A[k, 0])
    return box.total, np.random.rand()
def rbf_kernel(A, B, gamma=2.0):
    return A * gamma
def scale_gamma(X):
    X = X + 1
    first = rbf_kernel(B=None, A=X)
    X += 1
    return 1 / 0
"""
A = np.array([[1.0], [2.0], [3.0]])


def watch(student, call, **options):
    with student.watching(Watch(**options)) as recording:
        call()
    return recording


def test_each_change_is_recorded_with_the_line_that_made_it(student_of):
    student = student_of(SOURCE)
    recording = watch(student, lambda: student.linear_kernel(A, 3), statements=100)
    writes = [
        (moment.line.source.line, moment.values["box.total"])
        for moment in recording.moments
        if "box.total" in moment.changed and "box.total" in moment.line.writes
    ]
    assert writes == [(6, [1, 0]), (6, [1, 2]), (6, [4, 2])]
    assert recording.moments[-1].values["return[0]"] == [4, 2]
    assert recording.is_complete


def test_watching_changes_no_answer_unless_asked(student_of):
    student = student_of(SOURCE)
    plain = student.linear_kernel(A, 3)
    assert watch(student, lambda: student.linear_kernel(A, 3), statements=100).answer == plain
    assert watch(student, lambda: student.linear_kernel(A, 3), random_stream=1).answer != plain


def test_loops_alone_can_be_recorded(student_of):
    student = student_of(SOURCE)
    recording = watch(student, lambda: student.linear_kernel(A, 3), statements=100, loops_only=True)
    rounds = [m.values["box.total"] for m in recording.moments if m.kind == "round"]
    assert rounds == [[0, 0], [1, 0], [1, 2], [4, 2]]


def test_a_value_is_traced_back_through_calls_to_the_lines_that_made_it(student_of):
    student = student_of(SOURCE)
    recording = watch(student, lambda: student.linear_kernel(A, 2), statements=100)
    total = Flow(recording.moments).made[-1][0]
    made = [(each.line.line, each.value) for each in ancestors([total]) if each.line]
    vectors = [(line, value) for line, value in made if isinstance(value, list)]
    assert vectors == [(13, [1, 2]), (6, [1, 2]), (6, [1, 0]), (4, [0, 0])]


def test_a_long_call_is_cut_short_and_the_worker_goes_on(student_of):
    student = student_of(SOURCE)
    recording = watch(student, lambda: student.linear_kernel(A, 3), statements=6)
    assert (recording.is_cut_short, recording.failure, recording.answer) == (True, None, None)
    assert recording.moments
    assert student.linear_kernel(A, 1)[0] == [1, 0]


@pytest.mark.parametrize("stop_at_first", [False, True])
def test_calls_to_tasks_are_recorded_even_if_the_caller_fails(student_of, stop_at_first):
    student = student_of(SOURCE, "scale_gamma")
    options = {"tasks": ("rbf_kernel", "scale_gamma"), "stop_at_first": stop_at_first}
    recording = watch(student, lambda: student.scale_gamma(A), **options)
    [call] = recording.calls
    assert (call.task, call.caller.line, call.args[1:]) == ("rbf_kernel", 18, [None, 2])
    assert call.args[0].tolist() == (A + 1).tolist()
    if stop_at_first:
        assert recording.is_cut_short
    else:
        assert call.result.tolist() == (2 * A + 2).tolist()
        assert isinstance(recording.failure, StudentError)
