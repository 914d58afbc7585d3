"""Runs in the worker, beside the student's code: lists its functions, and calls them.

Student code can read this module, so it holds no secret and judges nothing.
"""

import ast
import builtins
import contextlib
import dis
import inspect
import linecache
import sysconfig
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
_LARGEST_ARRAY = 2000
_MOST_VALUES = 300
_DEEPEST = 3


def describe(modules: list[Any]) -> list[dict[str, Any]]:
    """Return the facts of each function and method. `code.Function` gives their meaning."""
    return [
        _facts(modules, function, member or name, name if member else "", home, definition)
        for home, (name, definition) in enumerate(_definitions(modules))
        for member, function in _functions_of(definition).items()
    ]


def train_and_predict(
    modules: list[Any], home: int, lines: str, given: dict[str, Any]
) -> list[dict[str, Any]]:
    """Run the lines as if they stood at the end of a file, and return the values that they made.

    The file is the one with the definition that has the number `home`. It is left as it was.
    """
    definitions = _definitions(modules)
    names = next(iter(_functions_of(definitions[home][1]).values())).__globals__
    before = dict(names)
    code = compile(lines, "<the grader's lines>", "exec")
    made = [step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"]
    try:
        names.update(dict(definitions) | before | dict([definitions[home]]) | given, np=np)
        exec(code, names)
        values = [
            value
            for name in {"X": 0, **dict.fromkeys(made)}
            for value in _values(names.get(name), name, name)
        ]
        return values[-_MOST_VALUES:]
    finally:
        names.clear()
        names.update(before)


def _definitions(modules: list[Any]) -> list[tuple[str, Any]]:
    """Return the student's functions and classes, with those that they use."""
    found: dict[int, tuple[str, Any]] = {}
    waiting = [item for module in modules for item in module.names.items()]
    for name, value in waiting:  # the list grows on the way
        if id(value) not in found and (functions := _functions_of(value)):
            found[id(value)] = name, value
            for function in functions.values():
                names = function.__globals__
                waiting += [(word, names[word]) for word in _words(function) if word in names]
    return list(found.values())


def _functions_of(value: object) -> dict[str, FunctionType]:
    """Return the student's methods of a class by name, or a function under the name ""."""
    members = {"": value}
    if isinstance(value, type):
        members = {name: m for base in value.__mro__[::-1] for name, m in vars(base).items()}
    functions = {name: _unwrapped(member) for name, member in members.items()}
    return {
        name: function
        for name, function in functions.items()
        if isinstance(function, FunctionType)
        and not function.__code__.co_filename.startswith(_LIBRARIES)
        and not str(function.__module__).startswith("svmgrade.")
    }


def _unwrapped(value: Any) -> object:
    is_wrapper = isinstance(value, FunctionType | staticmethod | classmethod)
    return inspect.unwrap(value) if is_wrapper else value


def _facts(
    modules: list[Any], function: FunctionType, name: str, owner: str, home: int, definition: Any
) -> dict[str, Any]:
    is_static = bool(owner) and isinstance(inspect.getattr_static(definition, name), staticmethod)
    parameters = list(inspect.signature(function).parameters.values())
    parameters = parameters[1:] if owner and not is_static else parameters
    constants = [item for code in _codes(function.__code__) for item in code.co_consts]
    constants += [part for item in constants if isinstance(item, tuple) for part in item]
    constants += [parameter.default for parameter in parameters]
    statements = list(_statements(function))
    returned = [node.value for _, node in statements if isinstance(node, ast.Return) and node.value]
    nodes = [node for tree in _tree(function) for node in ast.walk(tree)]
    mentions = Counter(map(_word_of, nodes))
    return {
        "name": name,
        "owner": owner,
        "home": home,
        "is_static": is_static,
        "parameters": [
            {
                "name": p.name,
                "default": None if p.default is p.empty else type(p.default).__name__,
                "is_positional": p.kind is p.POSITIONAL_ONLY,
                "text": p.default
                if isinstance(p.default, str) and p.default.isidentifier()
                else "",
                "keys": [
                    {"name": key, "default": default, "mentions": mentions[key]}
                    for key, default in dict(_keys(nodes, p.name)).items()
                ],
                "mentions": mentions[p.name] if nodes and "locals" not in mentions else None,
            }
            for p in parameters
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ],
        "takes_keywords": any(p.kind is p.VAR_KEYWORD for p in parameters),
        "words": _words(function),
        "texts": [text for text in constants if isinstance(text, str) and text.isidentifier()],
        "variables": list(_global_variables(function)),
        "returns": _names_in(returned[-1]) if returned else [],
        "statements": [
            {"targets": _targets(node), "words": _words_in(node), "line": place}
            for line, node in statements
            if (place := _place(modules, function, line))
        ],
        "choices": list(_choices(nodes)),
    }


def _place(modules: list[Any], function: FunctionType, line: int) -> object:
    """Return the line as the student knows it. A live object's code is in none of the modules."""
    filename = function.__code__.co_filename
    for module in modules:
        if module.filename == filename:
            return module.locate(line, function.__name__)
    text = linecache.getline(filename, line).strip()
    file = Path(filename).name if Path(filename).is_file() else "your cell"
    return {"file": file, "line": line, "cell": None, "text": text}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _words(function: FunctionType) -> list[str]:
    return sorted({word for code in _codes(function.__code__) for word in code.co_names})


def _global_variables(function: FunctionType) -> Iterator[dict[str, Any]]:
    """Yield the global names that it reads, and that hold data or are left to script code."""
    steps = (step for code in _codes(function.__code__) for step in dis.get_instructions(code))
    for name in dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
        if name not in function.__globals__:
            if not hasattr(builtins, name):
                yield {"name": name, "default": None}
        elif not (callable(value := function.__globals__[name]) or isinstance(value, ModuleType)):
            yield {"name": name, "default": type(value).__name__}


def _tree(function: FunctionType) -> list[ast.stmt]:
    """Return its definition, with the file's line numbers, or nothing if it has no source."""
    with contextlib.suppress(OSError, SyntaxError, TypeError):
        lines, first = inspect.getsourcelines(function)
        return ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[:1]
    return []


def _word_of(node: ast.AST) -> str:
    """Return the word in `a`, `self.a` or `"a"`, or else ""."""
    match node:
        case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)):
            return word
    return ""


