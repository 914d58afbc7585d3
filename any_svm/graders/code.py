"""What a submission defines, and what its names and statements say about it.

This only proposes calls, and lists the parts that must be reached. The runs decide the marks.
"""

import ast
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from svmgrade.checks import SourceLine

_BEST = r"(_(opt|star|hat|best|final|new|cur.*|vec.*|term|dual|primal|svm|val.*|t))?"
NEW = r".*(test|new|quer[yi]|pred|prime|unseen).*|.*_(te|val|valid)|[dlxy]te"
_NO_DATA = r"(?!(class|cluster|group|set|x|y)_[ab](_|$))"
_ALPHAS = r"al(ph|f)a?s?|a|lagr.*|multipliers?|lam(bd?a?|da)s?|dual.*|mus?|betas?"
ALPHA = rf"{_NO_DATA}(.*_)?({_ALPHAS})(_.*)?"
_NO_STEP = r"(?!(d|delta|grad|gradient)_)"
WEIGHTS = rf"{_NO_STEP}(.*_)?(w|weights?|coefs?|theta|omega){_BEST}"
BIAS = rf"{_NO_DATA}{_NO_STEP}(.*_)?(b|bias|intercept|offset|(w|b|beta|theta)_?0|rho){_BEST}"
KERNELS = {
    "linear": r"(kernel_?)?(lin|line[aä]i?re?|lineal)(_?kernel)?|dot(_?(kernel|product))?",
    "rbf": r"(kernel_?)?(rbf|gauss(i[ae]n[aeno]*)?|radial(_basis)?)(_?(kernel|rbf).*)?",
    "poly": r"(kernel_?)?poly(nomial)?(_?kernel.*)?",
    "sigmoid": r"kernel_?(sigmoid|tanh)|(sigmoid|tanh)_?kernel",
    "laplacian": r"kernel_?laplac.*|laplac.*_?kernel",
    "intersection": r"(?=.*kernel).*intersect.*",
}
# In any language, a part of the name and a part of the formula tell these kernels.
_KERNEL_SHAPES = {
    "rbf": (r".*(rbf|gau(ss|ß)|radia).*", r"(?s)^(?!.*(\bpi\b|random|mean|mu\b)).*exp\("),
    "poly": (r".*pol[iy]n.*", r"(@|dot|inner).*\) \*\* \w"),
}
_RETURNS_EXP = r"return (lambda .*: )?(np\.|math\.)?exp\(-.*(norm|dist|\*\* 2)"
_KERNEL_FLAG = r"((use|is|with)_)?(rbf|gauss(ian)?|(non_?)?linear|kernel(i[sz]ed)?)(_kernel)?"
OTHER_METHOD = (
    r"(?!.*svm$).*(perceptron|logistic|log_?reg|regress|knn|bayes|(?<!s)tree|forest|pca|lda|means|mlp"
    r"|neural|ridge|lasso|softmax|boost).*|.*(multi_?(class|svm|svc)|one_?v(ersu)?s|svr|sklearn).*"
    r"|(.*_)?(ov[aor]|log|lr|nn|nb|old|draft|unused|backup)(_.*)?"
)
SHOWS = (
    r".*(plot|visual|draw|show|print|evaluat|accura|score|loss|cost|objective|split|load|read"
    r"|search|cross|valid|tune|scaler|normali[sz]|standardi[sz]|kkt|save|dump|write|demo|compare"
    r"|experiment|report|confusion|error|generat|step$|gradients?$|^(test|main|check)).*"
)
_REPORTS = r".*(prob|plot|acc|multi|error|report|show|print|mis|rate|metric)"
INDICATOR = r"ind(icat.*|_?f.*)?"
PREDICTS = rf"(?!{_REPORTS}).*(predict|classif|infer).*|{INDICATOR}"
# Text that works out scores, and returns their signs. It neither compares labels nor has a hinge.
_GIVES_CLASSES = (
    r"(?s)(?!.*(==|!=|\b1(\.0)? - ))(?=.*(@|(dot|inner|sum)\(|self\.\w+\(|\] \* \w+\[))"
    r".*return [^\n]*(sign\(|[<>]=? 0(\.0)?(?![.\d])|(?<= )-1(\.0)?(\n|$))"
)
_GIVES_B = (
    r"(?!.*(norm|max|sign|==|\b1 - ))(?=.*(@|dot))(np\.(mean|median|average)|.*\] - |.* - \w+\[)"
)
_MODEL = f"{WEIGHTS}|{ALPHA}"
QP = {"qp", "coneqp", "solve_qp", "Problem"}
OPTIMISERS = QP | {"minimize", "fmin_l_bfgs_b", "fmin_slsqp"}
# Text that sets an SVM apart: a test against 1, a hinge, a constraint, or a clipped multiplier.
_MARGIN = (
    r"(?im)^((?!len\(|shape|ndim|size).)*([<>]=? 1(\.0)?(?![.\de])|\b1(\.0)? [<>])"
    r"|(max|maximum|relu|clamp|pos|clip)\(.*\b1(\.0)? [-+]|(hinge|margin|dist|slack)\w* = 1(\.0)? -"
    r"|bounds=|constraints=|qp\(|Problem\(|alph.* = .*(clip|min)\(|\b(h|hi|high) = \(?m[ai]"
)
_GREEK = re.compile("[\u03b1-\u03c9]")  # each letter is read as its name
_ARITHMETIC = {"dot", "matmul", "inner", "sum", "mean", "median", "einsum", "average"}


