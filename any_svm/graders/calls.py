"""The lines of Python that may call a trainer.

The lines can use `X`, `y`, `C` and `points`, and they leave their answer in `predictions`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from .code import NEW, Function, Parameter, is_named
from .layouts import ROWS, Layout
from .roles import Role, role_of
from .trainers import SOLVER, STRENGTHS, Trainer, entries, script_data

_VALIDATION = r"(.*_)?val(id(ation)?)?(_.*)?"  # it gets the training data
_SCHEDULE = rf"{Role.RATE.value}|.*(sched|gamma|decay|_rate|lr_).*|yt"


class Steering(NamedTuple):
    """What is done to the steps of a descent, which are the changes of these variables."""

    names: tuple[str, ...] = ()
    gain: float = 1  # each step is this many times as long, at first
    last_work: int = 0  # the steps fade, and are 0 after so many operations
    start: float = 0  # or else w[1] gets this value at the first step, and its trail is noted


UNSTEERED = Steering()


class Effort(NamedTuple):
    """The iterations and the learning rate. With no `rate`, the code keeps its own."""

    iterations: int
    rate: float | None
    steering: Steering = UNSTEERED

    def tenfold(self) -> "Effort":
        """Return a run that is ten times as long, and whose steps fade as much more slowly."""
        steering = self.steering._replace(last_work=10 * self.steering.last_work)
        return Effort(10 * self.iterations, self.rate, steering)


class Kernel(NamedTuple):
    """A kernel, and the argument that selects it. The kind "own" means that the code chooses."""

    kind: str
    text: str = ""
    is_guess: bool = False
    width: float | None = None  # the number in `text`, if it holds one


ANY_LABELS = "np.ones(len(points))"  # for a parameter that takes the labels of the new points
_IMPORTS = {"pd.": "import pandas as pd", "scipy.sparse.": "import scipy.sparse"}
_IMPORTS["types.Simple"] = "import types"
# This has the same optimum. It suits code that takes batches, or counts on long epochs.
_REPEAT = "X, y, C = np.tile(X, ({0}, 1)), np.tile(y, {0}), C / ({0})".format("240 // len(y)")
FIRST_EFFORT, LONGER_EFFORT = Effort(300, 0.01), Effort(3000, 0.003)
SHORT_EFFORT = Effort(20, 0.01)  # for code that cannot do the first effort within the limit
# For a parameter of unknown meaning. The first stands for what the submission's own call passes.
GUESSES = ["own", "C", "1 / (C * len(y))", "0", "3000", "0.001"]


def width_for(name: str) -> float:
    return 1.2 if is_named(name, r"(.*_)?(sigma|theta|(band)?width|length_?scale).*") else 0.6


def gram_text(kind: str, a: str, b: str) -> str:
    """Return the text for a kernel's values. It works for points and for arrays of points."""
    squares = f"np.add.outer(np.sum(np.square({a}), -1), np.sum(np.square({b}), -1))"
    inner = f"np.inner({a}, {b})"
    return f"np.exp(-{width_for('gamma')} * ({squares} - 2 * {inner}))" if kind == "rbf" else inner


def keywords(texts: Mapping[Parameter, str | None]) -> str:
    return ", ".join(f"{parameter.name}={text}" for parameter, text in texts.items() if text)


def in_student(names: Iterable[str]) -> str:
    return ", ".join(f"student.{name}" for name in names)


