"""Comparisons that fail with the numbers, not with a bare AssertionError."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from svmgrade.checks.failures import Failure, Mistake, StudentError

_ENTRIES_SHOWN = 12


def expect(holds: object, seen: str, mistake: Mistake | None = None) -> None:
    if not holds:
        raise Failure(seen, mistake)


def expect_close(
    got: np.ndarray | float, wanted: np.ndarray | float, name: str, tolerance: float = 1e-6
) -> None:
    """Fail unless each entry is within `tolerance`, which is relative for entries above 1."""
    difference = np.subtract(got, wanted)
    if np.vdot(difference, difference) <= tolerance**2:  # the usual case, in one quick call
        return
    excess = np.abs(difference) / np.maximum(1, np.abs(wanted))
    if excess.max() <= tolerance:
        return
    worst = np.unravel_index(excess.argmax(), excess.shape)
    entry = f"{name}[{', '.join(map(str, worst))}]" if worst else name
    mine, right = (float(np.broadcast_to(side, excess.shape)[worst]) for side in (got, wanted))
    digits = 5 if f"{mine:.4g}" != f"{right:.4g}" else 9
    raise Failure(f"{entry} is {mine + 0:.{digits}g}, but it should be {right + 0:.{digits}g}.")


@contextmanager
def expect_error(
    kind: type[Exception], seen: str, mistake: Mistake | None = None
) -> Iterator[None]:
    """Student code in the block must raise `kind`. `seen` is the message if it does not."""
    try:
        yield
    except StudentError as error:
        if kind.__name__ not in error.kinds:
            error.seen = f"It should raise {kind.__name__}. {error.seen}"
            raise
    else:
        raise Failure(seen, mistake)


def show(values: np.ndarray) -> str:
    """Write the first entries of a vector for a message."""
    shown = [f"{value + 0:.4g}" for value in np.ravel(values)[:_ENTRIES_SHOWN].astype(float)]
    return f"[{', '.join(shown)}{', ...' if np.size(values) > _ENTRIES_SHOWN else ''}]"
