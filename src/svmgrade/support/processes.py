"""How the engine starts another Python that runs a part of itself."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

# Each process has one core. More threads would only spin, and OpenBLAS reads this at import.
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def python_command(module: str, *flags: str, folders: Sequence[str] = ()) -> list[str]:
    """Runs `module.main()`. It imports nothing from the working folder: it may be a student's."""
    start = f"import sys; sys.path += sys.argv[1:]; from {module} import main; main()"
    engine = str(Path(__file__).resolve().parents[2])
    return [sys.executable, "-P", *flags, "-c", start, *folders, engine]
