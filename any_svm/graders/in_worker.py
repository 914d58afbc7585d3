"""Runs in the worker, beside the student's code: lists its functions, and calls them.

Student code can read this module, so it holds no secret and judges nothing.
"""

import __future__

import ast
import builtins
import contextlib
import copy
import dis
import inspect
import linecache
import re
import sys
import sysconfig
from collections.abc import Iterator
from enum import Enum
from functools import cache, partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, cast

import numpy as np

ADAPTER = "train_svm_for_grading"
# While an adapter has this line, it is still the grader's guess, and its crash is no verdict.
UNCONFIRMED = "# This call is only a guess. Delete this line once you have checked it."
_LIBRARIES = ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
# These take as long as so many plain operations.
_SLOW_CALLS = dict.fromkeys(["iloc", "loc", "DataFrame", "backward", "plot"], 200)
_SLOW_CALLS |= {"f1_score": 200, "accuracy_score": 200, "tolist": 50, "deepcopy": 20, "write": 20}
_FLAGS = __future__.annotations.compiler_flag
_LARGEST_ARRAY, _MOST_VALUES, _DEEPEST, _LONGEST_TRAIL = 2000, 300, 3, 600


def describe(modules: list[Any], stated: str) -> list[dict[str, Any]]:
    """Return each function, method and script. `code.Function` explains the fields."""
    excused = getattr(sys.modules["adapters"], "not_judged", ())
    found = []
    for home, (title, definition) in enumerate(_definitions(modules, stated)):
        for member, function in _functions_of(definition).items():
            is_static = isinstance(inspect.getattr_static(definition, member, None), staticmethod)
            facts = _facts(modules, definition, function, bool(member) and not is_static)
            facts |= {"name": member or title, "owner": title if member else "", "home": home}
            is_excused = title in excused or f"{title}.{member}" in excused
            facts["is_base"] = bool(member and type.__subclasses__(definition))
            found.append(facts | {"is_static": is_static, "is_excused": is_excused})
    for module in modules:  # a function whose default values need the script is not defined yet
        late = [n for n in module.tree.body if isinstance(n, ast.FunctionDef)]
        found += [
            _late(module, n) | {"is_excused": n.name in excused}
            for n in late
            if n.name not in module.names
        ]
    return found + [_script(m) | {"is_excused": "the script code" in excused} for m in modules]


def _late(module: Any, node: ast.FunctionDef) -> dict[str, Any]:
    required = node.args.args[: len(node.args.args) - len(node.args.defaults)]
    parameters = [{"name": parameter.arg, "default": None} for parameter in required]
    words = [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]
    facts = {"name": node.name, "source": ast.unparse(node), "places": [module.locate(node.lineno)]}
    return facts | {"parameters": parameters, "words": words}


def _script(module: Any) -> dict[str, Any]:
    """Return a file's statements that define nothing, as a function with no name."""
    body = [n for n in module.tree.body if not isinstance(n, ast.FunctionDef | ast.ClassDef)]
    source = ast.unparse(tree := ast.Module(body, []))
    # The text has other line numbers than the file, but the same statements in the same order.
    trees = ast.parse(source), tree
    numbers = ([node.lineno for node in ast.walk(t) if isinstance(node, ast.stmt)] for t in trees)
    lines = dict(zip(*numbers, strict=False))
    places = [module.locate(lines.get(k + 1, 0)) for k in range(source.count("\n") + 1)]
    return {"name": "", "source": source, "places": places}


