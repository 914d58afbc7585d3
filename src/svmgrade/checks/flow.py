"""Traces each value of a watched call back to the statement that made it, and to its inputs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from svmgrade.checks.recording import Moment, Value
from svmgrade.worker.protocol import SourceLine


@dataclass(eq=False)
class Origin:
    """One value of one variable, and where it came from."""

    name: str
    value: Value
    # The position of the moment that made it.
    time: int
    # The statement that made it. An argument has none.
    line: SourceLine | None = None
    inputs: list["Origin"] = field(default_factory=list, repr=False)
    # The `if` that its function passed last, in the same round of its loop. It has no name.
    test: "Origin | None" = field(default=None, repr=False)

    @property
    def number(self) -> float:
        """The value as a float. For a vector that is NaN."""
        return math.nan if isinstance(self.value, list) else float(self.value)

    @property
    def is_copy(self) -> bool:
        """Whether the statement only passed one of its inputs on."""
        return any(map(self.equals, self.inputs))

    def equals(self, other: "Origin") -> bool:
        """Whether both hold the same value. The index 0 is not the number 0.0."""
        return other.value == self.value and type(other.value) is type(self.value)


class Flow:
    """Links the moments of a recording by what each statement read and wrote."""

    def __init__(self, moments: list[Moment]) -> None:
        # For each moment, the values that its statement read, and those that it made.
        self.read: list[list[Origin]] = []
        self.made: list[list[Origin]] = []
        self._current: dict[int, dict[str, Origin]] = defaultdict(dict)
        self._vectors: dict[tuple[float, ...], Origin] = {}
        self._tests: dict[int, Origin | None] = {}
        self._stack: list[int] = []
        # For each frame, what the calls in its running statement have returned.
        self._returned: dict[int, list[Origin]] = defaultdict(list)
        for time, moment in enumerate(moments):
            self.read.append([])
            self.made.append([])
            if moment.frame not in self._stack:
                self._stack.append(moment.frame)
            getattr(self, f"_on_{moment.kind}")(time, moment)

    def _on_call(self, time: int, moment: Moment) -> None:
        caller = self._stack[-2] if len(self._stack) > 1 else -1
        known = [*self._current[caller].values(), *self._returned[caller]]
        for name, value in moment.values.items():
            same = [o for o in known if o.value == value and type(o.value) is type(value)]
            # Equal values are common, so the same name counts first, and then the latest.
            same.sort(key=lambda o: (o.name.split(".")[-1] == name.split(".")[-1], o.time))
            origin = same[-1] if same else self._seen_before(name, value, time)
            self._current[moment.frame][name] = origin

    def _on_round(self, time: int, moment: Moment) -> None:
        self._tests[moment.frame] = None

    def _on_ran(self, time: int, moment: Moment) -> None:
        current, line = self._current[moment.frame], moment.line
        names = (name for name in current if _is_among(name, line.reads))
        inputs = [*(current[name] for name in names), *self._returned.pop(moment.frame, ())]
        self.read[time] = inputs
        for name, value in moment.values.items():
            is_written = _is_among(name, line.writes)
            if is_written and (name in line.writes or name in moment.changed):
                origin = Origin(
                    name, value, time, line.source, inputs, self._tests.get(moment.frame)
                )
                self.made[time].append(origin)
                current[name] = origin
                if isinstance(value, list):
                    self._vectors[tuple(value)] = origin
            elif name in moment.changed:  # by a function that the statement called
                current[name] = self._seen_before(name, value, time)
        if line.kind == "if":
            self._tests[moment.frame] = Origin("", True, time, line.source, inputs)

    def _on_return(self, time: int, moment: Moment) -> None:
        inputs = self.read[time] = self.read[time - 1]
        test = self._tests.get(moment.frame)
        self.made[time] = [
            Origin(name, moment.values[name], time, moment.line.source, inputs, test)
            for name in moment.changed
        ]
        self._stack.remove(moment.frame)
        if self._stack:
            self._returned[self._stack[-1]] += self.made[time]

    def _seen_before(self, name: str, value: Value, time: int) -> Origin:
        made = self._vectors.get(tuple(value)) if isinstance(value, list) and value else None
        return made or Origin(name, value, time)


def ancestors(
    origins: Iterable[Origin], follow: Callable[[Origin], object] = lambda origin: True
) -> list[Origin]:
    """Return these values and all that they were made from, the latest first.

    The inputs of a value are taken only if `follow` holds for it.
    """
    found = dict.fromkeys(origins)
    waiting = list(found)
    while waiting:
        if follow(origin := waiting.pop()):
            new = [each for each in origin.inputs if each not in found]
            found.update(dict.fromkeys(new))
            waiting += new
    return sorted(found, key=lambda origin: -origin.time)


def _is_among(name: str, names: list[str]) -> bool:
    """Whether a variable is one of the names, or an entry of one: `pair[0]` is part of `pair`."""
    return name in names or name.partition("[")[0] in names
