"""The ways in which other assignments state our tasks. `svmgrade init --from` tries each one.

The search runs in a worker beside the instructor's solution, so this file imports only NumPy.
It only proposes: a person reads each adapter, and the checks then grade the solution through it.
"""

import functools
import inspect
import itertools
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Form:
    """One way to call a function, and to turn what it returns into our task's answer.

    Each of `arguments` has the pattern of a parameter's usual names, and the values to try.
    In `results`, $0 and $1 stand for parts of what the function returns, or for attributes.
    """

    arguments: tuple[tuple[str, tuple[str, ...]], ...]
    results: tuple[str, ...] = ("$0",)
    around: str = "CALL"
    setup: str = ""
    takes_points_singly: bool = False


def given(names: str, *values: str) -> tuple[str, tuple[str, ...]]:
    return names, values


# Whether points are rows or columns, and whether labels and weights are flat, columns or rows.
FLAT, COLUMN, ROW = "", "[:, None]", "[None]"
LAYOUTS = [
    {"T": "", "y": FLAT, "w": FLAT},
    {"T": "", "y": COLUMN, "w": COLUMN},
    {"T": "", "y": FLAT, "w": COLUMN},
    {"T": "", "y": COLUMN, "w": FLAT},
    {"T": ".T", "y": FLAT, "w": FLAT},
    {"T": ".T", "y": ROW, "w": COLUMN},
    {"T": ".T", "y": COLUMN, "w": COLUMN},
]
POINTS = r"(train_?)?x.{0,6}|data.*|feature.*|points|inputs?|samples"
LABELS = r"(train_?)?y.{0,6}|.*labels?|targets?"
WEIGHTS = r"(current_)?(w|theta|beta|weights?|coefs?)_?"
BIAS = r"(current_)?(b|bias|intercept|offset|(w|theta|beta)_?0)"
STRENGTH = r"c|l|lam.*|lmb.*|reg.*"
MULTIPLIERS = r"alphas?|a|lam|lambdas|multipliers"
DATA = f"{POINTS}|{LABELS}|{WEIGHTS}|{MULTIPLIERS}"
WORD, SPARE = "WORD", "SPARE"  # a string in the function's code, and a value that it ignores

X, Y = given(POINTS, "X{T}"), given(LABELS, "y{y}", "((y + 1) / 2){y}")
W, B, C = given(WEIGHTS, "w{w}"), given(BIAS, "b", "-b"), given(STRENGTH, "C")
K, ALPHA = given(r"k|gram.*|kernel_?mat.*", "K"), given(MULTIPLIERS, "alpha{y}")
KERNEL = given(r"ker.*|k_?f.*", WORD, "FUNCTION", "lambda a, b: a @ b.T")
# An objective may have lambda for C, and a mean for the sum. It is then a multiple of ours.
ANY_STRENGTH = given(
    STRENGTH, "C", "C * len(y)", "1 / C", "1 / (C * len(y))", "0.5 / C", "0.5 / (C * len(y))",
    "2 * C", "2 * C * len(y)",
)  # fmt: skip
SCALES = ("", "C * ", "C * len(y) * ", "0.5 * ", "len(y) * ")
WITH_ONES = "X, w = np.c_[X, np.ones(len(y))], np.append(w, b)"
ONES_FIRST = "X, w = np.c_[np.ones(len(y)), X], np.append(b, w)"
ONLY_ONES = "X = np.c_[X, np.ones(len(y))]"
FROM_K = "X = points_of(K)"
HELPERS = {
    "points_of": '''def points_of(K):
    """Return points whose inner products are K."""
    values, vectors = np.linalg.eigh(K)
    kept = values >= 1e-12 * values.max()
    return vectors[:, kept] * np.sqrt(values[kept])'''
}


def scaled(*results: str) -> tuple[str, ...]:
    return tuple(result.replace("$", f"{scale}$") for result in results for scale in SCALES)


