"""These views spell an account and its positions, for `state`, the prompt, SQL and metrics."""

from decimal import Decimal, localcontext
from typing import Any

from ...schemas.amounts import EXACT, PLACES, PRECISION, plain, rounded
from ...schemas.times import SECOND
from ..agents.confirmed_books import ranked_books
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..ledger.account import figures_of
from ..ledger.accounting import average_price
from ..ledger.records import AccountFigures, TradeRecord
from ..ledger.valuation import mark_of, unrealized_pnl

_TOO_LARGE = Decimal(10) ** (PRECISION - PLACES)  # for an amount in an event or in SQL


def account_view(figures: AccountFigures) -> dict[str, Any]:
    return {
        "currency": figures.currency,
        "equity": _amount(figures.equity),
        "unrealized_pnl": _amount(figures.unrealized_pnl),
        "exposure": _amount(figures.exposure),
        "day_pnl": _amount(figures.day_pnl),
        "drawdown_pct": figures.drawdown_pct,
        "unpriced": figures.unpriced,
        "unmarked": figures.unmarked,
    }


def position_view(state: DeskState, trade: TradeRecord) -> dict[str, Any]:
    with localcontext(EXACT):
        mark = mark_of(state, trade)
        return {
            "quantity": plain(trade.signed_quantity),
            "average_price": plain(average_price(trade)),
            "mark": plain(rounded(mark.price)),
            "mark_source": mark.source,
            "mark_age_s": max(state.clock - mark.at, 0) / SECOND,
            "unrealized_pnl": _amount(unrealized_pnl(trade, mark)),
            "currency": trade.contract.currency,
        }


def amounts_view(sums: dict[str, Decimal]) -> dict[str, str]:
    return {name: plain(amount) for name, amount in sums.items()}


def results_of(state: DeskState, agent: AgentRecord) -> dict[str, Any]:
    """Gives the results by which the agent is ranked."""
    books = ranked_books(state, agent)
    sums = {name: spelled for name, pnl in books.realized.items() if (spelled := _amount(pnl))}
    return {"realized_pnl": sums, "outcomes": books.outcomes, "wins": books.wins}


def account_rows(state: DeskState) -> list[dict[str, Any]]:
    return [_row(state, agent) for agent in state.agents.values()]


def _row(state: DeskState, agent: AgentRecord) -> dict[str, Any]:
    positions = [
        {"symbol": trade.symbol, "position_side": trade.position_side} | position_view(state, trade)
        for trade in agent.trades.values()
    ]
    account, ranked = account_view(figures_of(state, agent)), results_of(state, agent)
    return {"agent": agent.name, **account, "positions": positions, "ranked": ranked}


def _amount(amount: Decimal | None) -> str | None:
    return None if amount is None or amount.copy_abs() >= _TOO_LARGE else plain(amount)
