"""One way to call a trainer, and the lines of Python that it stands for.

The lines can use `X`, `y`, `C` and `points`, and they leave their answer in `predictions`.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ..theory.problems import N
from .code import Function, Parameter, is_named
from .roles import NEW, SIGMA, SOLVER, Role, role_of
from .trainers import Trainer, entries

Kind = Literal["linear", "rbf", "own"]  # "own" is whatever the code does when it is not told


class Layout(NamedTuple):
    """The form of the data. In `points`, {0} stands for the array."""

    points: str = "{0}"
    labels: str = "y"
    table: str = ""  # points and labels in one argument


class Effort(NamedTuple):
    """How long and how carefully a method works. With no `rate`, the code keeps its own."""

    iterations: int
    rate: float | None


class Kernel(NamedTuple):
    """A kernel, and the text that asks for it. Without text, the code is not told."""

    kind: Kind
    text: str = ""
    is_guess: bool = False
    width: float | None = None  # the number in `text`, if it holds one


_ZERO_ONE = "(y > 0).astype(int)"
LAYOUTS = [
    Layout(),
    Layout(labels="y.astype(int)"),
    Layout(labels=_ZERO_ONE),
    Layout(labels="y[:, None]"),
    Layout(labels=f"{_ZERO_ONE}[:, None]"),
    Layout("{0}.tolist()", "y.tolist()"),
    Layout("{0}.T"),
    Layout("{0}.T", "y[None, :]"),
    Layout("np.asmatrix({0})", "np.asmatrix(y).T"),
]
WITH_ONES = [Layout("np.c_[{0}, np.ones(len({0}))]"), Layout("np.c_[np.ones(len({0})), {0}]")]
TABLES = [
    Layout(table=table)
    for table in ("np.c_[X, y]", "np.c_[y, X]", "list(zip(X, y))", "{1: X[y > 0], -1: X[y < 0]}")
]
EFFORTS = [
    Effort(300, 0.01),
    *(Effort(3000, rate) for rate in (0.003, 0.03, None)),
    *(Effort(30_000, rate) for rate in (0.003, 0.03, 0.0003, 0.3)),
    Effort(300_000, None),
]
# For a learning rate that shrinks with each step, and so must start far larger.
BOLD_EFFORTS = [Effort(3000, rate) for rate in (1.0, 30.0)]
# What to pass for the strength, so that the code solves for about C. The code may weigh the losses
# by it or the norm of w, and may take their sum or their mean.
STRENGTHS: dict[str, Callable[[float], float]] = {
    "C": lambda C: C,
    "1 / (C * len(y))": lambda C: 1 / (C * N),
    "C * len(y)": lambda C: C * N,
    "1 / C": lambda C: 1 / C,
}
GUESSES = ["C", "1 / (C * len(y))", "0", "3000", "0.001"]  # for a parameter of unknown meaning


def width_for(name: str) -> float:
    return 1.2 if is_named(name, SIGMA) else 0.6


def gram_text(kind: Kind, a: str, b: str) -> str:
    """Return the text for a kernel's values. It works for points and for arrays of points."""
    if kind != "rbf":
        return f"np.inner({a}, {b})"
    squares = f"np.add.outer(np.sum(np.square({a}), -1), np.sum(np.square({b}), -1))"
    return f"np.exp(-{width_for('gamma')} * ({squares} - 2 * np.inner({a}, {b})))"


