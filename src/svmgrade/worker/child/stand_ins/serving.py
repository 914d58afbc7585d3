"""Answers calls in the worker that holds the correct code. No student code runs there."""

import inspect
import time
from typing import Any

import numpy as np

from svmgrade.worker.child.loader import Loaded
from svmgrade.worker.child.stand_ins.values import Packer, Unpacker
from svmgrade.worker.child.student_module import MODULE_PREFIX
from svmgrade.worker.protocol import Outline, Raised, Reply, StandInCall


class StandInServer:
    """Runs a task's function, or one public method of its class. It sends back only data."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._packer = Packer(_own_class, keeps_arrays=False)
        self._unpacker = Unpacker(self._blank)

    def outline(self, task: str) -> Outline:
        found: Any = self._loaded.lookup(task)
        if not isinstance(found, type):
            return Outline(parameters=len(inspect.signature(found).parameters))
        public = [name for name in dir(found) if not name.startswith("_")]
        return Outline(
            methods=["__init__", *(name for name in public if callable(getattr(found, name)))],
            properties=[name for name in public if isinstance(getattr(found, name), property)],
        )

    def answer(self, call: StandInCall) -> Reply:
        try:
            args, kwargs = self._unpacker.unpack(call.arguments)
            start = time.process_time()
            value = self._run(call, args, kwargs)
            cpu = time.process_time() - start
            return Reply(value=self._packer.pack(value), cpu=cpu)
        except Exception as error:  # The traceback stays here, because it quotes the source.
            kinds = [kind.__name__ for kind in type(error).__mro__]
            return Reply(error=Raised(kinds, str(error)[:500], []))

    def _run(self, call: StandInCall, args: list[Any], kwargs: dict[str, Any]) -> object:
        """For a method, return whether it gave itself back, its result and the new attributes."""
        if not call.method:
            function: Any = self._loaded.lookup(call.task)
            try:
                return function(*args, **kwargs)
            except (ValueError, TypeError):  # the student may keep vectors as columns or rows
                return function(*map(_flat, args), **kwargs)
        if call.method.startswith("_") and call.method != "__init__":
            raise AttributeError(call.method)
        attributes, *args = args
        target = self._blank(call.task)
        vars(target).update(attributes)
        value = getattr(target, call.method)
        if not isinstance(getattr(type(target), call.method, None), property):
            value = value(*args, **kwargs)
        return value is target, None if value is target else value, vars(target)

    def _blank(self, task: str) -> object:
        kind: Any = self._loaded.lookup(task)
        return object.__new__(kind)


def _flat(value: object) -> object:
    return value.ravel() if isinstance(value, np.ndarray) and 1 in value.shape else value


def _own_class(value: object) -> str | None:
    return type(value).__name__ if type(value).__module__.startswith(MODULE_PREFIX) else None
