"""Starts workers. On Linux it forks them from a warm parent. Elsewhere each is a new Python."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from svmgrade.support import ONE_THREAD, python_command

_NEEDED_TO_START = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass
class Process:
    """A running worker and its pipes.

    `stop` ends it and any process that it started, and returns its exit code and CPU seconds.
    """

    requests: IO[bytes]
    replies: IO[bytes]
    stop: Callable[[], tuple[int, float]]
    scratch: str = ""


class Launcher:
    """Starts one worker at a time.

    With SVMGRADE_WORKER=spawn, Linux starts them as macOS and Windows do.
    """

    def __init__(self, memory_mb: int, *, confine: bool, hidden: Sequence[Path]) -> None:
        self.memory_mb = memory_mb
        self._forks = sys.platform == "linux" and os.environ.get("SVMGRADE_WORKER") != "spawn"
        self._packages = _package_folders()
        self._settings = {
            "memory_mb": memory_mb,
            "confine": confine and sys.platform == "linux",
            "hidden": [str(path) for path in hidden],
            "packages": self._packages,
        }
        self._folder = tempfile.TemporaryDirectory(
            "", "svmgrade-scratch-", ignore_cleanup_errors=True
        )
        Path(self._folder.name).chmod(0o711)
        self._parent: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def warm_up(self) -> None:
        """Begin to start the warm parent, without waiting for it."""
        if sys.platform == "linux" and self._forks and self._parent is None:
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with theirs:
                self._parent = self._python(self._folder.name, theirs.fileno()), ours

    def start(self) -> Process:
        scratch = tempfile.TemporaryDirectory(dir=self._folder.name, ignore_cleanup_errors=True)
        process = self._fork(scratch.name) if self._forks else self._spawn(scratch.name)

        def stop() -> tuple[int, float]:
            try:
                return process.stop()
            finally:
                _close(process.requests, process.replies)
                with contextlib.suppress(RecursionError):
                    scratch.cleanup()

        return Process(process.requests, process.replies, stop, scratch.name)

    def close(self) -> None:
        self._end_parent()
        with contextlib.suppress(RecursionError):
            self._folder.cleanup()

    def _end_parent(self) -> None:
        if self._parent is not None:
            (parent, control), self._parent = self._parent, None
            parent.kill()
            parent.communicate()
            control.close()

    def _fork(self, scratch: str) -> Process:
        self.warm_up()
        assert self._parent is not None
        assert sys.platform == "linux"
        control = self._parent[1]
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        with contextlib.suppress(ConnectionError):  # the worker then fails to greet
            socket.send_fds(control, [os.fsencode(scratch)], [their_requests, their_replies])
        os.close(their_requests)
        os.close(their_replies)

        def stop() -> tuple[int, float]:
            with contextlib.suppress(ConnectionError):
                control.send(b".")
                if ending := control.recv(256):
                    code, cpu = json.loads(ending)
                    return code, cpu
            self._end_parent()  # it was killed, and the next worker needs a new one
            return -signal.SIGKILL, 0

        return Process(os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), stop)

    def _spawn(self, scratch: str) -> Process:
        worker = self._python(scratch, None)
        assert worker.stdin is not None
        assert worker.stdout is not None

        def stop() -> tuple[int, float]:
            if sys.platform != "win32":
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(worker.pid, signal.SIGKILL)
            worker.kill()
            return worker.wait(), 0

        return Process(worker.stdin, worker.stdout, stop)

    def _python(self, folder: str, control: int | None) -> "subprocess.Popen[bytes]":
        needed = (*_NEEDED_TO_START, "PATH") if sys.platform == "win32" else _NEEDED_TO_START
        environment = {name: os.environ[name] for name in needed if name in os.environ}
        environment |= ONE_THREAD | {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
        process = subprocess.Popen(
            python_command("svmgrade.worker.child.main", "-s", "-Xutf8", folders=self._packages),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=environment,
            pass_fds=() if control is None else [control],
            start_new_session=True,
        )
        assert process.stdin is not None
        settings: dict[str, Any] = {**self._settings, "folder": folder, "control": control}
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
        return process


def _package_folders() -> list[str]:
    """Return the folders that hold installed packages. A clean environment may not find them."""
    return [folder for folder in sys.path if folder and any(Path(folder).glob("*.dist-info"))]


def _close(*pipes: IO[bytes]) -> None:
    for pipe in pipes:
        with contextlib.suppress(OSError):
            pipe.close()
