"""Reports where a long call is and whether its numbers move, to tell slow from stuck."""

import contextlib
import sys
import zlib
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

from svmgrade.worker.child.loader import Loaded

_LARGEST = 100_000


def snapshot(thread: int, loaded: Loaded) -> list[dict[str, Any]]:
    """The student's frames in `thread`, outermost first."""
    frames = []
    frame: FrameType | None = sys._current_frames().get(thread)
    while frame is not None:
        file, line = frame.f_code.co_filename, frame.f_lineno
        if line and loaded.locate(file, line):
            start = loaded.loop_start(file, line)
            place = loaded.locate(file, start) or {}
            frames.append({**place, "function": frame.f_code.co_name, "state": _state(frame)})
        frame = frame.f_back
    return frames[::-1][:20]


def _state(frame: FrameType) -> dict[str, int]:
    """A checksum of each array of floats that the frame holds, itself or in one of its objects."""
    state = {}
    with contextlib.suppress(Exception):  # the code runs on while we look
        for name, value in _variables(frame):
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                if value.size <= _LARGEST:
                    state[name] = zlib.crc32(value.tobytes())
            elif isinstance(value, list) and value and isinstance(value[0], float):
                state[name] = zlib.crc32(np.array(value[:_LARGEST], dtype=float).tobytes())
    return state


def _variables(frame: FrameType) -> Iterator[tuple[str, object]]:
    for name, value in list(frame.f_locals.items()):
        yield name, value
        if type(value).__module__ == frame.f_globals.get("__name__"):
            yield from ((f"{name}.{k}", v) for k, v in list(getattr(value, "__dict__", {}).items()))
