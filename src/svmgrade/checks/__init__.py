"""All that a check needs from the engine. See docs/adding-a-task.md."""

from svmgrade.checks.answers import array, boolean, instance, matrix, parts, scalar, vector
from svmgrade.checks.bank import Bank, shared, stored
from svmgrade.checks.expectations import expect, expect_close, expect_error, show
from svmgrade.checks.failures import (
    Banned,
    Failure,
    Mistake,
    NotFinite,
    OutOfMemory,
    StudentError,
    Unanswered,
)
from svmgrade.checks.properties import given
from svmgrade.checks.student import Student

__all__ = [
    "Bank",
    "Banned",
    "Failure",
    "Mistake",
    "NotFinite",
    "OutOfMemory",
    "Student",
    "StudentError",
    "Unanswered",
    "array",
    "boolean",
    "expect",
    "expect_close",
    "expect_error",
    "given",
    "instance",
    "matrix",
    "parts",
    "scalar",
    "shared",
    "show",
    "stored",
    "vector",
]
