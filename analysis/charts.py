"""Lays out the report's charts in percent of the plot, so that they fit any width."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from math import ceil, floor, log10
from typing import NamedTuple

from ..schemas import times
from .wording import moment

_COLUMNS = 600  # About one to a pixel: more points would only make the file larger.
_BARS = 48
_TIME_MARKS = 4

Span = tuple[int, int]


class Mark(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    label: str


@dataclass
class Chart:
    """`lines` holds an SVG path under each name."""

    across: list[str]
    down: list[Mark]
    lines: dict[str, str] = field(default_factory=dict)
    bars: list[Bar] = field(default_factory=list)


def step_chart(curves: Mapping[str, Mapping[int, Decimal]], span: Span) -> Chart:
    """Each value holds until the next one, and the last until the end of the span."""
    values = [0.0, *(float(value) for curve in curves.values() for value in curve.values())]
    levels = _levels(min(values), max(values))
    low, high = levels[0], levels[-1]

    def y(value: float) -> float:
        return round(100 * (high - value) / (high - low), 2)

    chart = Chart(_time_marks(span), [Mark(y(level), f"{level:,.12g}") for level in levels])
    for name, curve in curves.items():
        first, *rest = _thinned((_x(time, span), y(float(v))) for time, v in curve.items())
        steps = "".join(f"H{x}V{y}" for x, y in rest)
        chart.lines[name] = f"M{first[0]},{first[1]}{steps}H100"
    return chart


def density_chart(vetoes: Iterable[tuple[int, bool]], span: Span) -> Chart:
    """Charts the share of these signals that was vetoed in each stretch of the span."""
    chart = Chart(_time_marks(span), [Mark(100 - share, f"{share}%") for share in (0, 50, 100)])
    signals, vetoed = [0] * _BARS, [0] * _BARS
    for time, refused in vetoes:
        bar = min(int(_x(time, span) * _BARS / 100), _BARS - 1)
        signals[bar] += 1
        vetoed[bar] += refused
    width = 100 / _BARS
    for bar in range(_BARS):
        if signals[bar]:
            start = moment(span[0] + (span[1] - span[0]) * bar // _BARS)
            label = f"From {start}: {vetoed[bar]:,} of {signals[bar]:,} vetoed"
            chart.bars.append(Bar(bar * width, width, 100 * vetoed[bar] / signals[bar], label))
    return chart


def _x(time: int, span: Span) -> float:
    return round(100 * (time - span[0]) / max(span[1] - span[0], 1), 2)


def _thinned(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Keeps each column's first, highest, lowest and last point, so that no drawdown is lost."""
    kept = []
    for _, grouped in groupby(points, key=lambda point: int(point[0] * _COLUMNS / 100)):
        column = list(grouped)
        heights = [y for _, y in column]
        picks = {0, heights.index(min(heights)), heights.index(max(heights)), len(column) - 1}
        kept += [column[pick] for pick in sorted(picks)]
    return kept


def _levels(low: float, high: float) -> list[float]:
    """Picks a few round numbers that enclose both."""
    high = high if high > low else low + 1
    rough = (high - low) / 5
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    return [step * count for count in range(floor(low / step), ceil(high / step) + 1)]


def _time_marks(span: Span) -> list[str]:
    length = span[1] - span[0]
    form = "%Y-%m-%d" if length >= 4 * times.DAY else "%m-%d %H:%M"
    last = _TIME_MARKS - 1
    return [
        times.to_datetime(span[0] + length * mark // last).strftime(form)
        for mark in range(_TIME_MARKS)
    ]
