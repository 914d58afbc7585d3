"""The ways to ask a trainer for a kernel, and to call a kernel of the student's."""

from .code import Code, Function, is_named
from .recipes import Kernel, Kind, gram_text, width_for
from .roles import Role, role_of
from .trainers import Trainer

NAMES = {
    "linear": r"(kernel_?)?(lin|linear|dot)(_?(kernel|product))?",
    "rbf": r"((get|make|compute)_)?(kernel_?)?(rbf|gauss(ian)?|radial(_basis)?)(_?(kernel|rbf).*)?",
    "polynomial": r"(kernel_?)?poly(nomial)?(_?kernel)?",
}


def spellings(trainer: Trainer, kind: Kind) -> list[Kernel]:
    """Return the arguments that may select a kernel of this kind, the likeliest first."""
    name = trainer.name_of(Role.KERNEL)
    parameter = next((p for p in trainer.parameters if p.name == name), None)
    if trainer.name_of(Role.GRAM) and not name:
        return [] if kind == "own" else [Kernel(kind, width=width_for("gamma"))]
    if kind == "own":
        return [Kernel(kind)] if not parameter or parameter.default else []
    if not name:
        return []
    words = [text for text in trainer.texts if is_named(text, NAMES[kind])]
    found = [Kernel(kind, repr(word)) for word in words]
    width = width_for("sigma")
    if not (parameter and parameter.default == "str"):
        found += [Kernel(kind, repr((word, width)), width=width) for word in words]
    if not words and (kind == "linear" or "exp" in trainer.words):
        found.append(Kernel(kind, repr(kind), is_guess=True))
    if parameter and parameter.default == "str":
        return found
    ours = f"lambda a, b, *_, **__: {gram_text(kind, 'a', 'b')}"
    own = [text for f in own_kernels(trainer.code, kind) for text in _as_argument(f, kind)]
    # Code with no curved kernel of its own need not be meant for one.
    is_guess = kind == "rbf" and not (own or own_kernels(trainer.code, "polynomial"))
    functions = [*own, Kernel(kind, ours, is_guess, width_for("gamma"))]
    if any(is_named(text, "|".join(NAMES.values())) for text in trainer.texts):
        return found + [kernel._replace(is_guess=not own or not words) for kernel in functions]
    return functions + found


def own_kernels(code: Code, family: str) -> list[Function]:
    """Return the functions and methods that are named as a kernel of this family."""
    return [
        function
        for function in code.functions
        if is_named(function.owner if function.name == "__call__" else function.name, NAMES[family])
    ]


def _as_argument(function: Function, kind: Kind) -> list[Kernel]:
    """Return a kernel of the student's as it is, with its width bound, or made by a factory."""
    widths = [p.name for p in function.parameters if role_of(p) is Role.WIDTH]
    width = width_for(widths[0]) if widths else None
    setting = f"{widths[0]}={width}" if widths else ""
    if function.name == "__call__":
        return [Kernel(kind, f"{function.owner}({text})") for text in ("", width_for("gamma"))]
    if not takes_two_points(function):
        return [
            Kernel(kind, f"{function.title}({setting})", width=width),
            Kernel(kind, function.title),
        ]
    bound = Kernel(kind, f"lambda a, b: {function.title}(a, b, {setting})", width=width)
    return [bound] * bool(widths) + [Kernel(kind, function.title)]


def takes_two_points(function: Function) -> bool:
    first_two = function.parameters[:2]
    settings = r"coef.*|mu|mean|size|n|c"
    return len(first_two) == 2 and not any(
        role_of(p) in (Role.WIDTH, Role.DEGREE) or is_named(p.name, settings) for p in first_two
    )


def gram_lines(function: Function) -> list[str]:
    """Return lines that may each give the kernel's values for the rows of `points` and of `X`."""
    callee = (
        function.title if function.is_static or not function.owner else f"model.{function.name}"
    )
    values = {Role.WIDTH: "0.6", Role.DEGREE: "2"}
    needed = [p for p in function.parameters[2:] if not p.default or role_of(p) is Role.WIDTH]
    rest = "".join(f", {p.name}={values.get(role_of(p), '1.0')}" for p in needed)
    forms = [
        "[[{0}(a, b{1}) for b in X] for a in points]",
        "{0}(points, X{1})",
        "[{0}(a, X{1}) for a in points]",
        "[{0}(X, a{1}) for a in points]",
        "[{0}(a[None], X{1}) for a in points]",
    ]
    return [f"gram = {form.format(callee, rest)}" for form in forms]
