"""Ends the judge when a check never ends, so that one check cannot stop a whole batch."""

import os
import signal
import sys
import threading
import time


class OwnTimeLimit:
    """Limits the CPU time of this process for each job."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._started = seconds, time.process_time()
        if sys.platform == "win32":  # it has no signal for CPU time
            threading.Thread(target=self._watch, daemon=True).start()

    def restart(self) -> None:
        self._started = time.process_time()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, self._seconds)

    def _watch(self) -> None:
        while time.process_time() - self._started < self._seconds:
            time.sleep(1)
        os._exit(1)
