"""The student's functions as text, whose running code can be exchanged for a while."""

import ast
import contextlib
import gc
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType, FunctionType

from svmgrade.worker.child.loader import Loaded
from svmgrade.worker.child.statements import compiled, source_of, tree_of
from svmgrade.worker.child.student_module import StudentModule
from svmgrade.worker.protocol import SourceLine

EDITED_FILE = "<edited>"
Span = tuple[int, int]


@dataclass(eq=False)
class Function:
    """A function or a method, with all that is nested in it."""

    file: StudentModule
    # The name of its class, or its own name if it has none.
    owner: str
    name: str
    # Its source, below one line that opens its class or a block.
    text: bytes
    lines_above: int
    objects: list[FunctionType]

    @cached_property
    def tree(self) -> ast.FunctionDef:
        return next(n for n in ast.walk(ast.parse(self.text)) if isinstance(n, ast.FunctionDef))

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        """Return where a node begins and ends in `text`."""
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        start = self._line_starts[node.lineno - 1] + node.col_offset
        return start, self._line_starts[node.end_lineno - 1] + node.end_col_offset

    def source(self, node: ast.expr | ast.stmt) -> str:
        return self.text[slice(*self.span(node))].decode()

    def locate(self, lineno: int) -> SourceLine | None:
        return self.file.locate(self.lines_above + lineno, self.name)

    def compile(self, source: str | ast.Module) -> CodeType:
        """Return the function's code from another version of `text`. Nothing of it is run."""
        code = compiled(source, EDITED_FILE)
        while code.co_name != self.name:
            code = [part for part in code.co_consts if isinstance(part, CodeType)][-1]
        return code

    @contextlib.contextmanager
    def running(self, code: CodeType) -> Iterator[None]:
        """Let the function run other code in the block, under whatever name it is called."""
        original = self.objects[0].__code__
        try:
            for function in self.objects:
                function.__code__ = code
            yield
        finally:
            for function in self.objects:
                function.__code__ = original

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.text.split(b"\n"))]


def functions_of(loaded: Loaded) -> list[Function]:
    """Return the functions that were loaded, in the order of the source."""
    objects = defaultdict(list)
    for found in gc.get_objects():
        if type(found) is FunctionType:
            objects[found.__code__.co_filename, found.__code__.co_firstlineno].append(found)
    functions = []
    for file in loaded.by_filename.values():
        for step in file.source.steps:
            lines = source_of(step).split("\n")
            for owner, node in _definitions(tree_of(step)):
                first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                if own := objects[file.filename, first]:
                    opening = f"class {owner}:" if owner else "if True:" if node.col_offset else ""
                    text = "\n".join([opening, *lines[node.lineno - 1 : node.end_lineno]]).encode()
                    above = node.lineno - 2
                    functions.append(
                        Function(file, owner or node.name, node.name, text, above, own)
                    )
    return functions


def _definitions(node: ast.AST, owner: str = "") -> Iterator[tuple[str, ast.FunctionDef]]:
    """Yield each function that is not inside another, with the name of its class."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            yield owner, child
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, child.name if isinstance(child, ast.ClassDef) else owner)
