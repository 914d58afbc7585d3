"""The edits of an expression that undo the usual slips.

Each comes as its rarity and its text. The rarity goes from 1, for an everyday slip, to about 6.
"""

import ast
import itertools
from collections.abc import Iterator

from svmgrade.worker.child.editing.scope import NUMERIC, Scope, is_term

Edits = Iterator[tuple[float, str]]
NUMPY = "__numpy__"

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"},
    **{ast.FloorDiv: "//", ast.Mod: "%", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.And: "and", ast.Or: "or"},
}
# For each operator, those that may have been meant, the likeliest first.
MEANT = {
    **{"+": "- *", "-": "+", "*": "/ @ + **", "/": "* //", "@": "*", "**": "*", "//": "/"},
    **{"%": "//", "&": "|", "|": "&", "^": "**", "and": "or &", "or": "and |"},
    **{"<": "> != <= >=", "<=": ">= < >", ">": "< != >= <=", ">=": "<= > <"},
    **{"==": "!= <= >=", "!=": "== < >"},
}
_CONFUSED = (
    *("min max", "argmin argmax", "minimum maximum", "min minimum", "max maximum", "max argmax"),
    *("min argmin", "sum mean max", "mean median", "std var", "any all", "zeros ones empty"),
    *("zeros_like ones_like", "vstack hstack column_stack", "dot outer multiply", "exp log"),
    *("tanh tan", "sqrt square", "floor ceil round", "eye ones", "sort argsort", "repeat tile"),
    *("append extend", "int float round", "log log1p log2 log10", "triu tril", "sum cumsum"),
)
_REDUCTIONS = ("sum", "mean", "std", "var", "min", "max", "norm", "argmin", "argmax", "any", "all")
_CONSTANTS = (0, 1, 2, -1)
_TOLERANCES = (1e-12, 1e-8, 1e-5)
_ANY_VALUE = {"-{}": 2, "abs({})": 3, "{} ** 2": 3, "{} ** 0.5": 3, "2 * {}": 3, "{} / 2": 3.0}
_ANY_VALUE |= {f"{NUMPY}.maximum(0, {{}})": 4, "1 / {}": 4.5, "1 - {}": 4.5, "{} - 1": 4.5}
_ANY_VALUE |= {"{} + 1": 4.5}
_ANY_ARRAY = {f"{NUMPY}.array({{}}, float)": 3, f"{NUMPY}.ravel({{}})": 4, "{}.sum()": 4}
_WRAPPERS: dict[str, dict[str, float]] = {
    "integer": {"{} + 1": 2, "{} - 1": 2, "-{}": 4, "2 * {}": 4, "float({})": 4},
    "number": _ANY_VALUE,
    "vector": _ANY_VALUE | _ANY_ARRAY | {"{}[:, None]": 3.5, "{}[None, :]": 4, "{}[::-1]": 4.5},
    "matrix": _ANY_VALUE | _ANY_ARRAY | {"{}.T": 2.5},
    "truth": {f"{NUMPY}.logical_not({{}})": 2.5},
}


def expression_edits(node: ast.expr, scope: Scope) -> Edits:
    match node:
        case ast.BinOp():
            yield from _of_arithmetic(node, scope)
            yield from _moved_brackets(node, scope)
        case ast.Compare() | ast.BoolOp():
            yield from _of_condition(node, scope)
        case ast.Call():
            yield from _of_call(node, scope)
        case ast.Constant(bool(value)):
            yield 2, str(not value)
        case ast.Constant(int(value) | float(value)):
            yield from _of_number(node, value, scope)
        case ast.UnaryOp(operand=inner) | ast.Attribute(inner, "T"):
            yield 1, scope.text(inner)
        case ast.Subscript(whole, index):
            yield 3, scope.text(whole)
            if scope.kind(whole) == "matrix":
                yield 2, f"{scope.text(whole)}.T[{scope.function.source(index)}]"
        case ast.Tuple(parts) | ast.List(parts):
            yield from _swaps(node, parts, scope)
        case ast.IfExp(_, first, second):
            yield from _swaps(node, [first, second], scope)
    if isinstance(scope.parents[node], ast.If):  # this shows whether the decision matters
        yield 1, f"not {scope.text(node)}"
    if is_term(node):
        yield from _other_terms(node, scope)
    if not isinstance(node, ast.Constant):
        yield from _missing_parts(node, scope)


