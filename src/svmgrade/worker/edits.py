"""Small changes of Python code that make or undo the usual mistakes. Nothing here runs any code.

The audit makes its mutants from `token_changes`. The search for the faulty line tries those and
many more, which `Scope` chooses by the kinds of value that were seen when the code ran.
"""

import ast
import copy
import itertools
import textwrap
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

Kind = Literal["integer", "number", "vector", "matrix", "truth", "text", "other", "unknown"]
NUMPY = "__numpy__"  # the name under which edited code finds NumPy


class Change(NamedTuple):
    """Other text for a node. Lower ranks are tried first: 1 undoes an everyday mistake."""

    rank: float
    text: str
    # What is wrong with the code if this change mends it. It never gives the new text.
    says: str


Changes = Iterator[Change]

_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"},
    **{ast.FloorDiv: "//", ast.Mod: "%", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.And: "and", ast.Or: "or"},
}
_OPERATORS = {symbol: operator for operator, symbol in _SYMBOLS.items()}
# For each operator, those that are often written in its place, and then the rarer ones.
_MIXED_UP = {
    **{"+": ("-", "*"), "-": ("+", ""), "*": ("/", "@ + **"), "/": ("*", "//"), "**": ("*", "")},
    **{"@": ("", "*"), "//": ("", "/"), "%": ("", "//"), "^": ("", "**")},
    **{"&": ("|", ""), "|": ("&", ""), "and": ("or", ""), "or": ("and", "")},
    **{"<": ("<= >", "!= >="), "<=": ("< >=", ">"), ">": (">= <", "!= <="), ">=": ("> <=", "<")},
    **{"==": ("!=", "<= >="), "!=": ("==", "< >")},
}
_OPPOSITES = (
    *("min max", "minimum maximum", "argmin argmax"),
    *("sum mean", "any all", "ones zeros", "std var"),
)
_CONFUSED = (
    *("min minimum argmin", "max maximum argmax", "sum max cumsum", "mean median", "zeros empty"),
    *("zeros_like ones_like", "vstack hstack column_stack", "dot outer multiply", "exp log"),
    *("tanh tan", "sqrt square", "floor ceil round", "eye ones", "sort argsort", "repeat tile"),
    *("append extend", "int float round", "log log1p log2 log10", "triu tril", "list sorted"),
    *("sin cos", "linspace geomspace", "normal uniform"),
)
_TWINS = ("i j", "A B", "low high", "lowest highest")
_REDUCTIONS = ("sum", "mean", "std", "var", "min", "max", "norm", "argmin", "argmax", "any", "all")
_WITH_ROUND_OFF = {
    ast.Eq: "abs({} - {}) < 1e-6",
    ast.Gt: "{} > {} + 1e-6",
    ast.Lt: "{} < {} - 1e-6",
}
_VIEWS = ("asarray", "ravel", "reshape", "squeeze", "transpose")
_NUMERIC = ("integer", "number", "vector", "matrix")
_BLOCKS = (ast.For, ast.While, ast.If)
_FARTHEST_MOVE = 3

