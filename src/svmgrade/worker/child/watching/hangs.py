"""Finds the loop in which a long call spends its time, and ends the call if it can never finish.

A loop is endless if it begins two rounds in exactly the same state. Only that proof ends a call.
A loop with a bound, or one that draws random numbers or reads a clock, is left to run.

At home a student is waiting, and no grade is at stake. There a call is also ended if its outermost
loop is in the same state as long before, and only its random numbers have changed.
"""

import ast
import itertools
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import cached_property
from types import FrameType
from typing import Any, Literal

from svmgrade.worker.child.loader import Loaded
from svmgrade.worker.child.statements import lines_of
from svmgrade.worker.child.watching import CutShort
from svmgrade.worker.child.watching.fingerprint import fingerprint, is_tally, look_up
from svmgrade.worker.child.watching.steering import Loop, steering
from svmgrade.worker.child.watching.variables import variables
from svmgrade.worker.protocol import EndlessLoop, Progress

# The first look comes after this many seconds, and the next whenever the time has doubled.
FIRST_LOOK = 0.1
_LOOK_SHARE = 0.04  # of the time so far
_PATIENCE = 0.6  # seconds of CPU time
_LONGEST_VECTOR = 10_000
_OWN_THREADS = 2


class HangFinder:
    """Takes a short look at a running call from time to time."""

    def __init__(self, tell: Callable[[Progress], None]) -> None:
        self._tell = tell
        self._loaded: Loaded | None = None
        self._loops: list[_RunningLoop] = []
        self._is_looking = False

    def begin(self, loaded: Loaded, *, may_give_up: bool) -> None:
        # For each state of the outermost loop, the CPU time at which it was first seen.
        self._first_seen: dict[object, float] | None = {} if may_give_up else None
        self._began = time.perf_counter()
        self._next_look = self._began + FIRST_LOOK
        self._endless: EndlessLoop | None = None
        # The loops that lasted through the last look, with the vectors that they held.
        self._lasted: dict[tuple[int, Loop], object] = {}
        self._loaded = loaded

    def end(self) -> EndlessLoop | None:
        self._loaded = None
        self._stop_looking()
        return self._endless

    def is_due(self) -> bool:
        return self._loaded is not None and time.perf_counter() >= self._next_look

    def look(self, signal_number: int, frame: FrameType | None) -> None:
        """Begin to follow the loops around `frame`. This is a signal handler."""
        loaded = self._loaded
        if loaded is None or frame is None or not self.is_due():
            return
        if self._is_looking:  # not one line has ended since the last look began
            self._cpu_before = time.process_time()
            self._report()
            self._stop_looking()
        if sys.gettrace() is not None:
            return
        now = time.perf_counter()
        self._next_look = now + (now - self._began)
        self._deadline = now + (now - self._began) * _LOOK_SHARE
        self._cpu_before = time.process_time()
        try:
            stack = list(traceback.walk_stack(frame))[::-1]
            self._lines = [line for place in stack if (line := loaded.locate(*place))]
            self._missing = loaded.missing_at(stack)
            self._loops = [loop for place in stack for loop in _loops_around(loaded, *place)]
        except (MemoryError, RecursionError):  # the student's code has left no room to look
            return
        self._is_looking = True
        for loop in self._loops:
            loop.frame.f_trace = self._follow
        sys.settrace(self._follow)

    def _follow(self, frame: FrameType, event: str, argument: object) -> Any:
        try:
            for loop in self._loops:
                if loop.frame is frame and (loop.repeats(event) or self._only_draws(loop)):
                    self._endless = loop.proof()
                    self._stop_looking()
                    raise CutShort
            if self._is_looking and time.perf_counter() > self._deadline:
                self._report()
                self._stop_looking()
        except (MemoryError, RecursionError):
            self._stop_looking()

    def _only_draws(self, loop: "_RunningLoop") -> bool:
        if self._first_seen is None or loop is not self._loops[0] or loop.values is None:
            return False
        now = time.process_time()
        return now - self._first_seen.setdefault((loop.key, loop.values), now) > _PATIENCE

    def _report(self) -> None:
        """Name the innermost loop that has lasted through this look and the one before."""
        lasting = [loop for loop in self._loops if not loop.was_left]
        before, self._lasted = self._lasted, {loop.key: loop.vectors() for loop in lasting}
        lasting = [loop for loop in lasting if loop.key in before] or lasting
        lasting = [loop for loop in lasting if loop.has_no_bound] or lasting
        loop = lasting[-1] if lasting else None
        line = loop.line if loop else self._lines[-1] if self._lines else None
        pace: Literal["changing", "stuck", "unknown"] = "unknown"
        if loop and loop.key in before:
            if before[loop.key] != self._lasted[loop.key]:
                pace = "changing"
            elif loop.has_no_bound:
                pace = "stuck"
        if line is not None:
            cpu = time.process_time() - self._cpu_before
            self._tell(Progress(line, pace, cpu, self._missing))

    def _stop_looking(self) -> None:
        if self._is_looking:
            sys.settrace(None)
            for loop in self._loops:
                loop.frame.f_trace = None
            self._is_looking, self._loops = False, []


