"""Draws a `Figure` as SVG that stands inside a page."""

from collections.abc import Iterator
from itertools import groupby, product

from markupsafe import Markup, escape

from svmgrade.reports.html.axes import (
    HUGE,
    LEFT,
    PLOT_WIDTH,
    TOP,
    WIDTH,
    Axis,
    axes_of,
    bar_gap,
    drawable_pairs,
    is_drawable,
    short,
    span,
)
from svmgrade.results import Figure, Layer

# base.html gives these colours for a light page, a dark page and high contrast.
COLOURS = {name: f"var(--{name})" for name in ("blue", "orange", "grey", "red", "green")}
COLOURS["black"] = "var(--ink)"


def draw(figure: Figure) -> Markup:
    x, y = axes_of(figure)
    height = TOP + y.pixels + (40 if figure.x_label else 24)
    box = f'width="{x.pixels:g}" height="{y.pixels:g}"'
    marks = "".join(_layer(layer, x, y, figure) for layer in figure.layers)
    return Markup(
        f'<svg class="plot" viewBox="0 0 {WIDTH} {height:g}" role="img" font-size="12" '
        f'text-anchor="middle" aria-label="{escape(figure.title)}">'
        f'<g transform="translate({LEFT + (PLOT_WIDTH - x.pixels) / 2:g} {TOP})">'
        f'<svg class="marks" {box}>{marks}</svg>'  # an inner <svg> clips, and needs no id
        f'<rect {box} fill="none" stroke="{COLOURS["grey"]}"/>'
        f"{''.join(_scales(figure, x, y))}</g></svg>"
    )


def legend(figure: Figure) -> dict[str, Markup]:
    """Return a small picture for each label: how the layers with that label are drawn."""
    entries: dict[str, dict[Markup, None]] = {}
    for layer in figure.layers:
        if layer.label and drawable_pairs(layer):
            entries.setdefault(layer.label, {})[_swatch(layer)] = None
    return {label: Markup().join(swatches) for label, swatches in entries.items()}


def _scales(figure: Figure, x: Axis, y: Axis) -> Iterator[str]:
    stroke = f'stroke="{COLOURS["grey"]}"'
    for at, label in x.ticks():
        yield f'<path d="M{at} {y.pixels}v4" {stroke}/>'
        yield f'<text class="x" x="{at}" y="{y.pixels + 17:g}">{label}</text>'
    for at, label in y.ticks():
        yield f'<path d="M0 {at}h-4" {stroke}/>'
        yield f'<text class="y" x="-6" y="{at}" dy="4" text-anchor="end">{label}</text>'
    yield f'<text x="{x.pixels / 2:g}" y="{y.pixels + 34:g}">{escape(figure.x_label)}</text>'
    place = f'transform="translate({12 - LEFT} {y.pixels / 2:g}) rotate(-90)"'
    yield f"<text {place}>{escape(figure.y_label)}</text>"


def _layer(layer: Layer, x: Axis, y: Axis, figure: Figure) -> str:
    if layer.kind == "cells":
        return "".join(_cells(layer, x, y))
    if layer.kind == "bars":
        return "".join(_bars(layer, x, y, bar_gap(figure)))
    if layer.kind == "points":
        return _points(layer, [(x(a), y(b)) for a, b in drawable_pairs(layer)])
    runs = groupby(zip(layer.x, layer.y, strict=False), is_drawable)  # NaN leaves a gap
    strokes = (" ".join(f"{x(a)},{y(b)}" for a, b in run) for drawn, run in runs if drawn)
    return _line(layer, "".join(f"M{stroke}" for stroke in strokes))


def _line(layer: Layer, path: str) -> str:
    pen = 'stroke-width="1.2" stroke-dasharray="5 3"' if layer.style == "dashed" else ""
    pen = pen or 'stroke-width="2" stroke-linejoin="round"'
    return f'<path d="{path}" fill="none" stroke="{COLOURS[layer.colour]}" {pen}/>'


def _points(layer: Layer, places: list[tuple[float, float]]) -> str:
    colour = COLOURS[layer.colour]
    radius, paint = {
        "dot": (2.5, f'fill="{colour}" opacity=".55"'),
        "ring": (8.5, f'fill="none" stroke="{colour}" stroke-width="1.8"'),
    }.get(layer.style, (4.5, f'fill="{colour}" stroke="var(--paper)" stroke-width=".8"'))
    if layer.style == "square":
        marks = [f'<rect x="{a - 4.5:g}" y="{b - 4.5:g}" width="9" height="9"/>' for a, b in places]
    else:
        marks = [f'<circle cx="{a}" cy="{b}" r="{radius}"/>' for a, b in places]
    return f"<g {paint}>{''.join(marks)}</g>"


def _bars(layer: Layer, x: Axis, y: Axis, gap: float) -> Iterator[str]:
    width = max(1, 0.8 * (x(x.start + gap) - x(x.start)))
    yield f'<path d="M0 {y(0)}H{x.pixels}" stroke="{COLOURS["grey"]}" stroke-width=".5"/>'
    for place, value in drawable_pairs(layer):
        # A bar that is tiny beside the others may be the point of the figure: keep it in sight.
        height = max(abs(y(value) - y(0)), 1.5 if value else 0)
        yield (
            f'<rect x="{x(place) - width / 2:g}" y="{y(0) - height * (value > 0):g}" '
            f'width="{width:g}" height="{height:g}" fill="{COLOURS[layer.colour]}"/>'
        )


def _cells(layer: Layer, x: Axis, y: Axis) -> Iterator[str]:
    low, high = span([value for value in layer.values if abs(value) <= HUGE])
    width, height = x.pixels / max(1, len(layer.x)), y.pixels / max(1, len(layer.y))
    size = min(12, width / 3.6, height * 0.8)
    for (row, column), value in zip(product(layer.y, layer.x), layer.values, strict=False):
        # Never so strong that the number on it is hard to read.
        shade = 0.05 + 0.5 * (value - low) / (high - low) if abs(value) <= HUGE else 0
        yield (
            f'<rect x="{x(column) - width / 2:g}" y="{y(row) - height / 2:g}" width="{width:g}" '
            f'height="{height:g}" fill="{COLOURS[layer.colour]}" fill-opacity="{shade:.2f}" '
            f'stroke="var(--paper)"/><text x="{x(column)}" y="{y(row)}" dy=".35em" '
            f'font-size="{size:.3g}">{short(value)}</text>'
        )


def _swatch(layer: Layer) -> Markup:
    if layer.kind == "points":
        mark = _points(layer, [(10, 10)])
    elif layer.kind == "line":
        mark = _line(layer, "M0 10H20")
    else:
        mark = f'<rect x="4" y="4" width="12" height="12" fill="{COLOURS[layer.colour]}"/>'
    return Markup(f'<svg viewBox="0 0 20 20" aria-hidden="true">{mark}</svg>')
