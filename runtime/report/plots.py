"""The geometry of small SVG plots. `plot.html` draws them."""

from collections.abc import Callable, Sequence
from math import floor, log10
from typing import NamedTuple

WIDTH, HEIGHT = 360, 200
LEFT, RIGHT, TOP, BOTTOM = 64, 348, 20, 172

Label = Callable[[float], str]


class Tick(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    title: str


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    hollow: bool
    title: str


class Plot(NamedTuple):
    title: str
    summary: str  # for those who cannot see it
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    bars: Sequence[Bar] = ()
    points: Sequence[tuple[float, float]] = ()
    dots: Sequence[Dot] = ()


def bar_plot(title: str, names: Sequence[str], values: Sequence[float], label: Label) -> Plot:
    y, y_ticks = _y_axis(values, label)
    step = (RIGHT - LEFT) / max(len(values), 1)
    width = min(0.7 * step, 48)
    centres = [LEFT + step * (index + 0.5) for index in range(len(values))]
    bars = [
        Bar(round(x - width / 2, 1), y(value), round(width, 1), round(BOTTOM - y(value), 1), f"{name}: {label(value)}")
        for x, name, value in zip(centres, names, values, strict=True)
    ]
    x_ticks = [Tick(round(x, 1), name) for x, name in zip(centres, names, strict=True)][:: len(values) // 10 + 1]
    return Plot(title, "; ".join(bar.title for bar in bars), x_ticks, y_ticks, bars=bars)


def line_plot(title: str, points: Sequence[tuple[float, float]], x_label: Label, y_label: Label) -> Plot:
    """Both axes start at zero. `points` are in order of x."""
    y, y_ticks = _y_axis([value for _, value in points], y_label)
    last = points[-1][0] or 1
    x_ticks = [Tick(LEFT + (RIGHT - LEFT) * share, x_label(last * share)) for share in (0, 0.5, 1)]
    drawn = [(round(LEFT + (RIGHT - LEFT) * x / last, 1), y(value)) for x, value in points]
    return Plot(title, f"{y_label(points[-1][1])} at {x_label(points[-1][0])}", x_ticks, y_ticks, points=drawn)


def _y_axis(values: Sequence[float], label: Label) -> tuple[Callable[[float], float], list[Tick]]:
    """Three ticks, at round numbers, and whole ones for counts."""
    half = max(values, default=0) / 2 or 0.5
    if all(isinstance(value, int) for value in values):
        half = max(half, 1)
    power = 10.0 ** floor(log10(half))
    step = next(power * factor for factor in (1, 2, 3, 4, 5, 10) if power * factor >= half)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / (2 * step), 1)

    return y, [Tick(y(step * n), label(step * n)) for n in range(3)]
