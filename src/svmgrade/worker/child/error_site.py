"""Describes the expression at which student code raised: what it did, and with what values.

A course can then explain an exception without reading its message, whose wording may change.
"""

import ast
import builtins
import dis
import inspect
import itertools
import linecache
from collections.abc import Callable
from types import FrameType, ModuleType, TracebackType

import cvxopt
import numpy as np

from svmgrade.worker.protocol import ErrorSite, ValueSketch

_MOST_VALUES = 12
_ABSENT = object()
# The first part of an instruction's name that fits, since the names differ between Pythons.
_OPERATIONS = {
    "STORE_S": "store",
    "SUBSCR": "index",
    "SLICE": "index",
    "RAISE": "raise",
    "UNPACK": "unpack",
    "CALL": "call",
    "JUMP": "truth",
    "TO_BOOL": "truth",
    "NOT": "truth",
    "LOAD_ATTR": "attribute",
    "LOAD_METHOD": "attribute",
}


def error_site(error: BaseException, is_students: Callable[[FrameType], bool]) -> ErrorSite | None:
    """Describe the last place in the student's own code that the exception passed.

    Return None if there is none, or if odd code or a lack of memory makes that impossible.
    """
    try:
        return _site(error, is_students)
    except Exception:
        return None


def _site(error: BaseException, is_students: Callable[[FrameType], bool]) -> ErrorSite | None:
    steps: list[TracebackType] = []
    link = error.__traceback__
    while link is not None:
        steps.append(link)
        link = link.tb_next
    own = [k for k, step in enumerate(steps) if is_students(step.tb_frame)]
    if not own:
        return None
    last = steps[own[-1]]
    site = ErrorSite(_operation(last))
    # Code often catches a library's exception and raises its own. The first one says more.
    if site.operation == "raise" and error.__context__ is not None:
        return _site(error.__context__, is_students)
    if (node := _failing_code(last)) is not None:
        site.expression = ast.unparse(node)[:200]
        names = [n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute)]
        found = {ast.unparse(name): _look_up(name, last.tb_frame) for name in names}
        site.values = _sketches(found)
        if isinstance(node, ast.Call):
            site.function = _name_of(_look_up(node.func, last.tb_frame), node.func)
    for frame in (step.tb_frame for step in steps[own[-1] + 1 :]):
        if not str(frame.f_globals.get("__name__")).startswith("svmgrade."):
            parameters = inspect.getargvalues(frame)
            site.arguments = _sketches({n: frame.f_locals.get(n, _ABSENT) for n in parameters.args})
            break
    return site


def _operation(step: TracebackType) -> str:
    instructions = dis.get_instructions(step.tb_frame.f_code)
    *_, failed = (one for one in instructions if one.offset <= step.tb_lasti)
    if failed.opname in ("BINARY_OP", "COMPARE_OP"):
        return {"[]": "index", "boo": "truth"}.get(failed.argrepr[:3], failed.argrepr)
    return next((name for part, name in _OPERATIONS.items() if part in failed.opname), "")


def _failing_code(step: TracebackType) -> ast.expr | None:
    code = step.tb_frame.f_code
    first, last, start, end = next(itertools.islice(code.co_positions(), step.tb_lasti // 2, None))
    if not first or not last:
        return None
    lines = [line.encode() for line in linecache.getlines(code.co_filename)[first - 1 : last]]
    lines[-1] = lines[-1][:end]
    text = b"".join(lines)[start:].decode()
    # Python 3.11 blames a whole `if` or `while` for its test.
    keyword, _, rest = text.partition(" ")
    if keyword in ("if", "elif", "while"):
        text = rest.partition(":\n")[0]
    try:
        return ast.parse(f"({text})", mode="eval").body
    except SyntaxError:
        return None


def _look_up(node: ast.expr, frame: FrameType) -> object:
    """Find the value of a name such as `self.b`, without running any of the student's code."""
    if isinstance(node, ast.Name):
        scopes = (frame.f_locals, frame.f_globals, vars(builtins))
        return next((scope[node.id] for scope in scopes if node.id in scope), _ABSENT)
    if not isinstance(node, ast.Attribute) or (owner := _look_up(node.value, frame)) is _ABSENT:
        return _ABSENT
    if type(owner) is np.ndarray and node.attr == "T":
        return owner.T
    return inspect.getattr_static(owner, node.attr, _ABSENT)


def _name_of(function: object, node: ast.expr) -> str:
    """Return "package.name" for a function, and ".name" for a method."""
    module = getattr(function, "__module__", None) if callable(function) else None
    if module is None:
        return f".{getattr(node, 'attr', '')}"
    return f"{str(module).partition('.')[0]}.{getattr(function, '__name__', '')}"


def _sketches(values: dict[str, object]) -> dict[str, ValueSketch]:
    data = {
        name[:40]: _sketch(value)
        for name, value in values.items()
        if not (value is _ABSENT or callable(value) or isinstance(value, ModuleType))
        and not inspect.isdatadescriptor(value)
    }
    return dict(itertools.islice(data.items(), _MOST_VALUES))


def _sketch(value: object) -> ValueSketch:
    if isinstance(value, np.ndarray):
        return ValueSketch("array", list(value.shape), value.dtype.kind)
    if isinstance(value, cvxopt.matrix | cvxopt.spmatrix):
        return ValueSketch("cvxopt.matrix", list(value.size), "i" if value.typecode == "i" else "f")
    if type(value) in (list, tuple):
        return ValueSketch(type(value).__name__, [len(value)])  # type: ignore[arg-type]
    if isinstance(value, int | float | np.number):
        return ValueSketch("number", [], "i" if isinstance(value, int | np.integer) else "f")
    return ValueSketch("None" if value is None else type(value).__name__[:40])
