"""The lines that turn a trained model into predictions."""

from collections.abc import Iterator

from .code import Function, Parameter, is_named
from .recipes import WITH_ONES, Recipe, argument_list, gram_text
from .roles import ALPHA, BIAS, NEW, WEIGHTS, Role, role_of
from .values import Value, find_bias, find_weights

# The names of functions that predict, the likeliest first.
PREDICT, DECISION = r"(svm_)?(predict|classify)(_svm)?", r"decision_function"
_NAMES = [
    PREDICT,
    r"(?!.*(prob|plot|acc|multi|error)).*(predict|classif|infer).*",
    DECISION,
    r"(?!.*(plot|bound)).*(decision|project|discriminant).*",
    r"call|forward|transform|test|evaluate|eval|hypothesis|output|scores?|f|h|check.*points?",
]
_MODEL = r"model|svm|svc|clf|classifier|params|parameters|result|solution|state|.*_model"
_MAKES = r"(.*_)?(get|compute|calc|calculate|find|recover|extract|dual_to)_?(.*_)?(%s)(_.*)?|%s"


def own_predictors(recipe: Recipe, values: list[Value]) -> list[tuple[str, list[str]]]:
    """Return each predictor's name with the lines that may call it, the likeliest first."""
    code = recipe.trainer.code
    callees = [(v.path, f) for v in _results(values) for f in code.methods(v.kind)]
    callees += [("", function) for function in code.top_level]
    found = [
        (value.name, _by_batch_or_row(f"{value.path}({{points}})"))
        for value in values
        if value.kind in ("function", "method", "partial")
        and (
            value.path.isidentifier() or value.is_unnamed or is_named(value.name, "|".join(_NAMES))
        )
        and not is_named(value.name, Role.KERNEL.value)
    ]
    for pattern in _NAMES:
        for owner, function in callees:
            if is_named(function.name, pattern) and function not in recipe.trainer.calls:
                callee = f"{owner}.{function.name}" if owner else function.name
                calls = [f"{callee}({text})" for text in _arguments(function, recipe, values)]
                found.append((function.name, [line for c in calls for line in _by_batch_or_row(c)]))
    merged: dict[str, list[str]] = {}
    for name, lines in found:
        merged[name] = list(dict.fromkeys(merged.get(name, []) + lines))
    return list(merged.items())


def returned_predictions(values: list[Value], count: int) -> list[str]:
    """Return the lines for a trainer that was given the new points, and has predicted already."""
    return [f"predictions = {value.path}" for value in values if value.size == count]


def formulas(recipe: Recipe, values: list[Value]) -> list[str]:
    """Return the lines that predict from w and b, for code that has no predictor."""
    w, b = find_weights(values), find_bias(values)
    if w is None or recipe.kernel.kind == "rbf":
        return []
    weights = f"np.ravel({w.path})"
    if w.size == 3 and recipe.layout not in WITH_ONES:
        return [f"predictions = {form.points.format('points')} @ {weights}" for form in WITH_ONES]
    ends = [f" {sign} np.ravel({b.path})" for sign in "+-"] if b else [""]
    rows = "points" if ".T" in recipe.layout.points else "{points}"
    return [f"predictions = {rows} @ {weights}{end}" for end in ends]


def follow_ups(recipe: Recipe, values: list[Value]) -> str | None:
    """Return a line that works out w or b, for code that does so in a function of its own."""
    code = recipe.trainer.code
    wanted = [
        names
        for names, found in [("w|weights?", find_weights), ("b|bias|intercept", find_bias)]
        if not found(values)
    ]
    has_model = any(value.path == "model" for value in values)
    for names in wanted:
        for function in [*code.top_level, *code.methods(recipe.trainer.calls[0].owner) * has_model]:
            if function in recipe.trainer.reach or not is_named(
                function.name, _MAKES % (names, names)
            ):
                continue
            texts = [(p, _known(p, recipe, values)) for p in function.parameters]
            if all(text or p.default for p, text in texts):
                callee = f"model.{function.name}" if function.owner else function.name
                targets = recipe.targets(function)
                if len(function.returns) == 1:
                    targets = f"{names[0]}{'_' * (names[0] in code.names)} = "
                line = f"{targets}{callee}({', '.join(argument_list(texts))})"
                if line not in recipe.prediction:
                    return line
    return None


