"""A submission after reading: what the worker will run, and where each task was found."""

from typing import Literal

from msgspec import Struct

from svmgrade.results import Location
from svmgrade.worker.protocol import Code


class Finding(Struct, frozen=True):
    """Says what the submission holds for one task.

    `stub` and `missing` are not started. `broken` is an attempt that cannot be loaded, and
    `message` says why. `uses` names the other tasks that it can reach, directly or not.
    """

    state: Literal["found", "stub", "missing", "broken"]
    message: str = ""
    location: Location | None = None
    uses: tuple[str, ...] = ()


class Program(Struct, frozen=True):
    """Holds all that reading a submission found. `sources` has each file as plain Python."""

    code: Code
    findings: dict[str, Finding]
    notes: list[str]
    sources: dict[str, str]