@dataclass(frozen=True)
class Recipe:
    """The choices that make up one way to call a trainer."""

    trainer: Trainer
    kernel: Kernel
    layout: Layout = ROWS
    strength: str = "C"
    effort: Effort = FIRST_EFFORT
    guess: str = GUESSES[0]
    reads_locals: bool = False  # the training keeps its model to itself
    left_alone: str = ""  # a parameter that keeps its default, since its name may mislead
    divides_rate: bool = False  # by what is passed for C
    # The lines that follow the training. In them, {points}, {X}, {y} and {C} follow the choices.
    # {rows} is the new points as a plain array.
    prediction: tuple[str, ...] = ()

    @cached_property
    def lines(self) -> str:
        text = self._filled("\n".join([*self._training(), *self.prediction]))
        text = f"{_REPEAT}\n{text}" if self.layout.is_repeated else text
        if (steering := self.effort.steering).last_work:
            text += f"\n# The grader's steps are {steering.gain:.2g} times these, and fade to 0."
        return "\n".join([*(line for use, line in _IMPORTS.items() if use in text), text])

    @property
    def width(self) -> float | None:
        """The number that sets the kernel's width, if the lines have one."""
        name = self.trainer.name_of(Role.WIDTH)
        return self.kernel.width or (width_for(name) if name else None)

    @property
    def takes_c(self) -> bool:
        """Whether the lines tell the code how soft the margin is."""
        name = self.trainer.name_of(Role.STRENGTH)
        if self.trainer.is_adapter:  # it has a C even if the student's code has none
            return any(p.name == name and p.is_read for p in self.trainer.parameters)
        return name == "C" or re.search(r"\bC\b(?!=)", self.lines.replace(_REPEAT, "")) is not None

    @property
    def is_guess(self) -> bool:
        """Whether the kernel, or a parameter of unknown meaning, gets a guess."""
        return self.kernel.is_guess or replace(self, guess="").lines != self.lines

    def ending(self, line: str) -> "Recipe":
        """Return the recipe with this line to predict, in place of any other."""
        kept = (own for own in self.prediction if not own.startswith("predictions"))
        return replace(self, prediction=(*kept, line))

    def argument(self, parameter: Parameter) -> str | None:
        """Return the text to pass for a parameter, or None if it is left alone or unknown."""
        role = self.trainer.roles.get(parameter.name) or role_of(parameter)
        if parameter.name in self.trainer.option:
            return self.trainer.option[parameter.name]
        if word := self.trainer.word_for_svm(parameter):
            return repr(word)
        required = None if parameter.default else self._if_required(role)
        is_set = parameter.name != self.left_alone
        return (self._always(parameter, role) if is_set else None) or required

    def targets(self, names: list[str]) -> list[str]:
        """Return variables for what a call returns, with the student's names if they are free."""
        taken = {"X", "y", "C", "points", "np", "model", "predictions", *self.trainer.code.names}
        free = [f"{name}_" if name in taken else name for name in names or [""]]
        free = ["" if name == "x" else name for name in free]  # SciPy's name for any solution
        return [n if n and free.count(n) == 1 else f"result{k or ''}" for k, n in enumerate(free)]

    def _filled(self, text: str) -> str:
        layout = self.layout
        text = text.replace("{y}", layout.labels).replace("{C}", self.strength)
        if layout.labels.endswith("[:, None]"):  # the training wants a column for new points too
            text = text.replace(f"={ANY_LABELS}", f"={ANY_LABELS}[:, None]")
        text = text.replace("{rows}", layout.rows_from("points"))
        return re.sub(r"\{(points|X)\}", lambda found: layout.points_from(found[1]), text)

    def _training(self) -> Iterator[str]:
        trainer = self.trainer
        if trainer.is_script:
            yield "import student"
            given = {p: self.argument(p) for p in trainer.parameters}
            if self.layout.is_fixed:  # each copy of the data gets ours, and so does the test data
                points, labels = script_data(trainer.calls[0])
                given |= dict.fromkeys(points, "{X}") | dict.fromkeys(labels, "{y}")
            names, values = in_student(p.name for p in given), ", ".join(map(str, given.values()))
            yield f"student({keywords(given)})" if self.layout.is_fixed else f"{names} = {values}"
            # The points are read too, since the script may reorder them.
            results = [*dict.fromkeys([*trainer.calls[0].results, trainer.filled[0].name])]
            yield f"{', '.join(self.targets(results))} = {in_student(results)}"
            return
        wanted = {v.name: self.argument(v) for v in trainer.variables}
        if new := {n: text for n, text in wanted.items() if text and self._filled(text) != n}:
            yield f"{', '.join(new)} = {', '.join(new.values())}"
        for position, function in enumerate(trainer.calls):
            takes_model = position > 0 and not function.owner
            texts = {p: self._argument_or_guess(p) for p in function.parameters[takes_model:]}
            arguments = ", ".join(filter(None, ["model" * takes_model, keywords(texts)]))
            if function.name == "__init__":
                callee = f"object.__new__({function.owner})" if trainer.filled else ""
                yield f"model = {callee or f'{function.owner}({arguments})'}"
                for attribute in trainer.filled or trainer.attributes:
                    if setting := self._argument_or_guess(attribute):
                        yield f"model.{attribute.name} = {setting}"
            else:
                callee = f"{'model.' if function.owner else ''}{function.name}"
                if self.reads_locals or trainer.sets_locals:
                    own = {a: self.argument(a) for a in trainer.attributes if trainer.sets_locals}
                    parts = filter(None, [callee, arguments, keywords(own)])
                    yield f"result = locals_of({', '.join(parts)})"
                    continue
                call = f"{callee}({arguments})"
                if trainer.is_step:
                    yield from self._repeated(function, texts)
                    continue
                is_silent = function.owner and function.returns in ([], ["self"])
                yield call if is_silent else f"{', '.join(self.targets(function.returns))} = {call}"

    def _repeated(self, step: Function, texts: dict[Parameter, str | None]) -> Iterator[str]:
        """Yield a loop that gives a function its own results again, as the submission does."""
        ours = dict(zip(step.returns, self.targets(step.returns), strict=True))
        kept = {p: ours[p.name] for p in texts if p.name in ours}
        yield f"{', '.join(kept.values())} = {', '.join(str(texts[p]) for p in kept)}"
        call = f"{', '.join(ours.values())} = {step.name}({keywords(texts | kept)})"
        yield f"for _ in range({self.effort.iterations}): {call}"

    def _argument_or_guess(self, parameter: Parameter) -> str | None:
        name = parameter.name
        if keys := entries(parameter):
            texts = {key: self._argument_or_guess(key) for key in keys}
            return f"{parameter.holder}({keywords(texts)})"
        if parameter.is_called and is_named(name, _SCHEDULE):
            return f"lambda *_, **__: {self.effort.rate or 0.001:.2g}"
        if (text := self.argument(parameter)) or parameter.default:
            return text
        if parameter.is_called and is_named(name, r"log(ger)?|.*callback.*|report|on_.*"):
            return "lambda *_, **__: None"
        if self.trainer.ignores(name):
            return "0"
        # A number that suits the student's data may not suit ours, so it stays a guess.
        if parameter.example and not parameter.example.lstrip("-")[0].isdigit():
            return parameter.example
        words = [repr(w) for f in self.trainer.reach for n, w in f.choices if n == name]
        # Every solver that the code offers must be right, so choosing the first is no guess.
        other = words[0] if words and is_named(name, SOLVER) else self.guess
        chosen = dict(zip(GUESSES, words, strict=False)).get(self.guess, other)
        chosen = (parameter.example or "C") if chosen == GUESSES[0] else chosen
        is_second_c = chosen in STRENGTHS and self.trainer.name_of(Role.STRENGTH)
        return str(1 + STRENGTHS.index(chosen)) if is_second_c else chosen

    def _always(self, parameter: Parameter, role: Role) -> str | None:
        """Return the text for a role that is set even if the parameter has a default."""
        roles, name = self.trainer.roles.values(), parameter.name
        is_new = is_named(name, NEW) and not is_named(name, _VALIDATION)
        is_descent, kind = Role.RATE in roles and Role.ITERATIONS in roles, self.kernel.kind
        is_data = parameter.default in (None, "ndarray") or name.lower() in ("x", "y")
        is_data |= parameter.default == "NoneType" and not is_new and self.trainer.needs(name)
        match role:
            case _ if parameter.default == "tuple" and role is not Role.KERNEL:
                return None
            case Role.POINTS if is_data:
                is_table = self.layout.table and not self.trainer.name_of(Role.LABELS)
                return "{points}" if is_new and not is_table else self.layout.table or "{X}"
            case Role.LABELS if is_data:
                return ANY_LABELS if is_new else "{y}"
            case Role.DEGREE | Role.WIDTH if kind == "poly":  # one parameter may serve all kernels
                return "2" if role is Role.DEGREE or Role.DEGREE not in roles else "0.6"
            case Role.WIDTH if kind != "linear":
                return str(width_for(parameter.name))
            case Role.ITERATIONS | Role.PASSES:
                is_patience = role is Role.PASSES and not is_descent
                return str(self.effort.iterations // (10 if is_patience else 1))
            case Role.RATE if self.effort.rate and self.trainer.takes_rate:
                return f"{self.effort.rate:.2g}" + " / ({C})" * self.divides_rate
            case Role.TOLERANCE if self.effort.iterations > FIRST_EFFORT.iterations or is_descent:
                # A descent may take any rise of its loss for the end, unless this is below 0.
                is_endless = self.effort.iterations > 300 and "eps" not in parameter.name
                return ("-1e9" if is_endless else "1e-12") if is_descent else "1e-4"
            case Role.SWITCH_OFF | Role.SWITCH_ON if parameter.default in ("bool", None):
                return str(role is Role.SWITCH_ON)
        texts = {
            Role.STRENGTH: "{C}",
            Role.KERNEL: self.kernel.text,
            Role.BATCH: "8",
            Role.CLASS_COUNT: "2",
        }
        return texts.get(role)

    def _if_required(self, role: Role) -> str | None:
        columns = "X.shape[1] + 1" if self.layout.has_ones else "X.shape[1]"
        features = str(self.layout.width or columns)
        shape = f"({features}, 1)" if self.layout.labels.endswith(("None]", ".T")) else features
        return {
            Role.GRAM: gram_text(self.kernel.kind, "X", "X"),
            Role.FEATURE_COUNT: features,
            Role.POINT_COUNT: "len(y)",
            Role.SOME_COUNT: {GUESSES[0]: "len(y)", GUESSES[1]: features}.get(self.guess),
            Role.KERNEL_SETTINGS: "{}",
            Role.WIDTH: "1.0",
            Role.DEGREE: "2",
            Role.RATE: "0.001",
            Role.TOLERANCE: "1e-4",
            Role.SEED: "0",
            Role.START_BIAS: "0.0",
            Role.START_WEIGHTS: f"np.zeros({shape})",
            Role.START_ALPHA: "np.zeros(len(y))",
            Role.START_ERRORS: "-y",  # f(x) - y, while alpha and b are 0
        }.get(role)
