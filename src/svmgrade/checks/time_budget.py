"""How much time a call may take, given what its check and its task have used."""

from dataclasses import dataclass

from svmgrade.course.model import Limits
from svmgrade.worker.host.client import LARGE_FACTOR
from svmgrade.worker.host.watchdog import CallTimer

# Shares of a call's time, for the calls that only explain a failure: for one, and for them all.
_PROBE_SHARE, _ALL_PROBES_SHARE = 0.2, 0.6


@dataclass
class TaskTime:
    """One task's. Its time-outs together may take as long as one check and one call."""

    limits: Limits
    is_large: bool = False
    check_spent: float = 0
    wasted: float = 0
    probes_spent: float = 0
    has_answered: bool = False
    time_outs: int = 0

    def for_call(self) -> float:
        for_check = min(self.limits.check_seconds, self._left())
        return min(self._one_call(), for_check - self.check_spent)

    def binding_limit(self) -> str:
        """The name of the limit that sets `for_call`."""
        if self.for_call() == self._one_call():
            return f"the limit of {self._one_call():g} s for one call"
        if self.limits.check_seconds <= self._left():
            return f"the limit of {self.limits.check_seconds:g} s for all calls of one check"
        return "the time that earlier time-outs had left"

    def for_probe(self) -> float:
        call = self.limits.call_seconds
        return min(call * _PROBE_SHARE, call * _ALL_PROBES_SHARE - self.probes_spent)

    def charge(self, budget: CallTimer, *, is_probe: bool) -> None:
        if is_probe:
            self.probes_spent += budget.spent
            return
        self.check_spent += budget.spent
        if budget.exceeded == "time":
            self.wasted += self.check_spent
            self.time_outs += 1

    @property
    def is_used_up(self) -> bool:
        hopeless = self.time_outs >= 2 and not self.has_answered
        return hopeless or self._left() < self.limits.call_seconds * _PROBE_SHARE

    def _one_call(self) -> float:
        return self.limits.call_seconds * (LARGE_FACTOR if self.is_large else 1)

    def _left(self) -> float:
        return self.limits.check_seconds + self.limits.call_seconds - self.wasted
