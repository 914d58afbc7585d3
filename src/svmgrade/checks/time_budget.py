"""Works out how much time a call may take, from what its check and its task have used."""

import math
from dataclasses import dataclass

from svmgrade.course.model import Limits
from svmgrade.worker.host.client import LARGE_FACTOR
from svmgrade.worker.host.watchdog import CallTimer

# A probe is a call that only explains a failure. These are shares of the time for one call.
_PROBE_SHARE, _ALL_PROBES_SHARE = 0.15, 0.35
_LEAST_SHARE = 0.2  # with less time left than this, a check is not begun


@dataclass
class TaskTime:
    """Keeps account of one task's time.

    Its time-outs together may take as long as one check and one call.
    """

    limits: Limits
    stop_at_time_out: bool = False
    is_large: bool = False
    check_spent: float = 0
    wasted: float = 0
    probes_spent: float = 0
    watching_spent: float = 0
    has_answered: bool = False
    time_outs: int = 0
    # Whether a check has failed by a time-out, or by a loop that was ended early.
    has_hung: bool = False
    # The modules whose absence may have caused the last time-out.
    missing_modules: tuple[str, ...] = ()

    def for_call(self) -> float:
        for_check = min(self.limits.check_seconds, self._left())
        return min(self._one_call(), for_check - self.check_spent)

    def binding_limit(self) -> str:
        """Name the limit that decides `for_call`."""
        if self.for_call() == self._one_call():
            return f"the limit of {self._one_call():g} s for one call"
        if self.limits.check_seconds <= self._left():
            return f"the limit of {self.limits.check_seconds:g} s for all calls of one check"
        return "the time that earlier time-outs had left"

    def for_probe(self) -> float:
        call = self.limits.call_seconds
        return min(call * _PROBE_SHARE, call * _ALL_PROBES_SHARE - self.probes_spent)

    def for_watching(self) -> float:
        """Watched calls have time of their own, so that being looked at costs the task none."""
        return min(self.limits.call_seconds, self.limits.check_seconds - self.watching_spent)

    @property
    def may_shrink(self) -> bool:
        """Whether there is time to shrink a failure. Most of it is kept for finding the cause."""
        return self.probes_spent < self.limits.call_seconds * _PROBE_SHARE

    def charge(self, timer: CallTimer, *, is_probe: bool, is_watched: bool) -> None:
        if is_probe:
            self.probes_spent += timer.charged
            return
        if is_watched:  # after one time-out, no more is watched
            self.watching_spent += math.inf if timer.exceeded == "time" else timer.charged
            return
        self.check_spent += timer.charged
        if timer.exceeded == "time":
            self.wasted += self.check_spent
            self.time_outs += 1

    @property
    def is_used_up(self) -> bool:
        if (self.time_outs or self.has_hung) and self.stop_at_time_out:
            return True
        hopeless = self.time_outs >= 2 and not self.has_answered
        return hopeless or self._left() < self.limits.call_seconds * _LEAST_SHARE

    def _one_call(self) -> float:
        return self.limits.call_seconds * (LARGE_FACTOR if self.is_large else 1)

    def _left(self) -> float:
        return self.limits.check_seconds + self.limits.call_seconds - self.wasted
