"""Digests all that a loop can reach, so that two equal digests prove that it is in one state."""

import dis
import functools
import hashlib
import random
from collections import deque
from collections.abc import Container
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import cvxopt
import numpy as np

from svmgrade.worker.child import seeding
from svmgrade.worker.child.stand_ins.proxies import STAND_IN_MODULE
from svmgrade.worker.child.student_module import MODULE_PREFIX
from svmgrade.worker.child.watching.variables import attributes, is_students

# What these packages compute depends only on their arguments and on the shared random numbers.
_PURE = {"abc", "builtins", "collections", "copy", "cvxopt", "dataclasses", "functools"}
_PURE |= {"itertools", "math", "numpy", "operator", "random", "scipy", "typing", STAND_IN_MODULE}
_IMPURE_BUILTINS = {"__import__", "eval", "exec", "getattr", "globals", "id", "input", "locals"}
_IMPURE_BUILTINS |= {"open", "vars"}
_PLAIN = (type(None), int, float, complex, str, bytes, range, slice, np.generic, np.dtype)


class UnknownState(Exception):
    """The loop can reach something whose state cannot be read, such as a clock or a file."""


def fingerprint(names: dict[str, object], steers: Container[str]) -> tuple[bytes, bytes]:
    """Digest the values and all that they lead to, and apart from them the random generators.

    `steers` holds the attributes that matter.
    """
    values, generators = _Digest(steers), _Digest(steers)
    values.add(names)
    generators.add([values.random_states, seeding.shared_state()])
    return values.hash.digest(), generators.hash.digest()


def is_tally(value: object) -> bool:
    """Whether a value could be a mere counter or log."""
    return isinstance(value, int | float | np.number | list)


def look_up(names: Container[str], shared: dict[str, object]) -> dict[str, object]:
    """Return the global variables among these names."""
    if any(name in names and name not in shared for name in _IMPURE_BUILTINS):
        raise UnknownState
    return {name: value for name, value in shared.items() if name in names}


class _Digest:
    def __init__(self, steers: Container[str]) -> None:
        self.hash = hashlib.blake2b()
        self.random_states: list[object] = []
        self._steers = steers
        # Each object is kept, so that no other can take over its id.
        self._seen: dict[int, tuple[int, object]] = {}

    def add(self, value: Any) -> None:
        if isinstance(value, _PLAIN):
            self.hash.update(f"{value!r},".encode())
        elif id(value) in self._seen:
            self.add(f"seen {self._seen[id(value)][0]}")
        else:
            self._seen[id(value)] = len(self._seen), value
            self.add(type(value).__name__)
            for part in self._parts(value):
                self.add(part)
            self.add("end")

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, np.ndarray | cvxopt.matrix):
            array = np.asarray(value)
            if type(value) not in (np.ndarray, np.matrix, cvxopt.matrix) or array.dtype.hasobject:
                raise UnknownState
            self.hash.update(array.tobytes())
            return [array.dtype, array.shape]
        if isinstance(value, list | tuple | deque | set | frozenset):
            if all(type(item) in (int, float) for item in value):
                return [str(list(value))]
            return list(value)
        if isinstance(value, dict):
            return list(value.items())
        if (state := _random_state(value)) is not None:
            self.random_states.append(state)
            return []
        if is_students(type(value)) or isinstance(value, SimpleNamespace):
            held = attributes(value).items()
            kept = {k: v for k, v in held if f".{k}" in self._steers or not is_tally(v)}
            return [kept, type(value) if is_students(type(value)) else None]
        return self._parts_of_code(value)

    def _parts_of_code(self, value: Any) -> list[object]:
        if isinstance(value, ModuleType):
            if value.__name__.startswith(MODULE_PREFIX):
                return [{k: v for k, v in vars(value).items() if f".{k}" in self._steers}]
            return [_require_pure(value.__name__)]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, BuiltinMethodType):
            return [value.__self__, value.__name__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, FunctionType) and is_students(value):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            shared = look_up(_global_names(value.__code__), value.__globals__)
            return [id(value), cells, shared, vars(value), value.__defaults__, value.__kwdefaults__]
        if isinstance(value, type) and is_students(value):
            members = vars(value).items()
            used = {k: v for k, v in members if f".{k}" in self._steers or _is_operator(k, v)}
            return [used, value.__bases__]
        if isinstance(value, np.ufunc):
            return [id(value)]
        if callable(value) and hasattr(value, "__qualname__"):  # a library's function or class
            return [_require_pure(value.__module__), id(value)]
        raise UnknownState


def _random_state(value: object) -> object:
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.random.RandomState):
        return value.get_state(legacy=False)
    return value.getstate() if isinstance(value, random.Random) else None


def _is_operator(name: str, value: object) -> bool:
    """Whether Python may call this method although the source never names it."""
    return name.startswith("__") and name != "__repr__" and isinstance(value, FunctionType)


def _require_pure(module: str) -> str:
    if module.partition(".")[0].lstrip("_") not in _PURE:
        raise UnknownState
    return module


@functools.cache
def _global_names(code: CodeType) -> frozenset[str]:
    names = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            _require_pure(instruction.argval)
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names.add(instruction.argval)
    inner = (_global_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return frozenset(names.union(*inner))
