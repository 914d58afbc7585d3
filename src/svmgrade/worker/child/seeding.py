"""Makes every source of random numbers repeatable, even one that is given no seed.

Neither Python nor NumPy has a public way to do that, so two private names are replaced here.
tests/worker/test_private_names.py fails if that stops working.
"""

import random
from typing import Any

import numpy as np

_entropy = random.Random(0)
_seed = random.Random.seed


def replace_system_randomness() -> None:
    """From here on, a generator that asks the system for a seed gets one from `reseed`."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed(self, _entropy.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random.seed.__self__.seed  # type: ignore[attr-defined]
    random._urandom = _entropy.randbytes  # type: ignore[attr-defined]
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


def reseed(number: int) -> None:
    _seed(_entropy, number + 1)
    random.seed(number)
    np.random.seed(number)


def shared_state() -> object:
    """Return the state of the generators that all code shares."""
    return _entropy.getstate(), random.getstate(), np.random.get_state()