def kernel(*settings: tuple[str, tuple[str, ...]], setup: str = "") -> list[Form]:
    """A kernel takes two sets, one set or two points. It may be made by a call, or be named."""
    sets = given(f"{POINTS}|a", "A{T}"), given(POINTS + r"|[yz].{0,6}|b", "B{T}")
    pair = given(sets[0][0], "a{w}"), given(sets[1][0], "b{w}")
    each, table = "[[{} for b in B] for a in A]", ("$0", "np.reshape($0, (len(A), len(B)))")
    forms = [
        Form((*sets, *settings)),
        Form((*pair, *settings), table, each.format("CALL"), takes_points_singly=True),
        Form((pair[0], sets[1], *settings), table, "[CALL for a in A]"),
        Form((given(POINTS, "np.vstack([A, B]){T}"), *settings), ("$0[: len(A), len(A) :]",)),
        Form(settings, around="CALL(A{T}, B{T})"),
        Form(settings, table, each.format("CALL(a, b)"), takes_points_singly=True),
    ]
    name = given(r"k|kind|ker(n|nel)?|.*type|.*name|method", WORD)
    named = [replace(form, arguments=(name, *form.arguments)) for form in forms]
    return [replace(form, setup=setup) for form in forms + named]


def of_gram_matrix(*others: tuple[str, tuple[str, ...]], results: tuple[str, ...]) -> list[Form]:
    """A function of the dual takes K, or points with the linear kernel."""
    return [
        Form((K, *others), results),
        Form((X, *others), results, setup=FROM_K),
        Form((X, *others, KERNEL), results, setup=FROM_K),
    ]


DEGREE, GAMMA = given(r"d|p|q|deg.*|power|order", "degree"), given(r"gamma|scale|a|alpha", "gamma")
CONSTANT = given(r"b|c|r|c0|coef.*|offset|const.*|bias", "coef0")
WIDTH = given(
    r"gamma|alpha|beta|theta|sig.*|.*width|h|tau|var.*",
    *("gamma", "(2 * gamma) ** -0.5", "gamma**-0.5", "1 / (2 * gamma)", "1 / gamma", "2 * gamma"),
)
ONE_MORE = "A, B = np.c_[gamma * A, np.full(len(A), {})], np.c_[B, np.ones(len(B))]"
EACH_POINT = "[CALL for x, label in zip(X, y)]"
ONE_POINT = given(POINTS, "x{w}"), given(LABELS, "label")
HINGE_ONLY = ("w @ w / 2 + C * np.sum($0)", "w @ w / 2 + C * len(y) * $0")
CLASSES = X, given(LABELS, "labels"), given(WEIGHTS, "W", "W.T"), given(STRENGTH, "lam", "lam / 2")
TOL = given(r"tol.*|eps.*", "tol")
PLANE = ("np.ravel($0), $1", "np.ravel($0), -$1", "np.ravel($0)[:-1], np.ravel($0)[-1]")

