"""Mistakes in a function that is compared with the instructor's solution."""

from graders.theory.slips.exceptions import explain
from svmgrade.checks import Failure, Mistake, Student


def diagnose(student: Student, failure: Failure) -> Mistake | None:
    return explain(failure)


DIAGNOSES = {"function": diagnose}