def _by_batch_or_row(call: str) -> list[str]:
    lines = [f"predictions = {call}"]
    if "{points}" in call:
        for row in ("x", "x[None]"):
            lines.append(f"predictions = [{call.replace('{points}', row)} for x in {{points}}]")
    return lines


def _arguments(function: Function, recipe: Recipe, values: list[Value]) -> Iterator[str]:
    """Yield the argument lists that may fit: one for each parameter that may take the points."""
    may_be_points = [
        p
        for p in function.parameters
        if role_of(p) in (Role.POINTS, Role.GRAM, Role.UNKNOWN) and not _returned(p, values)
        if not p.default or role_of(p) is Role.POINTS
    ] or function.parameters[:1]
    for new in sorted(may_be_points, key=lambda p: (not is_named(p.name, NEW), p.name != "x")):
        texts = {p: _known(p, recipe, values) for p in function.parameters if p is not new}
        has_training_points = "{X}" in texts.values() or any(is_named(p.name, ALPHA) for p in texts)
        if not has_training_points:  # then labels are for the accuracy on the new points
            texts |= {p: "np.ones(len(points))" for p, text in texts.items() if text == "{y}"}
        if not all(text or p.default for p, text in texts.items()):
            # With other names, it may still take what the training returns, in the same order.
            own = [p for p in texts if p.name not in recipe.trainer.roles and not p.default]
            results = [value.path for value in _results(values) if value.path != "model"]
            if len(own) != len(results):
                continue
            texts |= dict(zip(own, results, strict=True))
        forms = ["{points}"]
        if role_of(new) is Role.GRAM or new.name == "K":
            forms = [
                gram_text(recipe.kernel.kind, *pair) for pair in [("points", "X"), ("X", "points")]
            ]
        for form in forms:
            yield ", ".join(argument_list((p, texts.get(p, form)) for p in function.parameters))


def _known(parameter: Parameter, recipe: Recipe, values: list[Value]) -> str | None:
    """Return what the training returned under such a name, or else what the training was given."""
    if role_of(parameter) is Role.KERNEL_SETTINGS and parameter.name in recipe.trainer.roles:
        return recipe.argument(parameter)
    if returned := _returned(parameter, values):
        return returned
    if any(is_named(parameter.name, kind) for kind in (ALPHA, WEIGHTS, BIAS, r"sv.*|support.*")):
        return None
    if parameter.name == "K":
        return gram_text(recipe.kernel.kind, "X", "X")
    is_setting = role_of(parameter) in (Role.TOLERANCE, Role.SWITCH_ON)
    return None if is_setting and parameter.default else recipe.argument(parameter)


def _results(values: list[Value]) -> list[Value]:
    return [value for value in values if value.path.isidentifier() and value.path != "X"]


def _returned(parameter: Parameter, values: list[Value]) -> str | None:
    results = _results(values)
    made = [value for value in values if value.root in {result.path for result in results}]
    is_data = role_of(parameter) in (Role.POINTS, Role.LABELS)
    alike = [
        v
        for v in (results if is_data else made)
        if v.name.lower().rstrip("_") == parameter.name.lower()
    ]
    for pattern, found in [(WEIGHTS, find_weights(made)), (BIAS, find_bias(made))]:
        if found and is_named(parameter.name, pattern):
            alike.append(found)
    if is_named(parameter.name, ALPHA):
        alike += [v for v in made if v.size > 1 and (is_named(v.name, ALPHA) or v.is_unnamed)]
    if is_named(parameter.name, _MODEL) and results:
        whole = [value for value in results if not value.size]
        return whole[0].path if whole else f"({', '.join(value.path for value in results)})"
    return alike[0].path if alike else None
