"""What an order would close, as the journal, the server and the exchange each see it."""

from contextlib import suppress
from decimal import Decimal

import ccxt

from .journal import Journal, Order
from .markets import SIGN, ZERO
from .orders import Request
from .reconciler import Reconciler
from .venue import Venue


class Holdings:
    def __init__(self, journal: Journal, venue: Venue, reconciler: Reconciler) -> None:
        self._journal, self._venue, self._reconciler = journal, venue, reconciler

    def replaced_by(self, request: Request) -> Order | None:
        if "id" not in request.arguments:
            return None
        id, own = str(request.arguments["id"]), request.params.get("clientOrderId")
        orders = self._journal.orders_in(request.market.symbol)
        orders = [each for each in orders if each.left and not each.in_flight]
        return next((o for o in orders if o.id == id or (own and o.client_id == own)), None)

    def amends(self, request: Request) -> bool:
        """Tells whether this changes an order in place, where others cancel and replace it."""
        is_native = self._venue.exchange.has.get("editOrder") is True
        return "id" in request.arguments and is_native and not request.market.spot

    def filled_within(self, request: Request) -> Decimal:
        """An order that is changed in place states its whole amount, with what has filled."""
        old = self.replaced_by(request)
        return old.booked if old and self.amends(request) else ZERO

    def may_close(self, request: Request) -> bool:
        """Tells whether the order opposes a holding, or an entry that may have filled unseen."""
        orders = self._journal.orders_in(request.market.symbol)
        entries = [order for order in orders if order.signal and order.side != request.side]
        return bool(self.closable(request)[0]) or any(order.left for order in entries)

    def closable(self, request: Request) -> tuple[Decimal, Decimal]:
        """Gives the holding that the order reduces, and how much of that it may count on."""
        if request.position_side:
            return ZERO, ZERO
        held = -SIGN[request.side] * self._journal.holding(request.market)
        old = self.replaced_by(request)
        orders = [o for o in self._journal.orders_in(request.market.symbol) if o is not old]
        waiting = [o for o in orders if (o.rests or not o.id) and not o.trigger]
        if request.trigger:  # A stop may be placed ahead of the entry that it protects.
            coming = sum(o.left for o in waiting if o.side != request.side and o.signal)
            return max(held, ZERO), max(held + coming, ZERO)
        leaving = sum(o.left for o in waiting if o.side == request.side) if request.rests else 0
        return max(held, ZERO), max(held - leaving, ZERO)

    def booked_against(self, request: Request) -> Decimal:
        """Gives the position that the server takes the order to reduce. It may lag the exchange."""
        market, sign = request.market, -SIGN[request.side]
        told = self._journal.memory.held.get(market.key(), ZERO)
        if request.position_side or max(sign * told, sign * self._journal.holding(market)) <= 0:
            return ZERO
        return max(sign * self._reconciler.booked(market), ZERO)

    def held_against(self, request: Request) -> Decimal:
        """Before an order is cut or refused, the exchange has the last word on what it closes."""
        if request.position_side:
            return ZERO
        held = self._journal.holding(request.market)
        if not request.market.spot:
            with suppress(ccxt.BaseError):
                held = self._venue.position(request.market)
        orders = self._journal.orders_in(request.market.symbol) if request.trigger else []
        coming = sum(order.left for order in orders if order.side != request.side and order.signal)
        is_stop = any(request.params.get(name) for name in ("stopLossPrice", "takeProfitPrice"))
        return max(-SIGN[request.side] * held + coming * is_stop, ZERO)

    def unclaimed(self, request: Request) -> Decimal:
        """Gives the holding that no other order will close. A resting exit yields to the market."""
        old, claimed = self.replaced_by(request), ZERO
        for order in [] if request.trigger else self._journal.orders_in(request.market.symbol):
            stands = order.rests and (request.rests or order.signal or request.market.spot)
            if order.side == request.side and order is not old and not order.trigger:
                claimed += order.left if stands or not order.id else ZERO
        return max(self.held_against(request) - claimed, ZERO)
