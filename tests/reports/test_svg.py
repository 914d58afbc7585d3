import math
import re
from typing import get_args
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmgrade.reports.html import svg
from svmgrade.results import Figure, Layer
from tests.reports.samples import GRID, SPECTRUM, boundary

CHOICES = {name: get_args(Layer.__annotations__[name]) for name in ("kind", "colour", "style")}
NUMBERS = st.floats() | st.sampled_from([0.0, 1.0, 1 + 1e-15, 1e300, -1e300, 5e-324, 1e-299])
SERIES = st.lists(NUMBERS, max_size=4)
LAYERS = st.builds(
    Layer,
    x=SERIES,
    y=SERIES,
    values=SERIES,
    label=st.just("a"),
    **{name: st.sampled_from(values) for name, values in CHOICES.items()},
)


def drawn(figure, path):
    return ElementTree.fromstring(svg.draw(figure)).findall(path)


def ticks(figure, axis):
    return {tick.text: float(tick.get(axis)) for tick in drawn(figure, f".//text[@class='{axis}']")}


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(LAYERS, max_size=3), st.none() | st.tuples(*[NUMBERS] * 4))
def test_any_numbers_give_a_picture_with_finite_coordinates(layers, bounds):
    figure = Figure("t", layers, bounds=bounds)
    for element in drawn(figure, ".//*"):
        assert not re.search("nan|inf", " ".join(element.attrib.values()))
        assert float(element.get("width", 0)) >= 0
        assert float(element.get("height", 0)) >= 0
    assert set(svg.legend(figure)) <= {"a"}


@pytest.mark.parametrize(
    "values", [[0, 1], [0, 0], [7, 7], [-3e-9, 1e-9], [1, 1 + 1e-9], [-1e300, 1e300], [0, 1e18]]
)
def test_ticks_are_few_and_differ(values):
    figure = Figure("t", [Layer("points", [0, 1], values)])
    labels = [tick.text for tick in drawn(figure, ".//text[@class='y']")]
    assert 2 <= len(labels) == len(set(labels)) <= 7


def test_a_point_is_drawn_at_its_ticks_and_bounds_keep_one_scale():
    figure = Figure("t", [Layer("points", [2], [-1])], bounds=(-3, 3, -2, 1))
    (point,), x, y = drawn(figure, ".//circle"), ticks(figure, "x"), ticks(figure, "y")
    assert (float(point.get("cx")), float(point.get("cy"))) == (x["2"], y["-1"])
    assert x["1"] - x["0"] == pytest.approx(y["0"] - y["1"], abs=0.2)
    assert x["1"] > x["0"]


def test_bars_grow_from_zero_either_way_and_a_tiny_one_stays_in_sight():
    bars, zero = drawn(SPECTRUM, ".//svg/rect"), ticks(SPECTRUM, "y")["0"]
    (top, tall), *_, (tiny_top, tiny), (low_top, low) = [
        (float(bar.get("y")), float(bar.get("height"))) for bar in bars
    ]
    assert [top + tall, tiny_top, low_top] == pytest.approx([zero] * 3)
    assert low / tall == pytest.approx(6 / 40, abs=0.002)
    assert tiny >= 1
    assert [bar.get("fill") for bar in bars[2:4]] == [svg.COLOURS["blue"], svg.COLOURS["red"]]


def test_a_number_that_is_not_finite_breaks_the_line():
    figure = Figure("t", [Layer("line", [0, 1, 2, 3, 4], [0, 1, math.nan, 1, 0])])
    assert drawn(figure, ".//svg/path")[0].get("d").count("M") == 2


def test_a_heat_map_prints_each_value_in_its_row_and_column():
    x, y = ticks(GRID, "x"), ticks(GRID, "y")
    printed = {(float(t.get("x")), float(t.get("y"))): t.text for t in drawn(GRID, ".//svg/text")}
    in_order = [printed[x[column], y[row]] for row in ("1", "10") for column in x]
    assert in_order == ["0.5", "0.7", "0.9", "0.6", "1", "0.8"]
    shades = [float(cell.get("fill-opacity")) for cell in drawn(GRID, ".//svg/rect")]
    assert (shades.index(min(shades)), shades.index(max(shades))) == (0, 4)


@pytest.mark.parametrize(
    ("kind", "styles"), [("points", "dot disc square ring"), ("line", "solid dashed")]
)
def test_every_style_and_colour_looks_different(kind, styles):
    looks = [
        svg.draw(Figure("t", [Layer(kind, [0, 1], [0, 1], colour=colour, style=style)]))
        for colour in CHOICES["colour"]
        for style in styles.split()
    ]
    assert len(set(looks)) == len(looks)


def test_layers_that_share_a_label_share_an_entry_and_empty_ones_have_none():
    figure = boundary("t", 0)
    figure.layers.append(Layer("points", [], [], "nothing"))
    entries = {label: swatches.count("<svg") for label, swatches in svg.legend(figure).items()}
    assert entries == {"boundary": 1, "margins": 1, "alpha = 0": 2, "free": 2, "at C": 2}
