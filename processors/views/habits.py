"""These views say what an agent has made, and which of its habits have cost it most."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, localcontext
from itertools import chain, islice, zip_longest
from typing import Any

from ...schemas.amounts import EXACT, rounded
from ..agents.records import AgentRecord, Habits, Results
from ..core.state import DeskState
from ..core.wording import moment
from ..ledger.holdings import credit
from ..ledger.valuation import mark_of, unrealized_pnl
from .accounts import amounts_view

_HABITS = 6
_OF_ONE_KIND = 2
_FEWEST_SHOWN = 5
_FEWEST_JUDGED = 20
_FEWEST_DAYS = 15
_ERRORS = 3.5  # Dozens of groups are compared, so one of them often lies 2 or 3 errors out.


def results_view(state: DeskState, agent: AgentRecord) -> dict[str, Any]:
    """`pnl` is realized and open together. Each amount is by currency."""
    if not agent.realized:
        return {}
    with localcontext(EXACT):
        pnl = dict(agent.realized)
        for trade in agent.trades.values():
            credit(pnl, trade.contract.currency, unrealized_pnl(trade, mark_of(state, trade)))
        books = agent.habits.items()
        wins = {c: (h.all.pnl - h.lost) / h.all.wins for c, h in books if h.all.wins}
        losses = {c: h.lost / h.losses for c, h in books if h.losses}
    uncounted = dict(agent.unpriced_pnl)
    for asset, fee in agent.unpriced_fees.items():
        uncounted[asset] = EXACT.subtract(uncounted.get(asset, Decimal(0)), fee)
    return {
        "pnl": amounts_view(pnl),
        "realized_pnl": amounts_view(agent.realized),
        "uncounted": amounts_view(uncounted),
        "trades": agent.outcomes,
        "wins": agent.wins,
        "average_win": amounts_view({currency: rounded(each) for currency, each in wins.items()}),
        "average_loss": amounts_view({c: rounded(each) for c, each in losses.items()}),
        "liquidations": agent.liquidations,
        "liquidation_pnl": amounts_view(agent.liquidated),
    }


def habits_view(agent: AgentRecord) -> list[dict[str, Any]]:
    """Currencies cannot be compared, so they take turns, the most traded first."""
    books = sorted(agent.habits.items(), key=lambda book: -book[1].all.trades)
    in_turn = chain.from_iterable(zip_longest(*(_costliest(*book) for book in books)))
    return list(islice(filter(None, in_turn), _HABITS))


def _costliest(currency: str, habits: Habits) -> Iterator[dict[str, Any]]:
    """Yields the groups that lost money and did worse than the rest, those beyond chance first."""
    whole = habits.all
    losing = [
        (by, value, group, by != "exit_reason" and _stands_out(group, whole))
        for by, groups in habits.groups.items()
        for value, group in groups.items()
        if group.pnl < 0
        and _FEWEST_SHOWN <= group.trades < whole.trades
        and _mean(group) < _mean(whole)
    ]
    taken = Counter[str]()
    for by, value, group, stands_out in sorted(losing, key=lambda row: (not row[3], row[2].pnl)):
        taken[by] += 1
        if taken[by] <= _OF_ONE_KIND:
            money = {"pnl": group.pnl, "other_pnl": EXACT.subtract(whole.pnl, group.pnl)}
            yield {
                "by": by,
                "value": value,
                "currency": currency,
                "trades": group.trades,
                "wins": group.wins,
                "other_trades": whole.trades - group.trades,
                **amounts_view(money),
                "since": group.since and moment(group.since),
                "stands_out": None if by == "exit_reason" else stands_out,
            }


def _mean(results: Results) -> float:
    return float(results.pnl) / results.trades


def _variance(results: Results) -> float:
    """Gives the variance for each trade, from how far each day lay off the mean."""
    days, mean = results.days, _mean(results)
    squares = days.pnl_pnl - 2 * mean * days.pnl_trades + mean * mean * days.trades_trades
    return max(squares, 0.0) / (results.trades - 1)


def _stands_out(group: Results, whole: Results) -> bool:
    """Compares the group's mean with the rest's.

    The larger variance is used: the group's own allows for one ruinous trade in it, and that of
    all trades for a group that has yet to meet a rare large win.
    """
    rest = whole.trades - group.trades
    if min(group.trades, rest) < _FEWEST_JUDGED or group.entry_days < _FEWEST_DAYS:
        return False
    gap = (float(whole.pnl) - float(group.pnl)) / rest - _mean(group)
    variance = max(_variance(group), _variance(whole)) / group.trades + _variance(whole) / rest
    return gap * gap > _ERRORS * _ERRORS * variance
