"""Carries plain data on a pipe: two lengths, a MessagePack header, and the raw bytes of its arrays.

The judge decodes what student code may have written, so nothing here trusts its input.
"""

import functools
import math
import re
import struct
import threading
from decimal import Decimal
from typing import IO, Any

import msgspec
import numpy as np
from msgspec import msgpack

MAX_REPLY_HEADER = 4 * 2**20
MAX_REPLY_ARRAYS = 64 * 2**20

_LENGTHS = struct.Struct("<QQ")
_DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[248]|U[1-9]\d{0,3})")
_MAX_ENTRIES = 2**24
_ARRAY, _HANDLE = 1, 2  # our extension types of MessagePack


class WireError(Exception):
    """The bytes are not a message."""


class Handle:
    """Refers to an object that stays in the worker. `kind` is the name of its class.

    It is no dataclass, because msgspec would send one as a dict.
    """

    def __init__(self, number: int, kind: str) -> None:
        self.number, self.kind = number, kind

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return self.number


class _Encoder(threading.local):
    """Turns a message into its header and its body. An array that it holds twice is sent once."""

    def __init__(self) -> None:
        self._encoder = msgpack.Encoder(enc_hook=self._describe)

    def __call__(self, message: object) -> tuple[bytes, bytes]:
        self._chunks: list[bytes] = []
        self._written: dict[int, msgpack.Ext] = {}
        self._size = 0
        try:
            try:
                header = self._encoder.encode(message)
            except (UnicodeEncodeError, OverflowError):
                header = self._encoder.encode(_within_range(message))
            return header, b"".join(self._chunks)
        finally:
            del self._chunks  # it would count against a worker's memory

    def _describe(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            if id(value) not in self._written:
                self._written[id(value)] = _array_entry(value.dtype, value.shape, self._size)
                self._chunks.append(value.tobytes())
                self._size += value.nbytes
            return self._written[id(value)]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Handle):
            return msgpack.Ext(_HANDLE, msgpack.encode([value.number, ascii(value.kind)[1:-1]]))
        for kind in (int, float, str):
            if isinstance(value, kind):  # of a subclass
                return kind(value)
        raise TypeError(f"only plain data crosses to the worker, not a {type(value).__name__}")


def _within_range(value: Any) -> Any:
    """Replace what MessagePack cannot hold: lone surrogates, and integers beyond 64 bits."""
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_within_range(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {_within_range(key): _within_range(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_within_range, value))
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return float(Decimal(value))  # this gives infinity where float() alone would raise
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class Decoder(threading.local):
    """Reads messages of one type. Raises `WireError` for any other bytes."""

    def __init__(self, kind: Any = Any) -> None:
        self._decoder = msgpack.Decoder(kind, ext_hook=self._restore)

    def __call__(self, header: bytes, body: bytes) -> Any:
        self._body, self._unclaimed = body, len(body)
        self._arrays: dict[bytes, np.ndarray] = {}
        try:
            return self._decoder.decode(header)
        except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise WireError(str(error)) from None
        finally:
            del self._body, self._arrays

    def _restore(self, code: int, data: memoryview) -> object:
        if code == _HANDLE:
            number, name = msgpack.decode(data, type=tuple[int, str])
            return Handle(number, name[:80])
        if (entry := bytes(data)) not in self._arrays:
            kind, shape, start, size = _layout(entry)
            self._unclaimed -= size
            if self._unclaimed < 0:
                raise ValueError("arrays overlap")
            array = self._arrays[entry] = np.ndarray(shape, kind, self._body, start).copy()
            if kind.kind == "U" and (array.ravel().view("<u4") > 0x10FFFF).any():
                raise ValueError("not text")
        return self._arrays[entry]


@functools.lru_cache(maxsize=1024)
def _array_entry(dtype: np.dtype[Any], shape: tuple[int, ...], start: int) -> msgpack.Ext:
    return msgpack.Ext(_ARRAY, msgpack.encode([dtype.str, shape, start]))


@functools.lru_cache(maxsize=1024)
def _layout(entry: bytes) -> tuple[np.dtype[Any], list[int], int, int]:
    """Check an array's entry. Return its type, its shape, and its start and size in bytes."""
    dtype, shape, start = msgpack.decode(entry, type=tuple[str, list[int], int])
    if not _DTYPE.fullmatch(dtype) or len(shape) > 8 or min([start, *shape]) < 0:
        raise ValueError("not a plain array")
    if math.prod(max(size, 1) for size in shape) > _MAX_ENTRIES:
        raise ValueError("too many entries")
    return np.dtype(dtype), shape, start, np.dtype(dtype).itemsize * math.prod(shape)


encode, decode = _Encoder(), Decoder()
# A notice may be sent by a signal handler, in the middle of another message's encoding.
encode_notice = _Encoder()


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
