"""A hand-in as source: what the worker will run, and where each task was found."""

from typing import Any, Literal

from msgspec import Struct

from svmgrade.results import Location


class Finding(Struct, frozen=True):
    """What the hand-in holds for one task.

    `stub` and `missing` are not started. `broken` is an attempt that cannot be loaded, and
    `message` says why. `uses` names the other tasks that it can reach, directly or not.
    """

    state: Literal["found", "stub", "missing", "broken"]
    message: str = ""
    location: Location | None = None
    uses: tuple[str, ...] = ()


class Program(Struct, frozen=True):
    """`code` is plain JSON data for `worker.loading`. `sources` is each file as plain Python.

    `statements` describes each numbered statement of `code`, for a note when one is skipped.
    """

    code: dict[str, Any]
    findings: dict[str, Finding]
    statements: list[str]
    notes: list[str]
    sources: dict[str, str]
