"""Compares class labels, which may be numbers or text."""

import numpy as np

from svmgrade.checks import Failure, expect

LABEL_PAIRS = [
    np.array([0, 1]),
    np.array(["no", "yes, surely"]),
    np.array([-1.0, 1.0]),
    np.array([3, 10]),
    np.array([False, True]),
    np.array([-2.5, 0.5]),
]


def read_labels(answer: object, count: int, name: str) -> list[object]:
    items = answer.tolist() if isinstance(answer, np.ndarray) else answer
    if not isinstance(items, list):
        raise Failure(f"{name} should be {count} labels, but it is not an array or a list.")
    if len(items) == 1 and isinstance(items[0], list):  # one row of a matrix
        items = items[0]
    expect(len(items) == count, f"{name} should be {count} labels, but there are {len(items)}.")
    return [_single(item) for item in items]


def expect_labels(
    answer: object, wanted: np.ndarray, name: str, is_clear: np.ndarray | None = None
) -> None:
    """Expect these labels. If the mask `is_clear` is given, only its places are judged."""
    found = read_labels(answer, len(wanted), name)
    for k, right in enumerate(wanted.tolist()):
        if found[k] != right and (is_clear is None or is_clear[k]):
            raise Failure(f"{name}[{k}] is {found[k]!r:.60}, but it should be {right!r}.")


def _single(item: object) -> object:
    """Unwrap a label that comes as a list or an array with one entry."""
    if isinstance(item, np.ndarray):
        item = item.tolist()
    if isinstance(item, list):
        return _single(item[0]) if len(item) == 1 else "a sequence"
    return item if item is None or isinstance(item, str | int | float) else "an object"
