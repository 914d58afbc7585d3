"""Runs a call with one edit in place, or surveys it to list the edits that are worth a try."""

import ast
import contextlib
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from svmgrade.worker.child.editing.expression_edits import NUMPY, expression_edits
from svmgrade.worker.child.editing.functions import EDITED_FILE, Function, Span, functions_of
from svmgrade.worker.child.editing.remembering import remembering
from svmgrade.worker.child.editing.scope import Scope
from svmgrade.worker.child.editing.statement_edits import moves, own_expressions, statement_edits
from svmgrade.worker.child.editing.values import NOTE, Kind, is_read, kind_of, variables, with_notes
from svmgrade.worker.child.loader import Loaded
from svmgrade.worker.child.watching import CutShort
from svmgrade.worker.protocol import Edit, EditableLine, Rerun, RerunReport

_MOST_EDITS_A_LINE = 250
_MOVE_RARITY = 3
_SHARED_RARITY = 2  # a helper that a right task also calls is probably right


class Editor:
    """Serves the calls of one search. Every call ends with the student's own code in place."""

    def __init__(self, loaded: Loaded, trusted: list[str]) -> None:
        self._clock = time.process_time()
        self._trusted = set(trusted)
        functions = functions_of(loaded)
        self._functions = [one for one in functions if one.owner not in trusted]
        right = [node for one in functions if one.owner in trusted for node in ast.walk(one.tree)]
        self._used_by_right = {node.id for node in right if isinstance(node, ast.Name)}
        self._filenames = {EDITED_FILE, *loaded.by_filename}
        self._edited: tuple[Edit, CodeType] | None = None
        self._noting: dict[Function, CodeType] = {}
        self._places: list[tuple[Function, Span]] = []
        self._kinds: dict[Function, dict[Span, Kind]] = defaultdict(dict)
        self._types: dict[int, type] = {}
        self._listed: set[tuple[Function, Span]] = set()
        self._sizes: dict[Function, int] = {}
        self._is_after_bad_number = False
        self._bad_number: tuple[Function, Span] | None = None
        self._report = RerunReport()
        for file in loaded.by_filename.values():
            file.names.update({NUMPY: np, NOTE: self._note})
            for name in trusted:
                if isinstance(task := file.names.get(name), FunctionType):
                    file.names[name] = remembering(task, lambda: self._report)

    @contextlib.contextmanager
    def rerunning(self, rerun: Rerun, report: RerunReport) -> Iterator[None]:
        self._report = report
        with contextlib.ExitStack() as stack:
            stack.callback(self._read_clock, report)
            if rerun.edit is not None:
                stack.enter_context(
                    self._functions[rerun.edit.function].running(self._code(rerun.edit))
                )
            if rerun.is_survey:
                stack.enter_context(self._surveying(report))
            stack.enter_context(self._counting(rerun.most_lines, report))
            yield

    def _read_clock(self, report: RerunReport) -> None:
        before, self._clock = self._clock, time.process_time()
        report.cpu = self._clock - before

    def _code(self, edit: Edit) -> CodeType:
        if self._edited is None or self._edited[0] != edit:
            function = self._functions[edit.function]
            before, after = function.text[: edit.start].decode(), function.text[edit.end :].decode()
            self._edited = edit, function.compile(before + edit.text + after)
        return self._edited[1]

    @contextlib.contextmanager
    def _counting(self, most: int, report: RerunReport) -> Iterator[None]:
        """End the call after so many lines. Many edits make a loop endless."""

        def count(frame: FrameType, event: str, argument: object) -> Any:
            report.lines_run += 1
            if report.lines_run > most:
                raise CutShort
            return count

        sys.settrace(
            lambda frame, *_: count if frame.f_code.co_filename in self._filenames else None
        )
        try:
            yield
        finally:
            sys.settrace(None)

    @contextlib.contextmanager
    def _surveying(self, report: RerunReport) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for function in self._functions:
                stack.enter_context(function.running(self._with_notes(function)))
            stack.enter_context(np.errstate(all="call", under="ignore", call=self._on_bad_number))
            try:
                yield
            finally:
                report.editable = [line for one in list(self._kinds) for line in self._lines(one)]

    def _with_notes(self, function: Function) -> CodeType:
        def key(node: ast.expr | ast.arg) -> int:
            self._places.append((function, function.span(node)))
            return len(self._places) - 1

        if function not in self._noting:
            self._noting[function] = function.compile(with_notes(function, key))
        return self._noting[function]

    def _note(self, key: int, value: object) -> object:
        function, span = self._places[key]
        if self._is_after_bad_number:
            self._bad_number, self._is_after_bad_number = (function, span), False
        if self._types.get(key) is not type(value):  # a sum, for one, may start as the integer 0
            callers = (frame.f_code.co_qualname for frame, _ in traceback.walk_stack(None))
            if self._trusted.isdisjoint(name.partition(".")[0] for name in callers):
                self._kinds[function][span], self._types[key] = kind_of(value), type(value)
        return value

    def _on_bad_number(self, what: str, flag: int) -> None:
        """NumPy calls this when it makes a NaN or an infinity. The next note says where."""
        self._is_after_bad_number = self._bad_number is None

    def _lines(self, function: Function) -> Iterator[EditableLine]:
        """List the function's statements that have run, and that no earlier call has listed."""
        relatives = [one for one in self._functions if one.owner == function.owner]
        if self._sizes.get(function) == len(self._kinds[function]):
            return
        self._sizes[function] = len(self._kinds[function])
        scope = Scope(function, {one: self._kinds.get(one, {}) for one in relatives})
        for node in ast.walk(function.tree):
            if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef):
                continue
            parts, place = own_expressions(node), (function, function.span(node))
            has_run = any(scope.kind(part) != "unknown" for part in parts) and not _is_text(node)
            if place not in self._listed and (
                has_run or isinstance(node, ast.Break | ast.Continue)
            ):
                self._listed.add(place)
                yield from self._edits_by_line(node, scope)

    def _edits_by_line(self, node: ast.stmt, scope: Scope) -> Iterator[EditableLine]:
        function, parts = scope.function, own_expressions(node)
        found: dict[int, list[tuple[float, Span, str]]] = defaultdict(list)
        for rarity, text in statement_edits(node, scope):
            found[node.lineno].append((rarity, function.span(node), text))
        for first, last, text in moves(node, scope):
            span = function.span(first)[0], function.span(last)[1]
            found[node.lineno].append((_MOVE_RARITY, span, text))
        for part in filter(is_read, parts):
            for rarity, text in expression_edits(part, scope):
                text = text if isinstance(part, ast.Tuple) else f"({text})"
                found[part.lineno].append((rarity, function.span(part), text))
        number = self._functions.index(function)
        doubt = _SHARED_RARITY * (function.owner in self._used_by_right)
        for lineno, edits in found.items():
            own = [(function, function.span(part)) for part in parts if part.lineno == lineno]
            distinct = {(*span, text): rarity for rarity, span, text in sorted(edits, reverse=True)}
            likeliest = sorted(distinct, key=distinct.__getitem__)[:_MOST_EDITS_A_LINE]
            if source := function.locate(lineno):
                listed = [Edit(number, *edit, distinct[edit] + doubt) for edit in likeliest]
                is_bad, is_condition = self._bad_number in own, isinstance(node, ast.If)
                yield EditableLine(source, listed, is_bad, is_condition, *variables(parts))


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