class Parameter(Struct, frozen=True):
    """A parameter of a function, or a variable that stands for one."""

    name: str
    default: str | None  # the type of its value, if it has one
    is_read: bool = True
    text: str = ""  # its default value, if that is text or the member of an Enum
    keys: tuple["Parameter", ...] = ()  # the entries that the function reads, if it is a dictionary
    holder: str = "dict"  # what makes the dictionary, or the object that has them as attributes
    example: str = ""  # the constant that the submission's own call passes
    is_called: bool = False  # the function calls it
    alias: str = ""  # the variable that the submission's own call passes
    made_by: str = ""  # the function whose result it passes there
    is_off: bool = False  # its default value is False, None or 0
    picks_kernel: bool = False  # the code compares it with the name of a kernel


class Statement(NamedTuple):
    """An assignment, or a `return`, whose target is then "return"."""

    targets: list[str]
    value: ast.expr
    line: SourceLine | None

    @property
    def computes(self) -> bool:
        """Whether it works its value out from other variables."""
        words, nodes = words_in(self.value), ast.walk(self.value)
        has_sum = any(type(n) is ast.BinOp and type(n.right) is not ast.Constant for n in nodes)
        is_start = words & {"zeros", "ones", "random", "coef_", "intercept_"}
        return bool(has_sum or words & _ARITHMETIC) and not is_start


