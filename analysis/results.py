"""Sums up a run: its trades' results by currency, and its refusals by gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from ..schemas.amounts import EXACT, ZERO
from ..schemas.base import Record
from ..schemas.fields import Amount
from .runs import ClosedTrade, Run


class Performance(Record):
    """Sums up closed trades in one currency. `estimated` counts the shadows among them."""

    trades: int
    wins: int
    win_rate: float | None
    net_pnl: Amount
    max_drawdown: Amount
    estimated: int


class Forgone(Record):
    """Sums up what the trades that one gate refused would have made, in one currency."""

    gate: str
    currency: str
    trades: int
    losses: int
    wins: int
    losses_avoided: Amount
    wins_missed: Amount
    net_pnl: Amount


class Result(Record):
    """`signals` counts entries, and `refused` those of them that each gate refused.

    A limit made `cut` of them smaller. With `obeyed`, a bot's real fills were dropped or resized.
    """

    signals: int
    refused: dict[str, int]
    unjudged: int
    blind: int
    currencies: dict[str, Performance]
    forgone: list[Forgone]
    cut: int = 0
    obeyed: bool = False

    def performance(self, currency: str) -> Performance:
        return self.currencies.get(currency) or _performance([])


def result_of(run: Run, actual: Run) -> Result:
    """Sums up `run`, where `actual` is the same facts under the desk's own policy."""
    entries = [decision for decision in run.decisions.values() if decision.entry]
    refusals = Counter(decision.refused_by for decision in entries if decision.refused_by)
    taken = by_currency(run.taken(actual))
    return Result(
        signals=len(entries),
        refused=dict(refusals.most_common()),
        unjudged=len(run.unjudged),
        blind=len(run.blind),
        currencies={currency: _performance(trades) for currency, trades in taken.items()},
        forgone=_forgone(run.refused()),
        cut=len(run.cut),
        obeyed=run.is_obeyed,
    )


def gain(result: Result, over: Result) -> dict[str, Decimal]:
    """Says how much more one result made than another, in each currency."""
    return {
        currency: EXACT.subtract(
            result.performance(currency).net_pnl, over.performance(currency).net_pnl
        )
        for currency in sorted(result.currencies | over.currencies)
    }


def by_currency(trades: Iterable[ClosedTrade]) -> dict[str, list[ClosedTrade]]:
    found = defaultdict(list)
    for trade in trades:
        found[trade.currency].append(trade)
    return dict(sorted(found.items()))


def mean_return_pct(trades: Iterable[ClosedTrade]) -> float | None:
    """A trade with no cost has no return."""
    returns = [trade.return_pct for trade in trades if trade.cost]
    return sum(returns) / len(returns) if returns else None


def net_pnl(trades: Iterable[ClosedTrade]) -> Decimal:
    return reduce(EXACT.add, (trade.pnl for trade in trades), ZERO)


def equity(trades: Iterable[ClosedTrade]) -> dict[int, Decimal]:
    """Gives the running P&L of trades in one currency, at each time that some of them closed."""
    curve, total = {}, ZERO
    for trade in sorted(trades, key=lambda trade: trade.closed_at):
        curve[trade.closed_at] = total = EXACT.add(total, trade.pnl)
    return curve


def _performance(trades: list[ClosedTrade]) -> Performance:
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


def _forgone(refused: list[ClosedTrade]) -> list[Forgone]:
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