def _keys(nodes: list[ast.AST], name: str) -> Iterator[tuple[str, str | None]]:
    """Yield the keys that are read from a dictionary, each with the type of its default."""
    for node in nodes:
        match node:
            case ast.Subscript(ast.Name(own), ast.Constant(str(key)), ast.Load()) if own == name:
                yield key, None
            case ast.Call(ast.Attribute(ast.Name(own), "get"), [ast.Constant(str(key)), *rest]):
                if own == name:
                    yield key, type(getattr(rest[0], "value", 0.0)).__name__ if rest else None


def _choices(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    """Yield the name and the word of each test like `a == "word"` or `a in ("word", ...)`."""
    for node in nodes:
        if isinstance(node, ast.Compare):
            for part in getattr(node.comparators[0], "elts", node.comparators):
                if isinstance(part, ast.Constant) and _word_of(part).isidentifier():
                    yield _name_of(node.left), _word_of(part)


def _statements(function: FunctionType) -> Iterator[tuple[int, ast.stmt]]:
    """Yield its assignments and its own `return` statements, each with its line."""
    for tree in _tree(function):
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        inner = {
            part
            for node in nodes[1:]
            if isinstance(node, ast.FunctionDef)
            for part in ast.walk(node)
            if isinstance(part, ast.Return)
        }
        for node in sorted(nodes, key=lambda node: node.lineno):
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) and node not in inner:
                yield node.lineno, node


def _targets(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign):
        return _names_in(node.targets[0])
    return _names_in(node.target) if isinstance(node, ast.AugAssign) else ["return"]


def _words_in(node: ast.stmt) -> list[str]:
    value = getattr(node, "value", None)
    parts = ast.walk(value) if value else ()
    return [word for part in parts if (word := getattr(part, "id", getattr(part, "attr", "")))]


def _names_in(node: ast.expr) -> list[str]:
    return list(map(_name_of, node.elts if isinstance(node, ast.Tuple) else [node]))


def _name_of(node: ast.expr) -> str:
    """Return the name in `w`, `self.w`, `w[0]`, `w.ravel()` or `float(w)`, or else ""."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) if name != "T":
            return name
        case ast.Subscript(part) | ast.Attribute(part) | ast.UnaryOp(operand=part):
            return _name_of(part)
        case ast.Call(ast.Name("float" | "list") | ast.Attribute(ast.Name("np")), [part]):
            return _name_of(part)
        case ast.Call(ast.Attribute(part, "ravel" | "flatten" | "reshape" | "copy" | "item")):
            return _name_of(part)
    return ""


def _values(value: Any, path: str, name: str, depth: int = 0) -> Iterator[dict[str, Any]]:
    """Yield a value and its parts, each with the expression that reaches it."""
    numbers = None if isinstance(value, tuple) else _numbers(value)
    yield {"path": path, "name": name, "kind": type(value).__name__, "numbers": numbers}
    if numbers is not None or depth == _DEEPEST or isinstance(value, type | ModuleType):
        return
    parts: list[tuple[object, str, str]]
    if hasattr(type(value), "_asdict"):
        parts = [(part, f"{path}.{key}", key) for key, part in value._asdict().items()]
    elif isinstance(value, dict):
        parts = [(part, f"{path}[{key!r}]", str(key)) for key, part in value.items()]
    elif isinstance(value, list | tuple):
        parts = [(part, f"{path}[{k}]", "") for k, part in enumerate(value[:8])]
    else:
        parts = [(p, f"{path}.{key}", key) for key, p in getattr(value, "__dict__", {}).items()]
    for part, where, key in parts[:60]:
        yield from _values(part, where, key, depth + 1)


def _numbers(value: Any) -> np.ndarray | None:
    if value is None or isinstance(value, str | dict):
        return None
    with contextlib.suppress(Exception):
        if (numbers := np.array(value, dtype=float)).size <= _LARGEST_ARRAY:
            return np.asarray(numbers)
    return None
