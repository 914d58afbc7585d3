"""Reads a course's Python files as text, for the commands that copy or cut them."""

import ast
from pathlib import Path

from svmgrade.errors import CourseError

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def short_name(path: Path) -> str:
    """Name a file for a message. The folders further up may be temporary ones."""
    return f"{path.parent.name}/{path.name}"


def parse(path: Path) -> tuple[str, ast.Module]:
    try:
        source = path.read_text(encoding="utf-8-sig")
        return source, ast.parse(source)
    except FileNotFoundError:
        raise CourseError(
            f"{short_name(path)} is missing. Each stage needs its solved module."
        ) from None
    except (SyntaxError, UnicodeDecodeError) as error:
        raise CourseError(f"{short_name(path)} is not valid Python: {error}.") from None


def line_span(statement: ast.stmt, lines: list[str]) -> tuple[int, int]:
    """Return the slice of `lines` that holds a statement, its decorators and its comments."""
    start = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
    end = statement.end_lineno or 0
    indent = " " * statement.col_offset
    while start and lines[start - 1].startswith(f"{indent}#"):
        start -= 1
    while (
        end < len(lines) and lines[end].startswith(f"{indent} ") and "#" in lines[end].lstrip()[:1]
    ):
        end += 1
    return start, end
