"""Turns whatever student code returns into plain data, so that it is judged by its numbers."""

import contextlib
import numbers
from collections import deque
from collections.abc import Callable, Iterator, Set
from decimal import Decimal
from typing import Any

import cvxopt
import numpy as np

from svmgrade.worker.wire import Handle

_DEEPEST = 8
_SHORT_LIST = 8  # a list this short may be the parts of an answer, so it does not become an array


def to_data(value: Any, keep: Callable[[object], Handle], depth: int = 0) -> object:
    """Convert a value. Whatever is not data is given to `keep`, and stays in the worker."""
    if type(value) is np.ndarray and value.dtype == float:
        return value
    if isinstance(value, np.generic):
        value = value.item() if value.dtype.kind != "f" else float(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, numbers.Real | Decimal):
        return float(value)
    if isinstance(value, complex) and not value.imag:
        return value.real
    if depth > _DEEPEST:
        return keep(value)
    if isinstance(value, list | tuple | range | deque | Iterator | Set):
        items = list(value)
        if len(items) > _SHORT_LIST:
            with contextlib.suppress(ValueError, TypeError, OverflowError):
                if (array := np.array(items)).dtype.kind in "biuf":
                    return to_data(array, keep, depth + 1)
        return [to_data(item, keep, depth + 1) for item in items]
    found = _as_array(value)
    if found is None:
        return keep(value)
    if found.dtype.kind == "f":
        return found.astype(float, copy=False)
    if found.dtype.kind in "biuU" and found.dtype.isnative and found.dtype.itemsize:
        return found
    return to_data(found.tolist(), keep, depth + 1)


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, cvxopt.matrix | cvxopt.spmatrix):
        return np.array(cvxopt.matrix(value))
    if hasattr(type(value), "toarray"):  # a SciPy sparse matrix
        return np.asarray(value.toarray())
    if hasattr(type(value), "__array__"):
        return np.asarray(value)
    return None