FORMS: dict[str, list[Form]] = {
    "linear_kernel": kernel(),
    "polynomial_kernel": [
        *kernel(DEGREE, GAMMA, CONSTANT),
        *kernel(DEGREE, CONSTANT, setup="A = gamma * A"),
        *kernel(DEGREE, setup=ONE_MORE.format("coef0 - 1")),
        *kernel(DEGREE, setup=ONE_MORE.format("coef0")),
    ],
    "rbf_kernel": [*kernel(WIDTH), *kernel(setup="A, B = A * gamma**0.5, B * gamma**0.5")],
    "sigmoid_kernel": kernel(GAMMA, CONSTANT),
    "cosine_kernel": kernel(),
    "functional_margins": [Form((X, Y, W, B))],
    "geometric_margins": [Form((X, Y, W, B))],
    "primal_objective": [
        Form((X, Y, W, B, ANY_STRENGTH), scaled("$0")),
        Form((X, Y, W, ANY_STRENGTH), scaled("$0 - b**2 / 2", "$0"), setup=WITH_ONES),
        Form((X, Y, W, ANY_STRENGTH), scaled("$0"), setup=ONES_FIRST),
        Form((X, Y, W, B), HINGE_ONLY),
        Form((X, Y, given(WEIGHTS, "np.append(w, b){w}")), HINGE_ONLY, setup=ONLY_ONES),
        Form((*ONE_POINT, W, B), HINGE_ONLY, EACH_POINT),
        Form((given(r"z|f|scores?|.*pred.*", "(X @ w + b){y}"), Y), HINGE_ONLY),
    ],
    "hinge_subgradient": [
        Form((X, Y, W, B, ANY_STRENGTH), scaled("$0, $1", "$0, -$1")),
        Form((X, Y, W, ANY_STRENGTH), scaled("$0[:-1], $0[-1] - b"), setup=WITH_ONES),
        Form((X, Y, W, ANY_STRENGTH), scaled("$0[:-1], $0[-1]"), setup=WITH_ONES),
        Form((X, Y, W, ANY_STRENGTH), scaled("$0[1:], $0[0]"), setup=ONES_FIRST),
        Form((X, Y, W, B), scaled("w + np.ravel($0), $1")),
        Form(
            (X, Y, W, ANY_STRENGTH, given(r"i|n|idx|index", "i")),
            scaled("$0[:-1], $0[-1] - b"),
            "np.mean([CALL for i in range(len(y))], axis=0)",
            WITH_ONES,
        ),
    ],
    "multiclass_hinge_loss": [Form(CLASSES)],
    "multiclass_hinge_gradient": [Form(CLASSES, ("$0", "$0.T"))],
    "primal_weights": [Form((X, Y, ALPHA))],
    "dual_objective": of_gram_matrix(Y, ALPHA, results=("$0", "-$0")),
    "compute_bias": [
        *of_gram_matrix(Y, ALPHA, C, results=("$0", "-$0")),
        Form((X, Y, ALPHA, C, given(WEIGHTS, "(X.T @ (alpha * y)){w}")), setup=FROM_K),
    ],
    "build_qp": of_gram_matrix(Y, C, results=("$0",)),
    "pair_bounds": [
        Form(
            (
                *(given(rf"(alpha|a)_?[{n}].*", f"alpha_{n[0]}") for n in ("i1", "j2")),
                *(given(rf"y_?[{n}]", f"y_{n[0]}") for n in ("i1", "j2")),
                C,
            )
        )
    ],
    "solve_qp": of_gram_matrix(Y, C, results=("np.ravel($0)",)),
    "simplified_smo": of_gram_matrix(Y, C, TOL, given(".*passes", "max_passes"), results=PLANE[:2]),
    "solve_smo": of_gram_matrix(Y, C, TOL, results=PLANE[:2]),
    "solve_primal_qp": [Form((X, Y, ANY_STRENGTH), PLANE)],
}  # fmt: skip
# Solvers give the same answers, so a pattern in their code tells which task each one is.
SOLVERS = {
    "solve_qp": r".*(qp|cvx|solvers|minimize)",
    "simplified_smo": r".*passes",
    "solve_smo": r"(?!.*(qp|cvx|solvers|minimize|passes))",
    "solve_primal_qp": "",
}

# For the outline of any other function: a value for a parameter with a usual name.
USUAL_ARGUMENTS = {
    r".*vector|point": "rng.normal(size=3){w}",
    r"label": "rng.choice([-1.0, 1.0])",
    rf"(test_?|val_?)?({POINTS})": "rng.normal(size=(8, 3)){T}",
    LABELS: "rng.choice([-1.0, 1.0], 8){y}",
    WEIGHTS: "rng.normal(size=3){w}",
    BIAS: "rng.normal()",
    MULTIPLIERS: "rng.uniform(0, 1, 8){y}",
    rf"{STRENGTH}|gamma|sigma|eta|lr|learning_rate": "rng.uniform(0.1, 2)",
}


def problems(parameters: list[str]) -> list[dict[str, Any]]:
    """Make three sets of arguments for one of our tasks. No two sizes in them are equal."""
    rng, found = np.random.default_rng(0), []
    for n, d, strength in ((9, 2, 0.7), (11, 4, 1.9), (10, 5, 3.1)):
        points, y = rng.normal(size=(n, d)), np.resize([1.0, -1.0, -1.0, 1.0, 1.0], n)
        gram = np.exp(-np.square(points[:, None] - points).sum(axis=2) / d)
        values = {"A": points, "B": rng.normal(size=(7, d)), "X": points, "y": y, "K": gram}
        values |= {
            "w": rng.normal(size=d),
            "W": rng.normal(size=(d, 3)),
            "labels": np.arange(n) % 3,
        }
        numbers = dict(zip(("b", "gamma", "coef0", "lam"), rng.uniform(0.3, 0.9, 4), strict=True))
        numbers |= {"C": strength, "degree": 2 + n % 2, "alpha_i": 0.2, "alpha_j": 0.6}
        numbers |= {"y_i": 1.0, "y_j": (-1.0) ** n, "tol": 1e-4, "max_passes": 20, "seed": 0}
        values["alpha"] = _optimum(gram, y, strength)
        found.append({name: (values | numbers)[name] for name in parameters})
    return found


