"""Saves time in a search: a right task that gets the same arguments again is not run again."""

import copy
import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from svmgrade.worker.protocol import RerunReport

_WORTH_KEEPING = 40  # lines


def remembering(task: Callable[..., Any], report: Callable[[], RerunReport]) -> Callable[..., Any]:
    """Wrap a task. A remembered call still counts its lines, so the limits stay the same."""
    known: dict[Hashable, tuple[object, int]] = {}

    @functools.wraps(task)
    def call(*args: object, **kwargs: object) -> object:
        parts = tuple(map(_key, [*args, *kwargs, *kwargs.values()]))
        if parts in known:
            report().lines_run += known[parts][1]
            return copy.deepcopy(known[parts][0])
        before = report().lines_run
        answer = task(*args, **kwargs)
        if None not in parts and (lines := report().lines_run - before) > _WORTH_KEEPING:
            known[parts] = copy.deepcopy(answer), lines
        return answer

    return call


def _key(value: object) -> Hashable:
    """Return None for a value that cannot be compared by its content."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    return repr(value) if isinstance(value, int | float | str | np.number) else None
