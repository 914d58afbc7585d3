"""Proposes the lines that follow a training, and that end in predictions."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from .answers import NAMELESS, Answer, Value
from .calls import ANY_LABELS, Recipe, gram_text, keywords
from .code import (
    ALPHA,
    BIAS,
    INDICATOR,
    KERNELS,
    NEW,
    PREDICTS,
    SHOWS,
    WEIGHTS,
    Function,
    Parameter,
    is_named,
    word_of,
    words_in,
)
from .layouts import ROWS, WITH_ONES
from .problems import N
from .roles import Role, role_of
from .trainers import Trainer

# The names of functions that predict, the likeliest first.
PREDICT, DECISION = r"(svm_)?(predict|classify)(_svm)?", r"decision_function"
COUNTS = r".*(acc|err|correct|mis(class|take)).*|(.*_)?(test|eval\w*|score)(_.*)?"
_NAMES = [PREDICT, PREDICTS, DECISION, r"(?!.*(plot|bound)).*(decision|discriminant).*|project"]
_NAMES += [r"call|forward|transform|test|eval(uate)?|hypothesis|output|scores?|f|h|check.*points?"]
_WHERE = r"np\.where\(.* >=? [\d.]+, 1(\.0)?, (-1|0)(\.0)?\)"
_WORKS_OUT = "get|compute|calc|calculate|find|recover|extract|dual_to|primal"
MAKES = rf"(.*_)?({_WORKS_OUT})_?(.*_)?({{0}})(_.*)?|{{0}}"
_USES = f"init|{SHOWS}|{PREDICTS}|{DECISION}|.*(reset|init|update|step).*"  # these use or start a b
_NAME = r"(?<![\w.'])[A-Za-z_]\w*\b(?!=)"
_MODEL = r"(.*_)?(model|sol|soln|solution)|svm|svc|clf|classifier|params|parameters|result|state"


class Endings:
    """Proposes the lines that may follow a training, from the values that it left."""

    def __init__(self, recipe: Recipe, trained: Answer) -> None:
        self._recipe, self._trainer, self._trained = recipe, recipe.trainer, trained
        self._values = [v for v in trained.values if "__closure__" not in v.path and v.path != "X"]
        self._results = [value for value in self._values if value.path.isidentifier()]

    def follow_up(self) -> str | None:
        """Return a line that works out the support vectors, w or b, if a function does that."""
        trainer, trained = self._trainer, self._trained
        parts = {
            "sv|support.*|non_?zero.*": None,
            "ws?|weights?|param.*|hyperplane": trained.weights,
            "b|bias|intercept|offset": trained.bias,
        }
        functions = [*trainer.code.top_level, *trainer.code.methods(trainer.calls[0].owner)]
        for (names, found), f in product(parts.items(), () if trainer.is_adapter else functions):
            makes_b = f.sets_bias and not (f.solves or is_named(f.name, _USES))
            is_maker = is_named(f.name, MAKES.format(names)) or (makes_b and names[0] == "b")
            # An object may hold a w or b that is only its start.
            if is_maker and (not found or (f.owner and not found.numbers.any())):
                texts = {p: self._known(p) for p in f.parameters}
                targets = self._recipe.targets(f.returns if len(f.returns) > 1 else [names[0]])
                call = f"{'model.' if f.owner else ''}{f.name}({keywords(texts)})"
                line = f"{', '.join(targets)} = {call}" if f.returns else call
                is_new = f not in trainer.reach and line not in self._recipe.prediction
                if is_new and all(text or p.default for p, text in texts.items()):
                    return line
        return None

    def formulas(self) -> list[str]:
        """Return the lines that predict from w and b, for code that has no predictor."""
        w, b, layout = self._trained.weights, self._trained.bias, self._recipe.layout
        if w is None or self._recipe.kernel.kind in ("rbf", "poly"):
            return []
        rows = ["{rows}"]
        signs = (
            "-+"
            if b and self._trainer.lines_with(rf"- ?(self\.)?{re.escape(b.name) or 'b'}\b")
            else "+-"
        )
        ends = [f" {sign} np.ravel({b.path})" for sign in signs] if b else [""]
        if not b:  # then b may be any number that the training has left
            left = [v for v in self._trained.model if v.size == 1 and "float" in v.kind]
            left = [v for v in left if v.name not in self._trainer.roles]
            ends += [f" {sign} {value.path}" for value in left[-3:] for sign in "+-"]
        if w.size > (layout.width or 2) and not layout.has_ones:  # b is its first or last entry
            rows, ends = [form.points.format(*rows) for form in WITH_ONES], [""]
        return [f"predictions = {row} @ np.ravel({w.path}){end}" for row in rows for end in ends]

    def predictors(self) -> dict[Function | str, list[str]]:
        """Return each of the code's predictors with the lines that may call it, likeliest first."""
        trainer = self._trainer
        found: dict[Function | str, list[str]] = {
            value.name: _by_batch_or_row(f"{value.path}({{new}})")
            for value in self._values
            if value.kind in ("function", "method", "partial")
            if value.is_result or is_named(value.name, "|".join(_NAMES))
            if not is_named(value.name, Role.KERNEL.value)
        }
        if found and trainer.is_adapter:
            return found
        found["script"] = _predictions_in(trainer.calls[0], {}) if trainer.is_script else []
        returned = {value.name for value in self._results}
        for pattern in [*_NAMES, r"(?!.*(plot|acc|loss|cost|obj|grad|kkt)).*"]:
            for callee, f in self._callees:
                # Whatever its name, a function that takes all the results may predict.
                takes_all = len(returned) > 1 and returned <= {p.name for p in f.parameters}
                takes_all &= not (is_named(f.name, COUNTS) or re.search("return .* [!=]= ", f.text))
                is_meant = is_named(f.name, pattern) and (pattern in _NAMES or takes_all)
                is_meant |= pattern == PREDICTS and f.predicts
                if is_meant and f not in (*trainer.calls, *found) and not f.is_excused:
                    found[f] = list(self._calls(callee, f))
        if "{points}" in "".join(filter(None, map(self._recipe.argument, trainer.parameters))):
            count = len(self._trained.problem.points)  # the training itself has predicted
            found[""] = [f"predictions = {v.path}" for v in self._values if v.size == count]
        return {predictor: lines for predictor, lines in found.items() if lines}

    def last_resorts(self) -> Iterator[str]:
        """Yield calls of any other function. One that separates the easy points is a predictor."""
        reach, others = self._trainer.code.reach, f"{SHOWS}|{COUNTS}|.*(grad|kernel).*"
        free = [pair for pair in self._callees if not is_named(pair[1].name, others)]
        free = [(callee, f) for callee, f in free if f.returns and not f.has_margin]
        for callee, f in free:
            is_helper = any(f in reach([other])[1:] for _, other in free)
            has_model = "self." in f.text if f.owner else any(map(self._returned, f.parameters))
            if has_model and not (is_helper or f in self._trainer.reach):
                yield from self._calls(callee, f)

    def counters(self) -> Iterator[tuple[Function, list[str]]]:
        """Yield each function that tests the model. One that counts gets one point at a time."""
        for callee, f in self._callees:
            if not is_named(f.name, COUNTS) or f.is_excused or f in self._trainer.reach:
                continue
            lines, reach = list(self._calls(callee, f)), self._trainer.code.reach([f])
            hits = [line for line in lines if ANY_LABELS in line and "x[None]" in line]
            if any(each.solves or (hits and each.has_margin) for each in reach):
                continue  # it trains, or it is a loss
            yield f, hits + [line.replace("= [", "= [0 == ", 1) for line in hits] or lines

    def script_formulas(self) -> Iterator[tuple[Function, list[str]]]:
        """Yield each script that calls the trainer once, with lines that use its own formula."""
        first, recipe = self._trainer.calls[0], self._recipe
        ours = ["model"] if first.owner else recipe.targets(first.returns)
        for script in self._trainer.code.scripts if first.name else ():
            callee = first.owner or first.name
            calls = [each for each in script.statements if callee in words_in(each.value)]
            theirs = calls[0].targets if len(calls) == 1 else []
            assigned = [name for statement in script.statements for name in statement.targets]
            if len(theirs) == len(ours) and all(assigned.count(name) == 1 for name in theirs):
                yield script, _predictions_in(script, dict(zip(theirs, ours, strict=True)))

    def sketch(self, function: Function) -> str | None:
        """Return a call of a predictor for a person to correct, with `...` for what is unknown."""
        for callee in (callee for callee, f in self._callees if f is function and f.predicts):
            texts = {p: self._known(p) or "..." for p in function.parameters if not p.default}
            free = [p for p in texts if texts[p] in ("...", "{X}")]
            texts |= dict.fromkeys(
                sorted(free, key=lambda p: not is_named(p.name, NEW))[:1], "{points}"
            )
            return next(self._calls(callee, function), f"predictions = {callee}({keywords(texts)})")
        return None

    @cached_property
    def _callees(self) -> list[tuple[str, Function]]:
        code = self._trainer.code
        own = [v for v in self._values if v.is_result or re.fullmatch(r"result\['\w+'\]", v.path)]
        methods = [(f"{v.path}.{f.name}", f) for v in own for f in code.methods(v.kind)]
        # Through `student`, the script code that a function needs is run first.
        home = "student." if self._trainer.runs_script else ""
        return methods + [(home + f.name, f) for f in code.top_level]

    def _calls(self, callee: str, function: Function) -> Iterator[str]:
        """Yield lines that call a predictor, for each parameter that may take the new points."""
        free = [p for p in function.parameters if not p.default or role_of(p) is Role.POINTS]
        if self._trainer.is_script:
            yield from _own_calls(self._trainer, function)
        takes_coordinates = [p.name for p in free[:2]] in (["x", "y"], ["x1", "x2"])
        if takes_coordinates and (self._trainer.runs_script or is_named(function.name, INDICATOR)):
            rest = "".join(f", {self._known(p)}" for p in free[2:])
            yield f"predictions = [{callee}(*x{rest}) for x in {{points}}]"
        roles = (Role.POINTS, Role.GRAM, Role.UNKNOWN)
        free = [p for p in free if role_of(p) in roles and not self._returned(p)]
        free.sort(key=lambda p: (not is_named(p.name, NEW), p.name != "x", role_of(p) != roles[0]))
        for new in free or function.parameters[:1]:
            texts = {p: self._known(p) for p in function.parameters if p is not new}
            lacks_one = len(texts) == 1 and not (function.owner or any(texts.values()))
            if lacks_one and role_of(new) is Role.POINTS:
                # Beside the points, a predictor can only be given the model.
                texts = {p: None if p.default else self._model(p.name) for p in texts}
            is_dual = self._trained.alpha is not None
            takes_alpha = is_dual and any(is_named(p.name, ALPHA) for p in texts)
            if "{X}" not in texts.values() and not takes_alpha:
                # With no training points, labels are for the accuracy on the new points.
                texts |= {p: ANY_LABELS for p, text in texts.items() if text == "{y}"}
            if "{points}" in texts.values() or not all(texts[p] or p.default for p in texts):
                continue
            forms = ["{points}", *["{rows}"] * (self._recipe.layout.holder != ROWS.holder)]
            forms += ["pd.DataFrame({points})"] if "to_numpy" in function.words else []
            if (w := self._trained.weights) and w.size == 3 and not self._recipe.layout.has_ones:
                forms += [form.points.format("{points}") for form in WITH_ONES]
            if role_of(new) is Role.GRAM or new.name == "K" or self._knows_no_points(function):
                values = gram_text(self._recipe.kernel.kind, "points", "X")
                forms = [values, f"{values}.T"]
            for form in forms:
                yield from _by_batch_or_row(f"{callee}({keywords({new: '{new}', **texts})})", form)

    def _knows_no_points(self, function: Function) -> bool:
        """Whether it is a method of a model that was trained with a kernel's matrix alone."""
        return bool(function.owner) and not self._trainer.name_of(Role.POINTS)

    def _known(self, parameter: Parameter) -> str | None:
        """Return what the training returned under such a name, or else what it was given."""
        role, recipe = role_of(parameter), self._recipe
        is_setting = role in (Role.KERNEL_SETTINGS, Role.KERNEL, Role.WIDTH)
        if is_setting and parameter.name in self._trainer.roles:
            return recipe.argument(parameter)
        returned = self._returned(parameter)
        own = parameter.alias or parameter.name
        if self._trainer.is_script and not returned and own in self._trainer.calls[0].targets:
            return f"student.{own}"
        is_learnt = is_named(parameter.name, rf"{ALPHA}|{WEIGHTS}|{BIAS}")
        if returned or is_learnt or role in (Role.START_BIAS, Role.START_WEIGHTS):
            return returned or self._own_constant(parameter)
        if is_named(parameter.name, "sv.*|support.*"):  # with all of alpha, all the points will do
            if not any(v.size == N and is_named(v.name, ALPHA) for v in self._values):
                return None
            is_points = is_named(parameter.name, "(sv|support)_?(x|vec.*)")
            return "{y}" if role is Role.LABELS else "{X}" if is_points else None
        if role is Role.WIDTH and not self._trainer.has_kernel:
            return None  # this predictor is for another model
        code, kind = self._trainer.code, recipe.kernel.kind
        if role is Role.KERNEL and any(f"{parameter.name}(" in f.text for f in code.functions):
            return next((f.title for f in code.top_level if f in code.kernels(kind)), None)
        if role is Role.KERNEL and parameter.text and kind == "own":
            pattern = KERNELS["rbf" if "exp" in self._trainer.words else "linear"]
            return next(
                (repr(t) for f in code.functions for t in f.texts if is_named(t, pattern)), None
            )
        if parameter.name == "K":
            return gram_text(recipe.kernel.kind, "X", "X")
        is_spare = role in (Role.TOLERANCE, Role.SWITCH_ON) and parameter.default
        return None if is_spare else recipe.argument(parameter)

    def _own_constant(self, parameter: Parameter) -> str | None:
        """Return what the submission's own call passes, if that is 0 or a call like `bias()`."""
        if parameter.example.endswith("()"):
            return "student." * self._trainer.runs_script + parameter.example
        return "0" if parameter.example == "0" else None

    def _model(self, name: str) -> str | None:
        """Return the object that the training has made, or else all its results together."""
        whole = [value for value in self._results if not value.size]
        whole.sort(key=lambda value: value.path != f"{name}_")
        if whole:
            return whole[0].path
        return f"({', '.join(value.path for value in self._results)})" if self._results else None

    def _returned(self, parameter: Parameter) -> str | None:
        name, results = parameter.name, self._results
        if is_named(name, _MODEL) and results:
            return self._model(name)
        among = results if role_of(parameter) in (Role.POINTS, Role.LABELS) else self._values
        names = {name.lower(), parameter.alias.lower() or "?"}
        alike: list[Value | None] = [v for v in among if v.name.lower().rstrip("_") in names]
        last = self._trainer.calls[-1]
        theirs = self._trainer.code.kept_as.get(last.name, [])
        ours = self._recipe.targets(last.returns)
        passed = [b for a, b in zip(theirs, ours, strict=False) if a and a == parameter.alias]
        alike += [v for v in results if v.path in passed and len(theirs) == len(ours)]
        alike += [value for value in results if value.kind.lower() == name and not value.size]
        alike += results if parameter.made_by == last.name and len(results) == 1 else []
        alike += [self._trained.weights] if is_named(name, WEIGHTS) else []
        alike += [self._trained.bias] if is_named(name, BIAS) else []
        vectors = [v for v in self._values if v.size > 1 and is_named(name, ALPHA)]
        alike += [v for v in vectors if is_named(v.name, ALPHA)]
        alike += [v for v in vectors if v.is_result and is_named(v.name, NAMELESS)]
        return next((value.path for value in alike if value), None)


