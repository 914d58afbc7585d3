"""Answers the judge's requests: load this program, call that task, read this attribute."""

import re
import time
import traceback
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from svmgrade.worker import wire
from svmgrade.worker.child import seeding
from svmgrade.worker.child.bans import Bans
from svmgrade.worker.child.loader import Loaded, Unavailable
from svmgrade.worker.child.to_data import to_data

Message = dict[str, Any]
_UNREPEATABLE = re.compile(r" at 0x[0-9a-fA-F]+|[^\s'\"]*svmgrade-scratch-\w+[/\\]+\w+")
_FRAMES_SHOWN = 4


class Service:
    """`tell` sends the judge a message ahead of the reply."""

    loaded: Loaded
    _bans: Bans

    def __init__(self, tell: Callable[[Message], None]) -> None:
        self._tell = tell
        self._objects: dict[int, object] = {}
        self._numbers: dict[int, int] = {}
        self.last_error: BaseException | None = None
        seeding.tame()

    def answer(self, header: bytes, body: bytes) -> Message:
        request = wire.decode(header, body)
        # From the request alone: a call draws the same numbers whatever came before it.
        seeding.reseed(zlib.crc32(header) if "code" not in request else 0)
        return self._load(request) if "code" in request else self._call(request)

    def _load(self, request: Message) -> Message:
        self._bans = Bans(request["forbidden"], request["forbidden_by_stage"])
        self._bans.install()
        start = time.process_time()
        self.loaded = Loaded(
            request["code"],
            set(request["skip"]),
            lambda number, is_import: self._tell({"statement": number, "slow": is_import}),
        )
        notes = [_repeatable(note) for note in self.loaded.notes]
        return {"notes": notes, "cpu": time.process_time() - start}

    def _call(self, request: Message) -> Message:
        args = [self._objects[a.number] if type(a) is wire.Handle else a for a in request["args"]]
        before = [(k, a, _state(a)) for k, a in enumerate(args) if isinstance(a, np.ndarray)]
        self._bans.enter(request["stage"])
        self.last_error = None
        start = time.process_time()
        try:
            if request["owner"] is None:
                value: Any = self.loaded.lookup(request["name"])
            else:
                value = getattr(self._objects[request["owner"]], request["name"])
            if request["call"]:
                value = value(*args, **request["kwargs"])
            reply: Message = {"cpu": time.process_time() - start}
            if callable(value) and not request["call"]:
                reply["is_method"] = True
            else:
                reply["value"] = to_data(value, self._keep)
        except Unavailable as error:
            reply = {"unavailable": _repeatable(str(error))}
        except BaseException as error:
            self.last_error = error
            reply = {"error": self._describe(error), "cpu": time.process_time() - start}
        if changed := [k for k, array, state in before if _state(array) != state]:
            reply["changed"] = changed[0]
        if self._bans.used:
            reply["banned"] = self._bans.used
        return reply

    def _keep(self, value: object) -> wire.Handle:
        number = self._numbers.setdefault(id(value), len(self._objects))
        self._objects[number] = value
        return wire.Handle(number, type(value).__name__)

    def _describe(self, error: BaseException) -> Message:
        frames = [
            {**place, "function": frame.f_code.co_name}
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (place := self.loaded.locate(frame.f_code.co_filename, line))
        ]
        text = traceback.format_exception_only(error)[0].strip()[:500]
        if isinstance(error, NameError) and (why := self.loaded.why_undefined(error.name or "")):
            text = f"{text}. {why}"
        return {
            "kinds": [kind.__name__ for kind in type(error).__mro__],
            "text": _repeatable(text),
            "frames": frames[-_FRAMES_SHOWN:],
        }


def _state(array: np.ndarray) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.tobytes()


def _repeatable(text: str) -> str:
    """Without the addresses and the scratch folder, which differ from run to run."""
    return _UNREPEATABLE.sub("", text)
