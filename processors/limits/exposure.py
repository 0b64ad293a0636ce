"""A position counts for the most that it could become if the orders that are reserved filled."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from ...schemas.amounts import ZERO, exact
from ...schemas.fields import PositionSide, Side
from ..decisions.records import SignalRecord
from ..ledger.accounting import notional
from ..ledger.instruments import contract_of
from ..ledger.valuation import mark_of
from . import reservations
from .scopes import Scope

_SIDES: tuple[Side, Side] = ("buy", "sell")


class Place(NamedTuple):
    """Names one position. In hedge mode a symbol has one for each `position_side`.

    Each ticket is one too, since nothing else reduces it.
    """

    agent: str
    symbol: str
    position_side: PositionSide | None
    ticket: str | None = None


def _by_side() -> dict[Side, Decimal]:
    return dict.fromkeys(_SIDES, ZERO)


@dataclass(slots=True)
class Commitment:
    """Holds a position and its reserved orders, as notionals in their quote currency."""

    quote: str = ""
    held: Decimal = ZERO  # negative for a short
    entries: dict[Side, Decimal] = field(default_factory=_by_side)
    exits: dict[Side, Decimal] = field(default_factory=_by_side)
    is_trade: bool = False  # it is open, or an entry is reserved

    def reach(self, side: Side) -> Decimal:
        """Gives how far it may come to lie on this side: negative if it stays on the other."""
        held = self.held if side == "buy" else -self.held
        return (min(held + self.exits[side], ZERO) if held < 0 else held) + self.entries[side]

    @property
    def size(self) -> Decimal:
        return max(map(self.reach, _SIDES))


def commitments(scope: Scope, asked: SignalRecord | None = None) -> dict[Place, Commitment]:
    """Gathers the scope's positions and reservations, but for that of the signal now `asked`."""
    state, found = scope.state, defaultdict[Place, Commitment](Commitment)
    for agent in scope.agents:
        for trade in agent.trades.values():
            price = mark_of(state, trade).price
            if asked and asked.price and (asked.agent, asked.symbol) == (agent.name, trade.symbol):
                # A flip closes at the signal's price, and an addition may make that the mark.
                price = max(price if trade.side == asked.side else ZERO, exact(asked.price))
            each = found[Place(agent.name, trade.symbol, trade.position_side, trade.ticket)]
            each.held = notional(trade, price).copy_sign(trade.signed_quantity)
            each.quote, each.is_trade = trade.contract.quote, True
        for signal, order in reservations.open_orders(state, agent):
            if asked is None or signal != asked.id:
                each = found[Place(agent.name, order.symbol, order.position_side)]
                (each.entries if order.entry else each.exits)[order.side] += order.left
                each.quote = each.quote or contract_of(state, order.symbol, agent.name).quote
                each.is_trade |= order.entry
    return {place: each for place, each in found.items() if each.is_trade}


def total(scope: Scope, found: dict[Place, Commitment], symbol: str | None = None) -> Decimal:
    """Sums positions in the scope's currency: all of them, or those in one symbol."""
    chosen = (each for place, each in found.items() if symbol in (None, place.symbol))
    return sum((each.size * scope.rate(each.quote) for each in chosen), ZERO)
