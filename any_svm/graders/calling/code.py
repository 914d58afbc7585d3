"""What a submission defines, as the worker describes it."""

import re
from collections.abc import Iterable

from msgspec import Struct

from svmgrade.checks import SourceLine


class Parameter(Struct, frozen=True):
    """A parameter of a function, or a global variable that it reads."""

    name: str
    default: str | None  # the type of its value, if it has one
    is_positional: bool = False
    text: str = ""  # its default value, if that is a word
    keys: tuple["Parameter", ...] = ()  # the entries that the function reads, if it is a dictionary
    mentions: int | None = None  # how often its name occurs in the function's body


class Statement(Struct, frozen=True):
    """An assignment, or a `return`, whose target is then "return"."""

    targets: tuple[str, ...]
    words: tuple[str, ...]
    line: SourceLine


class Function(Struct, frozen=True, eq=False):
    """A function of the student's, or a method of the class `owner`."""

    name: str
    owner: str
    home: int  # the number of the function or class, for `in_worker.train_and_predict`
    is_static: bool
    parameters: tuple[Parameter, ...]
    takes_keywords: bool
    words: tuple[str, ...]  # the global names and the attributes that it uses
    texts: tuple[str, ...]  # its one-word strings
    variables: tuple[Parameter, ...]
    returns: tuple[str, ...]  # a name, or "", for each part of what it returns
    statements: tuple[Statement, ...]
    choices: tuple[
        tuple[str, str], ...
    ] = ()  # each name that it compares with a word, and the word

    def __str__(self) -> str:
        parameters = ", ".join(parameter.name for parameter in self.parameters)
        return f"{self.title}({parameters})"

    @property
    def title(self) -> str:
        parts = (self.owner, "" if self.name == "__init__" else self.name)
        return ".".join(filter(None, parts))


class Code:
    """All the functions of a submission."""

    def __init__(self, functions: list[Function]) -> None:
        self.functions = functions
        self.top_level = [function for function in functions if not function.owner]
        self.names = {function.owner or function.name for function in functions}

    def methods(self, owner: str) -> list[Function]:
        return [function for function in self.functions if function.owner == owner]

    def constructor(self, method: Function) -> Function:
        """Return the `__init__` of a method's class, or one that takes nothing."""
        plain = Function("__init__", method.owner, method.home, False, (), False, *[()] * 5)
        own = (f for f in self.functions if f.home == method.home and f.name == "__init__")
        return next(own, plain)

    def reach(self, start: Iterable[Function]) -> list[Function]:
        """Return these functions, and all that they may call."""
        reached = list(start)
        for caller in reached:  # the list grows on the way
            reached += [f for f in self.functions if _may_call(caller, f) and f not in reached]
        return reached

    def called_in(self, lines: str) -> list[Function]:
        """Return the functions that some lines may call, directly or not."""
        words = set(re.findall(r"(\w+)\(", lines))
        return self.reach(f for f in self.functions if f.name in words or f.title in words)


def _may_call(caller: Function, other: Function) -> bool:
    if other.owner and other.home != caller.home:
        return other.owner in caller.words
    return other.name in caller.words


def is_named(name: str, pattern: str) -> bool:
    """Match a whole name, in which `maxIter`, `max_iter` and `_max_iter_` are all the same."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:80]).lower().strip("_")
    return re.fullmatch(pattern, plain) is not None
