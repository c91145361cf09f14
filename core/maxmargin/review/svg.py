"""Draws a chart as SVG."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from maxmargin.review.charts import COLOURS, GREY, Bars, Chart, Lines, Series, Values, number
from maxmargin.review.markup import tag

WIDTH, HEIGHT, ROW_HEIGHT = 420, 230, 22
LEFT, RIGHT, TOP, BOTTOM = 28, 24, 8, 42
CHARACTER_WIDTH = 7.4
GRID = "#e3e3e3"


class Axis(NamedTuple):
    low: float
    high: float
    start: float  # in pixels, like the `end`
    end: float

    @classmethod
    def over(cls, values: Values, start: float, end: float) -> "Axis":
        low, high = min(values), max(values)
        room = (high - low) / 40 or abs(low) / 40 or 1
        return cls(low - room, high + room, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        room = 34 if self.start > self.end else 20 + CHARACTER_WIDTH * len(number(self.high))
        least = (self.high - self.low) / min(6, max(2, abs(self.end - self.start) / room))
        power = 10 ** math.floor(math.log10(least))
        step = power * next((one for one in (1, 2, 5) if one * power >= least), 10)
        values = [step * at for at in range(math.ceil(self.low / step), int(self.high // step) + 1)]
        is_long = step >= 1000 and abs(self.high) < 1e12
        return [(one, number(one) if is_long else f"{one:.6g}") for one in values]


def figure(chart: Chart) -> Element:
    height = HEIGHT if isinstance(chart, Lines) else TOP + ROW_HEIGHT * len(chart.names) + BOTTOM
    shapes = _lines(chart) if isinstance(chart, Lines) else _bars(chart, height)
    label = _text(chart.x_label, WIDTH / 2, height - 6)
    box = f"0 0 {WIDTH} {height}"
    drawing = tag("svg", *shapes, label, viewBox=box, role="img", aria_label=chart.title)
    keys = (
        tag("span", tag("i", style=f"background:{colour}"), one.name)
        for one, colour in _coloured(chart)
        if one.name
    )
    return tag("figure", tag("figcaption", chart.title), drawing, tag("p", *keys, class_="legend"))


def _coloured(chart: Chart) -> Iterator[tuple[Series, str]]:
    for at, one in enumerate(chart.series):
        yield one, GREY if one.style == "guide" else COLOURS[at]


def _all_values(chart: Chart) -> list[float]:
    parts = (part for one in chart.series for part in (one.values, *(one.ranges or ())))
    return [*(chart.limits or ()), *(value for part in parts for value in part)]


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Element:
    return tag("text", text, x=x, y=y, text_anchor=anchor)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = GRID) -> Element:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)


def _lines(chart: Lines) -> Iterator[Element]:
    places, floor = [place for one in chart.series for place in one.places], HEIGHT - BOTTOM
    y = Axis.over(_all_values(chart), floor, TOP)
    left = LEFT + CHARACTER_WIDTH * max((len(text) for _, text in y.ticks()), default=0)
    x = Axis.over(places, left, WIDTH - RIGHT)

    def points(places: Values, values: Values) -> str:
        return " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in zip(places, values, strict=True))

    for value, text in y.ticks():
        yield _line(left, y(value), x.end, y(value))
        yield _text(text, left - 5, y(value) + 4, "end")
    for value, text in chart.ticks or x.ticks():
        yield _line(x(value), TOP, x(value), floor)
        yield _text(text, x(value), floor + 18)
    yield from (_line(x(place), floor - 5, x(place), floor + 4, "#222") for place in chart.rug)
    yield tag("g", _text(chart.y_label, -(TOP + floor) / 2, 11), transform="rotate(-90)")
    for one, colour in _coloured(chart):
        if one.ranges:
            low, high = one.ranges
            outline = points([*one.places, *one.places[::-1]], [*low, *high[::-1]])
            yield tag("polygon", points=outline, fill=colour, opacity="0.15")
        dashes = "4 4" if one.style == "guide" else "none"
        look = {"fill": "none", "stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes}
        yield tag("polyline", points=points(one.places, one.values), **look)
        for a, b in zip(one.places, one.values, strict=True) if one.style == "marked" else ():
            yield tag("circle", cx=x(a), cy=y(b), r=3, fill=colour)


def _bars(chart: Bars, height: int) -> Iterator[Element]:
    left = max(LEFT, CHARACTER_WIDTH * max(map(len, chart.names), default=0) + 8)
    x = Axis.over(_all_values(chart) + [0] * (chart.limits is None), left, WIDTH - RIGHT)
    for value, text in x.ticks():
        yield _line(x(value), TOP, x(value), height - BOTTOM)
        yield _text(text, x(value), height - BOTTOM + 16)
    for row, name in enumerate(chart.names):
        y = TOP + ROW_HEIGHT * (row + 0.5)
        yield _text(name, left - 6, y + 4, "end")
        for one, colour in _coloured(chart):
            end = x(one.values[row])
            if chart.limits is None:
                box = {"x": min(end, x(0)), "width": abs(end - x(0)), "y": y - 7, "height": 14}
                yield tag("rect", fill=colour, **box)
            if one.ranges:
                yield _line(x(one.ranges[0][row]), y, x(one.ranges[1][row]), y, "#444")
            if chart.limits:
                yield tag("circle", cx=end, cy=y, r=4, fill=colour)
