"""Lays out the report's charts in percent of the plot, so that they fit any width."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby, pairwise
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from ..schemas import times
from .wording import counted, moment, number

_COLUMNS = 600  # About one to a pixel: more points would only make the file larger.
_BARS = 48
_TIME_MARKS = 4
_BINS_A_LEVEL = 5
_MAX_DOTS = 2000
_MAX_PERIODS = 62
# Each has numpy's unit, and a shift: its weeks start on Thursday, and ours on Monday.
_PERIODS = {
    "hour": ("M8[h]", 0),
    "day": ("M8[D]", 0),
    "week": ("M8[W]", 3 * times.DAY),
    "month": ("M8[M]", 0),
    "year": ("M8[Y]", 0),
}

Span = tuple[int, int]


class Mark(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    label: str


class Column(NamedTuple):
    """Rises or hangs from the zero line."""

    x: float
    y: float
    width: float
    height: float
    is_loss: bool
    label: str


@dataclass
class Chart:
    """`lines` and `dots` hold an SVG path under each name. `divider` is a place across."""

    across: list[str]
    down: list[Mark]
    lines: dict[str, str] = field(default_factory=dict)
    bars: list[Bar] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    dots: dict[str, str] = field(default_factory=dict)
    divider: float | None = None


class _Axis:
    """Spans zero and these values with a few round levels. It runs downwards, as SVG does."""

    def __init__(self, values: Iterable[float]) -> None:
        spanned = [0.0, *values]
        self.levels = _levels(min(spanned), max(spanned))

    def at(self, value: float) -> float:
        low, high = self.levels[0], self.levels[-1]
        return round(100 * (high - value) / (high - low), 2)

    def marks(self, unit: str = "") -> list[Mark]:
        return [Mark(self.at(level), f"{level:,.12g}{unit * bool(level)}") for level in self.levels]


def step_chart(
    curves: Mapping[str, Mapping[int, Decimal | float]], span: Span, divider: int | None = None
) -> Chart:
    """Each value holds until the next one, and the last until the end of the span."""
    axis = _Axis(float(value) for curve in curves.values() for value in curve.values())
    chart = Chart(_time_marks(span), axis.marks())
    chart.divider = None if divider is None else _x(divider, span)
    for name, curve in curves.items():
        first, *rest = _thinned((_x(time, span), axis.at(float(v))) for time, v in curve.items())
        steps = "".join(f"H{x}V{y}" for x, y in rest)
        chart.lines[name] = f"M{first[0]},{first[1]}{steps}H100"
    return chart


def period_chart(amounts: Iterable[tuple[int, Decimal]], span: Span) -> tuple[str, Chart]:
    """Sums amounts by the shortest period of which the span has few, and names that period."""
    for period, (unit, shift) in _PERIODS.items():  # noqa: B007
        first, last = (np.array(span) + shift).astype("M8[us]").astype(unit)
        if (count := int((last - first).astype(int)) + 1) <= _MAX_PERIODS:
            break
    moments, values = zip(*amounts, strict=True)
    places = ((np.array(moments) + shift).astype("M8[us]").astype(unit) - first).astype(int)
    totals = np.bincount(places, np.array(values, float), count).tolist()
    starts = (first + np.arange(count)).astype("M8[us]").astype(int) - shift
    names = [moment(start)[: 16 if period == "hour" else 10] for start in starts.tolist()]
    labels = [f"From {name}: {number(sum, '+')}" for name, sum in zip(names, totals, strict=True)]
    losses = [total < 0 for total in totals]
    return period, _column_chart([names[0], names[-1]], totals, losses, labels)


def histogram(returns_pct: Sequence[float]) -> Chart:
    """Counts trades by return. The outer columns take in the few that lie beyond them."""
    low, high = np.percentile(returns_pct, (0.5, 99.5), method="nearest").tolist()
    levels = _Axis((low, high)).levels
    count = _BINS_A_LEVEL * (len(levels) - 1)
    edges = np.linspace(levels[0], levels[-1], count + 1).round(12)
    counts = np.histogram(np.clip(returns_pct, edges[0], edges[-1]), edges)[0].tolist()
    labels = [
        f"{start:g}% to {end:g}%: {counted(trades, 'trade')}"
        for (start, end), trades in zip(pairwise(edges), counts, strict=True)
    ]
    across = [f"{level:,.12g}%" for level in levels]
    return _column_chart(across, counts, (edges[:-1] < 0).tolist(), labels)


def scatter(groups: Mapping[str, Sequence[tuple[float, float]]]) -> Chart:
    """Plots pairs of percentages. Of many it keeps an even sample, the same share of each group."""
    stride = ceil(sum(map(len, groups.values())) / _MAX_DOTS)
    kept = {name: points[::stride] for name, points in groups.items()}
    across, down = (_Axis(p[side] for points in kept.values() for p in points) for side in (0, 1))
    chart = Chart([mark.label for mark in across.marks("%")], down.marks("%"))
    for name, points in kept.items():
        chart.dots[name] = "".join(f"M{100 - across.at(x):.1f},{down.at(y)}h0" for x, y in points)
    return chart


def _column_chart(
    across: list[str], values: list[float], losses: list[bool], labels: list[str]
) -> Chart:
    axis, width = _Axis(values), 100 / len(values)
    chart = Chart(across, axis.marks())
    for place, (value, is_loss, label) in enumerate(zip(values, losses, labels, strict=True)):
        top, bottom = axis.at(max(value, 0)), axis.at(min(value, 0))
        x, height = round((place + 0.08) * width, 2), round(bottom - top, 2)
        chart.columns.append(Column(x, top, round(0.84 * width, 2), height, is_loss, label))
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