def _optimum(gram: np.ndarray, y: np.ndarray, strength: float) -> np.ndarray:
    """Solve a tiny dual, by the best move of each pair of multipliers in turn."""
    signed, low, high = np.zeros(len(y)), np.minimum(0, strength * y), np.maximum(0, strength * y)
    for i, j in list(itertools.combinations(range(len(y)), 2)) * 100:
        slope = y[i] - y[j] - (gram[i] - gram[j]) @ signed
        step = min(slope / (2 - 2 * gram[i, j]), high[i] - signed[i], signed[j] - low[j])
        step = max(step, low[i] - signed[i], signed[j] - high[j])
        signed[[i, j]] += step, -step
    return np.asarray(signed * y)


# The search.

_SECONDS = 0.6  # of CPU time, for one function and one task. A solver gets three times as much


@dataclass(frozen=True)
class Callee:
    """A function of the solution, or a method with the parameters of its class before its own."""

    name: str
    function: Any
    parameters: tuple[inspect.Parameter, ...]
    for_class: int = 0  # how many of the parameters are the constructor's
    attributes: int = 0  # how many, at the end, are attributes that the method reads
    is_static: bool = False

    def lines(self, values: list[str | None], around: str = "CALL") -> tuple[list[str], str]:
        """Return the statements and the expression that call it. None leaves out a parameter."""
        owner, _, method = self.name.rpartition(".")
        end = len(values) - self.attributes
        own = self._arguments(values, slice(self.for_class, end))
        if not owner or self.is_static:
            return [], around.replace("CALL", f"student.{self.name}({own})")
        made = f"model = student.{owner}({self._arguments(values, slice(self.for_class))})"
        pairs = zip(self.parameters[end:], values[end:], strict=True)
        state = [f"model.{attribute.name} = {value}" for attribute, value in pairs if value]
        return [made, *state], around.replace("CALL", f"model.{method}({own})")

    def _arguments(self, values: list[str | None], part: slice) -> str:
        written, has_gap = [], False
        for parameter, value in zip(self.parameters[part], values[part], strict=True):
            has_gap |= value is None or parameter.kind is parameter.KEYWORD_ONLY
            written += [] if value is None else [f"{parameter.name}={value}" if has_gap else value]
        return ", ".join(written)


def _callees(modules: list[Any]) -> dict[str, Callee]:
    def parameters(function: Any) -> tuple[inspect.Parameter, ...]:
        listed = inspect.signature(function).parameters.values()
        return tuple(p for p in listed if p.name != "self" and "VAR" not in p.kind.name)

    found, own_modules = {}, {module.module.__name__ for module in modules}
    for module in modules:
        for name, value in list(module.names.items()):
            if getattr(value, "__module__", "") != module.module.__name__ or name[0] == "_":
                continue
            if inspect.isfunction(value):
                found[name] = Callee(name, value, parameters(value))
            elif inspect.isclass(value):
                first = parameters(value.__init__) if inspect.isfunction(value.__init__) else ()
                for method, function in inspect.getmembers(value, inspect.isfunction):
                    is_own = function.__module__ in own_modules  # and not a library's
                    if is_own and isinstance(inspect.getattr_static(value, method), staticmethod):
                        full = f"{name}.{method}"
                        found[full] = Callee(full, function, parameters(function), is_static=True)
                    elif is_own and (method[0] != "_" or method == "__call__"):
                        own, full = first + parameters(function), f"{name}.{method}"
                        state = _attributes_read(function, own)
                        found[full] = Callee(full, function, own + state, len(first), len(state))
    return found


