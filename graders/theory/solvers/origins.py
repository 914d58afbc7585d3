"""Small helpers for the values of a watched call, and the lines that made them."""

from collections.abc import Iterable

from svmgrade.checks import Origin, SourceLine


def lines_of(origins: Iterable[Origin]) -> list[SourceLine]:
    return [origin.line for origin in origins if origin.line is not None]


def numbers(origins: Iterable[Origin]) -> list[Origin]:
    """Keep the floats. That drops vectors, indices and flags."""
    return [origin for origin in origins if isinstance(origin.value, float)]


def last_writers(origins: Iterable[Origin]) -> list[Origin]:
    """Replace each value that was only passed on by the value that it came from."""
    found = []
    for origin in origins:
        # A 0 is too common to show where it came from.
        while origin.value and (same := [o for o in origin.inputs if origin.equals(o) and o.line]):
            origin = max(same, key=lambda each: each.time)
        found.append(origin)
    return found


def spoken(origin: Origin) -> str:
    """Name a variable for a message."""
    if origin.name.startswith("return") and origin.line:
        return f"result of `{origin.line.function}`"
    return f"`{origin.name}`"
