"""Kills a worker that goes past its time or memory, from outside.

Time is CPU time plus time asleep. Waiting for a free core does not count, so a busy machine
changes no score.
"""

import contextlib
import sys
import threading
from dataclasses import dataclass
from typing import Literal

import psutil

TICK = 0.1
_WALL_FACTOR = 40


@dataclass
class CallTimer:
    """For one request."""

    seconds: float
    spent: float = 0
    asleep: float = 0
    ticks: int = 0
    exceeded: Literal["time", "memory"] | None = None


class Watchdog:
    def __init__(self, pid: int, memory_mb: int) -> None:
        self._process = psutil.Process(pid)
        self._memory = self._process.memory_info().rss + (memory_mb + 64) * 2**20
        self.cpu = sum(self._process.cpu_times()[:2])
        self._budget: CallTimer | None = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def watch(self, budget: CallTimer | None) -> None:
        with self._lock:
            self._budget = budget

    def stop(self) -> None:
        self.watch(None)
        self._stopped.set()

    def _run(self) -> None:
        with contextlib.suppress(psutil.Error):
            while not self._stopped.wait(TICK):
                with self._lock:
                    self._look()

    def _look(self) -> None:
        before, self.cpu = self.cpu, sum(self._process.cpu_times()[:2])
        if (budget := self._budget) is None:
            return
        used = self.cpu - before
        # At its first tick a request may be answered already, and the worker rightly asleep.
        if budget.ticks and used < TICK and self._is_asleep(used):
            budget.asleep += TICK - used
            used = TICK
        budget.spent += used
        budget.ticks += 1
        if self._process.memory_info().rss > self._memory:
            budget.exceeded = "memory"
        elif max(budget.spent, budget.ticks * TICK / _WALL_FACTOR) > budget.seconds:
            budget.exceeded = "time"
        if budget.exceeded:
            self._process.kill()

    def _is_asleep(self, used: float) -> bool:
        if sys.platform == "linux":
            return self._process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return used == 0  # elsewhere a sleeping process still reports that it is running