def _attributes_read(method: Any, parameters: Any) -> tuple[inspect.Parameter, ...]:
    """Return the data that a method may take from its object, as optional parameters."""
    return tuple(
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in method.__code__.co_names
        if _is_named(name, f"{DATA}|{BIAS}") and all(name != p.name for p in parameters)
    )


def names(modules: list[Any]) -> list[str]:
    """Return the solution's functions and methods."""
    return list(_callees(modules))


def outline(modules: list[Any], name: str, layout: int) -> list[str]:
    """Return the body of a comparison. `...` stands for an argument that a person must make."""
    callee, lines = _callees(modules)[name], []
    needed = [p.name if p.default is p.empty else None for p in callee.parameters]
    for parameter in filter(None, needed):
        usual = (v for pattern, v in USUAL_ARGUMENTS.items() if _is_named(parameter, pattern))
        lines.append(f"{parameter} = {next(usual, '...').format(**LAYOUTS[layout])}")
    made, call = callee.lines(needed)
    return [*lines, *made, f"return {call}"]


def search(
    modules: list[Any], name: str, task: str, examples: list[dict[str, Any]], answers: list[Any]
) -> list[list[str]]:
    """For each layout, return the body of an adapter that gives these answers, or no lines."""
    callees = _callees(modules)
    callee = callees[name]
    if not re.match(SOLVERS.get(task, ""), _source_around(callee), re.DOTALL):
        return []
    words = re.findall(r"""["']([A-Za-z][\w-]{0,20})["']""", _source_around(callee))
    others = [f"student.{other}" for other in callees if re.search("linear", other, re.IGNORECASE)]
    choices = {WORD: [f'"{word}"' for word in dict.fromkeys(words)], "FUNCTION": others}
    # Matching numbers cannot tell a kernel for two points from one for two sets. Its names can.
    is_for_sets = any(re.fullmatch(r"[A-Z]\w?|X.*", p.name) for p in callee.parameters)
    end = time.process_time() + _SECONDS * (3 if task in SOLVERS else 1)
    for form in sorted(FORMS[task], key=lambda form: form.takes_points_singly == is_for_sets):
        trial = _Trial(callee, form, examples, answers, task in SOLVERS, end)
        if any(found := [trial.first_match(layout, choices) for layout in LAYOUTS]):
            return found
    return []


def _source_around(callee: Callee) -> str:
    code = inspect.unwrap(callee.function).__code__
    lines = inspect.linecache.getlines(code.co_filename)  # type: ignore[attr-defined]
    return "".join(
        lines if "." in callee.name else inspect.getblock(lines[code.co_firstlineno - 1 :])
    )


@functools.cache
def _compiled(expression: str) -> Any:
    return compile(expression, "<result>", "eval")


def _is_named(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, name, re.IGNORECASE) is not None


