"""The axes of a `Figure`. Its numbers come from student code, so they can be anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from svmgrade.results import Figure, Layer

WIDTH, LEFT, TOP, RIGHT = 380, 62, 8, 14
PLOT_WIDTH, PLOT_HEIGHT = WIDTH - LEFT - RIGHT, 210
HUGE = 1e300  # sums and differences of numbers up to this stay finite


@dataclass(frozen=True)
class Axis:
    """Turns values into pixels along one side of a plot. A heat map's axis has `categories`."""

    start: float
    end: float
    pixels: float
    whole: bool = False
    categories: Sequence[float] = ()

    def __call__(self, value: float) -> float:
        if self.categories:
            value = self.categories.index(value) if value in self.categories else -HUGE
        pixel = (value - self.start) / (self.end - self.start) * self.pixels
        return round(min(max(pixel, -1e6), 1e6), 1)

    def ticks(self) -> list[tuple[float, str]]:
        if self.categories:
            every = math.ceil(len(self.categories) / 8)
            return [(self(v), short(v)) for v in self.categories[::every] if v == v]
        low, high = sorted((self.start, self.end))
        least = max((high - low) / max(3, self.pixels // 42), self.whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        steps = range(math.ceil(low / step), math.floor(high / step) + 1)
        return [(self(k * step), short(k * step, digits=6)) for k in steps]


def axes_of(figure: Figure) -> tuple[Axis, Axis]:
    for layer in figure.layers:
        if layer.kind == "cells" and layer.x and layer.y:
            return (
                Axis(-0.5, len(layer.x) - 0.5, PLOT_WIDTH, categories=layer.x),
                Axis(len(layer.y) - 0.5, -0.5, PLOT_HEIGHT, categories=layer.y),
            )
    if figure.bounds and all(abs(edge) <= HUGE for edge in figure.bounds):
        (left, right), (bottom, top) = span(figure.bounds[:2]), span(figure.bounds[2:])
        longest = max(right - left, top - bottom)
        left, right = _at_least(left, right, longest / 3)
        bottom, top = _at_least(bottom, top, longest / 3)
        return (
            Axis(left, right, round(PLOT_WIDTH * ((right - left) / longest), 1)),
            Axis(top, bottom, round(PLOT_WIDTH * ((top - bottom) / longest), 1)),
        )
    pairs = [pair for layer in figure.layers for pair in drawable_pairs(layer)]
    xs, ys = [x for x, _ in pairs], [y for _, y in pairs]
    whole = all(x == round(x) for x in xs)
    if bars := _bar_places(figure):
        xs += [bars[0] - bar_gap(figure) / 2, bars[-1] + bar_gap(figure) / 2]
        ys.append(0)
    bottom, top = span(ys, padding=0.05)
    return Axis(*span(xs, padding=0.03), PLOT_WIDTH, whole), Axis(top, bottom, PLOT_HEIGHT)


def span(values: Sequence[float], padding: float = 0) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=0)
    size = max(abs(low), abs(high))
    if size < 1 / HUGE:
        return -1, 1
    low, high = _at_least(low, high, size / 1000 if high > low else size)
    return low - padding * (high - low), high + padding * (high - low)


def _at_least(low: float, high: float, length: float) -> tuple[float, float]:
    extra = max(0, length - (high - low)) / 2
    return low - extra, high + extra


def is_drawable(pair: tuple[float, float]) -> bool:
    return abs(pair[0]) <= HUGE and abs(pair[1]) <= HUGE


def drawable_pairs(layer: Layer) -> list[tuple[float, float]]:
    return list(filter(is_drawable, zip(layer.x, layer.y, strict=False)))


def _bar_places(figure: Figure) -> list[float]:
    return sorted(
        {x for layer in figure.layers if layer.kind == "bars" for x, _ in drawable_pairs(layer)}
    )


def bar_gap(figure: Figure) -> float:
    places = _bar_places(figure)
    return min((b - a for a, b in pairwise(places)), default=1)


def short(value: float, digits: int = 3) -> str:
    if 1000 <= abs(value) < 1e5:
        digits = max(digits, 5)
    if 1e5 <= abs(value) < math.inf:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{value:.{digits}g}".replace("e-0", "e-")
