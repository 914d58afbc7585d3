"""Makes every source of random numbers repeatable, the unseeded ones too."""

import random
from typing import Any

import numpy as np

_entropy = random.Random(0)
_seed = random.Random.seed


def tame() -> None:
    """From here on, a generator that asks the system for a seed gets one from `reseed`."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed(self, _entropy.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    random._urandom = _entropy.randbytes  # type: ignore[attr-defined]
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


def reseed(number: int) -> None:
    _seed(_entropy, number + 1)
    random.seed(number)
    np.random.seed(number)