def _of_arithmetic(node: ast.BinOp, scope: Scope) -> Edits:
    left, symbol, right = scope.text(node.left), SYMBOLS.get(type(node.op)), scope.text(node.right)
    has_arrays = {scope.kind(node.left), scope.kind(node.right)} <= {"vector", "matrix"}
    for rank, other in enumerate(MEANT.get(symbol or "", "").split()):
        if other != "@" or has_arrays:
            yield 1 + rank, f"{left} {other} {right}"
    if symbol in ("-", "/", "@", "**"):
        yield 1, f"{right} {symbol} {left}"
    if symbol in ("*", "@") and has_arrays:
        yield 2, f"{NUMPY}.outer({left}, {right})"
    yield 2, left
    yield 2, right


def _moved_brackets(node: ast.BinOp, scope: Scope) -> Edits:
    text, outer = scope.text, SYMBOLS.get(type(node.op))
    match node.left:
        case ast.BinOp(a, op, b):
            yield 2, f"{text(a)} {SYMBOLS.get(type(op))} ({text(b)} {outer} {text(node.right)})"
            yield 3, f"({text(a)} {outer} {text(node.right)}) {SYMBOLS.get(type(op))} {text(b)}"
        case ast.Call(args=[*_, last]):
            yield 2, scope.replaced(node.left, {last: f"{text(last)} {outer} {text(node.right)}"})
    match node.right:
        case ast.BinOp(a, op, b):
            yield 2, f"({text(node.left)} {outer} {text(a)}) {SYMBOLS.get(type(op))} {text(b)}"
        case ast.Call(args=[*_, last]):
            yield 2, scope.replaced(node.right, {last: f"{text(node.left)} {outer} {text(last)}"})


def _of_condition(node: ast.Compare | ast.BoolOp, scope: Scope) -> Edits:
    operators: list[type]
    if isinstance(node, ast.Compare):
        parts, operators = [node.left, *node.comparators], [type(op) for op in node.ops]
    else:
        parts, operators = node.values, [type(node.op)] * (len(node.values) - 1)
    if not all(operator in SYMBOLS for operator in operators):
        return
    words = [scope.text(parts[0])]
    for operator, part in zip(operators, parts[1:], strict=True):
        words += [SYMBOLS[operator], scope.text(part)]
    for k in range(1, len(words), 2):
        for rank, other in enumerate(MEANT[words[k]].split()):
            yield 1 + rank * 1.25, " ".join([*words[:k], other, *words[k + 1 :]])
    if isinstance(node, ast.BoolOp) or len(parts) > 2:
        yield 2, " ".join(words[2:])
        yield 2, " ".join(words[:-2])


