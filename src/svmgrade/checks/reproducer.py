"""Writes the calls that a check made as one line of Python to paste.

An example with large arrays can offer a `recipe`, the code that rebuilds it as `p`, and
`recipe_parts`, the names of the attributes that this code restores.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmgrade.worker.wire import Handle

_LARGEST = 2000  # entries of an array that is written out
_CALLS_SHOWN = 6


@dataclass
class Call:
    """One request of a check: a call of a task or a method, or the reading of an attribute."""

    owner: Handle | None
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_call: bool
    made: Handle | None = None


class _TooLarge(Exception):
    """An array has too many entries to write out."""


def as_python(calls: list[Call], subject: object) -> str:
    """Return the shorter of the lines with and without the recipe, or "" if both are too long."""
    parts = {id(getattr(subject, n)): f"p.{n}" for n in getattr(subject, "recipe_parts", ())}
    recipe = str(getattr(subject, "recipe", "")).splitlines()
    lines = []
    for start, names in (([], {}), (recipe, parts)):
        with suppress(_TooLarge):
            lines.append("; ".join([*start, *_statements(calls, names)]))
    return min(lines, key=len, default="")


def _statements(calls: list[Call], array_names: dict[int, str]) -> list[str]:
    variables: dict[Handle, str] = {}

    def spell(value: object) -> str:
        if isinstance(value, Handle):
            return variables.get(value, value.kind.lower())
        if isinstance(value, np.ndarray):
            if id(value) in array_names:
                return array_names[id(value)]
            if value.size > _LARGEST:
                raise _TooLarge
            return f"np.array({spell(value.tolist())})"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(spell, value))}]"
        if isinstance(value, float) and math.isinf(value):
            return "np.inf" if value > 0 else "-np.inf"
        return repr(value.item() if isinstance(value, np.generic) else value)

    statements: list[str] = []
    for call in _relevant(calls):
        code = call.name if call.owner is None else f"{spell(call.owner)}.{call.name}"
        if call.is_call:
            options = [f"{name}={spell(value)}" for name, value in call.kwargs.items()]
            code += f"({', '.join([*map(spell, call.args), *options])})"
        if call.made is not None and call.made not in variables and call is not calls[-1]:
            name = call.name.lower() if call.name[:1].isupper() else "made"
            variables[call.made] = name + (str(len(variables) + 1) if variables else "")
            code = f"{variables[call.made]} = {code}"
        if statements[-1:] != [code]:
            statements.append(code)
    return statements


def _relevant(calls: list[Call]) -> list[Call]:
    """Keep the last few calls, and all that made or changed an object."""
    early, late = calls[:-_CALLS_SHOWN], calls[-_CALLS_SHOWN:]
    return [call for call in early if call.made is not None] + late
