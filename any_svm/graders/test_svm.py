"""The checks of an SVM of any design. One examination of the submission serves them all."""

from svmgrade.checks import Student

from .examination import examine
from .faults import Part


def expect_right(student: Student, part: Part) -> None:
    if failure := student.once(examine).failures.get(part):
        raise failure


def test_svm_predictions(student: Student) -> None:
    """The predictions separate easy data, and are those of the trained model."""
    expect_right(student, "predictions")


def test_svm_margin(student: Student) -> None:
    """The boundary has the direction of the optimum that CVXOPT finds."""
    expect_right(student, "margin")


def test_svm_bias(student: Student) -> None:
    """The bias b puts the boundary where the optimum has it."""
    expect_right(student, "bias")


def test_svm_multipliers(student: Student) -> None:
    """Any multipliers are in the box, balanced and optimal."""
    expect_right(student, "multipliers")


def test_svm_kernels(student: Student) -> None:
    """Any kernels are what their names say, and the solver is right with them."""
    expect_right(student, "kernels")
