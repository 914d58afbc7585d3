"""Carries plain data on a pipe: two lengths, a JSON header, and the raw bytes of its arrays.

The judge decodes what student code may have written, so nothing here trusts its input.
"""

import functools
import json
import math
import re
import struct
import threading
from dataclasses import dataclass
from typing import IO, Any

import msgspec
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
    """Refers to an object that stays in the worker. `kind` is the name of its class."""

    number: int
    kind: str


class _Codec(threading.local):
    """Encodes and decodes messages. Each thread keeps one, because making one is slow."""

    def __init__(self) -> None:
        self._encoder = json.JSONEncoder(default=self._describe, check_circular=False)
        self._decoder = json.JSONDecoder(object_hook=self._restore)

    def encode(self, message: object) -> tuple[bytes, bytes]:
        self._chunks: list[bytes] = []
        self._written: dict[int, dict[str, Any]] = {}
        self._size = 0
        try:
            return self._encoder.encode(message).encode(), b"".join(self._chunks)
        finally:
            del self._chunks  # it would count against a worker's memory

    def decode(self, header: bytes, body: bytes) -> Any:
        self._body, self._unclaimed = body, len(body)
        self._arrays: dict[tuple[Any, ...], np.ndarray] = {}
        try:
            return self._decoder.raw_decode(header.decode())[0]
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise WireError(str(error)) from None
        finally:
            del self._body, self._arrays

    def _describe(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            if id(value) not in self._written:
                dtype = _dtype_name(value.dtype)
                self._written[id(value)] = {"$array": [dtype, value.shape, self._size]}
                self._chunks.append(value.tobytes())
                self._size += value.nbytes
            return self._written[id(value)]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Handle):
            return {"$handle": [value.number, value.kind]}
        if isinstance(value, msgspec.Struct):
            config = value.__struct_config__
            if config.array_like:
                return msgspec.structs.astuple(value)
            tag = {config.tag_field: config.tag} if config.tag_field else {}
            return tag | msgspec.structs.asdict(value)
        raise TypeError(f"only plain data crosses to the worker, not a {type(value).__name__}")

    def _restore(self, item: dict[str, Any]) -> object:
        if "$array" in item:
            dtype, shape, start = item["$array"]
            if (key := (dtype, start, *shape)) not in self._arrays:
                kind, size = _layout(dtype, *shape)
                self._unclaimed -= size
                if self._unclaimed < 0 or start < 0:
                    raise ValueError("arrays overlap")
                array = self._arrays[key] = np.ndarray(shape, kind, self._body, start).copy()
                if dtype[1] == "U" and (array.ravel().view("<u4") > 0x10FFFF).any():
                    raise ValueError("not text")
            return self._arrays[key]
        if "$handle" in item:
            number, kind = item["$handle"]
            if type(number) is not int or type(kind) is not str:
                raise ValueError("not a handle")
            return Handle(number, kind[:80])
        return item


@functools.lru_cache(maxsize=64)
def _dtype_name(dtype: np.dtype[Any]) -> str:
    return dtype.str


@functools.lru_cache(maxsize=1024, typed=True)
def _layout(dtype: str, *shape: int) -> tuple[np.dtype[Any], int]:
    """Check an array's description. Return the type of its entries and its size in bytes."""
    if not _DTYPE.fullmatch(dtype) or len(shape) > 8:
        raise ValueError("not a plain array")
    if not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError("not a shape")
    if math.prod(max(size, 1) for size in shape) > _MAX_ENTRIES:
        raise ValueError("too many entries")
    return np.dtype(dtype), np.dtype(dtype).itemsize * math.prod(shape)


_CODEC = _Codec()
encode, decode = _CODEC.encode, _CODEC.decode
# A notice may be sent by a signal handler, in the middle of another message's encoding.
encode_notice = _Codec().encode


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
