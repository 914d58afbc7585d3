"""Reads an answer by its numbers, and compares it so that a failure gives those numbers.

Lists, tuples, columns and 1x1 arrays are all accepted:

    alpha, b = parts(student.solve(K, y), "alpha", "b")
    expect_close(vector(alpha, len(y), "alpha"), wanted, "alpha")
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from svmgrade.checks.failures import (
    NOTHING_RETURNED,
    TRANSPOSED,
    Failure,
    Mistake,
    NotFinite,
    StudentError,
)
from svmgrade.checks.student import Remote
from svmgrade.worker.wire import Handle

_WHOLE = "The answer"
_ENTRIES_SHOWN = 12
_LARGEST = 1e100  # beyond this the checks' own arithmetic would overflow


def array(value: object, name: str | None = None) -> np.ndarray:
    """Read finite numbers in any shape. Give a `name` if they are only a part of the answer.

    table = array(student.summary(X))
    """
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
    """Read one number, as in `scalar(student.loss(w))`."""
    if isinstance(value, int | float) and abs(value) < _LARGEST:
        return float(value)
    numbers = array(value, name)
    if numbers.size != 1:
        raise Failure(f"{name or _WHOLE} should be one number, but it has shape {numbers.shape}.")
    return float(numbers.item())


def boolean(value: object, name: str | None = None) -> bool:
    """Read True or False, as in `boolean(student.is_valid(K))`."""
    number = scalar(value, name)
    if number not in (0, 1):
        raise Failure(f"{name or _WHOLE} should be True or False, but it is {number:g}.")
    return bool(number)


def vector(value: object, length: int | None, name: str | None = None) -> np.ndarray:
    """Read a flat array, a row or a column. A `length` of None accepts any length.

    w = vector(student.weights(X, y), X.shape[1], "w")
    """
    numbers = array(value, name)
    is_flat = numbers.ndim <= 2 and numbers.size in (0, 1, *numbers.shape)
    if not is_flat or length not in (None, numbers.size):
        wanted = "be flat" if length is None else f"have shape ({length},)"
        raise Failure(f"{name or _WHOLE} should {wanted}, but it has shape {numbers.shape}.")
    return numbers.ravel()


def matrix(
    value: object, shape: tuple[int | None, int | None], name: str | None = None
) -> np.ndarray:
    """Read a matrix. A size of None accepts any size. A single row or column may come flat.

    Z = matrix(student.features(X), (len(X), None))
    """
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
    """Read the parts of an answer, as in `w, b = parts(student.train(X, y), "w", "b")`."""
    if value is None:
        raise Failure("The answer is None.", NOTHING_RETURNED)
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    is_sequence = is_array or isinstance(value, list | tuple)
    items: Any = value
    if not is_sequence or len(items) != len(names):
        raise Failure(f"The answer should be ({', '.join(names)}), but it is {kind_of(value)}.")
    return list(items)


def instance(value: object, name: str | None = None) -> Any:
    """Read an object that stayed in the worker, as in `instance(student.Model()).fit(X, y)`."""
    if not isinstance(value, Remote):
        raise Failure(f"{name or _WHOLE} should be an object, but it is {kind_of(value)}.")
    return value


def expect(holds: object, seen: str, mistake: Mistake | None = None) -> None:
    """Fail unless `holds`, as in `expect(loss >= 0, f"The loss is {loss}, which is negative.")`."""
    if not holds:
        raise Failure(seen, mistake)


def expect_close(
    got: np.ndarray | float, wanted: np.ndarray | float, name: str, tolerance: float = 1e-6
) -> None:
    """Fail unless each entry is within `tolerance`, which is relative for entries above 1.

    expect_close(w, wanted, "w")  # "w[1] is 0.5, but it should be 0.25."
    """
    difference = np.subtract(got, wanted)
    if np.vdot(difference, difference) <= tolerance**2:  # the usual case, in one quick call
        return
    excess = np.abs(difference) / np.maximum(1, np.abs(wanted))
    if excess.max() <= tolerance:
        return
    worst = np.unravel_index(excess.argmax(), excess.shape)
    entry = f"{name}[{', '.join(map(str, worst))}]" if worst else name
    mine, right = (float(np.broadcast_to(side, excess.shape)[worst]) for side in (got, wanted))
    digits = 5 if f"{mine:.4g}" != f"{right:.4g}" else 9
    raise Failure(f"{entry} is {mine + 0:.{digits}g}, but it should be {right + 0:.{digits}g}.")


@contextmanager
def expect_error(
    kind: type[Exception], seen: str, mistake: Mistake | None = None
) -> Iterator[None]:
    """Student code in the block must raise `kind`. `seen` is the message if it does not.

    with expect_error(ValueError, "fit accepts a single class."):
        model.fit(X, np.ones(len(X)))
    """
    try:
        yield
    except StudentError as error:
        if kind.__name__ not in error.kinds:
            error.seen = f"It should raise {kind.__name__}. {error.seen}"
            raise
    else:
        raise Failure(seen, mistake)


def show(values: np.ndarray) -> str:
    """Write the first entries of a vector for a message, as in `f"w is {show(w)}."`."""
    shown = [f"{value + 0:.4g}" for value in np.ravel(values)[:_ENTRIES_SHOWN].astype(float)]
    return f"[{', '.join(shown)}{', ...' if np.size(values) > _ENTRIES_SHOWN else ''}]"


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