class Function(Struct, eq=False, dict=True):
    """A function, a method of the class `owner` or, with no name, the script code of a file."""

    name: str
    owner: str = ""
    home: int = -1  # the number of the function or class, for `in_worker.run`
    is_static: bool = False
    is_excused: bool = False  # an instructor has listed it in `not_judged`
    is_base: bool = False  # another class inherits from its class
    has_replaced_helper: bool = False  # later lines define a function that it calls once more
    parameters: tuple[Parameter, ...] = ()
    words: tuple[str, ...] = ()  # the global names and the attributes that it uses
    texts: tuple[str, ...] = ()  # its one-word strings
    numbers: tuple[float, ...] = ()
    variables: tuple[Parameter, ...] = ()  # the global variables that it reads
    source: str = ""
    places: tuple[SourceLine | None, ...] = ()  # for each line of `source`

    def __post_init__(self) -> None:
        parts = (self.owner, "" if self.name == "__init__" else self.name)
        self.title = ".".join(filter(None, parts)) or "the script code"
        self.body = _parsed(self.source, is_indented=bool(self.name) and self.source[:1].isspace())
        self.nodes = [node for statement in self.body for node in ast.walk(statement)]
        self.mentions = Counter(map(word_of, self.nodes))
        self.words = self.words if self.name else tuple(self.mentions)
        self.text = ast.unparse(ast.Module(self.body, []))  # in one spelling, without comments
        self.has_margin = re.search(_MARGIN, self.text) is not None
        self.last_lines = [s.line for s in reversed(self.statements) if s.line]
        # It solves if it calls an optimiser, or has a loop that improves w or alpha.
        loops = [node for node in self.nodes if isinstance(node, ast.For | ast.While)]
        self.in_loops = {part for loop in loops for part in ast.walk(loop)}
        in_loops = {part for part in self.in_loops if type(part) is ast.Name}
        changes = [s for s in self.statements if {*s.targets} & words_in(s.value)]
        changes = [s for s in changes if not isinstance(s.value, ast.Subscript)]
        # A step involves a second variable. A counter such as `a += 1` does not.
        steps = [s for s in changes if len(in_loops & {*ast.walk(s.value)}) > 1]
        moves = [s for s in self.statements if s in changes or s.value in self.in_loops]
        self.changes = changes
        self.changed = {name for statement in changes for name in statement.targets}
        self.moved = {name for statement in moves for name in statement.targets}
        self.iterates = bool(steps)
        is_improved = any(is_named(name, _MODEL) for s in steps for name in s.targets)
        self.solves = is_improved or bool(self.mentions.keys() & {*OPTIMISERS, "backward"})
        self.targets = list(dict.fromkeys(n for s in self.statements for n in s.targets if n))
        fixed = [s for s in self.statements if words_in(s.value) <= {"int"}]
        numbers = [s for s in fixed if re.search(r"\d", ast.unparse(s.value))]
        self.constants = [name for statement in numbers for name in statement.targets]
        self.trains_svm = self.solves and self.has_margin
        # The name and the word of each test like `a == "word"` or `a in ("word", ...)`.
        tests = re.findall(r"(\w+)(?:\[0\])? (?:==|!=|in) [(\[]?((?:'\w+',? ?)+)", self.text)
        tests += re.findall(r"(\w+) (?:==|!=|is) [A-Z]\w*\.(\w+)", self.text)  # for an Enum
        self.choices = [(name, word) for name, words in tests for word in re.findall(r"\w+", words)]

    @cached_property
    def statements(self) -> list[Statement]:
        found, nodes = [], (node for node in self.nodes if isinstance(node, ast.stmt))
        for node in sorted(nodes, key=lambda node: node.lineno):
            line = next(iter(self.places[node.lineno - 2 :]), None)
            match node:
                case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value) if value:
                    found.append(Statement(_names_in(target), value, line))
                case ast.AugAssign(target, sign, value):
                    found.append(Statement(_names_in(target), ast.BinOp(target, sign, value), line))
                case ast.Return(value) if value:
                    found.append(Statement(["return"], value, line))
        return found

    @cached_property
    def sets_bias(self) -> bool:
        """Whether it sets a b. A method must also store it or return it. A rho may be a setting."""
        stored = [node.attr for node in self.nodes if isinstance(node, ast.Attribute)]
        returned = [word for s in self.assigning("return") for word in words_in(s.value)]
        given = {p.name for p in self.parameters}
        own = [s for s in self.assigning(BIAS) if ast.unparse(s.value) not in given]
        names = [n for s in own for n in s.targets if s.computes or n != "rho"]
        if not any(is_named(name, _MODEL) for name in self.mentions):  # then w0 is the start of w
            names = [name for name in names if not is_named(name, "w_?0")]
        return any(is_named(n, BIAS) and (not self.owner or n in stored + returned) for n in names)

    @cached_property
    def predicts(self) -> bool:
        """Whether its name says that it predicts, or its lines do, whatever its name."""
        is_other = self.has_margin or self.solves or is_named(self.name, f"|{SHOWS}")
        is_shaped_so = len(self.returns) == 1 and re.match(_GIVES_CLASSES, self.text) is not None
        return is_named(self.name, PREDICTS) or (is_shaped_so and not is_other)

    @property
    def has_gaussian(self) -> bool:
        calls = [n for n in self.nodes if isinstance(n, ast.Call) and word_of(n.func) == "exp"]
        return any(re.search(r"gam|sigma|norm|dist|sq|\*\* 2", ast.unparse(n)) for n in calls)

    @property
    def may_be_gaussian_kernel(self) -> bool:
        """Whether it returns the exp of a distance, and is no density and no other method's."""
        is_short = len(self.statements) < 4 and re.search(_RETURNS_EXP, self.text)
        is_density = self.mentions.keys() & {"pi", "mu", "mean", "random"}
        return bool(is_short and not is_density) and not is_named(self.title, OTHER_METHOD)

    def assigning(self, pattern: str) -> list[Statement]:
        return [s for s in self.statements if any(is_named(name, pattern) for name in s.targets)]

    @cached_property
    def returns(self) -> list[str]:
        """A name, or "", for each part of what it returns."""
        inner = {p for n in self.nodes if isinstance(n, ast.FunctionDef) for p in ast.walk(n)}
        own = [s.value for s in self.assigning("return") if s.value not in inner]
        return _names_in(own[-1]) if own else []

    @cached_property
    def results(self) -> list[str]:
        """The variables in which script code most likely leaves alpha, w, b and a predictor."""
        made = [s for s in self.statements if words_in(s.value) - {"matrix", "np", "zeros"}]
        own = [s for s in made if not words_in(s.value) & {"coef_", "intercept_", "dual_coef_"}]
        # A and B are an optimiser's constraints and bounds. Reading CVXPY's problem solves it.
        names = [name for s in own for name in s.targets if name not in ("A", "B")]
        names.sort(key=lambda name: (is_named(name, "betas?"), -self.mentions[name]))
        patterns = (r"prob(lem)?\d?", f"{ALPHA}|lam", WEIGHTS, BIAS, "indicator")
        found = [name for p in patterns for name in [n for n in names if is_named(n, p)][:1]]
        has_b = any(is_named(name, BIAS) for name in found)
        # Under any other name, b is what a label and a score differ by.
        shaped = [s for s in own if words_in(s.value) & {*found} and s.value not in self.in_loops]
        others = [s.targets[0] for s in shaped if re.match(_GIVES_B, ast.unparse(s.value))]
        others += [name for name in names if is_named(name, "thresh(old)?")]
        found += [] if has_b else [name for name in others if name not in found][:1]
        return [*dict.fromkeys(found)]

    @property
    def is_unwritten(self) -> bool:
        """Whether it only returns placeholders such as None, or always raises an error instead."""
        made = "|".join({"None", *self.targets} - {"return", *(p.name for p in self.parameters)})
        blank = rf"({made}|[\d.]+|\[\]|\.\.\.|np\.zeros.*|len\(\w+\)|\w+\.shape\S*)"
        idle = (
            rf"pass|\.\.\.|print\('.*'\)|raise .*|(return|[\w, ]+ =)( \(?{blank}(, {blank})*\)?)?"
        )
        is_idle = bool(self.body) and all(re.fullmatch(idle, t) for t in self.text.split("\n"))
        before, stop, _ = f"\n{self.text}".partition("\nraise NotImplemented")
        return is_idle or (bool(stop) and "return" not in before)


