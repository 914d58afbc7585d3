"""Figures for the feedback page, as data."""

from collections.abc import Callable

import numpy as np

from graders.theory import formulas
from graders.theory.problems import Solved
from svmgrade.results import Figure, Layer

Decide = Callable[[np.ndarray], np.ndarray]
_GRID = 40
_KKT_SHOWN = 0.05


def spectrum(eigenvalues: np.ndarray, caption: str) -> list[Figure]:
    rank = np.arange(1, len(eigenvalues) + 1)
    falling = np.sort(eigenvalues)[::-1]
    negative = falling < -1e-8 * max(1, falling[0])
    layers = [
        Layer("bars", _plain(rank[~negative]), _plain(falling[~negative]), "at least 0", "blue"),
        Layer("bars", _plain(rank[negative]), _plain(falling[negative]), "negative", "red"),
    ]
    return [Figure("The spectrum of K", layers, "eigenvalue number", "eigenvalue", caption)]


def beside_optimum(p: Solved, alpha: np.ndarray, b: float) -> list[Figure]:
    """Draw the student's answer and the optimum, if the problem lies in the plane."""
    if p.X.shape[1] != 2 or not np.isfinite(p.C).all():
        return []
    m = formulas.margins(p.K, p.y, alpha, b)
    broken = formulas.violations(m, alpha, p.C, 0.005 * p.C) > _KKT_SHOWN
    yours = _boundary("Yours", p, lambda points: p.decisions(points, alpha, b), alpha)
    if broken.any():
        yours.layers.append(Layer("points", *_columns(p.X[broken]), "breaks KKT", "red", "ring"))
    yours.caption = (
        f"D(alpha) = {formulas.dual(p.K, p.y, alpha):.4g} and b = {b + 0:.3g}. "
        f"{broken.sum()} of {p.n} points break their KKT condition."
    )
    return [yours, optimum(p)]


def model_beside_optimum(p: Solved, decide: Decide) -> list[Figure]:
    """Draw a model's boundary and the optimum. A model does not show its multipliers."""
    return [_boundary("Yours", p, decide, None), optimum(p)]


def optimum(p: Solved) -> Figure:
    figure = _boundary("The optimum", p, lambda points: p.decisions(points, p.alpha, p.b), p.alpha)
    figure.caption = f"D(alpha) = {p.dual:.4g} and b = {p.b + 0:.3g}, for {p.summary}."
    return figure


def _boundary(title: str, p: Solved, decide: Decide, alpha: np.ndarray | None) -> Figure:
    from contourpy import contour_generator

    centre, reach = (p.X.max(axis=0) + p.X.min(axis=0)) / 2, 0.6 * np.ptp(p.X, axis=0).max()
    across, up = (np.linspace(middle - reach, middle + reach, _GRID) for middle in centre)
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    contours = contour_generator(across, up, decide(grid).reshape(_GRID, _GRID))
    layers = [
        Layer("line", *_columns(np.asarray(line)), "margin", "grey", "dashed")
        if level
        else Layer("line", *_columns(np.asarray(line)), "boundary")
        for level in (0, -1, 1)
        for line in contours.lines(level)[:10]
    ]
    for side in (1, -1):
        layers += _points(p, alpha, side)
    left, right, bottom, top = _plain(np.array([across[0], across[-1], up[0], up[-1]]))
    return Figure(title, layers, bounds=(left, right, bottom, top))


def _points(p: Solved, alpha: np.ndarray | None, side: int) -> list[Layer]:
    def layer(chosen: np.ndarray, kind: str) -> Layer:
        found = Layer("points", *_columns(p.X[chosen & (p.y == side)]), f"y = {side:+}{kind}")
        found.colour = "blue" if side > 0 else "orange"
        found.style = "dot" if "= 0" in kind else "square" if "C" in kind else "disc"
        return found

    if alpha is None:
        return [layer(np.full(p.n, True), "")]
    zero, full = alpha <= 0.005 * p.C, alpha >= 0.995 * p.C
    layers = [layer(zero, ", alpha = 0"), layer(~zero & ~full, ", free"), layer(full, ", at C")]
    return [found for found in layers if found.x]


def _columns(points: np.ndarray) -> tuple[list[float], list[float]]:
    return _plain(points[:, 0]), _plain(points[:, 1])


def _plain(values: np.ndarray) -> list[float]:
    return list(np.round(values.astype(float), 3).tolist())
