"""Records a call statement by statement: what ran, and which numbers and vectors it changed."""

import ast
import contextlib
import itertools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, Literal

from svmgrade.worker.child.loader import Loaded
from svmgrade.worker.child.statements import lines_of
from svmgrade.worker.child.watching import CutShort
from svmgrade.worker.child.watching.variables import Value, collect, variables
from svmgrade.worker.protocol import Event, RecordedLine, Trace, Watch

LONGEST_VECTOR = 64

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_KINDS: dict[type, Literal["def", "for", "while", "if", "return", "other"]] = {
    ast.FunctionDef: "def",
    ast.For: "for",
    ast.While: "while",
    ast.If: "if",
    ast.Return: "return",
}


class Tracer:
    """Follows one call through all of the student's functions, and never into a library."""

    def __init__(self, loaded: Loaded, watch: Watch) -> None:
        self.loaded, self.loops_only = loaded, watch.loops_only
        self.trace = Trace()
        self.statements_left = watch.statements
        # With `loops_only`: the frame and the lines of the loop that is being recorded.
        self.outer_loop: tuple[int, range] | None = None
        self._frames = itertools.count()
        self._positions: dict[ast.stmt, int] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[Trace]:
        before = sys.gettrace()  # a debugger, with --in-process
        sys.settrace(self._enter)
        try:
            yield self.trace
        finally:
            sys.settrace(before)

    def position(self, frame: FrameType, node: ast.stmt) -> int:
        """Return the position of a statement in `trace.lines`, and add it if it is new."""
        if node not in self._positions:
            source = self.loaded.locate(frame, node.lineno)
            assert source is not None
            self._positions[node] = len(self.trace.lines)
            kind = _KINDS.get(type(node), "other")
            self.trace.lines.append(RecordedLine(source, kind, *_names(node)))
        return self._positions[node]

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        file = self.loaded.by_filename.get(frame.f_code.co_filename)
        if file is None or frame.f_code.co_name in _COMPREHENSIONS:
            return None
        # A generator that goes on keeps the tracer that it had.
        return frame.f_trace or _FrameTracer(self, frame, next(self._frames), file.statement_at)


class _FrameTracer:
    """Follows one call of one function. Python calls it before each line, and at the return."""

    def __init__(
        self, tracer: Tracer, frame: FrameType, number: int, statements: dict[int, ast.stmt]
    ) -> None:
        self._tracer, self._number, self._statements = tracer, number, statements
        self._known: dict[str, Value] = {}
        self._running: ast.stmt | None = None
        if not tracer.loops_only:
            self._record("call", frame, statements.get(frame.f_lineno))

    def __call__(self, frame: FrameType, event: str, result: object) -> "_FrameTracer":
        if event == "line":
            self._reach(frame, self._statements.get(frame.f_lineno))
        elif event == "return" and self._tracer.loops_only:
            self._leave_loop(0)
        elif event == "return":
            self._record("ran", frame, self._running)
            returned: dict[str, Value] = {}
            collect("return", result, returned, LONGEST_VECTOR)
            self._record("return", frame, self._running, returned)
            self._running = None
        return self

    def _reach(self, frame: FrameType, statement: ast.stmt | None) -> None:
        self._tracer.statements_left -= 1
        if self._tracer.statements_left < 0:
            raise CutShort
        if statement is self._running:  # it takes several lines
            return
        if self._tracer.loops_only:
            self._leave_loop(frame.f_lineno)
        else:
            self._record("ran", frame, self._running)
        if isinstance(statement, ast.For | ast.While):
            loop = self._number, lines_of(statement)
            self._tracer.outer_loop = self._tracer.outer_loop or loop
            if not self._tracer.loops_only or loop == self._tracer.outer_loop:
                self._record("round", frame, statement)
        self._running = statement

    def _leave_loop(self, lineno: int) -> None:
        """Forget the outer loop if it is this frame's, and this line is not in it."""
        outer = self._tracer.outer_loop
        if outer and outer[0] == self._number and lineno not in outer[1]:
            self._tracer.outer_loop = None

    def _record(
        self,
        kind: Literal["call", "ran", "round", "return"],
        frame: FrameType,
        statement: ast.stmt | None,
        changes: dict[str, Value] | None = None,
    ) -> None:
        if statement is None:
            return
        if changes is None:
            before, self._known = self._known, variables(frame, LONGEST_VECTOR)
            changes = {k: v for k, v in self._known.items() if not _is_same(before.get(k), v)}
        position = self._tracer.position(frame, statement)
        self._tracer.trace.events.append(Event(kind, self._number, position, changes))


def _is_same(old: Value | None, new: Value) -> bool:
    """Compare two values. A NaN that stays a NaN is no change."""
    return old == new or ("nan" in str(old) and str(old) == str(new))


def _names(statement: ast.stmt) -> tuple[list[str], list[str]]:
    """Return the variables that a statement reads and writes, without the block below it."""
    reads: set[str] = set()
    writes: set[str] = set()
    parts = (part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr))
    for node in (node for part in parts for node in ast.walk(part)):
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and (name := _name(node)):
            (reads if isinstance(node.ctx, ast.Load) else writes).add(name)
    if isinstance(statement, ast.AugAssign):
        reads |= writes
    return sorted(reads), sorted(writes)


def _name(node: ast.expr) -> str:
    """Spell a variable as `variables` does. An entry of an array counts as the array."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, attribute) if _name(owner):
            return f"{_name(owner)}.{attribute}"
        case ast.Subscript(owner, ast.Constant(str(key))) if _name(owner):
            return f"{_name(owner)}[{key!r}]"
        case ast.Subscript(owner):
            return _name(owner)
    return ""
