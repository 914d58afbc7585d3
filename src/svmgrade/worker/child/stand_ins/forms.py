"""Gives a stand-in's answer the form of the student's own, because the caller is written for that.

Checks accept lists, columns, named tuples and CVXOPT's matrices. A student whose helper returns one
of these has a caller that expects it.
"""

import copy
import sys
from collections.abc import Callable
from typing import Any

import cvxopt
import numpy as np

_MOST_LINES = 300_000


class _TooLong(BaseException):
    """Ends a helper that may never end by itself."""


def sample(own: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """What the student's faulty helper returns for these arguments, or None if it gives nothing."""
    lines = 0

    def count(*event: object) -> Any:
        nonlocal lines
        if (lines := lines + 1) > _MOST_LINES:
            raise _TooLong
        return count

    tracer, profiler = sys.gettrace(), sys.getprofile()
    try:
        args, kwargs = copy.deepcopy((args, kwargs))
        sys.setprofile(None)
        sys.settrace(count)
        return own(*args, **kwargs)
    except BaseException:
        return None
    finally:
        sys.settrace(tracer)
        sys.setprofile(profiler)


def in_form_of(model: Any, value: Any) -> Any:
    """The same numbers as `value`, in the types that `model` has."""
    if isinstance(value, tuple):
        if not isinstance(model, tuple | list) or len(model) != len(value):
            return value
        parts = list(map(in_form_of, model, value))
        return type(model)(*parts) if hasattr(model, "_fields") else type(model)(parts)
    if isinstance(model, cvxopt.matrix | cvxopt.spmatrix):
        dense = cvxopt.matrix(np.array(value, dtype=float, ndmin=1))
        return dense if isinstance(model, cvxopt.matrix) else cvxopt.sparse(dense)
    if isinstance(model, list) and isinstance(value, np.ndarray):
        return value.tolist()
    if not isinstance(model, np.ndarray) or not isinstance(value, np.ndarray | float):
        return value
    if np.ndim(value) < model.ndim <= 2 and model.size in model.shape:
        is_row = model.shape[0] == 1 < model.size
        value = np.reshape(value, ((1, -1) if is_row else (-1, 1))[: model.ndim])
    return np.asmatrix(value) if isinstance(model, np.matrix) else value
