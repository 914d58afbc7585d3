"""How much time a call may take, given what its check and its task have used."""

from dataclasses import dataclass

from svmgrade.course import Limits
from svmgrade.worker.client import LARGE_FACTOR

_PROBE_SHARE = 0.2  # of a call's time, for all the calls that only explain a failure


@dataclass
class Allowance:
    """One task's. Its time-outs together may take as long as one check and one call."""

    limits: Limits
    is_large: bool = False
    check_spent: float = 0
    wasted: float = 0
    probes_wasted: float = 0
    has_answered: bool = False
    time_outs: int = 0

    def for_call(self) -> tuple[float, str]:
        """The seconds, and the name of the limit that sets them."""
        call = self.limits.call_seconds * (LARGE_FACTOR if self.is_large else 1)
        check = self.limits.check_seconds
        return min(
            (call, f"the limit of {call:g} s for one call"),
            (check - self.check_spent, f"the limit of {check:g} s for all calls of one check"),
            (self._left() - self.check_spent, "the time that earlier time-outs had left"),
            key=lambda option: option[0],
        )

    def for_probe(self) -> float:
        return self.limits.call_seconds * _PROBE_SHARE - self.probes_wasted

    def timed_out(self) -> None:
        self.wasted += self.check_spent
        self.time_outs += 1

    @property
    def is_used_up(self) -> bool:
        hopeless = self.time_outs >= 2 and not self.has_answered
        return hopeless or self._left() < self.limits.call_seconds * _PROBE_SHARE

    def _left(self) -> float:
        return self.limits.check_seconds + self.limits.call_seconds - self.wasted
