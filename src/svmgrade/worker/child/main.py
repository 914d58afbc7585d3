"""The life of one worker: shut itself in, then answer requests until the pipe closes."""

import contextlib
import io
import os
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import IO, Any, NoReturn

from svmgrade.worker import wire
from svmgrade.worker.child import stack_samples
from svmgrade.worker.child.dispatch import Message, Service
from svmgrade.worker.sandbox.linux import Confinement, limit_resources

PRINTED_LIMIT = 600
_SAMPLE_SECONDS = 0.2


def run_worker(
    requests: IO[bytes],
    replies: IO[bytes],
    scratch: Path,
    memory_mb: int,
    walls: Confinement | None,
) -> NoReturn:
    try:
        os.chdir(scratch)
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(scratch)))
        tempfile.tempdir = str(scratch)
        limit_resources(memory_mb)
        enforced = walls.apply(scratch) if walls else []
        worker = _Worker(replies)
        worker.tell({"pid": os.getpid(), "confinement": enforced})
        while True:
            worker.answer(*wire.read(requests, trusted=True))
    finally:
        os._exit(70)


class _Worker:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._call: object = None
        self._service = Service(self.tell)
        self._printed = _Tail()
        self._stream = io.TextIOWrapper(self._printed, "utf-8", "replace")
        _silence_descriptors()
        warnings.simplefilter("ignore")
        sys.breakpointhook = lambda *args, **kwargs: None
        sys.meta_path.insert(0, _NoCourse())
        threading.Thread(target=self._report_progress, args=[os.getppid()], daemon=True).start()

    def tell(self, message: Message) -> None:
        with self._lock:
            wire.write(self._replies, *wire.encode(message))

    def answer(self, header: bytes, body: bytes) -> None:
        sys.stdout = sys.stderr = self._stream
        self._call = object()
        reply = self._service.answer(header, body)
        if os.getpid() != self._pid:  # student code forked, and only one of the two may answer
            os._exit(0)
        with contextlib.suppress(ValueError):
            self._stream.flush()
        if self._printed.tail:
            reply["printed"], self._printed.tail = self._printed.tail.decode(errors="replace"), b""
        try:
            header, body = wire.encode(reply)
            too_large = len(header) > wire.MAX_REPLY_HEADER or len(body) > wire.MAX_REPLY_ARRAYS
        except (MemoryError, ValueError):
            too_large = True
        if too_large:
            header, body = wire.encode({"too_large": True})
        with self._lock:
            self._call = None
            wire.write(self._replies, header, body)

    def _report_progress(self, parent: int) -> None:
        main = threading.main_thread().ident or 0
        with contextlib.suppress(OSError):  # the judge is gone, and nobody else would end this
            while os.getppid() == parent:
                call = self._call
                time.sleep(_SAMPLE_SECONDS)
                with self._lock:
                    if call is not None and call is self._call:
                        wire.write(self._replies, *wire.encode({"progress": self._snapshot(main)}))
        os._exit(0)

    def _snapshot(self, thread: int) -> list[Message]:
        try:
            return stack_samples.snapshot(thread, self._service.loaded)
        except Exception:  # still loading, or out of memory
            return []


class _Tail(io.BufferedIOBase):
    """Takes any amount of output and keeps the end."""

    name = "<output>"
    tail = b""

    def write(self, data: Any) -> int:
        self.tail = (self.tail + bytes(data[-PRINTED_LIMIT:]))[-PRINTED_LIMIT:]
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Student code that closes its output must not lose it for the next call."""


class _NoCourse:
    """Holds where nothing is confined, too."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("graders", "reference") or name.startswith("svmgrade."):
            raise ModuleNotFoundError(f"{name!r} cannot be imported by graded code", name=name)


def _silence_descriptors() -> None:
    """Input is at its end, and output from C libraries goes nowhere."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    sys.stdin = io.StringIO()