_SIGN, _OFF_BY_ONE, _SHAPE = "has the wrong sign", "is off by one", "has the wrong shape"
_FOR_NUMBERS = [
    Change(2, "-{}", _SIGN),
    Change(3, "abs({})", "can be negative, where only its size counts"),
    *(Change(3, f"{{}} ** {power}", "has the wrong power") for power in (2, 0.5)),
    *(Change(3, text, "is off by a factor") for text in ("2 * {}", "{} / 2")),
    Change(3.5, NUMPY + ".maximum(0, {})", "can be negative, and must not be"),
    Change(4, "1 / {}", "is upside down"),
    Change(4, "1 - {}", "is the opposite of what is needed"),
    *(Change(4.5, text, _OFF_BY_ONE) for text in ("{} - 1", "{} + 1")),
]
_FOR_ARRAYS = [
    Change(3, NUMPY + ".array({}, float)", "must be a new array of floats"),
    Change(4, NUMPY + ".ravel({})", _SHAPE),
    Change(4, "{}.sum()", "must be one number"),
]
# What may have been left out around a value of each kind.
_WRAPPERS: dict[str, list[Change]] = {
    "integer": [
        *(Change(2, text, _OFF_BY_ONE) for text in ("{} + 1", "{} - 1")),
        Change(3, "-{}", _SIGN),
        Change(4, "2 * {}", "is off by a factor"),
        Change(4, "float({})", "must be a float"),
    ],
    "number": _FOR_NUMBERS,
    "vector": [
        *_FOR_NUMBERS,
        *_FOR_ARRAYS,
        *(Change(3.5, text, _SHAPE) for text in ("{}[:, None]", "{}[None, :]")),
        *(Change(3.5, text, "is in the wrong order") for text in ("sorted({})", "{}[::-1]")),
        Change(3.5, NUMPY + ".unique({})", "must be sorted, and hold no value twice"),
    ],
    "matrix": [*_FOR_NUMBERS, *_FOR_ARRAYS, Change(2.5, "{}.T", "has rows and columns swapped")],
    "truth": [Change(2, NUMPY + ".logical_not({})", "is true where it should be false")],
}


def token_changes(node: ast.AST, names: Collection[str]) -> Iterator[tuple[ast.AST, str]]:
    """Yield the node with one operator, constant or name changed, and that token as it was.

    `names` are the variables of the function that the node is in.
    """
    yield from _other_operators(node, is_rare=False)
    match node:
        case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert(), operand):
            yield operand, ast.unparse(node)
        case ast.Constant(bool(value)):
            yield ast.Constant(not value), str(value)
        case ast.Constant(int(value) | float(value)):
            yield ast.Constant(0 if value == 1 else value + 1), str(value)
        case ast.Attribute(attr=name):
            yield from ((_with(node, attr=other), name) for other in _others(name, _OPPOSITES))
        case ast.Name(name, ast.Load()):
            stem, separator, last = name.rpartition("_")
            twins = [stem + separator + other for other in _others(last, _TWINS)]
            for other in _others(name, _OPPOSITES) or [twin for twin in twins if twin in names]:
                yield _with(node, id=other), name


def _other_operators(node: ast.AST, *, is_rare: bool) -> Iterator[tuple[ast.AST, str]]:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign | ast.Compare):
        operators = node.ops if isinstance(node, ast.Compare) else [node.op]
        for k, operator in enumerate(operators):
            symbol = _SYMBOLS.get(type(operator), "")
            for other in _MIXED_UP.get(symbol, ("", ""))[is_rare].split():
                new = _OPERATORS[other]()
                yield _with(node, op=new, ops=[*operators[:k], new, *operators[k + 1 :]]), symbol


def _others(name: str, groups: tuple[str, ...]) -> list[str]:
    return [
        one for group in groups if name in group.split() for one in group.split() if one != name
    ]


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def own_expressions(node: ast.stmt) -> list[ast.expr]:
    """Return the expressions of a statement, without those of the blocks below it."""
    tops = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return [part for top in tops for part in ast.walk(top) if isinstance(part, ast.expr)]


def is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def is_variable(node: ast.AST) -> bool:
    """Whether a node is a name, or an attribute of one such as `self.data.y`."""
    return isinstance(node, ast.Name) or (
        isinstance(node, ast.Attribute) and is_variable(node.value)
    )


