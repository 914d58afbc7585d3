"""Finds the ways to select each kernel of a submission, and judges its formula by itself."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from svmgrade.checks import Failure

from . import mistakes
from .answers import Answer, Runner
from .calls import Kernel, Recipe, gram_text, keywords, width_for
from .code import KERNELS, SHOWS, Code, Function, Parameter, is_named
from .mistakes import plain
from .problems import Problem
from .roles import SHORT_WIDTHS, Role, role_of
from .trainers import TRAINS, Trainer

# The ways to get the values for the rows of `points` and of `X` from a function k of two arguments.
_FORMS = [
    "[[k(a, b) for b in X] for a in points]",
    "k(points, X)",
    "[k(a, X) for a in points]",
    "[k(X, a) for a in points]",
    "[k(a[None], X) for a in points]",
    "k(points.T, X.T)",
    "[[k(np.r_[a, 1], np.r_[b, 1]) for b in X] for a in points]",  # rows that end in a label
    "np.asarray(k(np.r_[points, X]))[: len(points), len(points) :]",
]
OUR_KERNEL = "lambda a, b, *_, **__:"
_SETTING_ROLES = (Role.WIDTH, Role.DEGREE, Role.KERNEL, Role.KERNEL_SETTINGS)
_CURVED = r"|.*(rbf|gau|radia|pol|sigm|tanh|lap|quad|chi|hist|cos|exp|pre).*"
_NO_POINTS = r"coef.*|mu|mean|size|n|c|.*(type|name|kind|const|offset).*|[ij]\d?"


def spellings(trainer: Trainer, kind: str) -> list[Kernel]:
    """Return the arguments that may select a kernel of this kind, the likeliest first."""
    name, texts = trainer.name_of(Role.KERNEL), [text for f in trainer.around for text in f.texts]
    parameter = next((p for p in trainer.parameters if p.name == name), None)
    if trainer.name_of(Role.GRAM) and not name:
        # Code that also takes the points may work out the kernel for new points itself.
        is_guess = kind == "rbf" and bool(trainer.name_of(Role.POINTS))
        return [Kernel(kind, "", is_guess, width_for("gamma"))] if kind in ("linear", "rbf") else []
    if kind == "own":
        return [Kernel(kind)] if not parameter or parameter.default else []
    words = [text for text in dict.fromkeys(texts) if is_named(text, KERNELS[kind])]
    if not name or trainer.is_adapter:
        return [Kernel(kind, repr(kind))] if name and (kind != "poly" or "poly" in words) else []
    if parameter and parameter.default == "bool":
        is_on = (kind == "linear") == is_named(name, "(?!non).*linear.*")
        return [Kernel(kind, str(is_on))] if kind != "poly" else []
    if parameter and (members := _members(trainer, parameter, kind)) is not None:
        return [Kernel(kind, member) for member in members]
    if parameter and parameter.default == "int":
        return [Kernel(kind, str(k), is_guess=True) for k in range(3) if kind != "poly"]
    functions, found = trainer.code.kernels(kind), [Kernel(kind, repr(w)) for w in words]
    takes_word, width = parameter and parameter.default == "str", 2 if kind == "poly" else 1.2
    if not words and kind == "linear" and parameter and not is_named(parameter.text, _CURVED):
        found.append(Kernel(kind, repr(parameter.text)))  # its default may be in another language
    elif not words and (kind == "linear" or (kind == "rbf" and "exp" in trainer.words)):
        # A kernel that the code has, but selects by no word, is the one for all other words.
        found.append(Kernel(kind, repr(kind), is_guess=not (takes_word and functions)))
    if takes_word:
        return found
    found += [Kernel(kind, repr((word, width)), width=width) for word in words]
    callees = {function: _callee(trainer.code, function, kind) for function in functions}
    own = [kernel for f in functions for kernel in _expressions(f, kind, "", callees[f])]
    # Code with no curved kernel of its own need not be meant for one.
    is_guess = kind == "rbf" and not (own or trainer.code.kernels("poly"))
    ours = f"{OUR_KERNEL} {gram_text(kind, 'a', 'b')}"
    callables = own + ([Kernel(kind, ours, is_guess, width_for("gamma"))] if kind != "poly" else [])
    if any(is_named(text, "|".join(KERNELS.values())) for text in texts):
        return found + [kernel._replace(is_guess=not own or not words) for kernel in callables]
    return callables + found


def _members(trainer: Trainer, parameter: Parameter, kind: str) -> list[str] | None:
    """Return the members of an Enum that stand for this kernel, or None if there is no Enum."""
    text = "\n".join(function.text for function in trainer.around)
    owners = re.findall(r"(?:==|!=| is) ([A-Z]\w*)\.(?i:lin|rbf|gau|poly)", text)
    if not owners:
        return None
    words = [*re.findall(rf"\b{owners[0]}\.(\w+)", text), parameter.text]
    return [f"{owners[0]}.{word}" for word in words if is_named(word, KERNELS[kind])][:1]


def _callee(code: Code, function: Function, kind: str) -> str:
    """Return a method of an object that is made for this kernel, or "" if it needs no object."""
    if not function.owner or function.is_static or is_named(function.owner, KERNELS[kind]):
        return ""
    made = [call for call in code.own_calls(function.owner) if kind in call.lower()]
    return f"{next(iter(made), f'object.__new__({function.owner})')}.{function.name}"


def _expressions(function: Function, kind: str, word: str = "", callee: str = "") -> list[Kernel]:
    """Return a kernel with its settings bound, as made by a factory, and as it is."""
    if is_named(function.owner, KERNELS[kind]):
        method = f".{function.name}" if callee else ""
        settings = ("", "0.6", "2", "2, 2", "2, 2, 2")
        return [Kernel(kind, f"{function.owner}({text}){method}") for text in settings]
    callee = callee or function.title
    selectors = {name for name, own in function.choices if word and own in (word, "linear")}
    free = [p for p in function.parameters if p.default in (None, "NoneType")]
    free = [p for p in free if role_of(p) not in _SETTING_ROLES and p.name not in selectors]
    points = [p for p in free if not is_named(p.name, _NO_POINTS)][:2]
    texts: dict[Parameter, str | None] = {}
    for p in (p for p in function.parameters if p not in points):
        if p.name in selectors:
            texts[p] = repr(word)
        elif not p.default or role_of(p) in (Role.DEGREE, Role.WIDTH) or "par" in p.name:
            is_degree = kind == "poly" and (not p.default or "par" in p.name)
            texts[p] = "2" if is_degree or role_of(p) is Role.DEGREE else str(width_for(p.name))
    width = next((width_for(p.name) for p in texts if role_of(p) is Role.WIDTH), None)
    names = dict(zip(points, "ab", strict=False))
    bound = f"lambda {', '.join(names.values())}: {callee}({keywords(names | texts)})"
    made = f"{callee}({keywords(texts | dict.fromkeys(points, '2'))})"
    forms = [bound, made] if len(points) < 2 else ([bound] if texts or word else [])
    found = [Kernel(kind, text, width=width) for text in forms]
    return found if word else [*found, Kernel(kind, callee)]


def judge_all(runner: Runner, models: list[Recipe]) -> dict[tuple[Function, str], Failure | None]:
    """Return the failure, or None, of each kind of kernel that a function can be called for."""
    # With small points above 0, the logarithm, root or arctanh of each right value exists.
    X = (0.45 + 0.15 * runner.problems.easy.X).round(3)
    problem = replace(runner.problems.easy, X=X, points=(X[:7, ::-1] + 0.05).round(3))
    found: dict[tuple[Function, str], Failure | None] = {}
    for function, kind in product((f for f in runner.code.functions if not f.is_excused), KERNELS):
        known = list(_definitions(runner.code, function, kind, models))
        # Under another name, only the right formula shows that a function is meant as a Gaussian.
        is_alike = kind == "rbf" and function.may_be_gaussian_kernel and not function.owner
        guessed = [f"k = {each.text}" for each in _expressions(function, kind)] if is_alike else []
        for lines, form in product(known or guessed, _FORMS):
            run = runner.run(function.home, f"{lines}\ngram = {form}", problem)
            if (K := _gram_in(run)) is None:
                continue
            if _has_formula(K, kind, problem):  # so the earlier calls did not suit the function
                misplaced = _misplaced_sigma(function, K[0], problem) if kind == "rbf" else None
                found[function, kind] = misplaced or _unused_setting(function, kind)
                break
            if known and (function, kind) not in found:
                found[function, kind] = failure = _wrong_formula(function, kind, K[0], problem)
                if "model" not in lines and form == _FORMS[0]:
                    a, b = _first_pair(problem)
                    failure.call = f"import numpy as np\n{lines}\nk(np.array({a}), np.array({b}))"
    return found


def _definitions(code: Code, function: Function, kind: str, models: list[Recipe]) -> Iterator[str]:
    """Yield lines that may define k, if the function is this kernel or selects it by a word."""
    choices = [pair for pair in function.choices if is_named(pair[1], f"{KERNELS[kind]}|{kind}")]
    if kind == "rbf" and function.has_gaussian:  # it may be the branch for all other words
        choices += [(name, kind) for name, word in function.choices if word == "linear"]
    name, word = next(iter(choices), ("", ""))
    is_method = bool(function.owner) and not function.is_static
    # The other kernels that a method selects are judged through the solver.
    is_chooser = kind == "sigmoid" if is_method else name in [p.name for p in function.parameters]
    is_other = is_named(function.name, f"{TRAINS}|{SHOWS}|.*(predict|classif|init).*")
    if function in code.kernels(kind) and not function.is_unwritten:
        word = ""
    elif not (word and is_chooser) or is_other or any(f.solves for f in code.reach([function])):
        return
    own = [replace(r, prediction=()) for r in models if r.trainer.calls[0].home == function.home]
    choice = f"model.{name} = {word!r}\n" if word else ""
    starts = [f"{recipe.lines}\n{choice}" for recipe in own[:2]]
    needs_model = is_method and not is_named(function.owner, KERNELS[kind])
    callee = f"model.{function.name}" if is_method else ""
    if needs_model and not (starts or word):
        starts, callee = [""], _callee(code, function, kind)
    kernels = _expressions(function, kind, word, callee)
    for start, kernel in product(starts if needs_model else [""], kernels):
        yield f"{start}k = {kernel.text}"


def _gram_in(run: Answer) -> np.ndarray | None:
    count = len(run.problem.points) * run.problem.n
    whole = (value for value in run.values if value.path == "gram" and value.size == count)
    return next((value.numbers.ravel() for value in whole), None)


def _first_pair(problem: Problem) -> tuple[list[float], list[float]]:
    return problem.points[0].tolist(), problem.X[0].tolist()


def _wrong_formula(function: Function, kind: str, value: float, problem: Problem) -> Failure:
    a, b = _first_pair(problem)
    seen = f"{function.title} gives {value:.4g} for a = {a} and b = {b}. With its other "
    seen += f"values, that is no {kind} kernel for any setting."
    mistake = mistakes.NOT_GAUSSIAN if kind == "rbf" else mistakes.NOT_A_KERNEL
    hints = [line for line in function.last_lines if kind != "rbf" or "exp" in line.text]
    return plain(seen, mistake.at(*hints))


def _unused_setting(function: Function, kind: str) -> Failure | None:
    """Return a failure if a Gaussian never reads its width, or a polynomial its degree."""
    role = {"rbf": Role.WIDTH, "poly": Role.DEGREE}.get(kind)
    given = [parameter for parameter in function.parameters if role_of(parameter) is role]
    given += [p for p in function.parameters[2:] if kind == "rbf" and p.name in SHORT_WIDTHS]
    has_own = any(role_of(Parameter(word, None)) is role for word in function.words)
    # Kernels that are called alike may all take every setting, and each read another.
    if not given or has_own or any(p.is_read for p in (*given, *function.parameters[2:])):
        return None
    seen = f"{function.title} takes {given[0].name}, but never uses it."
    return plain(seen, mistakes.SETTING_IGNORED.at(*function.last_lines[:1]))


def _misplaced_sigma(function: Function, value: float, problem: Problem) -> Failure | None:
    """Return a failure if the value is that of `-d**2 / 2 * sigma**2`, which has no brackets."""
    (a, b), sigma = _first_pair(problem), width_for("sigma")
    multiplies = abs(np.log(value) / math.dist(a, b) ** 2 + sigma**2 / 2) < 1e-6
    if not (multiplies and "sigma" in function.mentions):
        return None
    seen = f"With sigma = {sigma}, {function.title} gives {value:.4g} for a = {a} and b = {b}."
    lines = [line for line in function.last_lines if "/" in line.text]
    return plain(seen, mistakes.SIGMA_MULTIPLIES.at(*lines))


def _has_formula(values: np.ndarray, kind: str, problem: Problem) -> bool:
    """Undo the kernel's outer function. What is left must be a rising straight line."""
    a, b = problem.points[:, None], problem.X
    dots, distances = (a * b).sum(axis=2).ravel(), np.linalg.norm(a - b, axis=2).ravel()
    lines = {
        "linear": [(dots, values)],
        "poly": [(dots, values ** (1 / degree)) for degree in range(2, 11)],
        "sigmoid": [(dots, np.arctanh(values))],
        "rbf": [(-(distances**2), np.log(values))],  # any gamma and any factor above 0 are right
        "laplacian": [(-d, np.log(values)) for d in (distances, abs(a - b).sum(axis=2).ravel())],
        "intersection": [(np.minimum(a, b).sum(axis=2).ravel(), values)],
    }
    for x, y in lines[kind]:
        is_seen = np.isfinite(y)  # a narrow Gaussian is 0 for most points
        if is_seen.sum() > 3 and not np.isnan(y).any():
            slope, offset = np.polyfit(x[is_seen], y[is_seen], 1)
            is_straight = np.abs(slope * x + offset - y)[is_seen].max() < 1e-3 * slope * np.ptp(x)
            if slope > 1e-9 and is_straight and (offset > -1e-6 or kind not in ("linear", "poly")):
                return True
    return False
