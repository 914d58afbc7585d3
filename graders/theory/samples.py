"""Seeded data sets in the plane. Each returns X of about unit scale, and y of -1.0 and +1.0."""

import numpy as np

Sample = tuple[np.ndarray, np.ndarray]


def blobs(n: int, seed: int) -> Sample:
    """Two clouds that a line separates."""
    X, y = _two_classes(n, seed, positives=n // 2, spread=0.4)
    across = X.sum(axis=1) * y
    X += np.outer(np.maximum(0, 0.4 - across) * y, [0.5, 0.5])  # moves stray points to their side
    return X.round(3), y


def overlap(n: int, seed: int) -> Sample:
    """Two clouds that run into each other."""
    X, y = _two_classes(n, seed, positives=n // 2, spread=0.9)
    return X.round(3), y


def imbalance(n: int, seed: int) -> Sample:
    """Overlapping clouds in which one point in five is positive."""
    X, y = _two_classes(n, seed, positives=max(1, n // 5), spread=0.8)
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


def clouds(n: int, seed: int) -> Sample:
    """Two classes that are often unbalanced or overlap. They are off centre, so b is not 0."""
    rng = np.random.default_rng(seed)
    y = labels(rng, n)
    X = 0.7 * cloud(rng, n, 2) + np.outer(y, rng.normal(0, 0.45, 2)) + rng.normal(0, 0.3, 2)
    return X.round(2), y


def tilted(n: int, seed: int) -> Sample:
    """Like `clouds`, but the two columns differ in their mean and their spread."""
    X, y = clouds(n, seed)
    return (X * [1.2, 0.8] + [0.3, -0.3]).round(2), y


def scattered(n: int, seed: int) -> Sample:
    """Distinct points whose labels have nothing to do with their places."""
    rng = np.random.default_rng(seed)
    return cloud(rng, n, 2), labels(rng, n)


def twins(n: int, seed: int) -> Sample:
    """Like `scattered`, but the last point repeats the first."""
    X, y = scattered(n, seed)
    return np.vstack([X[:-1], X[0]]), y


def repeats(n: int, seed: int) -> Sample:
    """Six points that each come several times, with any labels."""
    rng = np.random.default_rng(seed)
    return cloud(rng, 6, 2)[rng.integers(6, size=n)], labels(rng, n)


GENERATORS = {
    make.__name__: make
    for make in (blobs, overlap, imbalance, moons, rings, clouds, tilted, scattered, twins, repeats)
}


def cloud(rng: np.random.Generator, n: int, width: int) -> np.ndarray:
    """Draw distinct points of about unit length."""
    while True:
        X = rng.normal(0, 1.3 / np.sqrt(width), (n, width)).round(2)
        if len({tuple(row) for row in X.tolist()}) == n:
            return X


def labels(rng: np.random.Generator, n: int) -> np.ndarray:
    """Draw labels with both classes, in any proportion."""
    return _labels(rng, n, int(rng.integers(1, n)))


def _two_classes(n: int, seed: int, positives: int, spread: float) -> Sample:
    rng = np.random.default_rng(seed)
    y = _labels(rng, n, positives)
    return 0.6 * y[:, None] + rng.normal(0, spread, (n, 2)), y


def _labels(rng: np.random.Generator, n: int, positives: int) -> np.ndarray:
    return rng.permutation(np.where(np.arange(n) < positives, 1.0, -1.0))