class Scope:
    """Makes the changes for one function.

    `kinds` describes each of its expressions that has run, and `terms` the variables that it could
    use, such as `b`, `self.b` and `y[i]`. No code reads those in `unused`, so a formula that lacks
    something is likely to lack them.
    """

    def __init__(
        self,
        tree: ast.FunctionDef,
        kinds: Mapping[ast.AST, Kind],
        terms: Mapping[str, Kind],
        unused: Collection[str],
    ) -> None:
        self._tree, self._kinds, self._terms, self._unused = tree, kinds, terms, unused
        nodes = list(ast.walk(tree))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._texts: dict[ast.AST, str] = {}
        # For each variable that the function sets, the first line that does.
        self._born: dict[str, int] = {}
        for node in nodes:
            if isinstance(node, ast.expr) and is_variable(node) and not is_read(node):
                line = node.lineno - isinstance(self._parents[node], ast.comprehension)
                self._born[self._text(node)] = min(line, self._born.get(self._text(node), line))
        for node in nodes:
            if isinstance(node, ast.arg):
                self._born.pop(node.arg, None)
            elif (
                isinstance(node, ast.Attribute) and is_read(node) and self._text(node) in self._born
            ):
                self._born[self._text(node)] = min(node.lineno - 1, self._born[self._text(node)])
        # Pairs of which one is made from the other, such as a value before and after clipping.
        self._versions = [
            {self._text(node.targets[0]), self._text(part)}
            for node in nodes
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)
            for part in filter(is_variable, ast.walk(node.value))
        ]
        self._factors = self._entries(nodes) | dict(terms)

    def of_statement(self, node: ast.stmt) -> Iterator[tuple[ast.stmt, ast.stmt, Change]]:
        """Yield each change of a whole statement, with the first and last statement to replace."""
        if not isinstance(node, _BLOCKS):
            changes = [*self._of_tokens(node), *self._rewritten(node)]
            yield from ((node, node, change) for change in changes)
        if filled := self._filled_attributes(node):
            text = _written([*(ast.parse(f"{name} = []") for name in filled), node], node)
            yield (
                node,
                node,
                Change(1.5, text, f"`{filled[0]}` still holds what an earlier call left"),
            )
        for first, last, statements in self._moves(node):
            text = _written(statements, first)
            rank = 1.5 if any(isinstance(one, ast.For | ast.While) for one in (first, last)) else 2
            yield first, last, Change(rank, text, "the statement stands in the wrong place")

    def of_expression(self, node: ast.expr) -> Changes:
        yield from self._of_tokens(node)
        match node:
            case ast.BinOp():
                yield from self._of_arithmetic(node)
            case ast.BoolOp(values=parts):
                yield from (Change(2, self._part(one), "the test asks too much") for one in parts)
            case ast.Compare(left, [ast.Eq() | ast.Gt() | ast.Lt() as operator], [right]):
                text = _WITH_ROUND_OFF[type(operator)].format(self._part(left), self._part(right))
                yield Change(2.5, text, "the comparison must allow for round-off")
            case ast.Call():
                yield from self._of_call(node)
            case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
                yield from self._of_number(node, value)
            case ast.Attribute(inner, "T"):
                yield Change(1, self._part(inner), f"{self._quoted(node)} must not be transposed")
            case ast.Subscript(whole, index):
                says = f"{self._quoted(node)} takes the wrong entries"
                yield Change(3, self._part(whole), says)
                if self._kind(whole) == "matrix":
                    yield Change(2, f"{self._part(whole)}.T[{self._text(index)}]", says)
            case ast.Tuple(parts) | ast.List(parts):
                yield from self._swaps(node, parts)
            case ast.IfExp(_, first, second):
                yield from self._swaps(node, [first, second])
                yield from (
                    Change(3, self._part(one), "one case is wrong") for one in (first, second)
                )
        if getattr(self._parents[node], "test", None) is node:
            yield Change(1.5, f"not {self._part(node)}", "the test is the wrong way round")
            yield from (Change(2.5, text, "the test is wrong") for text in ("True", "False"))
        if not isinstance(node, ast.Constant):
            yield from self._other_terms(node)
            yield from self._missing_parts(node)

    def _kind(self, node: ast.AST) -> Kind:
        return self._kinds.get(node, "unknown")

    def _text(self, node: ast.AST) -> str:
        if node not in self._texts:
            text = ast.unparse(node)
            is_index = isinstance(node, ast.Tuple) and isinstance(
                self._parents[node], ast.Subscript
            )
            self._texts[node] = text[1:-1] if is_index else text
        return self._texts[node]

    def _part(self, node: ast.expr) -> str:
        """Return an expression's text in a form that can stand inside any other."""
        text = self._text(node)
        return text if isinstance(node, ast.Slice | ast.Starred) else f"({text})"

    def _quoted(self, node: ast.expr) -> str:
        return f"`{text}`" if len(text := self._text(node)) <= 40 else f"`{text[:30]}...`"

    def _at_hand(self, terms: Mapping[str, Kind], node: ast.expr) -> Iterator[tuple[str, Kind]]:
        """Yield those of the terms that have a value by the time that `node` runs."""
        for term, kind in terms.items():
            if self._born.get(term.partition("[")[0], 0) < node.lineno and term != self._text(node):
                yield term, kind

    def _entries(self, nodes: list[ast.AST]) -> dict[str, Kind]:
        """Make terms such as `y[i]` and `(y[i] * y[j])`, which the code may lack altogether."""
        indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
        indices += [node.target for node in nodes if isinstance(node, ast.For)]
        names = dict.fromkeys(self._text(index) for index in indices if is_variable(index))
        found: dict[str, Kind] = {}
        for vector in [term for term, kind in self._terms.items() if kind == "vector"]:
            for name in names if "[" not in vector else ():
                is_many = self._terms.get(name) in ("vector", "truth")
                found[f"{vector}[{name}]"] = "vector" if is_many else "number"
            entries = (f"{vector}[{name}]" for name in names)
            numbers = [entry for entry in entries if self._terms.get(entry) == "number"]
            found |= {f"({a} * {b})": "number" for a, b in itertools.pairwise(numbers)}
        return found

    def _of_tokens(self, node: ast.AST) -> Changes:
        usual, rare = token_changes(node, self._terms), _other_operators(node, is_rare=True)
        for rank, changes in ((1.25, usual), (2.5, rare)):
            for changed, token in changes:
                says = f"`{token}` is wrong" if token not in _OPERATORS else f"a `{token}` is wrong"
                if isinstance(node, ast.UnaryOp):
                    says = f"{self._quoted(node)} is the opposite of what is needed"
                yield Change(rank, ast.unparse(changed), says)

    def _of_arithmetic(self, node: ast.BinOp) -> Changes:
        part, symbol = self._part, _SYMBOLS.get(type(node.op))
        left, right = part(node.left), part(node.right)
        if symbol in ("-", "/", "@", "**"):
            yield Change(1, f"{right} {symbol} {left}", f"the sides of a `{symbol}` are swapped")
        if symbol in ("*", "@") and self._kind(node.left) == self._kind(node.right) == "vector":
            yield Change(2, f"{NUMPY}.outer({left}, {right})", "the product has the wrong shape")
        yield Change(2, left, f"{self._quoted(node.right)} does not belong there")
        yield Change(2, right, f"{self._quoted(node.left)} does not belong there")
        texts = []
        match node.left:
            case ast.BinOp(a, inner, b):
                texts.append(f"{part(a)} {_SYMBOLS.get(type(inner))} ({part(b)} {symbol} {right})")
                texts.append(f"({part(a)} {symbol} {right}) {_SYMBOLS.get(type(inner))} {part(b)}")
            case ast.Call(args=[*_, last]):
                texts.append(self._replaced(node.left, {last: f"{part(last)} {symbol} {right}"}))
        match node.right:
            case ast.BinOp(a, inner, b):
                texts.append(f"({left} {symbol} {part(a)}) {_SYMBOLS.get(type(inner))} {part(b)}")
            case ast.Call(args=[*_, last]):
                texts.append(self._replaced(node.right, {last: f"{left} {symbol} {part(last)}"}))
        yield from (Change(2.25, text, "the brackets are in the wrong place") for text in texts)

    def _of_call(self, node: ast.Call) -> Changes:
        owner, dot, name = self._text(node.func).rpartition(".")
        for other in _others(name, _CONFUSED):
            text = self._replaced(node, {node.func: owner + dot + other})
            yield Change(2, text, f"`{name}` is the wrong function")
        yield from self._swaps(node, node.args)
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        for inner in [*node.args[:2], *receiver]:
            if self._kind(inner) in _NUMERIC:
                yield Change(2, self._part(inner), f"the call of `{name}` does not belong there")
        if node.args and isinstance(last := node.args[-1], ast.BinOp):
            left, right = self._part(last.left), self._part(last.right)
            symbol, says = _SYMBOLS.get(type(last.op)), "the brackets are in the wrong place"
            yield Change(2.25, f"{self._replaced(node, {last: left})} {symbol} {right}", says)
            yield Change(2.25, f"{left} {symbol} {self._replaced(node, {last: right})}", says)

        def call(rank: float, arguments: list[str], says: str) -> Change:
            return Change(rank, f"{self._part(node.func)}({', '.join(arguments)})", says)

        given, options = list(map(self._part, node.args)), list(map(self._text, node.keywords))
        for option in options:
            others = [one for one in options if one != option]
            yield call(2.5, given + others, f"`{option}` does not belong in the call")
        if name == "range" and len(given) == 2:
            yield call(2, given[1:], "the range starts at the wrong place")
        for extra in ("axis=0", "axis=1", "keepdims=True") if name in _REDUCTIONS else ():
            yield call(2.5, [*given, *options, extra], f"`{name}` runs over the wrong axes")
        for term in [term for term, _ in self._at_hand(self._terms, node) if term in self._unused]:
            says, keyword = f"`{term}` is not passed on", term.rpartition(".")[2]
            yield call(1.5, [*given, *options, f"{keyword}={term}"], says)
            yield call(2, [*given, term, *options], says)

    def _of_number(self, node: ast.expr, value: float) -> Changes:
        says = f"the number {value} is wrong"
        usual = [-value, value - 1, value + 1, 0, 1, 2, -1]
        rare = [value / 2, value * 2, float(value), abs(value) ** 0.5, 1e-12, 1e-8]
        if isinstance(value, float) and abs(value) < 0.5:
            usual, rare = [0, 1e-12], [1e-8, 1e-5, -1e-8]
        yield from (Change(2, str(type(value)(other)), says) for other in usual if other != value)
        yield from (Change(3, str(other), says) for other in rare)
        for term, kind in self._at_hand(self._terms, node):
            if kind in ("number", "integer") or (kind == "vector" and value == 1):
                rank = 1 if term in self._unused else 2.5 if isinstance(value, float) else 3.5
                yield Change(rank, term, f"the number {value} stands where a variable belongs")

    def _swaps(self, node: ast.expr, parts: list[ast.expr]) -> Changes:
        for a, b in itertools.combinations(parts[:8], 2):
            text = self._replaced(node, {a: self._part(b), b: self._part(a)})
            says = f"{self._quoted(a)} and {self._quoted(b)} are swapped"
            yield Change(1.5 if self._kind(a) == self._kind(b) else 3.5, text, says)

    def _other_terms(self, node: ast.expr) -> Changes:
        """Put a variable in the place of a value. Names that begin alike are mixed up most."""
        own, says = self._kind(node), f"{self._quoted(node)} is not the value that belongs there"
        is_term = is_variable(node) or isinstance(node, ast.Subscript)
        initial = self._text(node).partition("[")[0].rpartition(".")[2][:1]
        for term, kind in self._at_hand(self._terms if is_variable(node) else self._factors, node):
            is_alike = is_term and term.partition("[")[0].rpartition(".")[2][:1] == initial
            if kind == own:
                rank = (
                    2 if is_alike or (is_term and kind == "integer") else 2.5 if is_term else 3.25
                )
                rank += term not in self._terms
                is_likely = term in self._unused or {term, self._text(node)} in self._versions
                yield Change(1.5 if is_likely else rank, term, says)
            elif own in _NUMERIC and (is_alike or {kind, own} == {"integer", "number"}) and is_term:
                yield Change(3.5 if is_alike else 4.5, term, says)
            if kind == "vector" and own in ("integer", "vector") and "[" not in term:
                is_result = isinstance(self._parents[node], ast.stmt)
                says_position = f"{self._quoted(node)} is a position, and not what stands there"
                yield Change(3 if is_result else 4.5, f"{term}[{self._text(node)}]", says_position)
        if is_term and own in ("integer", "number"):
            yield from (Change(4.5, text, says) for text in "01")

    def _missing_parts(self, node: ast.expr) -> Changes:
        """Add what may have been left out: a sign, a power, a copy, a limit, a factor or a term."""
        text, kind, parent = self._part(node), self._kind(node), self._parents[node]
        if getattr(parent, "value", None) is node and not isinstance(
            parent, ast.stmt | ast.keyword
        ):
            return  # it is indexed, or an attribute is taken from it
        # A factor may go on any part of a product, so it is tried only on the whole.
        is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult | ast.Div)
        is_summand = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        is_index = isinstance(parent, ast.Subscript) or (
            isinstance(parent, ast.Tuple) and isinstance(self._parents[parent], ast.Subscript)
        )
        quoted, is_whole = self._quoted(node), isinstance(parent, ast.stmt)
        for rank, wrapper, says in _WRAPPERS.get(kind, ()):
            yield Change(
                rank + is_factor + 1.5 * is_index, wrapper.format(text), f"{quoted} {says}"
            )
        if kind in ("vector", "matrix") and isinstance(parent, ast.Assign) and _may_share(node):
            yield Change(1.5, f"{text}.copy()", f"{quoted} gets a second name, and is not copied")
        if kind not in _NUMERIC or is_index:
            return
        for term, term_kind in self._at_hand(self._factors, node):
            if term_kind not in (kind, "number") and (term_kind != "integer" or "[" in term):
                continue
            rank = 1 if term.partition("[")[0] in self._unused else 3
            rank += (not is_whole and not is_summand) + (
                kind == "integer" or term_kind == "integer"
            )
            rank += (term not in self._terms) / 4
            for symbol in "+-" if is_factor else "*/" if is_summand else "*+-/":
                says = f"{quoted} lacks a {'term' if symbol in '+-' else 'factor'}"
                yield Change(rank + (symbol != "*") / 2, f"{text} {symbol} {term}", says)
            for limit in ("minimum", "maximum") if is_whole and term in self._terms else ():
                says = "the result is not kept within its limits"
                yield Change(rank + 0.5, f"{NUMPY}.{limit}({text}, {term})", says)

    def _filled_attributes(self, node: ast.stmt) -> list[str]:
        """Return the lists in an object that a statement adds to, and its method never empties."""
        lists = [
            self._text(part.value)
            for part in (ast.walk(node) if node in self._tree.body else ())
            if isinstance(part, ast.Attribute) and part.attr in ("append", "extend")
            if isinstance(part.value, ast.Attribute)
        ]
        return [name for name in dict.fromkeys(lists) if name not in self._born]

    def _rewritten(self, node: ast.stmt) -> Changes:
        text = self._text
        match node:
            case ast.AugAssign(target, operator, value):
                name, symbol = text(target), _SYMBOLS.get(type(operator))
                yield Change(1.5, f"{name} = {text(value)}", f"`{name}` must be set, not updated")
                says = f"`{symbol}=` changes an array that has another name too"
                yield Change(2, f"{name} = {name} {symbol} {self._part(value)}", says)
            case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
                says = f"`{text(target)}` is overwritten, and not updated"
                yield Change(2, f"{text(target)} += {text(value)}", says)
                yield Change(3, f"{text(target)} -= {text(value)}", says)
            case ast.Expr(ast.Call(args=[first, *_]) as value) if "Error(" not in text(value):
                yield Change(2, f"{text(first)} = {text(value)}", "the result is thrown away")
            case ast.Expr(ast.Call()):
                yield Change(1, f"raise {text(node)}", "the error is never raised")
            case ast.Break() | ast.Continue() | ast.Return():
                says = "the loop is left at the wrong time"
                yield from (Change(2.5, word, says) for word in ("break", "continue"))
        if isinstance(node, ast.Expr) and node is self._tree.body[-1]:
            yield Change(2, f"return {text(node)}", "the result is not returned")
        for part in own_expressions(node):
            if isinstance(part, ast.Subscript) and not is_read(part) and is_variable(part.value):
                name = text(part.value)
                says = f"`{name}` is changed in place, and not as a copy"
                yield Change(3.5, f"{name} = {name}.copy(); {text(node)}", says)
        if "min" in text(node) and "max" in text(node):
            swapped = "min".join(part.replace("min", "max") for part in text(node).split("max"))
            yield Change(1.5, swapped, "`min` and `max` are swapped")
        yield Change(2.5, "pass", "the statement does not belong there")

    def _moves(self, node: ast.stmt) -> Iterator[tuple[ast.stmt, ast.stmt, list[ast.AST]]]:
        """Move a statement. Yield the first and last statement to replace, and what with."""
        parent = self._parents[node]
        block = next(v for _, v in ast.iter_fields(parent) if isinstance(v, list) and node in v)
        k = block.index(node)
        for distance in range(1, _FARTHEST_MOVE + 1):
            if len(below := block[k + 1 : k + 1 + distance]) == distance:
                yield node, below[-1], [*below, node]
                if isinstance(after := below[-1], _BLOCKS):
                    yield node, after, [*below[:-1], _with(after, body=[node, *after.body])]
            if distance <= k:
                yield block[k - distance], node, [node, *block[k - distance : k]]
        if k and isinstance(before := block[k - 1], _BLOCKS):
            yield before, node, [_with(before, body=[*before.body, node])]
            if isinstance(inner := before.body[-1], _BLOCKS):
                deeper = _with(inner, body=[*inner.body, node])
                yield before, node, [_with(before, body=[*before.body[:-1], deeper])]
        if isinstance(node, ast.For) and isinstance(parent, ast.For) and parent.body == [node]:
            yield parent, parent, [_with(node, body=[_with(parent, body=node.body)])]
        if isinstance(parent, _BLOCKS) and block is parent.body:
            rest = _with(parent, body=[one for one in block if one is not node] or [ast.Pass()])
            yield parent, parent, [rest, node]
            yield parent, parent, [node, rest]

    def _replaced(self, node: ast.AST, parts: Mapping[ast.AST, str]) -> str:
        """Return a node's text, with other text for some of its parts."""

        def rebuilt(value: object) -> object:
            if isinstance(value, list):
                return list(map(rebuilt, value))
            if not isinstance(value, ast.AST):
                return value
            if value in parts:
                return ast.Name(parts[value])
            return _with(value, **{name: rebuilt(one) for name, one in ast.iter_fields(value)})

        changed = rebuilt(node)
        assert isinstance(changed, ast.AST)
        return ast.unparse(changed)


def _may_share(node: ast.expr) -> bool:
    """Whether an array can share its numbers with another, as a slice or `np.asarray` does."""
    is_view = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_VIEWS)
    return is_view or is_variable(node) or isinstance(node, ast.Subscript)


def _written(statements: list[ast.AST], like: ast.stmt) -> str:
    text = "\n".join(map(ast.unparse, statements))
    return textwrap.indent(text, " " * like.col_offset).lstrip()
