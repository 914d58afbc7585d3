"""Explains the usual exceptions of NumPy and CVXOPT in the terms of this assignment.

The cause comes from the kind of exception, the failing operation and its values. It never depends
on the exception's wording.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from svmgrade.checks import (
    ErrorSite,
    Failure,
    Mistake,
    Student,
    StudentError,
    ValueSketch,
    array,
    parts,
)

Diagnosis = Callable[[Student, Failure], Mistake | None]
SYMPTOMS = "handout/README.md#when-it-goes-wrong"
QP_FORM = "handout/qp.md#the-standard-form"

_PRODUCTS = ("@", "@=", "dot", "matmul", "inner", "vdot")
_ENTRYWISE = (
    *("+", "-", "*", "/", "**", "+=", "-=", "*=", "/=", "<", ">", "<=", ">=", "==", "!=", "&", "|"),
    *("multiply", "maximum", "minimum", "where"),
)
_JOINS = ("concatenate", "vstack", "hstack", "stack", "column_stack", "append")
_ENTRIES = {"i": " and holds integers", "b": " and holds booleans", "U": " and holds text"}


def with_exceptions(diagnoses: Mapping[str, Diagnosis]) -> dict[str, Diagnosis]:
    """Let each diagnosis fall back on an explanation of the exception, if there was one."""

    def extended(diagnose: Diagnosis) -> Diagnosis:
        def both(student: Student, failure: Failure) -> Mistake | None:
            with suppress(Failure):
                if found := diagnose(student, failure):
                    return found
            return explain(failure)

        return both

    return {task: extended(diagnose) for task, diagnose in diagnoses.items()}


def has_other_parameters(failure: Failure) -> bool:
    """Whether a call failed before any line of the student's code had run."""
    is_type_error = isinstance(failure, StudentError) and "TypeError" in failure.kinds
    return is_type_error and not failure.suspects


def explain(failure: Failure) -> Mistake | None:
    if has_other_parameters(failure):
        cause = "Your parameters differ from those of the stub. Keep their names and their order."
        return Mistake("other-parameters", cause, "handout/README.md#rules")
    if not isinstance(failure, StudentError) or (site := failure.site) is None:
        return None
    kinds = set(failure.kinds)
    if site.function.startswith("cvxopt."):
        return _in_cvxopt(site, kinds)
    readers = (_in_function, _of_kind, _of_type, _of_shape)
    if found := next(filter(None, (read(site, kinds) for read in readers)), None):
        name, cause = found
        seen = [f"{variable} {_describe(value)}" for variable, value in _data(site.values).items()]
        cause = f"{cause} Here {', '.join(seen[:4])}." if seen else cause
        return Mistake(name, cause, SYMPTOMS, holds="always")
    return None


def without_optimum(student: Student, failure: Failure) -> Mistake | None:
    """Explain a task that states a programme, if its solver gives up or runs away."""
    if isinstance(failure, StudentError) and (site := failure.site):
        found = explain(failure)
        is_solvers = "h" in site.arguments or site.operation == "raise"
        has_none = found.name == "uses-none" if found else is_solvers
    else:
        answer = failure.calls[-1].answer if failure.calls else None
        has_none = any(np.any(np.abs(array(part)) > 1e4) for part in parts(answer, "w", "b"))
    cause = (
        "The programme that you state has no optimum, so the solver gives up or runs away. Either "
        "a variable with a cost lacks its bound of 0, or a constraint points the wrong way."
    )
    return Mistake("programme-without-optimum", cause) if has_none else None


def _is_empty_selection(site: ErrorSite, kinds: set[str]) -> bool:
    values = (site.arguments or site.values).values()
    return "ValueError" in kinds and any(0 in value.shape for value in values)


def _in_cvxopt(site: ErrorSite, kinds: set[str]) -> Mistake | None:
    if site.function == "cvxopt.matrix":
        cause = "cvxopt.matrix cannot take this value. It needs an array or a list of floats."
        return Mistake("cvxopt-needs-floats", cause, QP_FORM) if "TypeError" in kinds else None
    parts = {
        name: value
        for name, value in site.arguments.items()
        if name in ["P", "q", "c", "G", "h", "A", "b"] and value.kind != "None"
    }
    if foreign := [name for name, value in parts.items() if value.kind != "cvxopt.matrix"]:
        kind = parts[foreign[0]].kind.replace("array", "NumPy array")
        cause = f"CVXOPT takes only its own matrices, but {foreign[0]} is a {kind}."
        return Mistake("cvxopt-needs-matrices", cause, QP_FORM)
    if whole := [name for name, value in parts.items() if value.entries == "i"]:
        cause = f"CVXOPT takes only floats, but the entries of {' and '.join(whole)} are integers."
        return Mistake("cvxopt-needs-floats", cause, QP_FORM)
    if kinds & {"TypeError", "IndexError"} and parts:
        shapes = ", ".join(f"{name} is {tuple(value.shape)}" for name, value in parts.items())
        cause = (
            f"The shapes that CVXOPT gets do not fit together: {shapes}. A flat array becomes a "
            "column, and each constraint must be a row."
        )
        return Mistake("cvxopt-shapes", cause, QP_FORM)
    return None


