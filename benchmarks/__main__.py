"""Prints two tables of docs/performance.md. It needs Linux and an otherwise idle machine."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from svmgrade.support.processes import ONE_THREAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(".tox/peers"), help="their environment")
    parser.add_argument("--only", choices=["grading", "solver"])
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)  # for every side alike, and before NumPy is imported
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow a bare pytest most of all
    from benchmarks import grading, peers, solver

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    if options.only != "solver":
        others = peers.Peers(options.peers)
        print(f"{others.versions()}\n")
        with tempfile.TemporaryDirectory() as work:
            for line in grading.table(Path(work), others):
                print(line, flush=True)
    if options.only != "grading":
        print("", *solver.table(), sep="\n")


main()