def _own_calls(trainer: Trainer, function: Function) -> Iterator[str]:
    """Yield a script's last call of a predictor, with our points for the variables of its loops."""
    script = trainer.calls[0]
    calls = [n for n in script.nodes if type(n) is ast.Call and word_of(n.func) == function.name]
    if not calls:
        return
    loops = (node for node in script.nodes if isinstance(node, ast.For | ast.comprehension))
    counted = {word for loop in loops for word in words_in(loop.target)}
    text = ast.unparse(max(calls, key=lambda node: node.lineno))
    names = dict.fromkeys(re.findall(_NAME, text))
    new = [name for name in names if name in counted or is_named(name, ".*(test|new).*")]
    for name in names.keys() & {*script.targets, *trainer.code.names} - {*new}:
        text = re.sub(rf"(?<![\w.']){name}\b(?!=)", f"student.{name}", text)
    if len(new) == 2:
        yield f"predictions = [{text} for {', '.join(new)} in {{points}}]"
    elif len(new) == 1:
        yield from _by_batch_or_row(f"(lambda {new[0]}: {text})({{new}})")


def _predictions_in(script: Function, given: dict[str, str]) -> list[str]:
    """Return lines that use the script's last formula like `np.sign(X_test @ w + b)`.

    `given` has the grader's variable for each of the script's, if the script itself has not run.
    """
    results, calls = set(given or script.results), [n for n in script.nodes if type(n) is ast.Call]
    calls = [c for c in calls if word_of(c.func) == "sign" or re.fullmatch(_WHERE, ast.unparse(c))]
    for call in sorted(calls, key=lambda node: -node.lineno):
        text = _with_scores_in(call, script, results)
        names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
        free = [Parameter(name, None) for name in names - results - {"np"}]
        if names & results and len(free) == 1 and role_of(free[0]) in (Role.POINTS, Role.UNKNOWN):
            head = ", ".join([free[0].name, *(f"{name}={ours}" for name, ours in given.items())])
            return _by_batch_or_row(f"(lambda {head}: {text})({{new}})")
    return []


def _with_scores_in(call: ast.Call, script: Function, results: set[str]) -> str:
    """Return a call's text. A variable that was worked out from the results gets its formula."""
    text = ast.unparse(call)
    for node in sorted(script.body, key=lambda node: -node.lineno):
        match node:
            case ast.Assign([ast.Name(name)], value) if node.lineno < call.lineno:
                if name not in results and words_in(value) & results:
                    formula = f"({ast.unparse(value)})".replace("\\", "\\\\")
                    text = re.sub(rf"(?<![\w.]){name}\b(?!=)", formula, text)
    return text


def _by_batch_or_row(call: str, points: str = "{points}") -> list[str]:
    """Return lines that put all the points, or one at a time, in the place of {new}."""
    rows = [f"[{call.replace('{new}', row)} for x in {points}]" for row in ("x", "x[None]")]
    return [f"predictions = {text}" for text in (call.replace("{new}", points), *rows)]