class _RunningLoop:
    """Follows one loop in one call of a function."""

    def __init__(self, loaded: Loaded, frame: FrameType, node: Loop) -> None:
        self._loaded, self.frame, self._node = loaded, frame, node
        self.key = id(frame), node
        self.line = loaded.locate(frame, node.lineno)
        self.was_left = False
        self.has_no_bound = isinstance(node, ast.While) or self._counts_for_ever(node.iter)
        self._can_prove = self.has_no_bound and not any(map(self._hides_state, ast.walk(node)))
        self._states: set[tuple[int, bytes, bytes]] = set()
        # The digest of its last round, without the random generators.
        self.values: bytes | None = None

    def repeats(self, event: str) -> bool:
        """Take note of an event in the loop's frame. Return True if the loop is endless."""
        if event == "return" or self.frame.f_lineno not in lines_of(self._node):
            self.was_left = True
        is_new_round = event == "line" and self.frame.f_lineno == self._node.lineno
        if self.was_left or not is_new_round or not self._can_prove:
            return False
        try:
            state = self.frame.f_lasti, *self._fingerprint()
        except Exception:  # whatever cannot be read is no proof, and must not fail the student
            self._can_prove = False
            return False
        if threading.active_count() > _OWN_THREADS:
            return False
        is_repeated, self.values = state in self._states, state[1]
        self._states.add(state)
        return is_repeated

    def proof(self) -> EndlessLoop:
        assert self.line is not None
        found = variables(self.frame, longest=1).items()
        numbers = {k: float(v) for k, v in found if k in self._steers and not isinstance(v, list)}
        return EndlessLoop(self.line, numbers)

    def vectors(self) -> str:
        found = variables(self.frame, _LONGEST_VECTOR)
        return str([value for value in found.values() if isinstance(value, list)])

    def _fingerprint(self) -> tuple[bytes, bytes]:
        own = {name: value for name, value in self.frame.f_locals.items() if name in self._steers}
        shared = look_up(self._steers - own.keys(), self.frame.f_globals)
        return fingerprint(shared | own, self._steers)

    @cached_property
    def _steers(self) -> set[str]:
        trees = tuple(file.tree for file in self._loaded.by_filename.values())
        named = {part.id for part in ast.walk(self._node) if isinstance(part, ast.Name)}
        own = self.frame.f_locals.items()
        known = tuple(name for name, value in own if name in named and not is_tally(value))
        return steering(self._node, trees, known)

    def _counts_for_ever(self, values: ast.expr) -> bool:
        match values:
            case ast.Call(ast.Name(name)):
                return self.frame.f_globals.get(name) is itertools.count
            case ast.Call(ast.Attribute(ast.Name(name), "count")):
                return self.frame.f_globals.get(name) is itertools
        return False

    def _hides_state(self, node: ast.AST) -> bool:
        """Whether this part of the loop depends on something that the frame does not show."""
        if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp):
            return node.lineno == self._node.lineno  # its rounds would pass for those of the loop
        return isinstance(node, ast.Yield | ast.YieldFrom | ast.Import | ast.ImportFrom)


def _loops_around(loaded: Loaded, frame: FrameType, lineno: int) -> Iterator[_RunningLoop]:
    """Yield the loops of the frame's own function that hold this line, outermost first."""
    file = loaded.by_filename.get(frame.f_code.co_filename)
    for node in file.loops if file else ():
        if lineno in lines_of(node) and node.lineno > frame.f_code.co_firstlineno:
            yield _RunningLoop(loaded, frame, node)
