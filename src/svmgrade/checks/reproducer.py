"""Writes the calls that a check made as Python to paste.

An example with large arrays can offer a `recipe`, the code that rebuilds it as `p`, and
`recipe_parts`, the names of the attributes that this code restores.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from svmgrade.worker.wire import Handle

_LARGEST = 2000  # entries of an array that is written out
_CALLS_SHOWN = 6
_PRINTED_WHOLE = 1000  # NumPy abbreviates a larger array
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass
class Call:
    """One request of a check: a call of a task or a method, or the reading of an attribute."""

    owner: Handle | None
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_call: bool
    made: Handle | None = None
    answer: Any = None
    printed: str = ""
    is_watched: bool = False


class _TooLarge(Exception):
    """An array has too many entries to write out."""


def as_python(calls: list[Call], subject: object) -> str:
    """Return the calls as one line, or "" if their arrays are too large to write out."""
    return "; ".join(code for code, _ in statements(calls, subject))


def statements(calls: list[Call], subject: object) -> list[tuple[str, Call | None]]:
    """Return each statement with its call. The recipe is used if it makes them shorter."""
    parts = {id(getattr(subject, n)): f"p.{n}" for n in getattr(subject, "recipe_parts", ())}
    recipe = [(line, None) for line in str(getattr(subject, "recipe", "")).splitlines()]
    forms: list[list[tuple[str, Call | None]]] = []
    for start, names in (([], {}), (recipe, parts)):
        with suppress(_TooLarge):
            forms.append([*start, *_statements(calls, names)])
    return min(forms, key=lambda form: sum(len(code) for code, _ in form), default=[])


def shows(call: Call, text: str) -> bool:
    """Whether each number in `text` can be read off the call's answer or its plain arguments."""
    plain = [value for value in (*call.args, *call.kwargs.values()) if np.isscalar(value)]
    printed = _numbers_in([call.answer, *plain])
    return all(is_among(number, printed) for number in numbers(text))


def numbers(text: str) -> list[str]:
    """Return the numbers that a text states. An index such as the 2 of `w[2]` is none."""
    return _NUMBER.findall(re.sub(r"(?<=[\w)])\[[\d, ]*\]", "", text))


def is_among(number: str, values: list[float]) -> bool:
    """Whether one of the values, rounded to as many digits as `number` has, is that number."""
    last_digit = 10.0 ** int(Decimal(number).as_tuple().exponent)
    allowed = min(0.51 * last_digit, 5e-3 * abs(float(number)) + 1e-9)
    return any(abs(value - float(number)) <= allowed for value in values)


def _numbers_in(value: object) -> list[float]:
    if isinstance(value, np.ndarray):
        return _numbers_in(value.tolist()) if value.size <= _PRINTED_WHOLE else []
    if isinstance(value, list | tuple):
        return [number for item in value for number in _numbers_in(item)]
    return [value] if isinstance(value, int | float) and not abs(value) > 1e300 else []


def _statements(calls: list[Call], array_names: dict[int, str]) -> list[tuple[str, Call]]:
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

    written: list[tuple[str, Call]] = []
    for call in _relevant(calls):
        code = call.name if call.owner is None else f"{spell(call.owner)}.{call.name}"
        if call.is_call:
            options = [f"{name}={spell(value)}" for name, value in call.kwargs.items()]
            code += f"({', '.join([*map(spell, call.args), *options])})"
        if call.made is not None and call.made not in variables and call is not calls[-1]:
            name = call.name.lower() if call.name[:1].isupper() else "made"
            variables[call.made] = name + (str(len(variables) + 1) if variables else "")
            code = f"{variables[call.made]} = {code}"
        if not written or written[-1][0] != code:
            written.append((code, call))
    return written


def _relevant(calls: list[Call]) -> list[Call]:
    """Keep the last few calls, and all that made or changed an object."""
    early, late = calls[:-_CALLS_SHOWN], calls[-_CALLS_SHOWN:]
    return [call for call in early if call.made is not None] + late
