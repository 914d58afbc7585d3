"""Keeps the `>>>` examples of a handout page working when some tasks or sections are left out."""

import re
from typing import NamedTuple

_SETS = re.compile(r">>> (?:([\w, ]+) = |def (\w+)|(?:from \S+ )?import ([\w, ]+))")


class _Example(NamedTuple):
    text: str
    sets: set[str]
    reads: set[str]


class ExampleSession:
    """Follows one page's examples from top to bottom. `absent` has the tasks that are left out."""

    def __init__(self, absent: set[str]) -> None:
        self._absent = set(absent)
        self._skipped: list[_Example] = []  # they would run, but their section is left out

    def shown(self, block: str, is_kept: bool) -> str:
        """Return the examples of a block that run, after any skipped ones that they need."""
        shown: list[_Example] = []
        for example in map(_example, re.split(r"(?m)^(?=>>> )", block)[1:]):
            if example.reads & self._absent:
                self._absent |= example.sets
                continue
            self._absent -= example.sets
            if is_kept:
                shown += [*self._take_skipped(example), example]
            else:
                self._skipped.append(example)
        return "".join(example.text for example in shown)

    def _take_skipped(self, example: _Example) -> list[_Example]:
        needed: list[_Example] = []
        reads = example.reads
        for skipped in reversed(self._skipped):
            if skipped.sets & reads:
                needed.insert(0, skipped)
                reads = (reads - skipped.sets) | skipped.reads
        # An older value must not come back after a name has been set anew.
        known = example.sets.union(*(one.sets for one in needed))
        self._skipped = [one._replace(sets=one.sets - known) for one in self._skipped]
        return needed


def _example(text: str) -> _Example:
    start = _SETS.match(text)
    sets = re.findall(r"\w+", "".join(start.groups(""))) if start else []
    code = re.sub(r"#.*", "", text[start.end() if start else 0 :])
    return _Example(text, set(sets), set(re.findall(r"\w+", code)))