def run(
    modules: list[Any], stated: str, home: int, lines: str, given: Any, limit: int, steering: Any
) -> object:
    """Run lines at the end of the file with definition number `home`, and return their values.

    The file is left as it was. Work is counted up to `limit`, unless that is 0. A negative limit
    is for code that is known not to end: it also keeps the engine from reporting that.
    `steering` has the fields of `calls.Steering`.
    """
    definitions = _definitions(modules, stated)
    own = definitions[home : home + 1] if home >= 0 else []
    names = next(iter(_functions_of(own[0][1]).values())).__globals__ if own else {}
    before, meter = dict(names), _Meter(abs(limit) or np.inf, *steering[1:])
    watched = tuple(steering[0])
    vars(builtins).update(__meter__=meter, locals_of=partial(_locals_of, modules, watched))
    counting = {module: _counting_codes(module, watched) for module in modules}
    twins = {
        _identity(c): c for each in counting.values() for s in each.values() for c in _codes(s)
    }
    for function in (f for _, each in definitions if limit for f in _functions_of(each).values()):
        function.__code__ = twins.get(_identity(function.__code__), function.__code__)
    code = compile(lines, "<the grader's lines>", "exec")
    made = [step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"]
    with contextlib.ExitStack() as stack:
        stack.callback(names.update, before)
        stack.callback(names.clear)
        stack.callback(cast(Any, sys.modules["student"]))  # takes back what a script was given
        for module in modules if limit else ():
            stack.callback(setattr, module, "edited", module.edited)
            module.edited = counting[module] | module.edited
        names.update(dict(definitions) | before | dict(own) | given, C=float(given["C"]), np=np)
        if limit < 0:  # the engine does not look for endless loops in code that is traced
            stack.callback(sys.settrace, sys.gettrace())
            sys.settrace(lambda *_: None)
        with contextlib.suppress(_OutOfWork):
            exec(code, names)
        values = [v for n in {"X": 0, **dict.fromkeys(made)} for v in _values(names.get(n), n, n)]
    place = meter.stopped_at and _place(modules, *meter.stopped_at)
    trail = meter.trail[:_LONGEST_TRAIL] + meter.trail[_LONGEST_TRAIL:][-1:]
    return values[-_MOST_VALUES:], meter.work, place, trail, meter.has_run_exp


def _locals_of(
    modules: list[Any], watched: tuple[str, ...], function: Any, /, *arguments: Any, **values: Any
) -> dict[str, Any]:
    """Call a function, and return its variables as they were at its end. Adapters can use this.

    A keyword that is no parameter gives one of the function's own variables its value.
    """
    frames, earlier = [], sys.getprofile()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            frames.append(frame)
            sys.setprofile(earlier)

    code = function.__code__ if isinstance(function, FunctionType) else None
    own = {*code.co_varnames, *code.co_cellvars} if code else set()
    own -= inspect.signature(function).parameters.keys()
    given = {name: values.pop(name) for name in sorted(own & values.keys())}
    for module in (m for m in modules if code and given and m.filename == code.co_filename):
        function = _with_values(function, _counting_tree(module, watched), given)
    sys.setprofile(note)
    function(*arguments, **values)
    return dict(frames[0].f_locals)


def _with_values(function: FunctionType, tree: ast.Module, given: dict[str, Any]) -> FunctionType:
    """Return a copy whose own lines cannot change these variables, except inside a loop.

    The lines that would have loaded them may fail, and so may those after its last loop.
    """
    code, names = function.__code__, ", ".join(given)
    later = (n for n in tree.body if isinstance(n, ast.FunctionDef))
    node = copy.deepcopy(next(n for n in later if n.lineno >= code.co_firstlineno))
    plain = [s for s in node.body if not isinstance(s, ast.For | ast.While)]
    stores = (n for s in plain for n in ast.walk(s) if type(getattr(n, "ctx", 0)) is ast.Store)
    end = max((n.lineno for n in stores if isinstance(n, ast.Name) and n.id in given), default=0)
    last_loop = max((s.lineno for s in node.body if s not in plain), default=np.inf)
    guard, reset = ast.parse(f"try: pass\nexcept Exception: pass\n{names}, = __given__").body
    body = [reset]
    for statement in node.body:
        guarded = cast(ast.Try, copy.copy(guard))
        guarded.body = [statement]
        is_spare = statement in plain and not end < statement.lineno < last_loop
        body += [guarded, reset] if is_spare else [statement]
    node.body, vars(builtins)["__given__"] = body, list(given.values())
    codes = _codes(compile(ast.Module([node], []), code.co_filename, "exec", _FLAGS))
    twin = next(each for each in codes if each.co_name == code.co_name)
    return FunctionType(twin, function.__globals__, argdefs=function.__defaults__)


class _OutOfWork(BaseException):
    """Ends a run. No `except Exception` in the student's code catches it."""


class _Meter:
    """Counts the operations in each round of a loop and in each call, so that no clock is needed.

    Past the limit, every `while` loop ends, and the function can return what it has so far.
    It also sees each step of a descent, and can scale it.
    """

    def __init__(self, limit: float, gain: float, last_work: int, start: float) -> None:
        self.work, self._limit, self._steps, self.trail = 0, limit, 0, list[float]()
        self._gain, self._last_work, self._start, self._followed = gain, last_work, start, ""
        self._frame: FrameType | None = None  # of the last step
        self.stopped_at: tuple[CodeType, int] | None = None
        self.has_run_exp = False

    def exponent(self, value: object) -> object:
        self.has_run_exp = True
        return value

    def spend(self, operations: int, is_while: bool) -> bool:
        self.work += operations
        if self.work <= self._limit:
            return True
        if not self.stopped_at and (is_while or self.work > 2 * self._limit):
            self.stopped_at = sys._getframe(1).f_code, sys._getframe(1).f_lineno
        if self.work > 2 * self._limit:
            raise _OutOfWork
        return False

    def before_step(self, value: object) -> tuple[np.ndarray, int]:
        return np.array(value, dtype=float), self._steps

    def after_step(self, name: str, value: Any, before: tuple[np.ndarray, int] | None) -> Any:
        """Return w or b with its step scaled. A step that holds other steps is left alone."""
        holds_steps = before and before[1] != self._steps and self._frame is not sys._getframe(1)
        if not before or holds_steps or np.shape(value) != before[0].shape:
            return value
        self._steps, self._frame = self._steps + 1, sys._getframe(1)
        old, new = before[0], np.array(value, dtype=float)
        if self._last_work:
            step = (new - old) * (self._gain * max(1 - self.work / self._last_work, 0))
            new = old + step.clip(-1, 1)  # a long first step would throw b far away
        elif new.size > 1 and name == (self._followed or name):
            self._followed = name
            new.flat[1] = new.flat[1] if self.trail else self._start
            self.trail.append(float(new.flat[1]))
        if isinstance(value, list | np.ndarray) and new.ndim:
            value[:] = new
            return value
        return value + (new - value)


class _WatchedSteps(ast.NodeTransformer):
    """Passes the result of each statement that moves one of these variables to the `_Meter`."""

    def __init__(self, names: tuple[str, ...], tree: ast.AST) -> None:
        loops = (node for node in ast.walk(tree) if isinstance(node, ast.For | ast.While))
        self._names, self._in_loops = names, {part for loop in loops for part in ast.walk(loop)}

    def visit_Assign(self, node: Any) -> list[ast.stmt]:
        target, lines = getattr(node, "target", None) or node.targets[0], [node]
        reads = {ast.unparse(part) for part in ast.walk(node.value)}
        for k, part in enumerate(getattr(target, "elts", [target])):
            found = re.fullmatch(r"((?:.*[.'])?(\w+)(?:'\])?)(\[.*\])?", ast.unparse(part))
            if not found or found[2] not in self._names:
                continue
            if node in self._in_loops or isinstance(node, ast.AugAssign) or found[1] in reads:
                keep = f"try: __old{k}__ = __meter__.before_step({found[1]})\n"
                keep += f"except Exception: __old{k}__ = None\n"
                step = f"__meter__.after_step({found[2]!r}, {found[1]}, __old{k}__)"
                first, last = ast.parse(keep + (step if found[3] else f"{found[1]} = {step}")).body
                for new in (*ast.walk(first), *ast.walk(last)):
                    ast.copy_location(new, node)
                lines = [first, *lines, last]
        return lines

    visit_AugAssign = visit_Assign


@cache
def _counting_tree(module: Any, watched: tuple[str, ...]) -> ast.Module:
    """Return a file's syntax tree, with `_Meter.spend` in each loop and each function."""

    def spend(node: ast.AST) -> Any:
        parts = list(ast.walk(node))
        count = sum(type(p) in (ast.Call, ast.BinOp, ast.Subscript, ast.Compare) for p in parts)
        count += sum(_SLOW_CALLS.get(getattr(p, "id", getattr(p, "attr", "")), 0) for p in parts)
        text = f"__meter__.spend({count + 1}, {type(node) is ast.While})"
        call = ast.parse(text, mode="eval").body
        return ast.increment_lineno(call, getattr(node, "lineno", 1) - 1)

    for node in list(ast.walk(tree := copy.deepcopy(module.tree))):
        if isinstance(node, ast.While):
            node.test = ast.BoolOp(ast.And(), [spend(node), node.test])
        elif isinstance(node, ast.For | ast.FunctionDef):
            node.body.insert(0, ast.copy_location(ast.Expr(spend(node)), node))
        elif isinstance(node, ast.ListComp | ast.GeneratorExp):
            node.generators[-1].ifs += [ast.BoolOp(ast.Or(), [spend(node), ast.Constant(1)])]
        elif isinstance(node, ast.Call) and re.search(r"\bexp$", ast.unparse(node.func)):
            noted = ast.Attribute(ast.Name("__meter__", ast.Load()), "exponent", ast.Load())
            node.args[:1] = [ast.Call(noted, [argument], []) for argument in node.args[:1]]
    tree = _WatchedSteps(watched, tree).visit(tree) if watched else tree
    return cast(ast.Module, ast.fix_missing_locations(tree))


@cache
def _counting_codes(module: Any, watched: tuple[str, ...]) -> dict[int, CodeType]:
    """Compile the counting tree of a file (as -1), and each of its top-level loops."""
    with contextlib.suppress(SyntaxError, RecursionError):
        trees = {-1: _counting_tree(module, watched)}
        for step in (one.step for one in module.source.script if one.kind == "loop"):
            later = [node for node in trees[-1].body if (node.end_lineno or 0) >= step.line]
            trees[step.number] = ast.Module(later[:1], [])
        return {k: compile(trees[k], module.filename, "exec", _FLAGS) for k in trees}
    return {}


def _identity(code: CodeType) -> object:
    return code.co_filename, code.co_qualname, code.co_firstlineno, code.co_freevars


def _definitions(modules: list[Any], stated: str) -> list[tuple[str, Any]]:
    """Return the student's functions and classes, with those that they use, and the adapters."""
    found: dict[int, tuple[str, Any]] = {}
    waiting = [item for module in modules for item in module.names.items()]
    for name, value in waiting:  # the list grows on the way
        if id(value) not in found and (functions := _functions_of(value)):
            found[id(value)] = name, value
            for function in functions.values():
                names, codes = function.__globals__, _codes(function.__code__)
                waiting += [(w, names[w]) for code in codes for w in code.co_names if w in names]
    supplied, own = vars(sys.modules["adapters"]), dict(found.values())
    written = {n: v for n, v in supplied.items() if type(v) is FunctionType}
    written = {n: v for n, v in written.items() if v.__globals__ is supplied}
    if "svm" in written:  # it has the task's name
        supplied[ADAPTER] = supplied["svm"]
    # An adapter that was written for the student's file also runs in a file of its own.
    visible = {n: v for module in modules for n, v in module.names.items() if n != "not_judged"}
    supplied.update({"np": np, "student": sys.modules["student"]} | visible | own | supplied)
    if stated and not any(name.startswith(ADAPTER) for name in supplied):
        exec(stated, supplied)
    adapters = [(name, value) for name, value in supplied.items() if name.startswith(ADAPTER)]
    helpers = [(n, v) for n, v in written.items() if n != "svm" and not n.startswith(ADAPTER)]
    return [item for item in found.values() if not item[0].startswith(ADAPTER)] + helpers + adapters


def _functions_of(value: object) -> dict[str, FunctionType]:
    """Return the student's methods of a class by name, or a function under the name ""."""
    members: dict[str, Any] = {"": value}
    if isinstance(value, type):
        members = {name: m for base in value.__mro__[::-1] for name, m in vars(base).items()}
    return {
        name: function
        for name, member in members.items()
        if isinstance(member, FunctionType | staticmethod | classmethod)
        if isinstance(function := inspect.unwrap(member), FunctionType)  # type: ignore[arg-type]
        if not function.__code__.co_filename.startswith(_LIBRARIES)
        if not str(function.__module__).startswith("svmgrade.")
    }


def _facts(
    modules: list[Any], owner: Any, function: FunctionType, has_self: bool
) -> dict[str, Any]:
    code, names = function.__code__, function.__globals__
    parameters = list(inspect.signature(function).parameters.values())[has_self:]
    words = {word for each in _codes(code) for word in each.co_names}
    if function.__name__ == "__init__" and code.co_flags & inspect.CO_VARKEYWORDS:
        # It may pass further keywords on to its base class.
        base = _functions_of(owner.__mro__[1]).get("__init__") if "__init__" in words else None
        more = inspect.signature(base).parameters.values() if base else ()
        optional = (parameter for parameter in more if parameter.default is not parameter.empty)
        parameters += [p for p in optional if p.name not in code.co_varnames]
    constants = [item for each in _codes(code) for item in each.co_consts]
    # A dictionary of functions, such as a table of kernels, counts as a part of its reader.
    for table in [names.get(w, inspect.getattr_static(owner, w, None)) for w in sorted(words)]:
        for key, entry in table.items() if isinstance(table, dict) else ():
            if isinstance(entry, FunctionType | type):
                inner = [w for f in _functions_of(entry).values() for w in f.__code__.co_names]
                constants, words = [*constants, key], {*words, entry.__name__, *inner}
    constants += [part for item in constants if isinstance(item, tuple) for part in item]
    constants += [parameter.default for parameter in parameters]
    steps = [step for each in _codes(code) for step in dis.get_instructions(each)]
    read = " ".join(step.argrepr for step in steps if "LOAD" in step.opname).replace(",", " ")
    try:
        lines, first = inspect.getsourcelines(function)
    except (OSError, SyntaxError, TypeError):
        lines, first = [], 0
    own = (n for m in modules if m.filename == code.co_filename for n in m.tree.body)
    called = [n for n in own if isinstance(n, ast.FunctionDef) and n.name in code.co_names]
    later = {node.name for node in called if node.lineno > code.co_firstlineno}
    return {
        "has_replaced_helper": sum(node.name in later for node in called) > len(later),
        "parameters": [
            {
                "name": p.name,
                "default": None if p.default is p.empty else type(p.default).__name__,
                "is_off": isinstance(p.default, int | float | None) and not p.default,
                "is_read": p.name in read.split() or p.name not in code.co_varnames,
                "text": _word(p.default),
            }
            for p in parameters
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ],
        "words": sorted(words),
        "texts": [text for text in constants if isinstance(text, str) and text.isidentifier()],
        "numbers": [float(c) for c in constants if type(c) in (int, float) and abs(c) < 1e9],
        "variables": [
            {"name": name, "default": type(names[name]).__name__ if name in names else None}
            for name in dict.fromkeys(s.argval for s in steps if s.opname == "LOAD_GLOBAL")
            if not callable(value := names.get(name, getattr(builtins, name, None)))
            if not isinstance(value, ModuleType)
        ],
        "source": "".join(lines),
        "places": [_place(modules, code, first + k) for k in range(len(lines))],
    }


def _word(value: object) -> str:
    return value.name if isinstance(value, Enum) else value if isinstance(value, str) else ""


def _place(modules: list[Any], code: CodeType, line: int) -> object:
    """Return the line as the student knows it. A live object's code is in none of the modules."""
    for module in modules:
        if module.filename == code.co_filename:
            return module.locate(line, code.co_name)
    path, text = Path(code.co_filename), linecache.getline(code.co_filename, line).strip()
    file = path.name if path.is_file() else "your cell"
    return {"file": file, "line": line, "cell": None, "text": text}


def _codes(code: CodeType) -> list[CodeType]:
    return [code, *(c for part in code.co_consts if type(part) is CodeType for c in _codes(part))]


def _values(value: Any, path: str, name: str, depth: int = 0) -> Iterator[object]:
    """Yield a value and its parts. `answers.Value` explains the fields."""
    if str(type(value).__module__).startswith("cvxpy") and hasattr(value, "value"):
        value, path = value.value, f"{path}.value"
    elif str(type(value).__module__).startswith("torch") and hasattr(value, "detach"):
        value, path = value.detach().numpy(), f"{path}.detach().numpy()"
    elif isinstance(value, dict) and {*map(type, value)} == {int}:  # a sparse vector
        value, path = [v for _, v in sorted(value.items())], f"[*map({path}.get, sorted({path}))]"
    numbers = None
    with contextlib.suppress(Exception):
        if not isinstance(value, str | dict | tuple | None):
            numbers = np.array(value, dtype=float)
    small = numbers if numbers is not None and numbers.size <= _LARGEST_ARRAY else None
    yield {"path": path, "name": name, "kind": type(value).__name__, "numbers": small}
    if numbers is not None or depth == _DEEPEST or isinstance(value, type | ModuleType):
        return
    parts: list[tuple[object, str, str]]
    if isinstance(value, MethodType):
        parts = [(value.__self__, f"{path}.__self__", "model")] if depth == 0 else []
    elif isinstance(value, FunctionType):  # a predictor keeps its model in its closure
        parts = []
        for k, key in enumerate(value.__code__.co_freevars if depth < 2 else ()):
            with contextlib.suppress(ValueError):  # a cell may be empty
                kept = (value.__closure__ or ())[k].cell_contents
                parts.append((kept, f"{path}.__closure__[{k}].cell_contents", key))
    elif isinstance(value, dict):
        parts = [(part, f"{path}[{key!r}]", str(key)) for key, part in value.items()]
    elif isinstance(value, list | tuple):
        keys = getattr(value, "_fields", [""] * 8)
        parts = [(part, f"{path}[{k}]", keys[k]) for k, part in enumerate(value[:8])]
    else:
        parts = [(p, f"{path}.{key}", key) for key, p in getattr(value, "__dict__", {}).items()]
    for part, where, key in parts[:60]:
        yield from _values(part, where, key, depth + 1)