class Code:
    """All the functions of a submission, and its script code."""

    def __init__(self, functions: list[Function]) -> None:
        methods = {function.source for function in functions if function.owner and function.source}
        functions = [f for f in functions if f.owner or f.source not in methods]  # `SVM.fit = fit`
        self.everything, self.scripts = functions, [f for f in functions if not f.name]
        self.functions = [function for function in functions if function.name]
        self.top_level = [function for function in self.functions if not function.owner]
        self.names = {function.owner or function.name for function in self.functions}
        self.has_other_method = any(is_named(name, OTHER_METHOD) for name in self.names)
        tests = (test for function in functions for test in function.choices)
        self._selectors = {name for name, word in tests if is_named(word, KERNELS["rbf"])}
        nodes = (node for function in functions for node in function.nodes)
        calls = {word_of(node.func): node for node in nodes if isinstance(node, ast.Call)}
        made = (node for f in self.scripts for node in f.nodes if isinstance(node, ast.Assign))
        kept = [s for f in functions for s in f.statements if s.targets != ["return"]]
        # The variables in which the submission's own call keeps what a function returns.
        self.kept_as = {word_of(s.value.func): s.targets for s in kept if type(s.value) is ast.Call}
        # The functions that a loop calls to take one step, as in `w = train(X, y, w)`.
        repeated = [s for f in functions for s in f.changes if s.value in f.in_loops]
        self.steps = {word_of(s.value.func) for s in repeated if type(s.value) is ast.Call}
        self._constants = {n.targets[0].id: n.value for n in made if type(n.targets[0]) is ast.Name}
        for f in self.functions:
            call = calls.get(f.owner if f.name == "__init__" else f.name)
            passed: dict[str | None, ast.expr] = {}
            # In a large submission, a method's name may belong to several classes.
            if call and (not f.owner or f.name == "__init__" or len(self.names) < 9):
                passed = dict(zip((p.name for p in f.parameters), call.args, strict=False))
                passed |= {keyword.arg: keyword.value for keyword in call.keywords}
            f.parameters = tuple(self._explained(f, p, passed.get(p.name)) for p in f.parameters)
            f.variables = tuple(self._explained(f, v, ast.Name(v.name)) for v in f.variables)

    def own_calls(self, name: str) -> list[str]:
        """Return the submission's own calls of a function or class that pass only constants."""
        calls = [n for f in self.everything for n in f.nodes if isinstance(n, ast.Call)]
        texts = (self._as_constant(call) for call in calls if word_of(call.func) == name)
        return list(dict.fromkeys(filter(None, texts)))

    def _as_constant(self, value: ast.expr) -> str:
        """Return the text of an expression, or "" if it reads a variable."""
        own = {node.arg for node in ast.walk(value) if isinstance(node, ast.arg)}
        read = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
        text = ast.unparse(value)
        return text if read <= {*own, *self.names, "np"} and len(text) < 200 else ""

    def methods(self, owner: str) -> list[Function]:
        return [function for function in self.functions if owner and function.owner == owner]

    def kernels(self, kind: str) -> list[Function]:
        """Return the functions, methods and callable classes that are named as such a kernel."""
        pattern = rf"((get|make|compute|create|my)_)?({KERNELS.get(kind)})(_fun.*|_matrix)?"
        methods = [f for f in self.functions if len(f.parameters) > 1 and f.name != "__init__"]
        named = [f for f in self.functions if is_named(f.name, pattern)]
        if kind in _KERNEL_SHAPES:
            name, text = _KERNEL_SHAPES[kind]
            alike = [f for f in self.functions if is_named(f.name, name) and f not in named]
            named += [f for f in alike if re.search(text, f.text) and len(f.statements) < 4]
        return named + [f for f in methods if is_named(f.owner, pattern) and f not in named]

    def reach(self, start: Iterable[Function]) -> list[Function]:
        """Return these functions, and all that they may call."""
        reached = list(start)
        for caller in reached:  # the list grows on the way
            reached += [f for f in self.functions if _may_call(caller, f) and f not in reached]
        return reached

    def called_in(self, lines: str, owners: Iterable[str]) -> list[Function]:
        """Return the functions that some lines may call. Methods are those of these classes."""
        words, classes = set(re.findall(r"(?<!\.)\w+", lines)), set(owners)
        methods = set(re.findall(r"\.(\w+)\(", lines))
        own = [f for f in self.functions if f.name in methods and f.owner in classes | words]
        return self.reach(own + [f for f in self.functions if f.title in words])

    def _explained(self, function: Function, p: Parameter, value: ast.expr | None) -> Parameter:
        """Return a parameter with its keys, and with what the submission's own call passes."""
        keys = dict(re.findall(rf"\b{p.name}(?:\[|\.get\()'(\w+)'(,?)", function.text))
        if not keys and is_named(p.name, r"args|cfg|config|params|opts?|options|settings"):
            keys = dict.fromkeys(re.findall(rf"\b{p.name}\.(\w+)\b(?!\()", function.text), "")
            p = replace(p, holder="types.SimpleNamespace")
        p = replace(p, keys=tuple(Parameter(k, "float" if keys[k] else None) for k in keys))
        p = replace(p, is_called=re.search(rf"(?<![\w.]){p.name}\(", function.text) is not None)
        stored = set(re.findall(rf"(?m)self\.(\w+) = {p.name}$", function.text)) - {p.name}
        is_kernel = (p.name == "k" and p.is_called) or bool({p.name, *stored} & self._selectors)
        is_kernel |= bool(re.search(rf"(?<![\w.]){p.name}\((\w+)(\[.\])?, \1\b", function.text))
        is_kernel |= p.default == "bool" and is_named(p.name, _KERNEL_FLAG)
        p = replace(p, picks_kernel=is_kernel)
        loop = re.search(rf"for (\w+) in range\(([01], )?{p.name}( \+ 1)?\)", function.text)
        if loop and not re.search(rf"[\[,] ?{loop[1]}\b", function.text):  # it is no index
            stored.add("epochs")
        if value is None:
            return replace(p, alias=min(stored, default=""))
        alias = getattr(value, "id", "")
        if isinstance(value, ast.Call) and word_of(value.func) in self.names:
            p = replace(p, made_by=word_of(value.func))
        value = value if alias in self.names else self._constants.get(alias, value)
        alias = min(stored, default=alias)
        if re.fullmatch(r"len\(\w+\)|\w+\.shape\[0\]", ast.unparse(value)):
            alias = "n_samples"
        return replace(p, alias=alias, example=self._as_constant(value))


