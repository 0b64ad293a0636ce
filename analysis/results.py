"""What a run came to: its trades' results by currency, and its refusals by gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from ..schemas.amounts import EXACT, ZERO
from ..schemas.base import Record
from ..schemas.fields import Amount
from .runs import Run, Trade


class Performance(Record):
    """Closed trades in one currency. `estimated` counts the shadows that stand in for some."""

    trades: int
    wins: int
    win_rate: float | None
    net_pnl: Amount
    max_drawdown: Amount
    estimated: int


class Forgone(Record):
    """What the trades that one gate refused would have made, in one currency."""

    gate: str
    currency: str
    trades: int
    losses: int
    wins: int
    losses_avoided: Amount
    wins_missed: Amount
    net_pnl: Amount


class Result(Record):
    """`signals` counts entries, and `refused` those of them that each gate refused."""

    signals: int
    refused: dict[str, int]
    unjudged: int
    blind: int
    currencies: dict[str, Performance]
    forgone: list[Forgone]

    def performance(self, currency: str) -> Performance:
        return self.currencies.get(currency) or _performance([])


def result_of(run: Run, actual: Run) -> Result:
    """The result of `run`, where `actual` is the same facts under the desk's own policy."""
    entries = [ruling for ruling in run.rulings.values() if ruling.entry]
    refusals = Counter(ruling.refused_by for ruling in entries if ruling.refused_by)
    taken = by_currency(run.taken(actual))
    return Result(
        signals=len(entries),
        refused=dict(refusals.most_common()),
        unjudged=len(run.unjudged),
        blind=len(run.blind),
        currencies={currency: _performance(trades) for currency, trades in taken.items()},
        forgone=_forgone(run.refused()),
    )


def gain(result: Result, over: Result) -> dict[str, Decimal]:
    """How much more one result made than another, in each currency."""
    return {
        currency: EXACT.subtract(
            result.performance(currency).net_pnl, over.performance(currency).net_pnl
        )
        for currency in sorted(result.currencies | over.currencies)
    }


def by_currency(trades: Iterable[Trade]) -> dict[str, list[Trade]]:
    found = defaultdict(list)
    for trade in trades:
        found[trade.currency].append(trade)
    return dict(sorted(found.items()))


def net_pnl(trades: Iterable[Trade]) -> Decimal:
    return reduce(EXACT.add, (trade.pnl for trade in trades), ZERO)


def equity(trades: Iterable[Trade]) -> dict[int, Decimal]:
    """The running P&L of trades in one currency, at each time that some of them closed."""
    curve, total = {}, ZERO
    for trade in sorted(trades, key=lambda trade: trade.closed_at):
        curve[trade.closed_at] = total = EXACT.add(total, trade.pnl)
    return curve


def _performance(trades: list[Trade]) -> Performance:
    peak = drawdown = ZERO
    for total in equity(trades).values():
        peak = max(peak, total)
        drawdown = max(drawdown, EXACT.subtract(peak, total))
    wins = sum(trade.pnl > 0 for trade in trades)
    return Performance(
        trades=len(trades),
        wins=wins,
        win_rate=wins / len(trades) if trades else None,
        net_pnl=net_pnl(trades),
        max_drawdown=drawdown,
        estimated=sum(trade.shadow for trade in trades),
    )


def _forgone(refused: list[Trade]) -> list[Forgone]:
    groups = defaultdict(list)
    for trade in refused:
        groups[trade.refused_by or "", trade.currency].append(trade)
    forgone = []
    for (gate, currency), trades in sorted(groups.items()):
        losses = [trade for trade in trades if trade.pnl < 0]
        wins = [trade for trade in trades if trade.pnl > 0]
        forgone.append(
            Forgone(
                gate=gate,
                currency=currency,
                trades=len(trades),
                losses=len(losses),
                wins=len(wins),
                losses_avoided=net_pnl(losses).copy_abs(),
                wins_missed=net_pnl(wins),
                net_pnl=net_pnl(trades),
            )
        )
    return forgone
