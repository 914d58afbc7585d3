"""The ways a check fails. Any other exception in a check is the grader's fault."""

from dataclasses import dataclass

from svmgrade.results import Location


@dataclass(frozen=True)
class Mistake:
    """`cause` gives the idea, never the solution. `reading` is a place in the handout."""

    name: str
    cause: str
    reading: str = ""


class Failure(Exception):
    """The answer is wrong. `seen` gives the numbers.

    The engine fills in `subject` (the example at hand), `call` and `printed`.
    """

    def __init__(
        self, seen: str, mistake: Mistake | None = None, location: Location | None = None
    ) -> None:
        super().__init__(seen)
        self.seen, self.mistake, self.location = seen, mistake, location
        self.subject: object = None
        self.call: str | None = None
        self.printed = ""


class StudentError(Failure):
    """Student code raised. `kinds` names the exception's class and its bases."""

    def __init__(self, seen: str, kinds: list[str], location: Location | None) -> None:
        super().__init__(seen, None, location)
        self.kinds = kinds


class NotFinite(Failure):
    """The part of the answer that is called `name` holds `value`."""

    def __init__(self, seen: str, name: str, value: float) -> None:
        super().__init__(seen)
        self.name, self.value = name, value


class Unanswered(Failure):
    """The call hung, crashed, or ran out of memory, so it is not worth making again."""


class OutOfMemory(Unanswered):
    """The call went past `memory_mb`."""


class Banned(Unanswered):
    """Student code called `name`, which `assignment.toml` forbids."""

    def __init__(self, seen: str, name: str) -> None:
        super().__init__(seen, FORBIDDEN)
        self.name = name


CHANGES_ARGUMENT = Mistake(
    "changes-argument",
    "NumPy passes arrays by reference, so `+=` or an assignment to an entry changes the "
    "caller's array. Work on a copy.",
    "handout/README.md#rules",
)
FORBIDDEN = Mistake(
    "ready-made-solver",
    "The task is to write this yourself. A comparison with a library belongs outside the "
    "functions that are graded.",
    "handout/README.md#rules",
)
NEVER_ENDS = Mistake(
    "never-ends",
    "A loop repeats the same work, so its end condition can never become true.",
)
NOTHING_RETURNED = Mistake("returns-nothing", "A path through the function has no `return`.")
TRANSPOSED = Mistake("transposed", "The rows and columns of the answer are swapped.")