def _parsed(source: str, *, is_indented: bool) -> list[ast.stmt]:
    """Return the statements of a function or a script. Their line numbers count from 2."""
    with suppress(SyntaxError, ValueError, IndexError), warnings.catch_warnings(action="ignore"):
        body = ast.parse(("if 1:\n" if is_indented else "\n") + source).body
        first = getattr(body[0], "body", body)[0] if is_indented else body[0]
        if not isinstance(first, ast.FunctionDef):
            return body
        return first.body[ast.get_docstring(first) is not None :] or [ast.Pass(lineno=2)]
    return []


def _may_call(caller: Function, other: Function) -> bool:
    is_implicit = other.name.startswith("__") or other.name == "forward"
    if other.owner and other.home != caller.home:
        return other.owner in caller.words and (is_implicit or other.name in caller.words)
    return other.name in caller.words or (other.name == "__call__" and bool(caller.owner))


def word_of(node: ast.AST) -> str:
    """Return the word in `a`, `self.a` or `"a"`, or else ""."""
    match node:
        case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)):
            return word
    return ""


def words_in(node: ast.AST) -> set[str]:
    return set(map(word_of, ast.walk(node))) - {""}


def _names_in(node: ast.expr) -> list[str]:
    return list(map(_name_of, node.elts if isinstance(node, ast.Tuple) else [node])) or [""]


def _name_of(node: ast.expr) -> str:
    """Return the name in `w`, `self.w`, `w[0]`, `w.ravel()` or `float(w)`, or else ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(attr=name) if name not in ("T", "value"):
            return name
        case ast.Subscript(part) | ast.Attribute(part) | ast.UnaryOp(operand=part):
            return _name_of(part)
        case ast.Call(ast.Name("float" | "list") | ast.Attribute(ast.Name("np")), [part]):
            return "" if word_of(node.func) in _ARITHMETIC else _name_of(part)
        case ast.Call(ast.Attribute(part, "ravel" | "flatten" | "reshape" | "copy" | "item")):
            return _name_of(part)
    return ""


@cache
def is_named(name: str, pattern: str) -> bool:
    """Match a whole name, in which `maxIter`, `max_iter` and `_max_iter_` are all the same."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:80]).lower().strip("_")
    plain = _GREEK.sub(lambda found: unicodedata.name(found[0]).split()[-1].lower(), plain)
    return re.fullmatch(pattern, plain) is not None
