"""Reads an answer by its numbers: lists, tuples, columns and 1x1 arrays are all accepted."""

from typing import Any

import numpy as np

from svmgrade.checks.failures import NOTHING_RETURNED, TRANSPOSED, Failure, NotFinite
from svmgrade.checks.student import Remote
from svmgrade.worker.wire import Handle

_WHOLE = "The answer"
_LARGEST = 1e100  # beyond this the checks' own arithmetic would overflow


def array(value: object, name: str | None = None) -> np.ndarray:
    """Read finite numbers in any shape. Give a `name` if they are only a part of the answer."""
    if value is None:
        raise Failure(f"{name or _WHOLE} is None.", None if name else NOTHING_RETURNED)
    name = name or _WHOLE
    try:
        numbers = np.asarray(_unwrapped(value))
    except (ValueError, TypeError, RecursionError):
        numbers = np.array(None)
    if numbers.dtype.kind not in "biuf":
        raise Failure(f"{name} should be real numbers, but it is {kind_of(value)}.")
    numbers = numbers.astype(float, copy=False)
    if not np.vdot(numbers, numbers) < _LARGEST**2:
        worst = numbers.flat[np.abs(numbers).argmax()]
        seen = f"{name} {'holds' if numbers.ndim else 'is'} {worst:g}, but must be finite."
        raise NotFinite(seen, name, float(worst))
    return numbers


def scalar(value: object, name: str | None = None) -> float:
    if isinstance(value, int | float) and abs(value) < _LARGEST:
        return float(value)
    numbers = array(value, name)
    if numbers.size != 1:
        raise Failure(f"{name or _WHOLE} should be one number, but it has shape {numbers.shape}.")
    return float(numbers.item())


def boolean(value: object, name: str | None = None) -> bool:
    number = scalar(value, name)
    if number not in (0, 1):
        raise Failure(f"{name or _WHOLE} should be True or False, but it is {number:g}.")
    return bool(number)


def vector(value: object, length: int | None, name: str | None = None) -> np.ndarray:
    """Read a flat array, a row or a column. A `length` of None accepts any length."""
    numbers = array(value, name)
    is_flat = numbers.ndim <= 2 and numbers.size in (0, 1, *numbers.shape)
    if not is_flat or length not in (None, numbers.size):
        wanted = "be flat" if length is None else f"have shape ({length},)"
        raise Failure(f"{name or _WHOLE} should {wanted}, but it has shape {numbers.shape}.")
    return numbers.ravel()


def matrix(
    value: object, shape: tuple[int | None, int | None], name: str | None = None
) -> np.ndarray:
    """Read a matrix. A size of None accepts any size. A single row or column may come flat."""
    numbers = array(value, name)
    rows, columns = shape
    options = [numbers] if numbers.ndim > 1 else [numbers.reshape(1, -1), numbers.reshape(-1, 1)]
    for option in options:
        if option.ndim == 2 and rows in (None, len(option)) and columns in (None, option.shape[1]):
            return option
    wanted = ", ".join("any" if size is None else str(size) for size in shape)
    raise Failure(
        f"{name or _WHOLE} should have shape ({wanted}), but it has shape {numbers.shape}.",
        TRANSPOSED if numbers.shape[::-1] == shape and 1 not in shape else None,
    )


def parts(value: object, *names: str) -> list[Any]:
    """Read the parts of an answer such as (alpha, b)."""
    if value is None:
        raise Failure("The answer is None.", NOTHING_RETURNED)
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    is_sequence = is_array or isinstance(value, list | tuple)
    items: Any = value
    if not is_sequence or len(items) != len(names):
        raise Failure(f"The answer should be ({', '.join(names)}), but it is {kind_of(value)}.")
    return list(items)


def instance(value: object, name: str | None = None) -> Any:
    """Read an object that stayed in the worker, such as a fitted model."""
    if not isinstance(value, Remote):
        raise Failure(f"{name or _WHOLE} should be an object, but it is {kind_of(value)}.")
    return value


def kind_of(value: object) -> str:
    if isinstance(value, np.ndarray):
        text = " of text" if value.dtype.kind == "U" else ""
        return f"an array{text} of shape {value.shape}"
    if isinstance(value, list):
        kinds = sorted({_type_name(item) for item in value[:1000]})
        return f"a sequence of {len(value)} ({', '.join(kinds)})"
    return f"of type {_type_name(value)}"


def _type_name(value: object) -> str:
    handle = value.handle if isinstance(value, Remote) else value
    return handle.kind if isinstance(handle, Handle) else type(value).__name__


def _unwrapped(value: object) -> object:
    """Turn a list that mixes numbers with one-entry arrays into a list of numbers."""
    if not isinstance(value, list):
        return value
    items = [_unwrapped(item) for item in value]
    if any(isinstance(item, int | float) for item in items):
        return [i.item() if isinstance(i, np.ndarray) and i.size == 1 else i for i in items]
    return items