@dataclass(frozen=True)
class Recipe:
    """The choices that make up one way to call a trainer."""

    trainer: Trainer
    kernel: Kernel
    layout: Layout = LAYOUTS[0]
    strength: str = "C"
    effort: Effort = EFFORTS[0]
    guess: str = GUESSES[0]
    # The lines that follow the training. In them, {points} and {X} stand for arrays in `layout`.
    prediction: tuple[str, ...] = ()
    stated: str = ""  # the instructor's lines, which replace the training

    @property
    def lines(self) -> str:
        data = {f"{{{name}}}": self.layout.points.format(name) for name in ("points", "X")}
        data["{y}"] = self.layout.labels
        text = "\n".join([*self._training(), *self.prediction])
        for mark, array in data.items():
            text = text.replace(mark, array)
        return text

    @property
    def width(self) -> float | None:
        """The number that sets the kernel's width, if the lines have one."""
        name = self.trainer.name_of(Role.WIDTH) or next(iter(self._width_keys()), None)
        return self.kernel.width or (width_for(name) if name else None)

    @property
    def takes_c(self) -> bool:
        """Whether the lines tell the code how soft the margin is."""
        reads_our_c = not self.stated and self.trainer.name_of(Role.STRENGTH) == "C"
        return reads_our_c or re.search(r"\bC\b(?!=)", self.lines) is not None

    @property
    def is_guess(self) -> bool:
        """Whether the kernel, or a parameter of unknown meaning, gets a guess."""
        is_unsure = self.kernel.is_guess or self.trainer.is_filled
        return is_unsure or replace(self, guess="").lines != self.lines

    def argument(self, parameter: Parameter) -> str | None:
        """Return the text to pass for a parameter, or None if it is left alone or unknown."""
        role = self.trainer.roles.get(parameter.name) or role_of(parameter)
        return self._set_always(parameter, role) or (
            None if parameter.default else self._set_if_needed(role)
        )

    def _training(self) -> list[str]:
        if self.stated:
            asked = [f"kernel = {self.kernel.text}"] * bool(self.kernel.text)
            return [
                *asked,
                *[f"gamma = {width_for('gamma')}"] * ("gamma" in self.stated),
                self.stated,
            ]
        values = [(v.name, self.argument(v)) for v in self.trainer.variables]
        lines = [
            f"{name} = {text}"
            for name, text in values
            if text and text not in (name, f"{{{name}}}")
        ]
        keywords = self.trainer.keywords
        for position, function in enumerate(self.trainer.calls):
            is_given_model = position > 0 and not function.owner
            parameters = [*function.parameters[is_given_model:]]
            if function.takes_keywords:
                parameters, keywords = parameters + keywords, []
            texts = [(p, self._argument_or_guess(p)) for p in parameters]
            arguments = ", ".join(["model"] * is_given_model + argument_list(texts))
            if function.name == "__init__" and self.trainer.is_filled:
                lines.append(f"model = object.__new__({function.owner})")
                lines += [f"model.{p.name} = {text}" for p, text in texts]
            elif function.name == "__init__":
                lines.append(f"model = {function.owner}({arguments})")
                values = [(a.name, self.argument(a)) for a in self.trainer.attributes]
                lines += [f"model.{name} = {text}" for name, text in values if text]
            else:
                callee = f"model.{function.name}" if function.owner else function.name
                lines.append(f"{self.targets(function)}{callee}({arguments})")
        return lines

    def _argument_or_guess(self, parameter: Parameter) -> str | None:
        if keys := entries(parameter):
            texts = [(key.name, self._argument_or_guess(key)) for key in keys]
            return "{" + ", ".join(f"{name!r}: {text}" for name, text in texts if text) + "}"
        if (text := self.argument(parameter)) or parameter.default:
            return text
        if self.trainer.ignores(parameter, "\n".join(self.prediction)):
            return "0"
        words = [repr(word) for word in self.trainer.choices(parameter.name)]
        # Every solver that the code offers must be right, so the first is no guess.
        other = words[0] if words and is_named(parameter.name, SOLVER) else self.guess
        return dict(zip(GUESSES, words, strict=False)).get(self.guess, other)

    def targets(self, function: Function) -> str:
        """Return the left side of a call, with the student's own names for what it returns."""
        if function.returns == ("self",) or (function.owner and not function.returns):
            return ""
        taken = {"X", "y", "C", "points", "np", "model", "predictions", *self.trainer.code.names}
        names = [
            name + "_" * (name in taken)
            if name and function.returns.count(name) == 1
            else f"result{k or ''}"
            for k, name in enumerate(function.returns or [""])
        ]
        return f"{', '.join(names)} = "

    def _set_always(self, parameter: Parameter, role: Role) -> str | None:
        roles, is_new = self.trainer.roles.values(), is_named(parameter.name, NEW)
        is_descent = Role.RATE in roles and Role.ITERATIONS in roles
        is_data = parameter.default in (None, "ndarray") or parameter.name.lower() in ("x", "y")
        if parameter.text == "hard" and "soft" in self.trainer.texts:
            return "'soft'"
        match role:
            case Role.POINTS if is_data:
                return "{points}" if is_new else self.layout.table or "{X}"
            case Role.LABELS if is_data:
                return "np.ones(len(points))" if is_new else "{y}"
            case Role.STRENGTH:
                return self.strength
            case Role.KERNEL:
                return self.kernel.text or None
            case Role.WIDTH if self.kernel.kind != "linear":
                return str(width_for(parameter.name))
            case Role.KERNEL_SETTINGS if self.kernel.kind == "rbf" and self._width_keys():
                return str({key: width_for(key) for key in self._width_keys()[:1]})
            case Role.ITERATIONS:
                return str(self.effort.iterations)
            case Role.PASSES:
                return str(self.effort.iterations // (1 if is_descent else 10))
            case Role.RATE if self.effort.rate:
                # This strength makes the whole gradient that much larger.
                return f"{self.effort.rate / (20 if self.strength == 'C * len(y)' else 1):g}"
            case Role.TOLERANCE if self.effort != EFFORTS[0]:
                return "1e-12" if is_descent else "1e-4"
            case Role.BATCH:
                return "8"
            case Role.SWITCH_OFF | Role.SWITCH_ON if parameter.default in ("bool", None):
                return str(role is Role.SWITCH_ON)
        return None

    def _set_if_needed(self, role: Role) -> str | None:
        features = 3 if self.layout in WITH_ONES else 2
        return {
            Role.GRAM: gram_text(self.kernel.kind, "X", "X"),
            Role.FEATURE_COUNT: str(features),
            Role.POINT_COUNT: "len(y)",
            Role.SOME_COUNT: {GUESSES[0]: "len(y)", GUESSES[1]: str(features)}.get(self.guess),
            Role.KERNEL_SETTINGS: "{}",
            Role.WIDTH: "1.0",
            Role.DEGREE: "2",
            Role.RATE: "0.001",
            Role.TOLERANCE: "1e-4",
            Role.SEED: "0",
            Role.START_BIAS: "0.0",
            Role.START_WEIGHTS: f"np.zeros({features})",
            Role.START_ALPHA: "np.zeros(len(y))",
            Role.START_ERRORS: "-y",  # f(x) - y, while alpha and b are 0
        }.get(role)

    def _width_keys(self) -> list[str]:
        """Return the keys under which a table of the kernel's settings may hold the width."""
        if not self.trainer.name_of(Role.KERNEL_SETTINGS):
            return []
        return [text for text in self.trainer.texts if is_named(text, Role.WIDTH.value)]


def argument_list(texts: Iterable[tuple[Parameter, str | None]]) -> list[str]:
    return [text if p.is_positional else f"{p.name}={text}" for p, text in texts if text]