def _in_function(site: ErrorSite, kinds: set[str]) -> tuple[str, str] | None:
    package, _, name = site.function.partition(".")
    if not kinds & {"TypeError", "ValueError", "IndexError"}:
        return None
    if _is_empty_selection(site, kinds):
        return "empty-selection", "A selection is empty, so there is nothing to work on."
    if package == "numpy" and name in ("max", "min", "amax", "amin") and _has_bad_axis(site):
        if site.expression.startswith(f"{name}("):
            return "numpy-replaces-builtin", (
                f"This `{name}` is NumPy's, whose second argument is an axis. An import such as "
                f"`from numpy import *` has replaced Python's own `{name}`."
            )
        return "axis-for-value", f"np.{name} takes an axis as its second argument, not a value."
    has_array = any(value.kind == "array" for value in site.values.values())
    if has_array and (
        package == "math" or site.function in ("builtins.max", "builtins.min", "builtins.float")
    ):
        return "array-for-number", f"Python's `{name}` works on single numbers, not entry by entry."
    if package == "numpy" and name in ("zeros", "ones", "empty") and "TypeError" in kinds:
        return "shape-argument", f"np.{name} takes its shape as one argument, in whole numbers."
    if "AxisError" in kinds:
        return "no-such-axis", "The array does not have that axis. Axes are counted from 0."
    return None


def _of_kind(site: ErrorSite, kinds: set[str]) -> tuple[str, str] | None:
    """Explain an exception whose class, or the library that it comes from, says enough."""
    code = f"`{site.expression}`" if site.expression else "this line"
    if "UnboundLocalError" in kinds:
        return "never-set", "A variable is set in a branch or a loop that did not run here."
    if "ZeroDivisionError" in kinds:
        return (
            "divides-by-zero",
            f"The divisor in {code} is 0 here. That case needs its own branch.",
        )
    if "OverflowError" in kinds:
        return "overflows", f"The result of {code} is too large for a float."
    if "KeyError" in kinds:
        return "no-such-key", f"In {code}, the key is not one that was stored, or has another type."
    if "LinAlgError" in kinds:
        return "singular-matrix", f"The matrix in {code} is singular, or not square."
    if "TypeError" in kinds and site.function.startswith("json."):
        return (
            "numpy-in-json",
            "JSON takes no NumPy arrays or integers. `.tolist()` makes them plain.",
        )
    return None


def _has_bad_axis(site: ErrorSite) -> bool:
    axis = site.arguments.get("axis")
    return (
        axis is not None
        and axis.kind != "None"
        and (axis.entries != "i" or axis.kind != "number" or not site.arguments["a"].shape)
    )


def _of_type(site: ErrorSite, kinds: set[str]) -> tuple[str, str] | None:
    """Explain an exception that comes from a value of the wrong type."""
    if not kinds & {"TypeError", "AttributeError"}:
        return None
    types = {value.kind for value in site.values.values()}
    entries = {value.entries for value in site.values.values() if value.kind == "array"}
    is_call = site.operation == "call"
    if site.operation == "^":
        return "caret-for-power", "In Python, `^` is not a power."
    if site.operation in ("&", "|"):
        return "mask-brackets", f"`{site.operation}` binds more tightly than `<` and `>` do."
    if "None" in types and not is_call:
        return "uses-none", "A value is None. It was never set, or a function has no `return`."
    if "U" in entries:
        return "text-in-arithmetic", "Labels that are text cannot be computed with."
    if site.operation in ("+=", "-=", "*=", "/=") and "i" in entries:
        return "integer-array", "An array of integers cannot take in fractions."
    if is_call:
        return None
    if "tuple" in types and site.operation != "index":
        return "tuple-for-array", "A tuple is used as one value. Does it hold several results?"
    if "list" in types:
        return "list-for-array", "A list is used as if it were a NumPy array."
    if "cvxopt.matrix" in types:
        return "cvxopt-for-array", "A cvxopt.matrix is used as if it were a NumPy array."
    return None


def _of_shape(site: ErrorSite, kinds: set[str]) -> tuple[str, str] | None:
    """Explain an exception that comes from shapes that do not fit."""
    operation = site.function.partition(".")[2] or site.operation
    code = f"`{site.expression}`" if site.expression else "this line"
    if "IndexError" in kinds and operation in ("index", "store"):
        return "bad-index", (
            f"In {code}, an index is too large or no whole number, or there are more indices than "
            "axes."
        )
    if operation == "unpack":
        return "unpacking", "The number of names on the left is not the number of values."
    if "ValueError" not in kinds:
        return None
    if operation in _PRODUCTS:
        return "product-shapes", (
            f"In {code}, the left side must have as many columns as the right side has rows. "
            "Check the order, the transposes, and which points each side holds."
        )
    if operation in _ENTRYWISE:
        return "broadcast-shapes", (
            f"In {code}, two arrays are combined entry by entry, but their shapes differ. NumPy "
            "lines up their last axes, so a flat array counts as a row."
        )
    if operation == "truth":
        return "array-as-condition", "A condition needs one True or False, but it gets an array."
    if operation == "store":
        return "store-shape", f"The value does not have the shape of its place, {code}."
    if operation in (*_JOINS, "reshape"):
        return "join-shapes", f"In {code}, the sizes of the arrays do not fit."
    return None


def _data(values: dict[str, ValueSketch]) -> dict[str, ValueSketch]:
    """Leave out plain numbers, and `B.T` where `B` is shown."""
    return {
        name: value
        for name, value in values.items()
        if (value.shape or value.kind == "None") and not name.endswith(".T")
    }


def _describe(value: ValueSketch) -> str:
    if value.kind == "array":
        return f"has shape {tuple(value.shape)}{_ENTRIES.get(value.entries, '')}"
    if value.kind in ("list", "tuple"):
        return f"is a {value.kind} of {sum(value.shape)}"
    return "is None" if value.kind == "None" else f"is a {value.kind}"
