"""Finds the numbers and vectors that a running function can see, under the student's names."""

from collections.abc import Iterator
from types import FrameType, SimpleNamespace
from typing import Any

import cvxopt
import numpy as np

from svmgrade.worker.child.student_module import MODULE_PREFIX

Value = bool | int | float | list[bool | int | float]

_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_LARGEST_NUMBER = 10**300
_DEEPEST = 2
_MOST_ENTRIES = 32


def variables(frame: FrameType, longest: int) -> dict[str, Value]:
    """Return the frame's numbers and vectors, also those inside objects, such as `self.alpha`.

    A matrix, or a vector of more than `longest` entries, is given as an empty list.
    """
    shared = frame.f_globals
    names = {name: shared[name] for name in frame.f_code.co_names if name in shared}
    found: dict[str, Value] = {}
    for name, value in (names | dict(frame.f_locals)).items():
        collect(name, value, found, longest)
    return found


def collect(name: str, value: Any, found: dict[str, Value], longest: int, depth: int = 0) -> None:
    """Add a value to `found` if it is a number or a vector. Otherwise add its parts."""
    if isinstance(value, _NUMBERS):
        if not isinstance(value, int) or abs(value) < _LARGEST_NUMBER:
            found[name] = _plain(value)
    elif isinstance(value, np.ndarray | cvxopt.matrix):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            is_vector = array.size <= longest and array.size in (1, *array.shape)
            entries = array.ravel().tolist() if is_vector else []
            found[name] = entries[0] if len(entries) == 1 else entries
    elif isinstance(value, list) and all(isinstance(item, _NUMBERS) for item in value[:longest]):
        found[name] = list(map(_plain, value)) if len(value) <= longest else []
    elif isinstance(value, list) and isinstance(value[0], list) and len(value[0]) == len(value):
        found[name] = []
    elif depth < _DEEPEST and not callable(value):
        for suffix, part in _parts(value):
            collect(name + suffix, part, found, longest, depth + 1)


def _plain(number: Any) -> bool | int | float:
    if isinstance(number, bool | np.bool_):
        return bool(number)
    return int(number) if isinstance(number, int | np.integer) else float(number)


def _parts(value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and len(value) <= _MOST_ENTRIES:
        for key, part in value.items():
            if isinstance(key, str | int | np.integer):
                yield f"[{key!r}]" if isinstance(key, str) else f"[{key}]", part
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        yield from ((f".{name}", part) for name, part in zip(value._fields, value, strict=True))
    elif isinstance(value, tuple | list) and len(value) <= 4:
        yield from ((f"[{position}]", part) for position, part in enumerate(value))
    elif is_students(type(value)) or isinstance(value, SimpleNamespace):
        yield from ((f".{name}", part) for name, part in attributes(value).items())


def attributes(value: object) -> dict[str, object]:
    """Return what an object holds, also if its class has `__slots__`."""
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    return {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})


def is_students(kind: object) -> bool:
    """Whether a class or function was defined in one of the student's files."""
    return str(getattr(kind, "__module__", "")).startswith(MODULE_PREFIX)
