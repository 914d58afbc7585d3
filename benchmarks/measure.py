"""Time and memory of a command, with every process that it starts."""

import contextlib
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Cost:
    cpu: float
    wall: float


def cost(*command: object, cwd: Path, expect: int = 0, **environment: str) -> Cost:
    before, start = _children_cpu(), time.perf_counter()
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != expect:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return Cost(_children_cpu() - before, time.perf_counter() - start)


def medians(times: int, *sides: Callable[[], Cost]) -> list[Cost]:
    """The sides take turns, after one round that fills the caches."""
    rounds = [[measure() for measure in sides] for _ in range(times + 1)][1:]
    return [
        Cost(statistics.median(c.cpu for c in costs), statistics.median(c.wall for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def one_more(measure: Callable[[int], Cost], few: int, many: int) -> float:
    """The CPU time of one more submission. Start-up cancels out."""
    return (measure(many).cpu - measure(few).cpu) / (many - few)


def peak_megabytes(*command: object) -> float:
    """The largest sum of the resident sizes, which counts shared pages more than once."""
    peak = 0
    with psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.01)
    return peak / 2**20


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
