"""Lays out the charts and cards with which the report's page shows a diagnosis."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import accumulate, groupby
from typing import NamedTuple

from ..schemas.amounts import ZERO
from ..schemas.buckets import UNKNOWN, UNTAGGED
from ..schemas.conditions import Condition
from .breakdowns import DIMENSIONS, Breakdown
from .charts import Chart, Span, histogram, period_chart, scatter, step_chart
from .costs import Costs
from .diagnosis import Diagnosis
from .diagnosis_text import costliest
from .edge import Edge
from .excursions import Excursions, moves_of
from .results import by_currency, equity
from .runs import ClosedTrade

MAX_CURRENCIES = 6
MAX_GROUPS = 300
_UNFOLDED, _WORST, _BEST = 25, 8, 4


class Line(NamedTuple):
    """Draws a row's P&L as a bar, which starts `left` and is `width` long, in percent."""

    row: Breakdown
    pnl: str
    left: float
    width: float


class Card(NamedTuple):
    """A long breakdown shows its ends, and sums up the rows between, which it lists as `folded`."""

    by: str
    title: str
    lines: list[Line]
    folded: list[Line]
    groups: int


class Book(NamedTuple):
    """Holds what the page shows of one currency. `uniform` names what all its trades share."""

    edge: Edge
    costs: Costs
    costliest: list[Breakdown]
    excursions: list[Excursions]
    cards: list[Card]
    uniform: dict[str, str]
    unknown: list[str]
    period: str
    charts: dict[str, Chart]


def books_of(diagnosis: Diagnosis, trades: list[ClosedTrade]) -> list[Book]:
    books = by_currency(trades)
    shown = zip(diagnosis.edge[:MAX_CURRENCIES], diagnosis.costs, strict=False)
    return [_book(diagnosis, edge, costs, books[edge.currency]) for edge, costs in shown]


def _book(diagnosis: Diagnosis, edge: Edge, costs: Costs, trades: list[ClosedTrade]) -> Book:
    own = (row for row in diagnosis.breakdowns if row.currency == edge.currency)
    groups = {by: list(rows) for by, rows in groupby(own, lambda row: row.by)}
    alone = {by: rows[0].value for by, rows in groups.items() if len(rows) == 1}
    blank = (UNKNOWN.label, UNTAGGED.label)
    period, periods = period_chart(((t.closed_at, t.pnl) for t in trades), _span(trades))
    return Book(
        edge=edge,
        costs=costs,
        costliest=costliest(edge, diagnosis.breakdowns),
        excursions=[each for each in diagnosis.excursions if each.currency == edge.currency],
        cards=_cards({by: rows for by, rows in groups.items() if by not in alone}),
        uniform={DIMENSIONS[by]: value for by, value in alone.items() if value not in blank},
        unknown=[by.replace("_", " ") for by, value in alone.items() if value in blank],
        period=period,
        charts=_charts(trades) | {"periods": periods},
    )


def _charts(trades: list[ClosedTrade]) -> dict[str, Chart]:
    span = _span(trades)
    net = {span[0]: ZERO} | equity(trades)
    peaks = list(accumulate(net.values(), max, initial=ZERO))[1:]
    fallen = {time: total - peak for (time, total), peak in zip(net.items(), peaks, strict=True)}
    gross = _running(span, ((t.closed_at, float(t.pnl + t.fees - t.funding)) for t in trades))
    charts = {
        "equity": step_chart({"": net}, span),
        "drawdown": step_chart({"": fallen}, span),
        "costs": step_chart({"Gross": gross, "Net": net}, span),
    }
    if returns := [trade.return_pct for trade in trades if trade.cost]:
        charts["returns"] = histogram(returns)
    moves = {of.title(): [(-w, b) for b, w in group] for of, group in moves_of(trades).items()}
    return charts | ({"excursions": scatter(moves)} if any(moves.values()) else {})


def _cards(groups: dict[str, list[Breakdown]]) -> list[Card]:
    """Draws all bars to one scale, so that the costliest rows stand out across the cards."""
    shown = {by: _ends(rows) for by, rows in groups.items()}
    amounts = [0.0, *(float(row.pnl) for rows in groups.values() for row in rows)]
    low, high = min(amounts), max(amounts)
    unit = (high - low) / 100 or 1
    # The largest amount keeps four digits, and the others line up with it.
    places = max(3 - Decimal(max(-low, high) or 100).adjusted(), 2)

    def line(row: Breakdown) -> Line:
        end = min(max(float(row.pnl), low), high)
        left, width = (round(each / unit, 1) for each in (min(end, 0) - low, abs(end)))
        return Line(row, f"{row.pnl:+,.{places}f}", left, width)

    return [
        Card(by, DIMENSIONS[by], [*map(line, ends)], [*map(line, folded[:MAX_GROUPS])], len(folded))
        for by, (ends, folded) in shown.items()
    ]


def _ends(rows: list[Breakdown]) -> tuple[list[Breakdown], list[Breakdown]]:
    if len(rows) <= _UNFOLDED:
        return rows, []
    ranked = sorted(rows, key=lambda row: row.pnl)
    between = ranked[_WORST:-_BEST]
    trades = sum(row.trades for row in between)
    returns = [
        row.mean_return_pct * row.trades for row in between if row.mean_return_pct is not None
    ]
    summed = Breakdown(
        by=rows[0].by,
        value=f"({len(between):,} others)",
        currency=rows[0].currency,
        trades=trades,
        pnl=sum((row.pnl for row in between), ZERO),
        wins=sum(row.wins for row in between),
        losses=sum(row.losses for row in between),
        mean_return_pct=sum(returns) / trades if len(returns) == len(between) else None,
    )
    return [*ranked[:_WORST], summed, *ranked[-_BEST:]], between


def finding_chart(when: str, trades: list[ClosedTrade], split_at: int | None) -> Chart:
    """Sums returns, which unlike amounts in two currencies can be added."""
    condition, span = Condition.parse(when), _span(trades)
    returns: dict[bool, list[tuple[int, float]]] = {True: [], False: []}
    for trade in trades:
        returns[condition.holds(trade.features)].append((trade.closed_at, trade.return_pct))
    curves = {"These": _running(span, returns[True]), "The others": _running(span, returns[False])}
    return step_chart(curves, span, split_at)


def _running(span: Span, amounts: Iterable[tuple[int, float]]) -> dict[int, float]:
    curve, total = {span[0]: 0.0}, 0.0
    for time, amount in sorted(amounts):
        curve[time] = total = total + amount
    return curve


def _span(trades: list[ClosedTrade]) -> Span:
    moments = [time for trade in trades for time in (trade.opened_at, trade.closed_at)]
    return min(moments), max(moments)
