"""Seeded data sets in the plane. Each returns X of about unit scale, and y of -1.0 and +1.0."""

import numpy as np

Sample = tuple[np.ndarray, np.ndarray]


def blobs(n: int, seed: int) -> Sample:
    """Two clouds that a line separates."""
    X, y = _clouds(n, seed, positives=n // 2, spread=0.4)
    across = X.sum(axis=1) * y
    X += np.outer(np.maximum(0, 0.4 - across) * y, [0.5, 0.5])  # pushes strays back to their side
    return X.round(3), y


def overlap(n: int, seed: int) -> Sample:
    """Two clouds that run into each other."""
    X, y = _clouds(n, seed, positives=n // 2, spread=0.9)
    return X.round(3), y


def imbalance(n: int, seed: int) -> Sample:
    """Overlapping clouds in which one point in five is positive."""
    X, y = _clouds(n, seed, positives=max(1, n // 5), spread=0.8)
    return X.round(3), y


def moons(n: int, seed: int) -> Sample:
    """Two half circles that hook into each other."""
    rng = np.random.default_rng(seed)
    y = _labels(rng, n, n // 2)
    angle = rng.uniform(0, np.pi, n)
    X = y[:, None] * np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25])
    return (X + rng.normal(0, 0.2, (n, 2))).round(3), y


def rings(n: int, seed: int) -> Sample:
    """A positive ring inside a negative one."""
    rng = np.random.default_rng(seed)
    y = _labels(rng, n, n // 2)
    angle = rng.uniform(0, 2 * np.pi, n)
    radius = np.where(y > 0, 0.6, 1.5) + rng.normal(0, 0.17, n)
    return (radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])).round(3), y


GENERATORS = {make.__name__: make for make in (blobs, overlap, imbalance, moons, rings)}


def _clouds(n: int, seed: int, positives: int, spread: float) -> Sample:
    rng = np.random.default_rng(seed)
    y = _labels(rng, n, positives)
    return 0.6 * y[:, None] + rng.normal(0, spread, (n, 2)), y


def _labels(rng: np.random.Generator, n: int, positives: int) -> np.ndarray:
    return rng.permutation(np.where(np.arange(n) < positives, 1.0, -1.0))
