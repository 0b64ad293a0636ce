"""These views give an agent's real trades, as far back as the veto remembers."""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from heapq import nlargest
from itertools import islice
from math import fsum, sqrt
from typing import Any, NamedTuple

from ...schemas.amounts import EXACT, plain
from ...schemas.fields import Side
from ...schemas.symbols import base_of, unwrapped
from ..core.state import DeskState
from ..core.wording import moment
from ..decisions.records import Lesson
from ..ledger.holdings import credit
from ..market.prices import regime_of
from .accounts import amounts_view

_SHOWN = 5
_COMPARED = 200
_RECALLED = 10_000  # so that a context holds up no check for long


class Setup(NamedTuple):
    """An agent thinks of this entry. With no `regime`, the symbol's present one counts."""

    symbol: str | None = None
    side: Side | None = None
    regime: Sequence[float] = ()


def real_trades(state: DeskState, agent: str) -> list[Lesson]:
    """Lists the agent's closed trades, the latest first."""
    own = (each for each in reversed(state.lessons) if each.agent == agent and each.real)
    return sorted(islice(own, _RECALLED), key=lambda trade: -trade.closed_at)


def recent_view(trades: list[Lesson]) -> list[dict[str, Any]]:
    return [_trade_view(trade) for trade in trades[:_SHOWN]]


def similar_view(state: DeskState, trades: list[Lesson], setup: Setup) -> dict[str, Any]:
    """Sums the trades with this symbol and side, and lists those most like the setup.

    Symbol and side count first, then the regime where both have one, and then the newer.
    """
    symbol = setup.symbol and state.aliases.get(setup.symbol, setup.symbol)
    asset = symbol and unwrapped(base_of(symbol))
    regime = setup.regime or (regime_of(state, symbol) if symbol else ())
    assets = {name: unwrapped(base_of(name)) for name in {trade.symbol for trade in trades}}
    on_side = [trade for trade in trades if setup.side in (None, trade.side)]
    same = [trade for trade in on_side if symbol in (None, trade.symbol)]
    closest_first = (
        same,
        (t for t in on_side if assets[t.symbol] == asset and t.symbol != symbol),
        (t for t in trades if assets[t.symbol] == asset and setup.side not in (None, t.side)),
        (t for t in on_side if setup.side and asset not in (None, assets[t.symbol])),
    )
    shown: list[dict[str, Any]] = []
    for alike in closest_first:
        if len(shown) < _SHOWN:
            scored = [(trade, _similarity(regime, trade.regime)) for trade in [*alike][:_COMPARED]]
            best = nlargest(_SHOWN - len(shown), scored, key=lambda s: -2 if s[1] is None else s[1])
            shown += [_trade_view(trade) | {"similarity": score} for trade, score in best]
    pnl: dict[str, Decimal] = {}
    with localcontext(EXACT):
        for trade in same:
            credit(pnl, trade.currency, trade.pnl)
    return {
        "symbol": symbol,
        "side": setup.side,
        "trades": len(same),
        "wins": sum(trade.pnl > 0 for trade in same),
        "pnl": amounts_view(pnl),
        "nearest": shown,
    }


def _similarity(one: Sequence[float], other: Sequence[float]) -> float | None:
    """Gives the cosine to two places, or None if the regimes cannot be compared."""
    if len(one) != len(other) or not (any(one) and any(other)):
        return None
    a, b = _scaled(one), _scaled(other)
    return round(_dot(a, b) / sqrt(_dot(a, a) * _dot(b, b)), 2) + 0.0


def _scaled(vector: Sequence[float]) -> list[float]:
    largest = max(map(abs, vector))
    return [value / largest for value in vector]  # so that no square overflows


def _dot(one: list[float], other: list[float]) -> float:
    return fsum(map(float.__mul__, one, other))


def _trade_view(trade: Lesson) -> dict[str, Any]:
    return {
        "outcome": trade.outcome,
        "symbol": trade.symbol,
        "side": trade.side,
        "closed_at": moment(trade.closed_at),
        "pnl": plain(trade.pnl),
        "currency": trade.currency,
        "return_pct": trade.return_pct,
        "exit_reason": trade.exit_reason,
        "rationale": trade.rationale,
    }
