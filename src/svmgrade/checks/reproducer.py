"""Writes the calls that a check made as Python to paste.

An example with large arrays can offer a `recipe`, the code that rebuilds it as `p`, and
`recipe_parts`, the names of the attributes that this code restores.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmgrade.worker.wire import Handle

_SMALL, _LARGEST = 9, 2000
_CALLS_SHOWN = 6


@dataclass
class Call:
    owner: Handle | None
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_call: bool
    made: Handle | None = None


def as_python(calls: list[Call], subject: object) -> str:
    recipe_parts = {id(getattr(subject, n)): f"p.{n}" for n in getattr(subject, "recipe_parts", ())}
    variables: dict[Handle, str] = {}
    used: set[str] = set()

    def spell(value: object) -> str:
        if isinstance(value, Handle):
            return variables.get(value, value.kind.lower())
        if isinstance(value, np.ndarray):
            if id(value) in recipe_parts and not _is_short(value):
                used.add("recipe")
                return recipe_parts[id(value)]
            if value.size > _LARGEST:
                used.add("too large")
                return "..."
            return f"np.array({spell(value.tolist())})"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(spell, value))}]"
        if isinstance(value, float) and math.isinf(value):
            return "np.inf" if value > 0 else "-np.inf"
        return repr(value.item() if isinstance(value, np.generic) else value)

    lines: list[str] = []
    for call in _relevant(calls):
        line = call.name if call.owner is None else f"{spell(call.owner)}.{call.name}"
        if call.is_call:
            options = [f"{name}={spell(value)}" for name, value in call.kwargs.items()]
            line += f"({', '.join([*map(spell, call.args), *options])})"
        if call.made is not None and call.made not in variables and call is not calls[-1]:
            name = call.name.lower() if call.name[:1].isupper() else "made"
            variables[call.made] = name + (str(len(variables) + 1) if variables else "")
            line = f"{variables[call.made]} = {line}"
        if lines[-1:] != [line]:
            lines.append(line)
    if "too large" in used:
        return ""
    if "recipe" in used:
        lines.insert(0, str(getattr(subject, "recipe", "")))
    return "\n".join(lines)


def _relevant(calls: list[Call]) -> list[Call]:
    """The last few, and all that made or changed an object."""
    early, late = calls[:-_CALLS_SHOWN], calls[-_CALLS_SHOWN:]
    return [call for call in early if call.made is not None] + late


def _is_short(array: np.ndarray) -> bool:
    return array.size <= _SMALL and len(str(array.tolist())) <= 60
