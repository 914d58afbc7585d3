"""How a batch's time and memory grow with the class: python benchmarks/scaling.py [SIZE ...]

Each student has three attempts, all different, with one task and a written answer. The last is
right. They come in a Brightspace download with its gradebook. The class has late work, extensions,
groups, written marks and adjustments.

Exits 1 if the CPU time for each grows by a quarter, or memory passes 1 GB. Linux only.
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
COURSE = """extends = "svm"
due = 2026-10-24T23:59:00Z
[late]
percent_per_day = 10
[questions.why]
points = 8
text = "Why?"
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    own_cpu: float
    memory_mb: float
    own_memory_mb: float


def write_class(folder: Path, size: int) -> None:
    numbers = range(1, size + 1)
    with zipfile.ZipFile(folder / "class.zip", "w") as download:
        for n in numbers:
            for day, sign in ((22, "-"), (23, "2 * "), (25 if n % 5 == 0 else 24, "")):
                own = f"{n}-1 - Student N{n} - Oct {day}, 2026 1{10 + n % 2} PM"
                source = f"def {TASK}(A, B):\n    gram_{n} = A @ B.T\n    return {sign}gram_{n}\n"
                download.writestr(f"{own}/kernels.py", source)
                download.writestr(f"{own}/answers.md", f"## Question why\n\n{'Because. ' * 50}{n}")
    files = {
        "course/assignment.toml": [COURSE],
        "export.csv": [
            "Username,Last Name,First Name,SVM Points Grade <Numeric MaxPoints:10>,"
            "End-of-Line Indicator",
            *(f"#s{n},N{n},Student,,#" for n in numbers),
        ],
        "graded/roster.csv": [
            "student,group,due",
            *(f"s{n},,2026-10-26" for n in numbers[9::10]),
            *(f"s{n + mate},team {n}," for n in numbers[:-1:10] for mate in (0, 1)),
        ],
        "graded/marks/one.csv": ["student,question,points", *(f"s{n},why,8" for n in numbers)],
        "graded/adjustments.csv": ["student,points", *(f"s{n},-10%" for n in numbers[2::10])],
    }
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines), encoding="utf-8")


def measure(folder: Path) -> Run:
    """Memory is the peak of the resident sizes of all the batch's processes, added up."""
    options = ["class.zip", "--gradebook", "export.csv", "--course", "course", "--jobs", "2"]
    options += ["--only", TASK, "--only", "why"]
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
        "   students  wall s  CPU s  CPU ms each  of it batch's own  peak MB  batch's own  rerun s"
    )
    each, peak = [], 0.0
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_class(folder, size)
            run, rerun = measure(folder), measure(folder)
            filled = (folder / "graded/gradebook.csv").read_text(encoding="utf-8-sig").splitlines()
        # In each ten, one student is late with no extension, and one has an adjustment.
        if sum(row.endswith(",10,#") for row in filled) != size * 8 // 10:
            sys.exit("The marks are not as expected.")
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
