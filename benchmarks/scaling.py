"""How a batch's time and memory grow with the class: python benchmarks/scaling.py [SIZE ...]

Every submission is different, holds one right task, and arrives in a Canvas download with its
gradebook. Exits 1 if the CPU time for each grows by a quarter, or memory passes 1 GB. Linux only.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

import psutil

TASK = "linear_kernel"


class Run(NamedTuple):
    wall: float
    cpu: float
    own_cpu: float
    memory_mb: float
    own_memory_mb: float


def write_class(folder: Path, size: int) -> None:
    rows = ["Student,ID,Section,SVM (1)", "Points Possible,,,10.00"]
    with zipfile.ZipFile(folder / "class.zip", "w") as download:
        for n in range(1, size + 1):
            source = f"def {TASK}(A, B):\n    gram_{n} = A @ B.T\n    return gram_{n}\n"
            download.writestr(f"student{n}_{n}_{n}_kernels.py", source)
            rows.append(f"student-{n},{n},A,")
    (folder / "export.csv").write_text("\n".join(rows), encoding="utf-8")


def measure(folder: Path) -> Run:
    """Memory is the peak of the resident sizes of all the batch's processes, added up."""
    options = ["class.zip", "--gradebook", "export.csv", "--only", TASK, "--jobs", "2"]
    started = time.monotonic()
    command = [sys.executable, "-m", "svmgrade", "batch", *options]
    batch = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    memory = own_memory = 0
    while batch.status() != psutil.STATUS_ZOMBIE:
        with contextlib.suppress(psutil.Error):
            family = [batch, *batch.children(recursive=True)]
            own_memory = max(own_memory, batch.memory_info().rss)
            memory = max(memory, sum(process.memory_info().rss for process in family))
        time.sleep(0.2)
    wall, times = time.monotonic() - started, batch.cpu_times()
    if batch.wait():
        sys.exit("The batch failed.")
    return Run(wall, sum(times[:4]), sum(times[:2]), memory / 1e6, own_memory / 1e6)


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [300, 3000]
    print(
        "submissions  wall s  CPU s  CPU ms each  of it batch's own  peak MB  batch's own  rerun s"
    )
    each, peak = [], 0.0
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_class(folder, size)
            run, rerun = measure(folder), measure(folder)
            filled = (folder / "graded/gradebook.csv").read_text(encoding="utf-8-sig").splitlines()
        if sum(row.endswith(",A,10") for row in filled) != size:
            sys.exit("Not everyone got full marks.")
        each.append(run.cpu / size)
        peak = max(peak, run.memory_mb)
        print(
            f"{size:8} {run.wall:7.1f} {run.cpu:6.1f} {1000 * each[-1]:12.1f} "
            f"{1000 * run.own_cpu / size:18.1f} {run.memory_mb:8.0f} {run.own_memory_mb:12.0f} "
            f"{rerun.wall:8.1f}",
            flush=True,
        )
    if each[-1] > 1.25 * each[0] or peak > 1000:
        sys.exit("Time or memory grows too fast.")


if __name__ == "__main__":
    main()