def _of_call(node: ast.Call, scope: Scope) -> Edits:
    owner, dot, name = scope.function.source(node.func).rpartition(".")
    for group in (group.split() for group in _CONFUSED):
        for other in group if name in group else ():
            yield 1.5, scope.replaced(node, {node.func: owner + dot + other})
    yield from _swaps(node, node.args, scope)
    inputs = [*node.args[:2], *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
    for inner in inputs:
        if scope.kind(inner) in NUMERIC:
            yield 2, scope.text(inner)
    if node.args and isinstance(last := node.args[-1], ast.BinOp):
        left, symbol, right = (
            scope.text(last.left),
            SYMBOLS.get(type(last.op)),
            scope.text(last.right),
        )
        yield 2, f"{scope.replaced(node, {last: left})} {symbol} {right}"
        yield 2, f"{left} {symbol} {scope.replaced(node, {last: right})}"
    given = [scope.text(argument) for argument in node.args]
    options = [ast.unparse(option) for option in node.keywords]
    lists = [given + options[:k] + options[k + 1 :] for k in range(len(options))]
    extras = ["axis=0", "axis=1", "keepdims=True"] if name in _REDUCTIONS else []
    lists += [[*given, *options, extra] for extra in extras]
    for term in [term for term, _ in scope.at_hand(scope.terms, node) if term in scope.unused]:
        lists += [[*given, term, *options], [*given, *options, f"{term.split('.')[-1]}={term}"]]
    for arguments in lists:
        yield 2.5, f"{scope.text(node.func)}({', '.join(arguments)})"


def _of_number(node: ast.expr, value: float, scope: Scope) -> Edits:
    if isinstance(value, int) or abs(value) >= 0.5:
        near = dict.fromkeys([-value, value + 1, value - 1, *_CONSTANTS])
        yield from ((2, str(type(value)(other))) for other in near if other != value)
        yield from (
            (3, str(other)) for other in (value / 2, value * 2, float(value), abs(value) ** 0.5)
        )
    if abs(value) < 0.5:
        yield from ((2.5, str(other)) for other in (*_TOLERANCES, -1e-8, 0))
    for term, kind in scope.at_hand(scope.terms, node):
        if kind in ("number", "integer") or (kind == "vector" and value == 1):
            yield 1 if term in scope.unused else 3.5, term


def _swaps(node: ast.expr, parts: list[ast.expr], scope: Scope) -> Edits:
    for a, b in itertools.combinations(parts[:8], 2):
        rarity = 1.5 if scope.kind(a) == scope.kind(b) else 3.5
        yield rarity, scope.replaced(node, {a: scope.text(b), b: scope.text(a)})


def _other_terms(node: ast.expr, scope: Scope) -> Edits:
    """Put another variable in the place of this one. Names that begin alike are mixed up most."""
    own, own_kind = scope.function.source(node), scope.kind(node)
    for term, kind in scope.at_hand(scope.terms, node) if own_kind != "other" else ():
        is_alike = term.removeprefix("self.")[0] == own.removeprefix("self.")[0]
        if term != own and kind == own_kind:
            yield 1 if term in scope.unused else 2 if is_alike or kind == "integer" else 3, term
        elif term != own and (is_alike or {kind, own_kind} == {"integer", "number"}):
            yield 3.5 if is_alike else 4.5, term
    if own_kind in ("integer", "number"):
        yield from ((4.5, str(value)) for value in (0, 1))


def _missing_parts(node: ast.expr, scope: Scope) -> Edits:
    """Add what may have been left out: a sign, a power, a transpose, a factor or a term."""
    text, kind, parent = scope.text(node), scope.kind(node), scope.parents[node]
    # A factor may go on any part of a product, so it is tried only on the whole.
    is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult | ast.Div)
    is_index = isinstance(parent, ast.Subscript | ast.Tuple) and kind == "integer"
    is_indexed = isinstance(parent, ast.Subscript) and node is parent.value
    if not is_indexed:
        for wrapper, rarity in _WRAPPERS.get(kind, {}).items():
            yield rarity + is_factor + 1.5 * is_index, wrapper.format(text)
    is_replaceable = isinstance(node, ast.Call) or (kind == "truth" and not is_term(node))
    for term, term_kind in scope.at_hand(scope.terms, node) if is_replaceable else ():
        if term_kind == "vector" and kind == "integer":  # a position within a subset
            yield 2.5, f"{term}[{text}]"
        elif term_kind == kind:
            yield 1.5 if term in scope.unused else 2.5 if kind == "truth" else 3.5, term
            if isinstance(parent, ast.Assign):
                yield 3.5, f"-{term}"
    if kind not in NUMERIC or is_index or is_indexed:
        return
    is_summand = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
    symbols = "+-" if is_factor else "*/" if is_summand else "*+-/"
    is_whole = is_summand or isinstance(parent, ast.stmt)
    for term, term_kind in scope.at_hand(scope.factors, node):
        if term_kind in (kind, "number"):
            rarity = 1 if term.partition("[")[0] in scope.unused else 3
            rarity += (not is_whole) + (kind == "integer") + (term not in scope.terms) / 4
            yield from (
                (rarity + (symbol != "*") / 2, f"{text} {symbol} {term}") for symbol in symbols
            )
