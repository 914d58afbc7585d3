"""Records the calls that student code makes to tasks, with their arguments and results."""

import contextlib
import copy
import inspect
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from svmgrade.worker.child.loader import Loaded, Unavailable
from svmgrade.worker.child.to_data import to_data
from svmgrade.worker.child.watching import CutShort
from svmgrade.worker.protocol import RecordedCall, Watch
from svmgrade.worker.wire import Handle

_MOST_CALLS = 50  # of one task


class CallRecorder:
    """Records the first calls of each task that a `Watch` names. The task must be a function."""

    def __init__(self, loaded: Loaded, watch: Watch) -> None:
        self._loaded, self._watch = loaded, watch
        self._tasks: dict[CodeType, str] = {}
        for task in watch.tasks:
            with contextlib.suppress(Unavailable, AttributeError):
                function: Any = loaded.lookup(task)
                self._tasks[inspect.unwrap(function).__code__] = task
        self._calls: list[RecordedCall] = []
        self._open: dict[FrameType, RecordedCall] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[RecordedCall]]:
        sys.setprofile(self._note)
        try:
            yield self._calls
        finally:
            sys.setprofile(None)

    def _note(self, frame: FrameType, event: str, result: object) -> None:
        if event == "call" and frame.f_code in self._tasks:
            self._begin(frame, self._tasks[frame.f_code])
        elif event == "return" and frame in self._open:
            self._open.pop(frame).result = _copy_as_data(result)

    def _begin(self, frame: FrameType, task: str) -> None:
        stack = traceback.walk_stack(frame.f_back)
        caller = next(filter(None, (self._loaded.locate(*place) for place in stack)), None)
        if caller is None:  # the check's own call
            return
        names, rest, _, values = inspect.getargvalues(frame)
        args = [values[name] for name in names] + list(values[rest] if rest else ())
        self._open[frame] = call = RecordedCall(task, list(map(_copy_as_data, args)), caller)
        self._calls.append(call)
        if self._watch.stop_at_first:
            raise CutShort
        if sum(call.task == task for call in self._calls) == _MOST_CALLS:
            del self._tasks[frame.f_code]


def _copy_as_data(value: object) -> object:
    """Copy a value without using it up. Of anything that is not data, only the type is kept."""

    def type_only(other: object) -> Handle:
        return Handle(-1, type(other).__name__)

    return (
        type_only(value)
        if isinstance(value, Iterator)
        else copy.deepcopy(to_data(value, type_only))
    )
