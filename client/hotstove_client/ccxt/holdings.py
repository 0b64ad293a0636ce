"""What an order would close, as the journal and the exchange each see it."""

from contextlib import suppress
from decimal import Decimal

import ccxt

from .journal import Journal, Order
from .markets import SIGN, ZERO
from .orders import Request
from .venue import Venue


class Holdings:
    def __init__(self, journal: Journal, venue: Venue) -> None:
        self._journal, self._venue = journal, venue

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

    def amended(self, request: Request) -> Order | None:
        """Gives the order that this changes in place. The new amount includes what has filled."""
        return self.replaced_by(request) if self.amends(request) else None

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
        rivals = (o for o in waiting if request.rests or (request.market.spot and not o.rests))
        leaving = sum(o.left for o in rivals if o.side == request.side)
        return max(held, ZERO), max(held - leaving, ZERO)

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

    def unclaimed(self, request: Request, held: Decimal) -> Decimal:
        """Gives how much of `held` an order that is not reduce-only can count on closing.

        One that rests can count on none, since an exit may come first.
        """
        if request.rests:
            return ZERO
        orders = self._journal.orders_in(request.market.symbol)
        rivals = (o for o in orders if o.side == request.side and not o.trigger)
        claimed = sum(o.left for o in rivals if not o.id or request.market.spot)
        return max(min(held, self.closable(request)[0]) - claimed, ZERO)

    def closing_part(self, request: Request) -> Decimal:
        """Gives the amount to which an order that may open nothing is cut."""
        old, held = self.amended(request), self.held_against(request)
        if request.market.spot:  # No flag keeps it from selling what another order will.
            held = min(held, self.closable(request)[1])
        if not held or (old and old.signal):
            return ZERO
        return min(request.amount_at(ZERO), held + (old.booked if old else ZERO))
