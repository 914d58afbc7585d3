"""The warm parent of the workers. It has NumPy loaded, and never holds a submission or a seed.

On Linux it forks a worker whenever the judge asks. Elsewhere it becomes the worker itself.
"""

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import cvxopt
import numpy as np

from svmgrade.worker.child.main import run_worker
from svmgrade.worker.sandbox.linux import Confinement

_COMMON_IMPORTS = ("collections", "copy", "dataclasses", "itertools", "numpy.ma", "numpy.typing")


def main() -> None:
    settings: dict[str, Any] = json.loads(sys.stdin.buffer.readline())
    del sys.argv[1:]
    _warm_up()
    walls = Confinement(settings["hidden"], settings["packages"]) if settings["confine"] else None
    folder, memory_mb = Path(settings["folder"]), settings["memory_mb"]
    if settings["control"] is None:
        requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        run_worker(requests, replies, folder, memory_mb, walls)
    elif sys.platform == "linux":
        try:
            _fork_workers(socket.socket(fileno=settings["control"]), memory_mb, walls)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(0)


def _warm_up() -> None:
    """Use NumPy and CVXOPT once, so that their buffers do not count against the memory limit."""
    for name in _COMMON_IMPORTS:
        import_module(name)
    square = np.random.default_rng(0).normal(size=(130, 130))
    np.linalg.eigvalsh(square @ square.T)
    P, q = cvxopt.matrix(np.eye(130)), cvxopt.matrix(square[0])
    cvxopt.solvers.qp(P, q, P, abs(q), options={"show_progress": False, "maxiters": 1})
    gc.freeze()


if sys.platform == "linux":

    def _fork_workers(control: socket.socket, memory_mb: int, walls: Confinement | None) -> None:
        while True:
            scratch, pipes, _, _ = socket.recv_fds(control, 4096, 2)
            if not scratch:
                return
            pid = os.fork()
            if pid == 0:
                os.setsid()
                control.close()
                requests, replies = os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")
                run_worker(requests, replies, Path(os.fsdecode(scratch)), memory_mb, walls)
            for pipe in pipes:
                os.close(pipe)
            try:
                control.recv(1)  # returns when the judge says to stop, or is gone
            finally:
                os.kill(pid, signal.SIGKILL)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)
                _, status, usage = os.wait4(pid, 0)
            ending = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime]
            control.send(json.dumps(ending).encode())
