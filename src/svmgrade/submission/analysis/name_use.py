"""Works out which global names a top-level statement binds, reads, calls and changes."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from svmgrade.submission.source.syntax import root_name

_CHANGING_METHODS = {"update", "setdefault", "append", "extend", "add", "insert", "pop", "clear"}
_CHANGING_METHODS |= {"remove", "discard", "sort", "reverse", "fill"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LEAVES = {ast.Constant, ast.Load, ast.Store, ast.Pass, str, type(None)}


@dataclass
class Names:
    """The global names that one statement uses.

    It reads `now`, calls `calls` and changes `changes` while it runs. The functions that it
    defines do the same to `later`, `later_calls` and `later_changes` when they are called.
    """

    binds: set[str] = field(default_factory=set)
    now: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    later: set[str] = field(default_factory=set)
    later_calls: set[str] = field(default_factory=set)
    later_changes: set[str] = field(default_factory=set)
    # Objects whose method is called for its effect alone, and names passed in such calls.
    receivers: set[str] = field(default_factory=set)
    arguments: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    changes_arguments: bool = False
    # The next three cover local names too. (a, b) stands for `a.b`. A `bare` name has no dot.
    attributes: set[tuple[str, str]] = field(default_factory=set)
    bare: set[str] = field(default_factory=set)
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)


def names_in(nodes: Iterable[ast.AST | None], outer: Names | None = None) -> Names:
    names = Names()
    if outer:
        names.attributes, names.bare, names.imports = outer.attributes, outer.bare, outer.imports
    stack = list(nodes)
    while stack:
        node = stack.pop()
        if node is None or type(node) in _LEAVES:
            continue
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                names.binds.add(node.id)
            else:
                names.now.add(node.id)
                names.bare.add(node.id)
        elif isinstance(node, ast.Attribute):
            if not isinstance(node.ctx, ast.Load):
                names.changes.add(root_name(node))
            if isinstance(node.value, ast.Name):
                names.now.add(node.value.id)
                names.attributes.add((node.value.id, node.attr))
            else:
                names.attributes.add((getattr(node.value, "attr", ""), node.attr))
                stack.append(node.value)
        elif isinstance(node, ast.BinOp):
            stack += (node.left, node.right)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            stack += _function(node, names)
        elif isinstance(node, ast.ClassDef):
            stack += _class(node, names)
        elif isinstance(node, _COMPREHENSIONS):
            stack += _comprehension(node, names)
        else:
            _note(node, names)
            for name in node._fields:
                child = getattr(node, name, None)
                if isinstance(child, list):
                    stack += child
                elif isinstance(child, ast.AST):
                    stack.append(child)
    return names


def _note(node: ast.AST, names: Names) -> None:
    match node:
        case ast.Call(function, arguments):
            names.calls.add(root_name(function))
            if isinstance(function, ast.Name) and function.id == "setattr" and arguments:
                names.changes.add(root_name(arguments[0]))
        case ast.Subscript(ctx=ast.Store() | ast.Del()):
            names.changes.add(root_name(node))
        case ast.Expr(ast.Call() as call):
            _called_for_effect(call, names)
        case ast.AugAssign(ast.Name(name)):
            names.now.add(name)
        case ast.Global(declared):
            names.declared_global.update(declared)
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            names.imports.append(node)
            names.binds.update(map(bound_name, aliases))
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            names.binds.add(name)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _called_for_effect(call: ast.expr, names: Names) -> None:
    while isinstance(call, ast.Call):
        names.arguments.update(item.id for item in call.args if isinstance(item, ast.Name))
        call = call.func
    names.calls.add(root_name(call))
    if isinstance(call, ast.Attribute):
        (names.changes if call.attr in _CHANGING_METHODS else names.receivers).add(root_name(call))


def _function(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, names: Names
) -> list[ast.expr | None]:
    """Record the body, and return the parts that are evaluated where the function stands."""
    spec = node.args
    parameters = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
    parameters += filter(None, (spec.vararg, spec.kwarg))
    evaluated = [*spec.defaults, *spec.kw_defaults]
    inner = names_in([node.body] if isinstance(node, ast.Lambda) else node.body, names)
    if not isinstance(node, ast.Lambda):
        names.binds.add(node.name)
        evaluated += node.decorator_list
        for decorator in node.decorator_list:
            _called_for_effect(decorator, names)
        if node.decorator_list:  # only a decorator, such as singledispatch, reads annotations
            hints = names_in([parameter.annotation for parameter in parameters], names)
            names.later |= hints.now
    passed = {parameter.arg for parameter in parameters}
    local = (inner.binds | passed) - inner.declared_global
    changed = inner.changes | inner.later_changes | (inner.binds & inner.declared_global)
    names.later |= (inner.now | inner.later) - local
    names.later_calls |= (inner.calls | inner.later_calls) - local
    names.later_changes |= changed - local
    names.changes_arguments |= inner.changes_arguments or not changed.isdisjoint(passed - {"self"})
    return evaluated


def _class(node: ast.ClassDef, names: Names) -> list[ast.AST]:
    own: set[str] = set()
    for member in node.body:
        inner = names_in([member], names)
        _merge(inner, names, own)
        own |= inner.binds
    names.binds.add(node.name)
    for decorator in node.decorator_list:
        _called_for_effect(decorator, names)
    return [*node.bases, *node.keywords, *node.decorator_list]


def _comprehension(
    node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, names: Names
) -> list[ast.expr]:
    first = node.generators[0]
    parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    inner = names_in([*parts, first.target, *first.ifs, *node.generators[1:]], names)
    inner.later -= inner.binds
    _merge(inner, names, inner.binds)
    return [first.iter]


def _merge(inner: Names, names: Names, local: set[str]) -> None:
    names.now |= inner.now - local
    names.calls |= inner.calls - local
    names.changes |= inner.changes - local
    names.later |= inner.later
    names.later_calls |= inner.later_calls
    names.later_changes |= inner.later_changes
    names.changes_arguments |= inner.changes_arguments
