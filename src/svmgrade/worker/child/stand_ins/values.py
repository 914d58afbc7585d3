"""Writes the arguments and results of a stand-in as plain data, and reads them back.

An object travels as its attributes. So neither worker keeps anything for the other, except for the
last few large arrays: a solver passes the same matrix thousands of times.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from svmgrade.worker.child.to_data import to_data

LARGE_BYTES = 4096
_ARRAYS_KEPT = 4
_SIMPLE = {type(None), bool, int, float, str, np.float64, np.int64}


class Packer:
    """`kind_of` names the class of an object that may travel, and gives None for all else."""

    def __init__(self, kind_of: Callable[[object], str | None], *, keeps_arrays: bool) -> None:
        self._kind_of, self._keeps_arrays = kind_of, keeps_arrays
        self._sent: dict[int, tuple[int, object]] = {}
        self._count = 0

    def pack(self, value: Any) -> object:
        """Raises TypeError for a value that cannot travel, such as a function."""
        if type(value) in _SIMPLE:
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [self.pack(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        if not isinstance(value, np.ndarray) and (kind := self._kind_of(value)):
            return {"object": [kind, self.pack(vars(value))]}
        data = to_data(value, _refuse)
        if self._keeps_arrays and isinstance(data, np.ndarray) and data.nbytes >= LARGE_BYTES:
            return self._kept(data)
        return data

    def _kept(self, array: np.ndarray) -> object:
        content = array.dtype, array.shape, array.tobytes()
        for number, sent in self._sent.values():
            if sent == content:
                return {"kept": [number, None]}
        self._count += 1
        self._sent[self._count % _ARRAYS_KEPT] = self._count, content
        return {"kept": [self._count, array]}


class Unpacker:
    """`blank` makes an object of the named class, with no attributes yet."""

    def __init__(self, blank: Callable[[str], object]) -> None:
        self._blank = blank
        self._arrays: dict[int, np.ndarray] = {}

    def unpack(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self.unpack(item) for item in data]
        if not isinstance(data, dict):
            return data
        match data:
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"kept": [number, array]}:
                if array is not None:
                    self._arrays[number % _ARRAYS_KEPT] = array
                return self._arrays[number % _ARRAYS_KEPT]
        kind, attributes = data["object"]
        made = self._blank(kind)
        vars(made).update(self.unpack(attributes))
        return made


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"a {type(value).__name__} cannot be passed to the correct helper")