@dataclass
class _Trial:
    """Tries one form of a task on one function."""

    callee: Callee
    form: Form
    examples: list[dict[str, Any]]
    answers: list[Any]
    is_solver: bool
    end: float  # the CPU time at which to give up

    def __post_init__(self) -> None:
        self.tolerance = 5e-3 if self.is_solver else 1e-7
        self._tried: dict[str, list[str]] = {}  # layouts often differ in nothing that a form uses

    def first_match(self, layout: dict[str, str], choices: dict[str, list[str]]) -> list[str]:
        """Return the first body that fits, unless the same values also fit in another order.

        A solution may treat two arguments alike, as in y * alpha, where other right code does not.
        Only a kernel's two points can always change places.
        """
        calls = self._calls(choices)
        for values in calls:
            if time.process_time() > self.end:
                break
            if body := self._body(values, layout):
                reordered = (other for other in calls if Counter(other) == Counter(values))
                bodies = (self._body(other, layout) for other in reordered if other != values)
                return body if self.form.takes_points_singly or not any(bodies) else []
        return []

    def _body(self, values: list[str | None], layout: dict[str, str]) -> list[str]:
        made, call = self.callee.lines(values, self.form.around)
        lines = [line.format(**layout) for line in (self.form.setup, *made, call) if line]
        if (key := "\n".join(lines)) not in self._tried:
            self._tried[key] = self._completed(lines[:-1], lines[-1])
        return self._tried[key]

    def _calls(self, choices: dict[str, list[str]]) -> Iterator[list[str | None]]:
        """Yield each way to fill the parameters. Usual names settle which value goes where."""
        arguments, parameters = self.form.arguments, self.callee.parameters
        usual = [
            {k for k, a in enumerate(arguments) if _is_named(p.name, a[0])} for p in parameters
        ]
        rest = [None if p.default is not p.empty else SPARE for p in parameters]
        for own, parameter in zip(usual, parameters, strict=True):
            is_data = _is_named(parameter.name, DATA)
            if is_data and not own and parameter.default is parameter.empty:
                return  # it asks for data that this form does not have
        last = len(parameters) - self.callee.attributes
        places = [
            [place for place, own in enumerate(usual) if k in own]
            or [place for place, own in enumerate(usual[:last]) if not own]
            for k in range(len(arguments))
        ]
        for chosen in itertools.product(*places):
            spare = [value for place, value in enumerate(rest) if value and place not in chosen]
            if len(set(chosen)) == len(chosen) and len(spare) <= 2:
                options: list[list[Any]] = [[value] for value in rest]
                for place, (_, values) in zip(chosen, arguments, strict=True):
                    options[place] = [
                        one for value in values for one in choices.get(value, [value])
                    ]
                yield from map(list, itertools.product(*options))

    def _completed(self, lines: list[str], call: str) -> list[str]:
        """Return the whole body, if some result of this call is right for every example."""
        results = None
        for spare, (example, answer) in enumerate(zip(self.examples, self.answers, strict=True)):
            scope = {name: np.copy(v) if np.ndim(v) else v for name, v in example.items()}
            scope |= {"np": np, "student": __import__("student"), SPARE: spare + 2}
            try:
                helpers = [HELPERS["points_of"]] if FROM_K in lines else []
                exec("\n".join([*helpers, *lines, f"answer = {call}"]), scope)
            except Exception:
                return []
            results = list(self._results(scope)) if results is None else results
            if not (results := [text for text in results if self._gives(text, scope, answer)]):
                return []
        assert results
        result = results[0]
        if result.count("answer") == 1 and "model." not in result:
            body = [*lines, f"return {result.replace('answer', call)}"]
        else:
            body = [*lines, f"answer = {call}" if "answer" in result else call, f"return {result}"]
        count = len(scope["answer"]) if isinstance(scope["answer"], tuple) else 0
        left = [
            f"[{k}]" for k in range(count) if "answer[" in result and f"answer[{k}]" not in result
        ]
        note = [f"# Not checked here: {' and '.join(left)} of what it returns."] if left else []
        return note + [line.replace(SPARE, "1") for line in body]

    def _results(self, scope: dict[str, Any]) -> Iterator[str]:
        answer, parts = scope["answer"], ["answer"]
        if isinstance(answer, tuple | dict) or (isinstance(answer, list) and len(answer) < 5):
            keys = answer if isinstance(answer, dict) else range(len(answer))
            parts += [f"answer[{key!r}]" for key in keys]
        if self.is_solver:
            parts += [f"model.{name}" for name in getattr(scope.get("model"), "__dict__", ())]
        for result in self.form.results:
            for chosen in itertools.permutations(parts, 1 + ("$1" in result)):
                yield result.replace("$0", chosen[0]).replace("$1", chosen[-1])

    def _gives(self, result: str, scope: dict[str, Any], answer: Any) -> bool:
        try:
            return self._is_same(eval(_compiled(result), scope), answer)
        except Exception:
            return False

    def _is_same(self, got: Any, right: Any) -> bool:
        if isinstance(right, list):
            return len(got) == len(right) and all(map(self._is_same, got, right))
        got, right = np.asarray(got, dtype=float), np.asarray(right)
        is_flat = got.ndim <= 2 and right.size in (1, *right.shape)
        has_shape = (
            got.squeeze().shape == right.squeeze().shape if is_flat else got.shape == right.shape
        )
        return has_shape and np.allclose(got.ravel(), right.ravel(), self.tolerance, self.tolerance)
