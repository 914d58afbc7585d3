"""Plain data on a pipe: two lengths, a JSON header, and the raw bytes of its arrays.

The judge decodes what student code may have written, so nothing here trusts its input.
"""

import json
import math
import re
import struct
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

MAX_REPLY_HEADER = 4 * 2**20
MAX_REPLY_ARRAYS = 64 * 2**20

_LENGTHS = struct.Struct("<QQ")
_DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[248]|U[1-9]\d{0,3})")
_MAX_ENTRIES = 2**24


class WireError(Exception):
    """The bytes are not a message."""


@dataclass(frozen=True)
class Handle:
    """An object that stays in the worker."""

    number: int
    kind: str


def encode(message: object) -> tuple[bytes, bytes]:
    chunks: list[bytes] = []
    written: dict[int, dict[str, Any]] = {}

    def describe(value: object) -> object:
        if isinstance(value, np.ndarray):
            if id(value) not in written:
                start = sum(map(len, chunks))
                written[id(value)] = {"$array": [value.dtype.str, value.shape, start]}
                chunks.append(value.tobytes())
            return written[id(value)]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Handle):
            return {"$handle": [value.number, value.kind]}
        raise TypeError(f"only plain data crosses to the worker, not a {type(value).__name__}")

    return json.dumps(message, default=describe).encode(), b"".join(chunks)


def decode(header: bytes, body: bytes) -> Any:
    arrays: dict[tuple[Any, ...], np.ndarray] = {}
    unclaimed = len(body)

    def restore(item: dict[str, Any]) -> object:
        nonlocal unclaimed
        if "$array" in item:
            dtype, shape, start = item["$array"]
            key = (dtype, start, *shape)
            if key not in arrays:
                arrays[key] = _array(body, dtype, shape, start)
                unclaimed -= arrays[key].nbytes
                if unclaimed < 0:
                    raise ValueError("arrays overlap")
            return arrays[key]
        if "$handle" in item:
            number, kind = item["$handle"]
            if type(number) is not int or type(kind) is not str:
                raise ValueError("not a handle")
            return Handle(number, kind[:80])
        return item

    try:
        return json.loads(header, object_hook=restore)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise WireError(str(error)) from None


def _array(body: bytes, dtype: str, shape: list[int], start: int) -> np.ndarray:
    if not _DTYPE.fullmatch(dtype) or len(shape) > 8:
        raise ValueError("not a plain array")
    if not all(type(size) is int and size >= 0 for size in (*shape, start)):
        raise ValueError("not a shape")
    if math.prod(max(size, 1) for size in shape) > _MAX_ENTRIES:
        raise ValueError("too many entries")
    flat = np.frombuffer(body, dtype, math.prod(shape), start).copy()
    if flat.dtype.kind == "U" and (flat.view("<u4") > 0x10FFFF).any():
        raise ValueError("not text")
    return flat.reshape(shape)


def write(pipe: IO[bytes], header: bytes, body: bytes) -> None:
    pipe.write(_LENGTHS.pack(len(header), len(body)) + header + body)
    pipe.flush()


def read(pipe: IO[bytes], *, trusted: bool = False) -> tuple[bytes, bytes]:
    header_size, body_size = _LENGTHS.unpack(_exactly(pipe, _LENGTHS.size))
    if not trusted and (header_size > MAX_REPLY_HEADER or body_size > MAX_REPLY_ARRAYS):
        raise WireError("too long")
    return _exactly(pipe, header_size), _exactly(pipe, body_size)


def _exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
